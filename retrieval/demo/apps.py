from django.apps import AppConfig


class DemoConfig(AppConfig):
    name = "retrieval.demo"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.runner import HANDLERS
        from retrieval.demo import jobs

        HANDLERS[jobs.PHOTOS_JOB] = jobs.fetch_photos
        HANDLERS[jobs.GAZE_JOB] = jobs.fetch_gaze
        KINDS[jobs.PHOTOS_JOB] = Kind("Fetching OSIE's photos", "photo", cancellable=True)
        KINDS[jobs.GAZE_JOB] = Kind("Fetching OSIE's gaze", "file")
