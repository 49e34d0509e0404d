"""Reads photos for an archive, against their checksums."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator

from cbir.errors import UserError
from cbir.library.models import Image, OutOfReach
from cbir.upkeep.transfer.writing import pieces_of
from cbir.wording import count_of, some_of


class _Unsound(Exception):
    """The message is the cause alone."""


def pieces_or_all_faults(image: Image, others: Iterator[Image]) -> Iterator[bytes]:
    """After one fault the other photos are only checked, so that one try finds them all."""
    try:
        yield from _checked_pieces(image)
    except _Unsound as first:
        names = defaultdict(list, {str(first): [image.name]})
        for other in others:
            try:
                deque(_checked_pieces(other), maxlen=0)
            except _Unsound as cause:
                names[str(cause)].append(other.name)
        listed = "; ".join(f"{some_of(own, 10)} ({cause})" for cause, own in names.items())
        raise UserError(
            f"{count_of(sum(map(len, names.values())), 'photo')} cannot be exported: {listed}. Put "
            "each file back, rescan its folder or move the photo to the bin, and export again."
        ) from first


def _checked_pieces(image: Image) -> Iterator[bytes]:
    digest = hashlib.sha256()
    try:
        for piece in pieces_of(image.original.open()):
            digest.update(piece)
            yield piece
    except OutOfReach as cause:
        raise _Unsound(str(cause)) from cause
    except OSError as error:
        raise _Unsound("its file cannot be read") from error
    if digest.hexdigest() != image.original_id:
        raise _Unsound("its file has changed")
