"""Figure 2 and Table 2 for a collection, as jobs of one part an image."""

from typing import Any

from django.db import transaction

from cbir.errors import UserError
from cbir.jobs.models import Job, unfinished_jobs
from cbir.jobs.tasks import enqueue
from cbir.library.models import Collection, Image
from gaze.analysis.relevance.study import Assigned, assign_on_image, study_relevance
from gaze.analysis.targets.looks import shortfall
from gaze.analysis.targets.settings import FitSettings
from gaze.formats.recording import Source
from gaze.targets.fits import fits_due, key_of, settings_of
from gaze.targets.labels import labels_of
from gaze.targets.models import Report, ReportPart
from gaze.targets.relevance import training_name, use_models
from gaze.targets.seen import by_image, seen_in, size_of, viewings_in

JOB_KIND = "target-report"
IMAGES_A_BATCH = 1
"""Each takes several fits."""
Kind = Report.Kind


def report_of(collection: Collection, kind: Kind, source: Source) -> Report | None:
    return collection.target_reports.filter(kind=kind, source=source.value).first()


def is_current(report: Report) -> bool:
    return report.key == _state(report.collection, Kind(report.kind), Source(report.source))[0]


def start_report(collection: Collection, kind: Kind, source: Source) -> tuple[Report, list[Job]]:
    """It replaces the one before, unless that is the same and still under way."""
    key, settings, image_ids = _state(collection, kind, source)
    if not image_ids:
        raise UserError(f"{collection} has no image with enough {source.label} to find targets.")
    if kind is Kind.RELEVANCE and not ((labels := labels_of(collection)).boxes or labels.marked):
        raise UserError(
            f"{collection} has no labels to learn from. Import object boxes that name a task, "
            "or mark whole images as relevant."
        )
    with transaction.atomic():
        if earlier := report_of(collection, kind, source):
            if earlier.key == key and (jobs := unfinished_jobs(earlier.job_subject)):
                return earlier, jobs
            earlier.delete()
        report = collection.target_reports.create(
            kind=kind,
            source=source.value,
            key=key,
            settings=settings.model_dump(),
            part_count=len(image_ids),
        )
        items = [(report.pk, image_id) for image_id in image_ids]
        return report, [
            enqueue(JOB_KIND, report.job_subject, items, IMAGES_A_BATCH, collection.job_subject)
        ]


def _state(
    collection: Collection, kind: Kind, source: Source
) -> tuple[str, FitSettings, list[int]]:
    """A report chooses its own K and model, and takes the collection's other settings."""
    settings = settings_of(collection).changed({"regions": None, "gmm_alpha": None})
    all_due = fits_due(viewings_in(collection, source), settings)
    parts: list[object] = [sorted(all_due.items())]
    if kind is Kind.RELEVANCE:
        labels = labels_of(collection)
        parts += [labels.boxes, {name: sorted(tasks) for name, tasks in labels.marked.items()}]
    # Whole images need no targets, so scarce gaze still serves Table 2.
    usable = [pk for (pk, _), due in all_due.items() if kind is Kind.RELEVANCE or not due.shortfall]
    return key_of(*parts), settings, usable


def work_on(items: list[tuple[int, int]]) -> None:
    unfinished = Report.objects.filter(pk=items[0][0], result__isnull=True)
    for report in unfinished:
        for _, image_id in items:
            part = {"result": _part(report, image_id)}
            with transaction.atomic():
                if not unfinished.exists():
                    return
                ReportPart.objects.update_or_create(part, report=report, image_number=image_id)
        if report.parts.count() == report.part_count:
            _finish(report)


def _part(report: Report, image_id: int) -> Any:
    from gaze.analysis.targets.comparison import compare_on_image

    image = Image.objects.filter(pk=image_id).first()
    viewings = seen_in(image.viewings.filter(source=report.source)) if image else []
    if not image or shortfall(len(viewings), sum(len(seen.fixations) for seen in viewings)):
        return None
    given = viewings, size_of(image), FitSettings.model_validate(report.settings)
    if report.kind == Kind.COMPARISON:
        return compare_on_image(*given).model_dump(mode="json")
    return [assigned.model_dump(mode="json") for assigned in assign_on_image(*given)]


def _finish(report: Report) -> None:
    from gaze.analysis.targets.comparison import ImageComparison, summarise

    collection, source, seed = report.collection, Source(report.source), report.settings["seed"]
    results = dict(report.parts.values_list("image_number", "result"))
    viewings = seen_in(viewings_in(collection, source))
    looks, ids = by_image(viewings), dict(collection.images.values_list("name", "pk"))
    parts = {name: part for name in looks if (part := results.get(ids[name]))}
    if report.kind == Kind.COMPARISON:
        images = {name: ImageComparison.model_validate(part) for name, part in parts.items()}
        result, models = summarise(images, looks, seed).model_dump(mode="json"), []
    else:
        assigned = {name: list(map(Assigned.model_validate, part)) for name, part in parts.items()}
        trained_on = training_name(collection, source)
        study = study_relevance(viewings, assigned, labels_of(collection), trained_on, seed)
        result, models = study.model_dump(mode="json"), study.models
    with transaction.atomic():
        if Report.objects.filter(pk=report.pk, result__isnull=True).update(result=result):
            report.parts.all().delete()
            use_models(collection, models)


def forget_viewer(collection: Collection, **_: Any) -> None:
    collection.target_reports.all().delete()
