import shutil
import uuid
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.files.storage import FileSystemStorage, default_storage


class WholeFileStorage(FileSystemStorage):
    """A file appears whole or not at all, under exactly the name asked for.

    Files are named by their content, so one that a crash cut short would be trusted for ever.
    """

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: Any) -> str:
        partial = str(PurePosixPath(name).with_name(f"{uuid.uuid4().hex}.partial"))
        try:
            super()._save(partial, content)  # type: ignore[misc]
            Path(self.path(partial)).replace(self.path(name))
        finally:
            self.delete(partial)
        return name


def local_path(name: str) -> Path:
    return Path(default_storage.path(name))


def delete_folder(name: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(local_path(name))
