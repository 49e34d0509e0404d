from django.apps import AppConfig


class TargetsConfig(AppConfig):
    name = "gaze.targets"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.binning import listing_contents
        from gaze.erasure.service import listing_derived
        from gaze.targets import erasure, refitting, reports

        HANDLERS[refitting.JOB_KIND] = refitting.fit_images
        HANDLERS[reports.JOB_KIND] = reports.work_on
        KINDS[refitting.JOB_KIND] = Kind(
            "Fitting targets", "fit", cancellable=True, queue=Queue.ANALYSIS
        )
        KINDS[reports.JOB_KIND] = Kind(
            "Report on targets", "photo", cancellable=True, queue=Queue.ANALYSIS
        )
        sweeping.connect(refitting.Refitter().on_sweep, weak=False)
        listing_derived.connect(erasure.derived_fits)
        listing_derived.connect(erasure.derived_reports)
        listing_derived.connect(erasure.derived_models)
        listing_contents.connect(erasure.copies_elsewhere)
