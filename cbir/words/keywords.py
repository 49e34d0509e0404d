"""The keywords that a model gave to a collection's photos."""

from django.db.models import Count, QuerySet

from cbir.lib.wording import count_of
from cbir.library.models import Collection, Keyword
from cbir.regions.encoders.siglip import MODEL_NAME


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
