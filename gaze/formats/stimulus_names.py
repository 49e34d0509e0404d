"""Images' names as experiment software writes them, and which variable holds them."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from cbir.wording import some_of
from gaze.formats.sheet import Sheet

IMAGE_NAME = re.compile(r"(?i).+\.(jpe?g|png|bmp|gif|tiff?|webp|heic|avif)")
MEDIA_NAME = re.compile(rf"{IMAGE_NAME.pattern}|.+\.(avi|mp4|mkv|mov|wmv|rtf|pdf)")
SOUND_NAME = re.compile(r"(?i).+\.(wav|mp3|ogg|oga|flac|aiff?|m4a|aac|opus|wma)")

_WORDS = (
    "image|img|pic|picture|photo|scene|stim|stimulus|slide|file|target|cue|trial|trialid"
    "|show|showing|shown|display|displaying|present|presenting|draw|load|onset|start|on|msg"
)
# Not any word: "old barn.jpg" and "mask_barn.jpg" are other images than "barn.jpg".
_PREFIX = re.compile(
    rf"[^:=]*[:=]\s*|(?i:{_WORDS})[\s_]+|(?:\S*[\d_]\S*|[A-Z]{{2,}}|[-|])\s+", re.ASCII
)


def spellings(name: str) -> Iterator[str]:
    """The name, and then shorter ones that it may stand for, the likeliest first."""
    yield name
    bare = _bare(name[:1000])
    while bare:
        yield bare
        prefix = _PREFIX.match(bare)
        bare = _bare(bare[prefix.end() :]) if prefix else ""


def is_image(text: str) -> bool:
    return "." in text and len(text) < 1000 and bool(IMAGE_NAME.fullmatch(_bare(text)))


def _bare(name: str) -> str:
    """Without quotes, and without an address's escapes and query."""
    name = re.sub(r"^url\(|\)$", "", name) if name.startswith("url(") else name
    name = re.sub(r"(\.\w{3,4})[?#].*", r"\1", name.strip("\"'[] \t"))
    return unquote(html.unescape(name))


def image_variables(trials: Iterable[Mapping[str, str]]) -> tuple[list[str], list[str]]:
    """The variables that name what each trial showed, and a question if they disagree.

    One that never changes, such as a mask's, gives way to one that does.
    """
    images = [{k: _file_name(v) for k, v in trial.items() if is_image(v)} for trial in trials]
    values = defaultdict(set)
    for trial in images:
        for variable, name in trial.items():
            values[variable].add(name)
    constant = {
        variable
        for trial in images
        if any(len(values[each]) > 1 for each in trial)
        for variable in trial
        if len(values[variable]) == 1
    }
    for trial in images:
        rivals = {variable: name for variable, name in trial.items() if variable not in constant}
        if len(set(rivals.values())) > 1:
            return [], [
                f"Several columns or variables name an image: {some_of(list(rivals), 8)}. "
                "Choose the one that was looked at as the stimulus column."
            ]
    return [variable for variable in values if variable not in constant], []


def image_columns(sheet: Sheet) -> tuple[list[int], list[str]]:
    """The same, for the columns of a table."""
    cells = {(position, cell) for row in sheet.first_rows for position, cell in enumerate(row)}
    found = sorted({position for position, cell in cells if is_image(cell)})
    if len(found) < 2:
        return found, []
    rows = dict.fromkeys(tuple(row[position] for position in found) for row in sheet)
    names = [sheet.header[position] for position in found]
    chosen, questions = image_variables(dict(zip(names, row, strict=True)) for row in rows)
    return [found[names.index(name)] for name in chosen], questions


def _file_name(text: str) -> str:
    *_, shortest = spellings(text)
    return re.split(r"[/\\]", shortest)[-1].casefold()
