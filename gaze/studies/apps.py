from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "gaze.studies"

    def ready(self) -> None:
        from cbir.library.bin.deleted_collections import listing_contents, listing_photo_contents
        from gaze.studies.erasure import studies_in, studies_showing

        listing_contents.connect(studies_in)
        listing_photo_contents.connect(studies_showing)
