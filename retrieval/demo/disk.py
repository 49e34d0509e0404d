"""Refuses to start without room: on a full disk the database could not even record the failure."""

import math
import shutil

from django.conf import settings

from cbir.lib.errors import UserError

BYTES_A_PHOTO = 200_000
"""With its thumbnail, descriptions and gaze."""

SPARE_BYTES = 20_000_000
"""For the database's log."""


def require_room(photo_count: int) -> None:
    needed = photo_count * BYTES_A_PHOTO + SPARE_BYTES
    free = shutil.disk_usage(settings.DATA_DIR).free
    if free < needed:
        raise UserError(
            f"OSIE needs {math.ceil(needed / 1e6)} MB in {settings.DATA_DIR}, and that disk has "
            f"{int(free / 1e6)} MB free. Make room, and try again."
        )
