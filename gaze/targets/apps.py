from django.apps import AppConfig


class TargetsConfig(AppConfig):
    name = "gaze.targets"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind, Queue
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from gaze.sessions import erasing_viewer
        from gaze.targets import fits, refitting, relevance, reports

        HANDLERS[refitting.JOB_KIND] = refitting.fit_images
        HANDLERS[reports.JOB_KIND] = reports.work_on
        KINDS[refitting.JOB_KIND] = Kind(
            "Fitting targets", "fit", cancellable=True, queue=Queue.ANALYSIS
        )
        KINDS[reports.JOB_KIND] = Kind(
            "Report on targets", "photo", cancellable=True, queue=Queue.ANALYSIS
        )
        sweeping.connect(refitting.Refitter().on_sweep, weak=False)
        erasing_viewer.connect(fits.forget_viewer)
        erasing_viewer.connect(relevance.forget_viewer)
        erasing_viewer.connect(reports.forget_viewer)
