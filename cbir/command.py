"""What all of Lookalike's commands share."""

import json
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from cbir.errors import UserError


class LookalikeCommand(BaseCommand):
    """Sets up the data folder first, and turns bad input into a message and exit status 1."""

    migrates_first = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        if self.migrates_first:
            migrate_if_needed()
        try:
            return super().execute(*args, **options)
        except UserError as error:
            raise CommandError(error) from error

    def say(self, message: str) -> None:
        """A message for the person, kept out of the results on standard output."""
        self.stderr.write(message, style_func=str)

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, allow_nan=False))
        self.stdout.flush()


def migrate_if_needed() -> None:
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)
