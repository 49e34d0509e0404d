"""Dropping exports on the page, and checking them before they are saved."""

import tempfile
from pathlib import Path
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from cbir.errors import UserError
from cbir.jobs.models import failure_of
from cbir.library.access import collection_for
from cbir.library.models import Role
from cbir.library.names import clean_name
from gaze.importing import drafts
from gaze.importing.choices import Choices, Part, read_trial_table
from gaze.importing.choices_form import ChoicesForm, numbers_in, rectangle_in
from gaze.importing.mappings import save_mapping
from gaze.models import Draft
from gaze.pages.review import review_context


@require_POST
def upload(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.EDITOR)
    try:
        if not (files := request.FILES.getlist("files")):
            raise UserError("Choose one or more files.")
        draft = drafts.start_upload(collection, request.user.pk, files)
    except UserError as problem:
        messages.error(request, str(problem))
        return _go_to(request, "gaze:sessions", collection_id)
    return _go_to(request, "gaze:review", collection_id, draft.pk)


@never_cache
def review(request: HttpRequest, collection_id: int, draft_id: UUID) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.EDITOR)
    draft = get_object_or_404(collection.gaze_drafts, pk=draft_id, owner__in=[request.user.pk])
    action, error = request.POST.get("action"), ""
    if draft.state == Draft.State.SAVED or action == "discard":
        for line in draft.message.splitlines()[:20] if draft.state == Draft.State.SAVED else ():
            messages.success(request, line)
        draft.delete()
        return _go_to(request, "gaze:sessions", collection_id)
    if request.method == "POST" and draft.state == Draft.State.READY:
        try:
            _apply(request, draft, save=action == "save")
        except UserError as problem:
            error = str(problem)

    context = {"collection": collection, "draft": draft, "error": error or draft.message}
    if draft.state != Draft.State.READY:
        context["error"] = failure_of(drafts.job_subject(draft))
        return render(request, "gaze/waiting.html", context)
    typed = request.POST if error else None
    return render(request, "gaze/review.html", context | review_context(draft, request.POST, typed))


def _apply(request: HttpRequest, draft: Draft, *, save: bool) -> None:
    """Only what has been seen is saved: a change of choices shows the preview again instead."""
    before = Choices.model_validate(draft.choices)
    choices = ChoicesForm(request.POST).applied_to(before.model_copy(deep=True))
    _match_images(request.POST, choices)
    _move_gaze(request.POST, choices)
    named = zip(request.POST.getlist("file"), request.POST.getlist("file_viewer"), strict=False)
    choices.viewers = {file: clean_name(name).strip() for file, name in named if name.strip()}
    if request.POST.get("action") == "drop-trials":
        choices.trial_table = []
    for table in request.FILES.getlist("trials")[:1]:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, table.name or "trials.csv")
            with path.open("wb") as file:
                file.writelines(table.chunks())
            choices.trial_table = read_trial_table(path)
    if name := request.POST.get("mapping_name", "").strip():
        save_mapping(draft.collection, name, choices.reading.mapping)

    draft.choices, draft.message = choices.model_dump(mode="json"), ""
    if choices.reading != before.reading:
        drafts.hand_to_worker(draft, Draft.State.READING)
    elif save and choices == before:
        drafts.hand_to_worker(draft, Draft.State.SAVING)
    else:
        draft.save()
        if save:
            raise UserError("Your last change is now in the preview. Check it, then save.")


def _match_images(form: QueryDict, choices: Choices) -> None:
    if "stimulus" not in form:
        return
    stimulus = form.get("stimulus", "")
    rows = list(zip(form.getlist("image"), form.getlist("image_rectangle"), strict=False))
    shown = list(zip(form.getlist("image_was"), form.getlist("rectangle_was"), strict=False))
    if "ignore" in form:
        choices.images[stimulus] = []
    elif rows != shown or choices.images.get(stimulus) == []:
        parts = [
            Part(image=name.strip(), rectangle=rectangle_in(box))
            for name, box in rows
            if name.strip()
        ]
        choices.images.pop(stimulus, None)
        if parts:
            choices.images[stimulus] = parts


def _move_gaze(form: QueryDict, choices: Choices) -> None:
    viewer = form.get("offset_of", "")
    across, down = numbers_in(form.get("offset") or "0,0", "12,-8")
    choices.offsets.pop(viewer, None)
    if across or down:
        choices.offsets[viewer] = across, down


def _go_to(request: HttpRequest, name: str, *args: object) -> HttpResponse:
    url = reverse(name, args=args)
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)
