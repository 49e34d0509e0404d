"""Reads a ZIP of photos. An entry's name is only ever a label: nothing is written under it."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from django.conf import settings

from cbir.lib.zip_guards import DAMAGE, BadZip, open_zip, require_unpackable, require_usual_methods
from cbir.library.files.decoder import MAX_BYTES, TOO_MANY_BYTES, UnreadableImage
from cbir.library.imports.discovery import is_clutter
from cbir.library.names import relative_name

MAX_ZIP_BYTES = 4 * 2**30
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_ENTRIES = 20_000
_FIX = "; unpack it and drop the folder"
ZIP_TOO_LARGE = f"it is over {MAX_ZIP_BYTES // 2**30} GB{_FIX}"

_NAME_IS_UTF8 = 0x800


class Archive:
    """Refuses what is over a limit from its list of entries, before anything is unpacked."""

    def __init__(self, file: IO[bytes]) -> None:
        if file.seek(0, io.SEEK_END) > MAX_ZIP_BYTES:
            raise BadZip(ZIP_TOO_LARGE)
        self._zip = open_zip(file)
        files = [entry for entry in self._zip.filelist if not entry.filename.endswith(("/", "\\"))]
        require_unpackable(
            self._zip, files, settings.DATA_DIR, MAX_ENTRIES, MAX_UNPACKED_BYTES, _FIX
        )
        if not files:
            raise BadZip("it holds no files")
        names = _below_common_folder([name_of(entry) for entry in files])
        self.entries = sorted(zip(names, files, strict=True), key=lambda named: named[0])

    @contextmanager
    def open(self, entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        """A copy, since decoders seek. zipfile gives no more than the size that was listed."""
        if entry.file_size > MAX_BYTES:
            raise UnreadableImage(TOO_MANY_BYTES)
        with tempfile.TemporaryFile() as copy:
            try:
                require_usual_methods([entry], "; unpack the ZIP first")
                with self._zip.open(entry) as packed:
                    shutil.copyfileobj(packed, copy)
            except BadZip as cause:
                raise UnreadableImage(str(cause)) from None
            except DAMAGE as error:
                raise UnreadableImage("its part of the ZIP is damaged") from error
            except OSError as error:
                raise UnreadableImage(f"it could not be unpacked: {error.strerror}") from error
            yield copy


def name_of(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _NAME_IS_UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return relative_name(name)


def _below_common_folder(names: list[str]) -> list[str]:
    """A zipped folder gives the same names as the folder itself."""
    paths = [name.split("/") for name in names]
    real = [parts for parts in paths if not any(map(is_clutter, parts))]
    if len({parts[0] for parts in real}) != 1 or any(len(parts) == 1 for parts in real):
        return names
    return [name.removeprefix(f"{real[0][0]}/") for name in names]
