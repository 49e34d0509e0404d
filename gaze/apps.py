from django.apps import AppConfig


class GazeConfig(AppConfig):
    name = "gaze"

    def ready(self) -> None:
        from cbir.folders.reconcile import listing_gazed
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.bin.deleted_collections import listing_contents, listing_photo_contents
        from gaze import contents
        from gaze.importing import drafts, staging

        HANDLERS[drafts.JOB_KIND] = drafts.work_on
        KINDS[drafts.JOB_KIND] = Kind("Reading or saving gaze", "upload", is_awaited=True)
        sweeping.connect(drafts.delete_old_drafts)
        sweeping.connect(staging.clear_abandoned)
        listing_contents.connect(contents.gaze_in)
        listing_photo_contents.connect(contents.gaze_on_photos)
        listing_gazed.connect(contents.gazed_among)
