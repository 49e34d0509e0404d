from django.apps import AppConfig
from django.db.models.signals import post_delete


class GazeConfig(AppConfig):
    name = "gaze"

    def ready(self) -> None:
        from cbir.folders.settling import listing_gazed
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.binning import listing_contents, listing_photo_contents
        from cbir.library.models import Collection
        from gaze import contents, sessions
        from gaze.importing import drafts, staging
        from gaze.models import Draft, GazeSession

        HANDLERS[drafts.JOB_KIND] = drafts.work_on
        HANDLERS[sessions.ERASING_JOB] = sessions.rewrite_originals
        KINDS[drafts.JOB_KIND] = Kind("Reading or saving gaze", "upload", is_awaited=True)
        KINDS[sessions.ERASING_JOB] = Kind("Erasing a viewer", "session", is_awaited=True)
        sweeping.connect(drafts.delete_old_drafts)
        sweeping.connect(staging.clear_abandoned)
        listing_contents.connect(contents.gaze_in)
        listing_photo_contents.connect(contents.gaze_on_photos)
        listing_gazed.connect(contents.gazed_among)
        post_delete.connect(sessions.leave_no_trace, Collection)
        for model in (GazeSession, Draft):
            post_delete.connect(sessions.delete_files_of, model)
