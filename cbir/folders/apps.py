from django.apps import AppConfig


class FoldersConfig(AppConfig):
    name = "cbir.folders"

    def ready(self) -> None:
        from cbir.folders import opening, reading, scanning
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.models import opening_linked

        HANDLERS[scanning.LISTING] = scanning.list_files
        HANDLERS[scanning.READING] = reading.read_files
        HANDLERS[scanning.SETTLING] = scanning.settle_files
        KINDS[scanning.LISTING] = Kind("Listing a server folder", "folder")
        KINDS[scanning.READING] = Kind("Reading a server folder", "file", cancellable=True)
        KINDS[scanning.SETTLING] = Kind("Matching moved and changed photos", "folder")
        sweeping.connect(scanning.on_sweep)
        opening_linked.connect(opening.open_linked)
