from django.apps import AppConfig


class PredictionConfig(AppConfig):
    name = "retrieval.prediction"

    def ready(self) -> None:
        from gaze.erasure.service import listing_derived
        from retrieval.prediction import training

        listing_derived.connect(training.derived_predictor)
