from django.apps import AppConfig


class DemoConfig(AppConfig):
    name = "retrieval.demo"

    def ready(self) -> None:
        from cbir.jobs.running import HANDLERS
        from retrieval.demo import jobs

        HANDLERS[jobs.PHOTOS_JOB] = jobs.fetch_photos
        HANDLERS[jobs.GAZE_JOB] = jobs.fetch_gaze
