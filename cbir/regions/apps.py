from django.apps import AppConfig


class RegionsConfig(AppConfig):
    name = "cbir.regions"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.regions import indexing, text_indexing
        from cbir.regions.backfill import CatchUp
        from cbir.regions.encoder_store import encoder_is_ready
        from cbir.regions.text_backfill import TextCatchUp
        from cbir.regions.text_model import text_model_is_ready

        HANDLERS[indexing.JOB_KIND] = indexing.index_originals
        KINDS[indexing.JOB_KIND] = Kind(
            "Indexing", "photo", cancellable=True, is_equipped=encoder_is_ready
        )
        sweeping.connect(CatchUp().on_sweep, weak=False)

        HANDLERS[text_indexing.FETCH_KIND] = text_indexing.fetch_model
        HANDLERS[text_indexing.JOB_KIND] = text_indexing.describe_originals
        KINDS[text_indexing.FETCH_KIND] = Kind("Fetching the text model", queue=Queue.ANALYSIS)
        KINDS[text_indexing.JOB_KIND] = Kind(
            "Indexing for words",
            "photo",
            cancellable=True,
            queue=Queue.ANALYSIS,
            is_equipped=text_model_is_ready,
        )
        sweeping.connect(TextCatchUp().on_sweep, weak=False)
