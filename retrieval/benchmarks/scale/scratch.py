"""A throwaway installation for a benchmark."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings

from cbir.common.command import migrate_if_needed
from cbir.jobs.processes import Isolated
from cbir.regions.encoders.dinov2 import IMAGE_MODEL, require_encoder

Found = TypeVar("Found")


@dataclass(frozen=True)
class Scratch:
    folder: Path
    environment: dict[str, str]

    def run(self, function: Callable[..., Found], *arguments: Any) -> Found:
        """In a process of that installation."""
        with closing(Isolated(self.environment)) as process:
            process.call(migrate_if_needed)
            return process.call(function, *arguments)


@contextmanager
def scratch_installation(workers: int) -> Iterator[Scratch]:
    """Embedded, whatever this one is, and with a copy of its image model."""
    require_encoder()
    with tempfile.TemporaryDirectory(dir=settings.CACHE_DIR, ignore_cleanup_errors=True) as name:
        data = Path(name, "data")
        shutil.copytree(IMAGE_MODEL.folder(), data / "cache" / IMAGE_MODEL.folder().name)
        kept = {key: value for key, value in os.environ.items() if "LOOKALIKE_" not in key}
        own = {"LOOKALIKE_DATA": str(data), "LOOKALIKE_WORKERS": str(workers)}
        yield Scratch(Path(name), kept | own | {"DJANGO_SETTINGS_MODULE": "cbir.settings"})
