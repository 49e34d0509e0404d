"""Labels from the folders in photos' names."""

from cbir.lib.chunking import chunks
from cbir.lib.wording import count_of
from cbir.library.labels.changes import LabelKind, stored_labels
from cbir.library.labels.diff import changes_to, keyword_labels
from cbir.library.labels.edits import tidy
from cbir.library.labels.imports import apply_import, wait_for_labels
from cbir.library.labels.tables import ImageKeywords, words_in
from cbir.library.models import LABEL_LENGTH, Collection, LabelImport


def label_by_folders(collection: Collection) -> str:
    """Each folder adds a keyword. The innermost is the category, unless a person gave one."""
    wait_for_labels(collection)
    entries = {}
    for pk, name in collection.images.filter(name__contains="/").values_list("pk", "name"):
        path = [tidy(part) for part in name.split("/")[:-1]]
        words = {word[:LABEL_LENGTH] for word in words_in(";".join(path))}
        entries[pk] = ImageKeywords(words, path[-1][:LABEL_LENGTH])
    if not entries:
        return f"No photo of {collection} has a folder in its name, so none was labelled by one."
    for image_ids in chunks(entries):
        for label, _ in stored_labels(image_ids, {LabelKind.KEYWORD, LabelKind.CATEGORY}):
            if label.model_labelled:
                continue
            if label.kind is LabelKind.KEYWORD:
                entries[label.image_id].words.add(label.text)
            else:
                entries[label.image_id].category = label.text
    given = {pk: keyword_labels(pk, [entry], by_model=False) for pk, entry in entries.items()}
    pending = LabelImport(
        collection=collection, file_name="Folder names", removed={}, added={}, notes=[]
    )
    apply_import(pending, changes_to(given))
    return f"Labelled {count_of(len(entries), 'image')} by folder."
