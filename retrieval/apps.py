from django.apps import AppConfig


class RetrievalConfig(AppConfig):
    name = "retrieval"

    def ready(self) -> None:
        from gaze.erasure.service import listing_derived
        from retrieval.views.history import derived_searches

        listing_derived.connect(derived_searches)
