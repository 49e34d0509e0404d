"""How far each participant of a study has come."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from django.db.models import Count, Q
from django.utils import timezone

from gaze.models import Viewing
from gaze.studies.models import Participant, Study

DROPPED_OUT_AFTER = timedelta(minutes=10)


class State(StrEnum):
    FINISHED = "Finished"
    AT_WORK = "At work"
    DROPPED_OUT = "Dropped out"
    EXCLUDED = "Excluded"


@dataclass(frozen=True)
class Progress:
    participant: Participant
    done: int
    total: int
    state: State


def progress_in(study: Study) -> list[Progress]:
    viewings = Viewing.with_bin.filter(session__study=study, excluded=True)
    excluded = set(viewings.values_list("viewer", flat=True))
    idle_since = timezone.now() - DROPPED_OUT_AFTER
    in_use = Q(trials__image__collection=study.collection_id)
    counted = study.participants.annotate(
        total=Count("trials", filter=in_use),
        done=Count("trials", filter=in_use & Q(trials__is_done=True)),
    )
    rows = []
    for participant in counted.order_by("pk"):
        if participant.viewer in excluded:
            state = State.EXCLUDED
        elif participant.done == participant.total:
            state = State.FINISHED
        else:
            state = State.DROPPED_OUT if participant.active_at < idle_since else State.AT_WORK
        rows.append(Progress(participant, participant.done, participant.total, state))
    return rows
