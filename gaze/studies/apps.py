from django.apps import AppConfig
from django.db.models.signals import pre_save


class StudiesConfig(AppConfig):
    name = "gaze.studies"

    def ready(self) -> None:
        from cbir.library.binning import listing_contents, listing_photo_contents
        from gaze.models import GazeSession
        from gaze.studies.contents import studies_in, studies_showing
        from gaze.studies.erasing import skip_rewriting

        pre_save.connect(skip_rewriting, GazeSession)
        listing_contents.connect(studies_in)
        listing_photo_contents.connect(studies_showing)
