from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "retrieval.evaluation"

    def ready(self) -> None:
        from cbir.library.bin.deleted_collections import listing_contents
        from gaze.erasure.service import listing_derived
        from retrieval.evaluation import erasure

        listing_derived.connect(erasure.derived_runs)
        listing_contents.connect(erasure.runs_in)
