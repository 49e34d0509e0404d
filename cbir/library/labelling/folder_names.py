"""Labels from the folders in photos' names."""

from django.db import transaction

from cbir.library.labelling.editing import tidy
from cbir.library.labelling.storing import store_categories, store_keywords
from cbir.library.labels import words_in
from cbir.library.models import LABEL_LENGTH, Collection
from cbir.wording import count_of


@transaction.atomic
def label_by_folders(collection: Collection) -> str:
    """Each folder adds a keyword. The innermost is the category, unless a person gave one."""
    collection.mark_changed()
    nested = collection.images.filter(name__contains="/").values_list("pk", "name")
    folders = {pk: [tidy(part) for part in name.split("/")[:-1]] for pk, name in nested}
    words = {
        pk: {word[:LABEL_LENGTH] for word in words_in(";".join(path))}
        for pk, path in folders.items()
    }
    store_keywords(words, model_labelled=False)
    categories = {pk: path[-1][:LABEL_LENGTH] for pk, path in folders.items()}
    store_categories(categories, model_labelled=False, over_people=False)
    if not folders:
        return f"No photo of {collection} has a folder in its name, so none was labelled by one."
    return f"Labelled {count_of(len(folders), 'image')} by folder."
