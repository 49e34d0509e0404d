from django.apps import AppConfig


class PredictionConfig(AppConfig):
    name = "retrieval.prediction"

    def ready(self) -> None:
        from cbir.folders.settling import picture_replaced
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.regions.encoder_store import encoder_is_ready
        from gaze.erasure.service import listing_derived
        from retrieval.prediction import examples, learning, relearning

        HANDLERS[relearning.JOB_KIND] = relearning.take_steps
        KINDS[relearning.JOB_KIND] = Kind(
            "Learning where people look",
            cancellable=True,
            queue=Queue.ANALYSIS,
            is_equipped=encoder_is_ready,
        )
        sweeping.connect(relearning.Relearner().on_sweep, weak=False)
        picture_replaced.connect(examples.forget_patches)
        listing_derived.connect(learning.derived_predictor)
