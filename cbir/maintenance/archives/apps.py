from django.apps import AppConfig


class ArchivesConfig(AppConfig):
    name = "cbir.maintenance.archives"
    label = "transfer"
