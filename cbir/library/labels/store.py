"""Writes many images' keywords and categories in few queries. The caller marks the change."""

from collections import defaultdict
from collections.abc import Mapping

from django.db.models import Q

from cbir.lib.chunking import chunks
from cbir.library.models import Image, Keyword


def store_keywords(
    by_id: Mapping[int, set[str]], *, model_labelled: bool, over_people: bool = False
) -> None:
    """Adds them. Without `over_people`, a word that a person gave too is the person's."""
    takes_over = over_people or not model_labelled
    for image_ids in chunks(by_id):
        rows = [
            Keyword(image_id=image_id, word=word, model_labelled=model_labelled)
            for image_id in Image.objects.filter(pk__in=image_ids).values_list("pk", flat=True)
            for word in sorted(by_id[image_id])
        ]
        Keyword.objects.bulk_create(
            rows,
            ignore_conflicts=not takes_over,
            update_conflicts=takes_over,
            update_fields=["model_labelled"],
            unique_fields=["image", "word"],
        )


def store_categories(by_id: Mapping[int, str], *, model_labelled: bool, over_people: bool) -> None:
    """Without `over_people`, a category that a person gave stays."""
    open_to_it = Q() if over_people else Q(category="") | Q(category_model_labelled=True)
    by_category = defaultdict(list)
    for image_id, category in by_id.items():
        by_category[category].append(image_id)
    for category, all_ids in by_category.items():
        for image_ids in chunks(all_ids):
            Image.objects.filter(open_to_it, pk__in=image_ids).update(
                category=category, category_model_labelled=model_labelled and bool(category)
            )
