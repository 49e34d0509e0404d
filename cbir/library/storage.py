import uuid
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage


class WholeFileStorage(FileSystemStorage):
    """A file appears whole or not at all, under exactly the name asked for.

    Files are named by their content, so one that a crash cut short would be trusted for ever.
    """

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: Any) -> str:
        partial = f"{name}.{uuid.uuid4().hex}.partial"
        try:
            super()._save(partial, content)  # type: ignore[misc]
            Path(self.path(partial)).replace(self.path(name))
        finally:
            self.delete(partial)
        return name
