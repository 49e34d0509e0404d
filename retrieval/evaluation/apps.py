from django.apps import AppConfig
from django.db.models.signals import post_delete


class EvaluationConfig(AppConfig):
    name = "retrieval.evaluation"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.binning import listing_contents
        from cbir.regions.encoder_store import encoder_is_ready
        from gaze.models import ViewerRecord
        from retrieval.evaluation import contents, erasure, runs

        HANDLERS[runs.JOB_KIND] = runs.work_on
        KINDS[runs.JOB_KIND] = Kind(
            "Evaluation",
            "photo",
            cancellable=True,
            queue=Queue.ANALYSIS,
            is_equipped=encoder_is_ready,
        )
        post_delete.connect(erasure.on_record_deleted, ViewerRecord)
        sweeping.connect(erasure.withdraw_runs)
        listing_contents.connect(contents.runs_in)
