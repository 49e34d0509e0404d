"""Photos, keywords and object boxes, into an archive and out of it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any
from zipfile import ZIP_STORED

from cbir.errors import UserError
from cbir.library.decoding import MAX_BYTES, UnreadableImage
from cbir.library.importing import add_image
from cbir.library.labelling.imports import wait_for_labels
from cbir.library.labels import plain_word
from cbir.library.models import LABEL_LENGTH, Image, Keyword, ObjectBox, OutOfReach
from cbir.library.names import relative_name
from cbir.regions.box_histograms import size_of
from cbir.upkeep.transfer import layout
from cbir.upkeep.transfer.originals import photo_pieces
from cbir.upkeep.transfer.passage import Added, Arrival, Departure, by_cause
from cbir.upkeep.transfer.reading import BadArchive, in_batches
from cbir.upkeep.transfer.writing import Entry, in_chunks, table
from cbir.wording import count_of
from cbir.words.models import KeywordMaker
from cbir.write_turns import write_in_turns


def export_photos(departure: Departure) -> Iterator[Entry]:
    images, rows, taken = departure.collection.images.select_related("original"), [], set()
    to_go = iter(departure.track(chain.from_iterable(in_chunks(images)), "Photos", images.count()))
    for image in to_go:
        try:
            pieces = photo_pieces(image, to_go)
        except OutOfReach as cause:
            departure.left_out[image.name] = str(cause)
            continue
        file = f"photos/{relative_name(image.name)}"
        # Two names may differ only in ways that a disk ignores.
        while file.casefold() in taken:
            file = file.replace("photos/", f"photos/{image.pk}/", 1)
        taken.add(file.casefold())
        yield Entry(file, pieces, ZIP_STORED)
        rows.append({"image": image.name, "file": file, "sha256": image.original_id})
        departure.names[image.pk] = image.name
        departure.digests.add(image.original_id)
    if departure.left_out and not rows:
        raise UserError(f"No photo can be exported: {by_cause(departure.left_out)}.")
    yield table(layout.Photo, rows)
    if away := departure.left_out.items():
        yield table(layout.LeftOut, ({"image": name, "cause": cause} for name, cause in away))
    wait_for_labels(departure.collection)
    yield table(layout.Keywords, _keyword_rows(departure))
    boxes = in_chunks(ObjectBox.objects.filter(image__collection=departure.collection))
    yield table(layout.Box, named_rows(departure, chain.from_iterable(boxes)))


def named_rows(departure: Departure, rows: Iterator[Any]) -> Iterator[dict[str, Any]]:
    for row in rows:
        if name := departure.names.get(row.image_id):
            yield vars(row) | {"image": name}


def _keyword_rows(departure: Departure) -> Iterator[dict[str, Any]]:
    for images in in_chunks(departure.collection.images.prefetch_related("keywords__maker")):
        for image in images:
            words = defaultdict(list)
            for keyword in image.keywords.all():
                maker = getattr(keyword, "maker", None) if keyword.model_labelled else None
                origin = keyword.model_labelled, maker.descriptor if maker else ""
                words[origin].append(re.sub(r"[\\;]", r"\\\g<0>", keyword.word))
            if image.pk in departure.names and (words or image.category):
                for by_model, made_by in sorted(words) or [(False, "")]:
                    listed = ";".join(sorted(words[by_model, made_by]))
                    own = {"image": departure.names[image.pk], "model_labelled": by_model}
                    yield vars(image) | own | {"keywords": listed, "made_by": made_by}


def import_photos(arrival: Arrival) -> None:
    reader = arrival.reader
    if count := reader.manifest.photos_left_out:
        photos = count_of(count, "linked photo")
        arrival.notes.append(f"The export had to leave out {photos}: see {layout.LeftOut.FILE}.")
    for row in arrival.track(reader.rows(layout.Photo), "Photos", reader.manifest.photos):
        if row.image in arrival.images:
            raise BadArchive(f"photos.csv lists {row.image} twice")
        with reader.copy_of(row.file, MAX_BYTES) as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != row.sha256:  # type: ignore[call-overload]
                raise BadArchive(f"{row.file} does not match its checksum")
            try:
                image, _ = add_image(arrival.collection, row.image, file)
            except UnreadableImage as cause:
                raise BadArchive(f"{row.file} cannot be read: {cause}") from cause
        arrival.images[row.image] = Added(image.pk, row.sha256, size_of(image))
    keywords = arrival.track(in_batches(reader.rows(layout.Keywords), 20), "Keywords", 0)
    write_in_turns(keywords, lambda rows: _add_keywords(arrival, rows))
    for boxes in arrival.track(in_batches(reader.rows(layout.Box)), "Objects", 0):
        ObjectBox.objects.bulk_create(
            ObjectBox(
                image_id=arrival.image(box.image, box.FILE).image_id,
                **box.model_dump(exclude={"image"}),
            )
            for box in boxes
        )


def _add_keywords(arrival: Arrival, rows: list[layout.Keywords]) -> None:
    for row in rows:
        image_id = arrival.image(row.image, row.FILE).image_id
        escaped = re.findall(r"(?:\\.|[^;])+", row.keywords)
        words = {plain_word(re.sub(r"\\([\\;])", r"\1", word)) for word in escaped} - {""}
        if any(len(word) > LABEL_LENGTH for word in words):
            raise BadArchive(f"a keyword of {row.image} is over {LABEL_LENGTH} characters")
        Keyword.objects.bulk_create(
            (Keyword(image_id=image_id, word=w, model_labelled=row.model_labelled) for w in words),
            ignore_conflicts=True,
        )
        if row.model_labelled and row.made_by:
            made = Keyword.objects.filter(image=image_id, word__in=words, model_labelled=True)
            KeywordMaker.objects.bulk_create(
                (KeywordMaker(keyword=keyword, descriptor=row.made_by) for keyword in made),
                ignore_conflicts=True,
            )
        Image.objects.filter(pk=image_id).update(
            category=row.category, category_model_labelled=row.category_model_labelled
        )
