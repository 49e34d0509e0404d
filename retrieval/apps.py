from django.apps import AppConfig


class RetrievalConfig(AppConfig):
    name = "retrieval"

    def ready(self) -> None:
        from cbir.jobs.sweep import sweeping
        from retrieval.uploads import delete_old_uploads

        sweeping.connect(delete_old_uploads)
