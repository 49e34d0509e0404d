"""Reads photos for an archive, against their checksums."""

import hashlib
from collections import deque
from collections.abc import Iterator

from cbir.errors import UserError
from cbir.library.models import Image
from cbir.upkeep.transfer.passage import by_cause
from cbir.upkeep.transfer.writing import pieces_of
from cbir.wording import count_of


class _Unsound(Exception):
    """The message is the cause alone."""


def photo_pieces(image: Image, others: Iterator[Image]) -> Iterator[bytes]:
    """Raises `OutOfReach` at once for a linked photo that is away, so that it can be left out."""
    if image.original.file:
        return _pieces_or_all_faults(image, others)
    return pieces_of(image.original.open())  # Opening a linked file checks it.


def _pieces_or_all_faults(image: Image, others: Iterator[Image]) -> Iterator[bytes]:
    """After one fault the other stored photos are only checked, so that one try finds them all."""
    try:
        yield from _checked_pieces(image)
    except _Unsound as first:
        causes = {image.name: str(first)}
        for other in (each for each in others if each.original.file):
            try:
                deque(_checked_pieces(other), maxlen=0)
            except _Unsound as cause:
                causes[other.name] = str(cause)
        raise UserError(
            f"{count_of(len(causes), 'photo')} cannot be exported: {by_cause(causes)}. Put each "
            "file back or move the photo to the bin, and export again."
        ) from first


def _checked_pieces(image: Image) -> Iterator[bytes]:
    digest = hashlib.sha256()
    try:
        for piece in pieces_of(image.original.open()):
            digest.update(piece)
            yield piece
    except OSError as error:
        raise _Unsound("its file cannot be read") from error
    if digest.hexdigest() != image.original_id:
        raise _Unsound("its file has changed")
