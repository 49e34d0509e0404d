from django.apps import AppConfig


class LibraryConfig(AppConfig):
    name = "cbir.library"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.bin import purge
        from cbir.library.labels import embedded, imports

        HANDLERS[purge.JOB_KIND] = purge.delete_photos
        KINDS[purge.JOB_KIND] = Kind("Deleting for good", "file")
        HANDLERS[embedded.JOB_KIND] = embedded.add_own_keywords
        KINDS[embedded.JOB_KIND] = Kind("Reading the photos' keywords", "photo", cancellable=True)
        sweeping.connect(imports.finish_abandoned)
