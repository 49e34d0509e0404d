from django.apps import AppConfig


class FoldersConfig(AppConfig):
    name = "cbir.folders"

    def ready(self) -> None:
        from cbir.folders import file_reader, linked_files, scans
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.library.models import opening_linked

        HANDLERS[scans.LISTING] = scans.list_files
        HANDLERS[scans.READING] = file_reader.read_files
        HANDLERS[scans.SETTLING] = scans.settle_files
        KINDS[scans.LISTING] = Kind("Listing a server folder", "folder")
        KINDS[scans.READING] = Kind("Reading a server folder", "file", cancellable=True)
        KINDS[scans.SETTLING] = Kind("Matching moved and changed photos", "folder")
        sweeping.connect(scans.on_sweep)
        opening_linked.connect(linked_files.open_linked)
