from django.apps import AppConfig


class RetrievalConfig(AppConfig):
    name = "retrieval"

    def ready(self) -> None:
        from cbir.jobs.sweep import sweeping
        from gaze.erasure.service import listing_derived
        from retrieval.large.tending import Tending
        from retrieval.page.history import derived_searches
        from retrieval.uploads import delete_old_uploads

        sweeping.connect(delete_old_uploads)
        sweeping.connect(Tending().on_sweep, weak=False)
        listing_derived.connect(derived_searches)
