"""What a run keeps of its plan, so that it can be read after the collection has moved on."""

from importlib.metadata import version

from pydantic import BaseModel

from cbir.regions.models import Descriptor
from gaze.formats.recording import Source
from retrieval.evaluation import notes
from retrieval.evaluation.contenders import Contender
from retrieval.evaluation.plan import Plan
from retrieval.evaluation.relevance import COLUMNS, Judge
from retrieval.evaluation.sections import LabelKind, Section


class SectionRecord(BaseModel):
    contenders: list[Contender]
    left_out: dict[str, int]
    notes: list[str]


class Record(BaseModel):
    versions: dict[str, str]
    data: dict[str, str]
    """A digest of each kind."""
    photos: int
    source: Source | None
    answered_by: dict[str, str]
    model_labelled: list[LabelKind]
    columns: list[str]
    sections: dict[str, SectionRecord]
    needs: dict[str, str]
    notes: list[str]


class Labels(BaseModel):
    """Each list has an entry a photo."""

    image_ids: list[int]
    names: list[str]
    by_kind: dict[LabelKind, list[list[str]]]

    def judge(self, section: Section) -> Judge:
        return Judge(self.by_kind[section.labels], keeps_unlabelled=section.asks_for_objects)


def versions() -> dict[str, str]:
    """NumPy's decides the random draws."""
    packages = {name: version(name) for name in ("lookalike", "numpy")}
    return packages | {"descriptors": ", ".join(Descriptor.values)}


def answered_by(plan: Plan) -> dict[str, str]:
    return {each.method: each.answered_by for each in plan.methods}


def record_of(plan: Plan) -> Record:
    dataset = plan.dataset
    return Record(
        versions=versions(),
        data=dataset.digests,
        photos=len(dataset.photos),
        source=dataset.source,
        answered_by=answered_by(plan),
        model_labelled=[kind for kind, count in dataset.model_labelled.items() if count],
        columns=list(COLUMNS),
        sections={
            section.name: SectionRecord(
                contenders=plan.contenders(section),
                left_out=notes.left_out(plan, section),
                notes=notes.section_notes(plan, section),
            )
            for section in plan.queries
        },
        needs=notes.needs(plan),
        notes=notes.run_notes(plan),
    )


def labels_of(plan: Plan) -> Labels:
    photos = plan.dataset.photos
    return Labels(
        image_ids=[photo.image_id for photo in photos],
        names=[photo.name for photo in photos],
        by_kind=plan.dataset.labels,
    )


def changes_since(record: Record, plan: Plan) -> list[str]:
    """The kinds of data, and of method, that are no longer as recorded."""
    changed = [kind for kind, held in plan.dataset.digests.items() if record.data[kind] != held]
    return changed + ["methods that answer"] * (record.answered_by != answered_by(plan))
