from django.apps import AppConfig


class PredictionConfig(AppConfig):
    name = "retrieval.prediction"

    def ready(self) -> None:
        from cbir.folders.reconcile import picture_replaced
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.regions.encoder_store import encoder_is_ready
        from gaze.erasure.service import listing_derived
        from retrieval.prediction import examples, retrain, training

        HANDLERS[retrain.JOB_KIND] = retrain.take_steps
        KINDS[retrain.JOB_KIND] = Kind(
            "Learning where people look",
            cancellable=True,
            queue=Queue.ANALYSIS,
            is_equipped=encoder_is_ready,
        )
        sweeping.connect(retrain.Relearner().on_sweep, weak=False)
        picture_replaced.connect(examples.forget_patches)
        listing_derived.connect(training.derived_predictor)
