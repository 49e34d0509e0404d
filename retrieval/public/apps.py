from django.apps import AppConfig


class PublicConfig(AppConfig):
    name = "retrieval.public"
    label = "visiting"

    def ready(self) -> None:
        from cbir.jobs.sweep import sweeping
        from retrieval.public.photos import delete_old_photos

        sweeping.connect(delete_old_photos)
