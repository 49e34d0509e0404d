"""Patterns for the files and subfolders that an import leaves out."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import translate

from cbir.library.names import clean_name


class Exclusions:
    """A pattern with no slash fits a name at any depth. With one, it fits a path from the top."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._anywhere: list[re.Pattern[str]] = []
        self._from_top: list[re.Pattern[str]] = []
        for typed in patterns:
            pattern = re.sub(r"(/\*\*)?/*$", "", _folded(typed.strip().replace("\\", "/")))
            is_anchored = "/" in pattern and not pattern.startswith("**/")
            if pattern := re.sub(r"^(\*\*|\.)?/", "", pattern):
                # Its own spelling counts too, for a name such as "[old]".
                fitting = re.compile(rf"{translate(pattern)}|{re.escape(pattern)}\Z")
                (self._from_top if is_anchored else self._anywhere).append(fitting)

    def cover(self, path: str) -> bool:
        """`path` is below the folder, with / between its parts. Its parents are not tried."""
        if not (self._anywhere or self._from_top):
            return False
        parts = _folded(path).split("/")
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        return any(pattern.match(endings[0]) for pattern in self._from_top) or any(
            pattern.match(ending) for pattern in self._anywhere for ending in endings
        )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", clean_name(text).casefold())
