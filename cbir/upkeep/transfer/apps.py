from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "cbir.upkeep.transfer"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind
        from cbir.jobs.running import HANDLERS
        from cbir.jobs.sweep import sweeping
        from cbir.upkeep.transfer import importing, transfers

        HANDLERS[transfers.JOB_KIND] = transfers.import_uploads
        KINDS[transfers.JOB_KIND] = Kind("Importing a collection", "archive")
        sweeping.connect(importing.clear_abandoned)
        sweeping.connect(transfers.delete_old_transfers)
