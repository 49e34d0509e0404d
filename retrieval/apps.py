from django.apps import AppConfig


class RetrievalConfig(AppConfig):
    name = "retrieval"

    def ready(self) -> None:
        from cbir.jobs.sweep import sweeping
        from gaze.erasure.service import listing_derived
        from retrieval.search.uploads import delete_old_uploads
        from retrieval.vector_store.rebuild_schedule import Tending
        from retrieval.views.history import derived_searches

        sweeping.connect(delete_old_uploads)
        sweeping.connect(Tending().on_sweep, weak=False)
        listing_derived.connect(derived_searches)
