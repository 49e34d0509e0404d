from django.apps import AppConfig


class RegionsConfig(AppConfig):
    name = "cbir.regions"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.regions import indexing
        from cbir.regions.catching_up import CatchUp
        from cbir.regions.encoder_store import encoder_is_ready

        HANDLERS[indexing.JOB_KIND] = indexing.index_originals
        KINDS[indexing.JOB_KIND] = Kind(
            "Indexing", "photo", cancellable=True, is_equipped=encoder_is_ready
        )
        sweeping.connect(CatchUp().on_sweep, weak=False)
