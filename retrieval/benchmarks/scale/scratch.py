"""A throwaway installation for a benchmark. Its processes import this before Django is set up."""

import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Found = TypeVar("Found")


@dataclass(frozen=True)
class Scratch:
    folder: Path
    environment: dict[str, str]

    def run(self, function: Callable[..., Found], *arguments: Any) -> Found:
        """In a process of that installation."""
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, context, _enter, (self.environment,)) as process:
            return process.submit(function, *arguments).result()


@contextmanager
def scratch_installation(workers: int) -> Iterator[Scratch]:
    """Embedded, whatever this one is, and with a copy of its image model."""
    from django.conf import settings

    from cbir.regions.encoder_store import encoder_folder, require_encoder

    require_encoder()
    with tempfile.TemporaryDirectory(dir=settings.CACHE_DIR, ignore_cleanup_errors=True) as name:
        data = Path(name, "data")
        shutil.copytree(encoder_folder(), data / "cache" / encoder_folder().name)
        kept = {key: value for key, value in os.environ.items() if "LOOKALIKE_" not in key}
        own = {"LOOKALIKE_DATA": str(data), "LOOKALIKE_WORKERS": str(workers)}
        yield Scratch(Path(name), kept | own | {"DJANGO_SETTINGS_MODULE": "cbir.settings"})


def _enter(environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)

    import django

    django.setup()
    from cbir.common.command import migrate_if_needed

    migrate_if_needed()
