from django.apps import AppConfig


class LibraryConfig(AppConfig):
    name = "cbir.library"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library import emptying
        from cbir.library.labelling import embedded, imports

        HANDLERS[emptying.JOB_KIND] = emptying.delete_photos
        KINDS[emptying.JOB_KIND] = Kind("Deleting for good", "file")
        HANDLERS[embedded.JOB_KIND] = embedded.add_own_keywords
        KINDS[embedded.JOB_KIND] = Kind("Reading the photos' keywords", "photo", cancellable=True)
        sweeping.connect(imports.finish_abandoned)
