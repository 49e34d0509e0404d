from django.apps import AppConfig


class TargetsConfig(AppConfig):
    name = "gaze.targets"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.bin.deleted_collections import listing_contents
        from gaze.erasure.service import listing_derived
        from gaze.targets import erasure, refit, reports

        HANDLERS[refit.JOB_KIND] = refit.fit_images
        HANDLERS[reports.JOB_KIND] = reports.work_on
        KINDS[refit.JOB_KIND] = Kind(
            "Fitting targets", "fit", cancellable=True, queue=Queue.ANALYSIS
        )
        KINDS[reports.JOB_KIND] = Kind(
            "Report on targets", "photo", cancellable=True, queue=Queue.ANALYSIS
        )
        sweeping.connect(refit.Refitter().on_sweep, weak=False)
        listing_derived.connect(erasure.derived_fits)
        listing_derived.connect(erasure.derived_reports)
        listing_derived.connect(erasure.derived_models)
        listing_contents.connect(erasure.copies_elsewhere)
