"""Which places on the server may be read. Each is judged by where its links and '..' lead."""

from pathlib import Path

from django.conf import settings

from cbir.folders.models import ServerFolder
from cbir.lib.errors import UserError
from cbir.library.imports.discovery import real_path

SETTING = "LOOKALIKE_IMPORT_FOLDERS"
LEADS_OUT = "a link that leads out of the allowed folders"


class AllowedPaths:
    def __init__(self, *also: Path) -> None:
        self._allowed = [*map(real_path, settings.IMPORT_FOLDERS), *also]
        self._own = [real_path(Path(path)) for path in (settings.DATA_DIR, settings.MEDIA_ROOT)]

    @staticmethod
    def around(folder: ServerFolder) -> "AllowedPaths":
        """Whoever runs a command can read the folder anyway, so it needs no setting."""
        return AllowedPaths(real_path(Path(folder.path))) if folder.by_command else AllowedPaths()

    def holds(self, real: Path) -> bool:
        return any(map(real.is_relative_to, self._allowed)) and not self.is_own(real)

    def is_own(self, real: Path) -> bool:
        """Lookalike's own files are other people's, and it deletes them."""
        return any(map(real.is_relative_to, self._own))


def usable_folder(typed: str, *, by_command: bool) -> Path:
    """What is not allowed gets one answer, whether or not it exists."""
    if "\0" in typed or typed != typed.encode(errors="replace").decode():
        raise UserError("That folder's path is not plain text. Rename the folder.")
    real, fence = real_path(Path(typed)), AllowedPaths()
    if not by_command and not (Path(typed).is_absolute() and fence.holds(real)):
        raise UserError(f"{typed} is not in a folder that {SETTING} allows.")
    if fence.is_own(real):
        raise UserError(f"{typed} is in Lookalike's own data folder.")
    try:
        if real.is_dir():
            return real
    except OSError as error:
        raise UserError(f"Cannot read {typed}: {error.strerror}.") from error
    raise UserError(f"There is no folder at {typed}.")
