from django.apps import AppConfig


class RegionsConfig(AppConfig):
    name = "cbir.regions"

    def ready(self) -> None:
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.regions import indexing
        from cbir.regions.catching_up import CatchUp

        HANDLERS[indexing.JOB_KIND] = indexing.index_originals
        sweeping.connect(CatchUp().on_sweep, weak=False)
