from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "retrieval.evaluation"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.runner import HANDLERS
        from cbir.library.bin.deleted_collections import listing_contents
        from cbir.regions.encoder_store import encoder_is_ready
        from gaze.erasure.service import listing_derived
        from retrieval.evaluation import contents, erasure, runs

        HANDLERS[runs.JOB_KIND] = runs.work_on
        KINDS[runs.JOB_KIND] = Kind(
            "Evaluation",
            "photo",
            cancellable=True,
            queue=Queue.ANALYSIS,
            is_equipped=encoder_is_ready,
        )
        listing_derived.connect(erasure.derived_runs)
        listing_contents.connect(contents.runs_in)
