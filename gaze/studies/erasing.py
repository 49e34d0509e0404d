"""Removes a participant or a whole study. Erasing on the gaze pages cascades to here too."""

from typing import Any

from django.db import transaction

from cbir.jobs.tasks import enqueue
from gaze.models import GazeSession
from gaze.sessions import ERASING_JOB, delete_session, erasing_subject
from gaze.studies.models import SESSION_FORMAT, Participant, Study


def skip_rewriting(instance: GazeSession, **_: Any) -> None:
    """A receiver of pre_save. A study has no kept file, so none still holds an erased viewer."""
    if instance.format == SESSION_FORMAT:
        instance.being_erased = []


@transaction.atomic
def withdraw(participant: Participant) -> None:
    """Unlike an editor's Erase, it touches nothing outside the study."""
    study = Study.objects.select_for_update().get(pk=participant.study_id)
    if session := study.session:
        session.all_viewings.filter(viewer=participant.viewer).delete()
        session.records.filter(viewer=participant.viewer).delete()
        study.collection.mark_changed()
        # With no file to rewrite, the job only clears the deleted rows from the database's log.
        enqueue(
            ERASING_JOB, erasing_subject(session), [session.pk], 1, study.collection.job_subject
        )
    study.participants.filter(pk=participant.pk).delete()


@transaction.atomic
def delete_study(study: Study) -> None:
    if study.session:
        delete_session(study.session)
    study.delete()
