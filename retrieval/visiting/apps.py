from django.apps import AppConfig


class VisitingConfig(AppConfig):
    name = "retrieval.visiting"

    def ready(self) -> None:
        from cbir.jobs.sweep import sweeping
        from retrieval.visiting.photos import delete_old_photos

        sweeping.connect(delete_old_photos)
