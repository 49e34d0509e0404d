"""Which of a collection's unsaved uploads hold a viewer."""

from collections.abc import Set
from contextlib import suppress

from cbir.lib.errors import UserError
from cbir.library.models import Collection
from gaze.erasure.name_search import mentions
from gaze.importing import drafts
from gaze.importing.choices import Choices, name_part
from gaze.models import Draft


def uploads_holding(
    collection: Collection, viewers: Set[str], digests: Set[str], *, if_unsure: bool
) -> list[Draft]:
    """`digests` are of files that are known to hold them, under whatever name."""
    unsaved = collection.gaze_drafts.filter(replaces=None).exclude(state=Draft.State.SAVED)
    verdicts = ((draft, _holds(draft, viewers, digests)) for draft in unsaved)
    return [draft for draft, holds in verdicts if (if_unsure if holds is None else holds)]


def _holds(draft: Draft, viewers: Set[str], digests: Set[str]) -> bool | None:
    choices = Choices.model_validate(draft.choices)
    named = {*choices.viewers.values(), *choices.renamed.values()}
    named |= {row.get("viewer", "") for row in choices.trial_table}
    try:
        files = drafts.files_of(draft)
    except FileNotFoundError:  # An earlier version read it, or it was saved just now.
        files = []
    for file in files:
        if file.recording:
            named |= {*file.recording.viewers, *file.recording.quality}
        with suppress(UserError):
            named.add(name_part(file.name, choices.viewer_from_name))
    if named & viewers or any(file.digest in digests for file in files):
        return True
    if files and all(file.recording and not file.recording.names_no_viewer for file in files):
        return False
    return mentions(draft.files, viewers)
