from django.apps import AppConfig


class RetrievalConfig(AppConfig):
    name = "retrieval"

    def ready(self) -> None:
        from cbir.jobs.sweep import sweeping
        from gaze.sessions import erasing_viewer
        from retrieval.large.tending import Tending
        from retrieval.page.history import forget_viewer
        from retrieval.uploads import delete_old_uploads

        sweeping.connect(delete_old_uploads)
        sweeping.connect(Tending().on_sweep, weak=False)
        erasing_viewer.connect(forget_viewer)
