from importlib import import_module

from django.apps import AppConfig, apps
from django.utils.module_loading import module_has_submodule


class JobsConfig(AppConfig):
    name = "cbir.jobs"

    def ready(self) -> None:
        from cbir.jobs.kinds import KINDS, Kind

        for app in apps.get_app_configs():
            if module_has_submodule(app.module, "jobs"):
                values = vars(import_module(f"{app.name}.jobs")).values()
                KINDS.update({each.name: each for each in values if isinstance(each, Kind)})
