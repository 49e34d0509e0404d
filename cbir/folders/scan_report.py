"""What the last scan of a folder found, for its page and for the commands."""

from dataclasses import dataclass

from django.db.models import Count, Q

from cbir.folders.models import ABSENT, Outcome, Presence, ServerFolder
from cbir.folders.reconcile import gazed_among
from cbir.folders.server_folders import images_of
from cbir.lib.wording import count_of, some_of
from cbir.library.imports.discovery import count_reasons

NAMES_SHOWN = 100
_STANDING = [Outcome.FAILED, Outcome.PASSED_OVER]
"""These hold until the file changes, so every report has them."""
_ABOUT = {
    Presence.MISSING: "Their files have gone, or have changed. The photos are kept, and "
    "can be given other files.",
    Presence.OUT_OF_REACH: "Their subfolder is empty or unreadable, as if unplugged.",
    Presence.EXCLUDED: "They were linked before a pattern excluded them, and are kept.",
}


@dataclass(frozen=True)
class Group:
    title: str
    count: int
    files: list[tuple[str, str]]
    """The first few, each with its note."""
    about: str = ""

    @property
    def unlisted(self) -> int:
        return self.count - len(self.files)


@dataclass(frozen=True)
class Report:
    folder: ServerFolder
    groups: list[Group]
    photos: int
    """Files that are here, and are images of the collection."""
    absent_with_gaze: int

    @property
    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys([*Outcome.values, *map(str, ABSENT)], 0)
        counts |= {group.title: group.count for group in self.groups}
        news = Outcome.ADDED, Outcome.CHANGED, Outcome.MOVED, Outcome.BACK
        new = sum(counts[key] for key in news)
        return counts | {Outcome.ALREADY_THERE.value: max(0, self.photos - new)}

    @property
    def summary(self) -> str:
        counts = self.counts
        first = count_of(counts.pop(Outcome.ADDED), "image")
        always = {key: counts.pop(key) for key in (Outcome.ALREADY_THERE, Outcome.FAILED)}
        rest = always | {key: count for key, count in counts.items() if count}
        return ", ".join([f"{first} added", *(f"{n:,} {key}" for key, n in rest.items())])

    def remarks(self) -> list[str]:
        lines = []
        for group in self.groups:
            if group.title == Outcome.FAILED:
                lines += [f"Could not read {name}: {cause}." for name, cause in group.files]
            elif group.title == Outcome.ADDED:
                lines += [f"Added {name} {note}." for name, note in group.files if note]
            elif group.title != Outcome.ALREADY_THERE:
                named = [f"{name} ({note})" if note else name for name, note in group.files[:5]]
                more = f" and {group.count - len(named):,} more" * (group.count > len(named))
                line = f"{group.title.capitalize()}: {some_of(named)}{more}. {group.about}"
                lines.append(line.strip())
        return lines


def report_on(folder: ServerFolder) -> Report:
    here = folder.files.filter(presence=Presence.HERE)
    taken = [Outcome.ALREADY_THERE] + [Outcome.ADDED] * (not folder.is_linked)
    is_photo = Q(image__collection=folder.collection_id) | Q(outcome__in=taken)
    # The files of deleted photos are followed too, but are no news.
    news = here.filter(Q(is_photo, scan=folder.scan) | Q(outcome__in=_STANDING))
    groups = []
    for outcome in Outcome.values:
        rows = news.filter(outcome=outcome)
        about = ""
        if outcome == Outcome.PASSED_OVER:
            about = f"{count_reasons(dict(rows.values_list('note').annotate(Count('pk'))))}."
        first = rows.order_by("-note", "raw_path")[:NAMES_SHOWN]
        groups.append(Group(outcome, rows.count(), [(r.name, r.note) for r in first], about))
    for presence in ABSENT:
        images = images_of(folder, presence).order_by("name")
        gazed = gazed_among(images).values_list("name", flat=True)[:NAMES_SHOWN]
        notes = dict.fromkeys(gazed, "has gaze")
        for name in images.values_list("name", flat=True)[: NAMES_SHOWN - len(notes)]:
            notes.setdefault(name, "")
        groups.append(Group(presence.value, images.count(), list(notes.items()), _ABOUT[presence]))
    return Report(
        folder,
        [group for group in groups if group.count],
        here.filter(is_photo).exclude(outcome=Outcome.FAILED).count(),
        gazed_among(images_of(folder, *ABSENT)).count(),
    )
