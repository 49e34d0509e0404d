"""Puts uploads where the readers that take a path can open them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from cbir.lib.errors import UserError
from cbir.lib.file_names import storable_name


def write_uploads(uploads: Sequence["UploadedFile[Any]"], folder: Path) -> list[Path]:
    """Under their own names, which Django has cut to a last part. Companions stay side by side."""
    paths: list[Path] = []
    for upload in uploads:
        name = storable_name(upload.name or "upload")
        copies = sum(path.name.casefold() == name.casefold() for path in paths)
        paths.append(folder / str(copies) / name)
        try:
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            with paths[-1].open("wb") as file:
                file.writelines(upload.chunks())
        except OSError as error:
            raise UserError(f"Could not keep {name}: {error.strerror}.") from error
    return paths
