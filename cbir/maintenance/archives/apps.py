from django.apps import AppConfig


class ArchivesConfig(AppConfig):
    name = "cbir.maintenance.archives"
    label = "transfer"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.runner import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.maintenance.archives import importer, transfers

        HANDLERS[transfers.JOB_KIND] = transfers.import_uploads
        KINDS[transfers.JOB_KIND] = Kind("Importing a collection", "archive")
        sweeping.connect(importer.clear_abandoned)
        sweeping.connect(transfers.delete_old_transfers)
