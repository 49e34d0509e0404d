"""Lists the files that an import should look at, each with the name it will have."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from pathlib import Path

from django.conf import settings

from cbir.lib.errors import UserError
from cbir.lib.wording import count_of
from cbir.library.names import clean_name

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp"),
    *(".heic", ".heif", ".avif"),
}
# Most of these look like a TIFF, whose first picture is a tiny preview.
RAW_SUFFIXES = {".arw", ".cr2", ".dng", ".erf", ".nef", ".nrw", ".pef", ".sr2", ".srw", ".3fr"}
RAW_SUFFIXES |= {".cr3", ".crw", ".orf", ".raf", ".rw2", ".rwl", ".x3f", ".raw", ".srf", ".mrw"}
RAW_SUFFIXES |= {".dcr", ".fff", ".gpr", ".iiq", ".kdc", ".mef", ".mos"}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".m2ts"),
    *(".3gp", ".flv"),
}
NOT_PHOTOS = {
    **dict.fromkeys(sorted(VIDEO_SUFFIXES), "a video"),
    **dict.fromkeys(sorted(RAW_SUFFIXES), "a camera's RAW file"),
}
"""By suffix: why such a file is passed over unread."""
NOT_AN_IMAGE = "not an image"
SYSTEM_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir", "$RECYCLE.BIN", "#recycle"}
SYSTEM_NAMES |= {"thumbs.db", "Desktop.ini", "System Volume Information", "lost+found"}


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


@dataclass(frozen=True)
class FoundFile:
    name: str
    path: Path
    expected: bool
    """Whether the user would take it for an image, and so must hear if it is none."""


@dataclass
class Listing:
    """Paths below one folder, as the system spells them, with / between their parts."""

    files: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    barred_links: list[str] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)
    unreadable_folders: dict[str, str] = field(default_factory=dict)
    """With the cause. The folder itself is ""."""


def find_files(paths: Sequence[Path], exclude: Sequence[str] = ()) -> list[FoundFile]:
    found: list[FoundFile] = []
    for path in paths:
        if path.is_dir():
            listing = list_folder(path, Exclusions(exclude))
            inside = [found_below(path, file) for file in listing.files]
            # A folder that cannot be listed fails again when it is opened, and is reported then.
            inside += [
                FoundFile(clean_name(folder or "."), path / folder, expected=True)
                for folder in listing.unreadable_folders
            ]
            found += sorted(inside, key=lambda file: file.name)
        elif not path.exists():
            raise UserError(f"There is no file or folder at {path}.")
        elif not Exclusions(exclude).cover(path.name):
            found.append(FoundFile(clean_name(path.name), path, expected=True))
    return found


def found_below(root: Path, file: str) -> FoundFile:
    return FoundFile(clean_name(file), root / file, suffix_of(file) in IMAGE_SUFFIXES)


def list_folder(
    root: Path, exclusions: Exclusions, may_follow: Callable[[Path], bool] = lambda _: True
) -> Listing:
    """`may_follow` is asked about the place that each link leads to."""
    listing, top = Listing(), real_path(root)
    seen, waiting = {settings.DATA_DIR, real_path(Path(settings.MEDIA_ROOT)), top}, deque([""])
    while waiting:
        folder = waiting.popleft()
        try:
            with os.scandir(root / folder) as scan:
                entries = sorted((e for e in scan if not is_clutter(e.name)), key=lambda e: e.name)
        except OSError as error:
            listing.unreadable_folders[folder] = error.strerror or str(error)
            continue
        if not entries:
            listing.empty_folders.append(folder)
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            is_link = entry.is_symlink()
            if exclusions.cover(path):
                listing.excluded.append(path)
            elif is_link and not may_follow(real_path(root / path)):
                listing.barred_links.append(path)
            elif not (os.path.isdir(entry) if is_link else entry.is_dir()):  # noqa: PTH112
                listing.files.append(path)
            # A subfolder goes by its own name, rather than by that of a link to it.
            elif (target := real_path(root / path)) not in seen and not (
                is_link and target.is_relative_to(top)
            ):
                seen.add(target)
                waiting.append(path)
    return listing


def count_reasons(counts: Mapping[str, int]) -> str:
    """As in '2 videos, 1 RAW file and 3 other files'."""
    nouns = {NOT_PHOTOS[".mp4"]: "video", NOT_PHOTOS[".dng"]: "RAW file"}
    others = sum(count for why, count in counts.items() if why not in nouns)
    named = {noun: counts.get(why, 0) for why, noun in nouns.items()} | {"other file": others}
    *most, last = [count_of(count, noun) for noun, count in named.items() if count] or ["no files"]
    return f"{', '.join(most)} and {last}" if most else last


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, it does not raise for a loop of links."""
    return Path(os.path.realpath(path))


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122  It is asked of every file listed.


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_NAMES
