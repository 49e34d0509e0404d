from django.db.models import Q, QuerySet

from cbir.library.labels.imports import wait_for_labels
from cbir.library.labels.tables import plain_word
from cbir.library.models import LABEL_LENGTH, Collection, Image, Keyword
from cbir.library.names import clean_name


def images_matching(
    collection: Collection, images: QuerySet[Image], typed: str
) -> tuple[str, QuerySet[Image]]:
    """The text as it was understood, and the images with it in their name, category or keywords."""
    wanted = clean_name(typed.replace("\0", "").strip())[:LABEL_LENGTH]
    if wanted:
        wait_for_labels(collection)
    with_keyword = Keyword.objects.filter(word=plain_word(wanted)).values("image")
    has_it = Q(name__icontains=wanted) | Q(category__iexact=wanted) | Q(pk__in=with_keyword)
    return wanted, images.filter(has_it) if wanted else images
