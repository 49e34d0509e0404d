from django.apps import AppConfig
from django.db.models.signals import post_delete


class ErasureConfig(AppConfig):
    name = "gaze.erasure"

    def ready(self) -> None:
        from cbir.common.temporary_files import remove_leftovers
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.models import Collection
        from gaze.erasure import folders, originals
        from gaze.models import Draft, GazeSession

        HANDLERS[originals.JOB_KIND] = originals.rewrite_originals
        KINDS[originals.JOB_KIND] = Kind("Erasing a viewer", "session", is_awaited=True)
        sweeping.connect(remove_leftovers)
        sweeping.connect(folders.delete_abandoned)
        post_delete.connect(originals.truncate_log_on_commit, Collection)
        for model in (GazeSession, Draft):
            post_delete.connect(folders.delete_folder_of, model)
