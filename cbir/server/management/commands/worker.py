import signal
import time
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import connection

from cbir.common.command import LookalikeCommand
from cbir.jobs.kinds import Queue
from cbir.jobs.supervisor import supervised_workers
from cbir.lib.errors import UserError
from cbir.lib.wording import count_of
from cbir.library.files.storage import file_store, require_file_store
from cbir.library.models import Original
from cbir.server.chores import local_chores, shared_chores


class Command(LookalikeCommand):
    help = "Work on jobs, with no web server, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queue", type=Queue, choices=list(Queue), help="take only these jobs; default: both"
        )

    def handle(self, *, queue: Queue | None, **_: Any) -> None:
        require_file_store()
        require_the_photos()
        connection.close()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, signal.default_int_handler)
        queues = [queue] if queue else list(Queue)
        with (
            suppress(KeyboardInterrupt),
            supervised_workers(
                settings.WORKERS,
                queues,
                local=local_chores(serves_pages=False),
                shared=shared_chores(),
            ),
        ):
            workers = count_of(settings.WORKERS, "worker")
            self.say(f"Running {workers} for {' and '.join(queues)}. Ctrl-C stops it.")
            while True:
                time.sleep(3600)


def require_the_photos() -> None:
    """A worker with the wrong store would fail every photo that it took."""
    some = Original.objects.exclude(file="").values_list("file", flat=True)[:20]
    if some and not any(map(file_store.exists, some)):
        raise UserError(
            f"The photos of this database are not in {file_store.address('')}. "
            "Give this machine the same LOOKALIKE_STORAGE_URL as the others."
        )
