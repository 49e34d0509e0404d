from django.apps import AppConfig


class LibraryConfig(AppConfig):
    name = "cbir.library"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.running import HANDLERS
        from cbir.library import emptying

        HANDLERS[emptying.JOB_KIND] = emptying.delete_photos
        KINDS[emptying.JOB_KIND] = Kind("Deleting a collection for good", "file")
