"""The job that gives a collection's photos keywords from its vocabulary."""

from django.db import transaction
from django.db.models import Count, QuerySet

from cbir.jobs import claims
from cbir.jobs.models import Job
from cbir.jobs.tasks import enqueue
from cbir.lib.errors import UserError
from cbir.lib.wording import count_of
from cbir.library.models import Collection, Keyword
from cbir.regions.coverage import text_coverage
from cbir.regions.descriptions import regions_of
from cbir.regions.features.siglip.matching import fitting_words
from cbir.regions.models import Description, Descriptor
from cbir.regions.text_model import MODEL_NAME
from cbir.words.models import KeywordMaker
from cbir.words.vocabulary import encode_terms, vocabulary_of

JOB_KIND = "labelling"
BATCH_SIZE = 200


def labelling_subject(collection: Collection) -> str:
    return f"labelling:{collection.pk}"


def model_keywords(collection: Collection) -> QuerySet[Keyword]:
    """Those that Lookalike gave. A person's are not among them, nor are imported ones."""
    own = Keyword.objects.filter(image__collection=collection)
    return own.filter(model_labelled=True, maker__isnull=False)


def keyword_makers(collection: Collection) -> frozenset[str]:
    """The descriptors of the models that gave any of its keywords."""
    return frozenset(
        model_keywords(collection).values_list("maker__descriptor", flat=True).distinct()
    )


def describe_labels(collection: Collection) -> str:
    counts = model_keywords(collection).aggregate(
        keywords=Count("pk"), photos=Count("image", distinct=True)
    )
    return (
        f"{MODEL_NAME} gave {count_of(counts['keywords'], 'model-labelled keyword')} to "
        f"{counts['photos']:,} of {count_of(collection.images.count(), 'photo')}."
    )


@transaction.atomic
def start_labelling(collection: Collection) -> Job:
    coverage = text_coverage(collection)
    if not coverage.is_on:
        raise UserError(
            f"Labelling needs search with words. An owner of {collection} turns it on, "
            "on the Words tab or with enable_text."
        )
    if coverage.awaiting:
        raise UserError(
            f"Labelling must wait for the indexing of {count_of(coverage.awaiting, 'photo')}."
        )
    if not coverage.described:
        raise UserError(f"{collection} has no indexed photos to label.")
    subject = labelling_subject(collection)
    claims.cancel(subject)
    items = [(collection.pk, pk) for pk in collection.images.values_list("pk", flat=True)]
    return enqueue(JOB_KIND, subject, items, BATCH_SIZE, collection.job_subject)


@transaction.atomic
def remove_labels(collection: Collection) -> int:
    """Returns how many keywords went."""
    claims.cancel(labelling_subject(collection))
    collection.mark_changed()
    return model_keywords(collection).delete()[1].get(Keyword._meta.label, 0)


def label_images(items: list[tuple[int, int]]) -> None:
    """Each item is the collection's id and an image's."""
    collection = Collection.objects.filter(pk=items[0][0], text_search__isnull=False).first()
    if collection is None:
        return
    encode_terms(list(collection.terms.filter(vector=None).values_list("pk", flat=True)))
    if (vocabulary := vocabulary_of(collection)) is None:
        raise UserError("The vocabulary changed meanwhile.")
    images = collection.images.filter(pk__in=[pk for _, pk in items])
    described = Description.objects.filter(
        descriptor=Descriptor.TEXT, original__in=images.values("original")
    )
    by_digest = {
        each.original_id: [
            vocabulary.words[i] for i in fitting_words(regions_of(each), vocabulary.vectors)
        ]
        for each in described
    }
    with transaction.atomic():
        collection.mark_changed()
        model_keywords(collection).filter(image__in=images).delete()
        taken = set(Keyword.objects.filter(image__in=images).values_list("image", "word"))
        keywords = Keyword.objects.bulk_create(
            Keyword(image_id=pk, word=word, model_labelled=True)
            for pk, digest in images.values_list("pk", "original")
            for word in by_digest.get(digest, [])
            if (pk, word) not in taken
        )
        KeywordMaker.objects.bulk_create(
            KeywordMaker(keyword=keyword, descriptor=Descriptor.TEXT) for keyword in keywords
        )
