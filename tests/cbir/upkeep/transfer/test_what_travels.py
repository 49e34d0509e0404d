"""Archives of collections that have words, linked photos, or photos in the bin."""

import numpy as np
import pytest

from cbir.library.models import Collection
from cbir.library.photo_bin import bin_photos
from cbir.regions.models import Description, Descriptor, TextSearch
from cbir.regions.text_indexing import text_is_on
from cbir.words.labelling import keyword_makers, model_keywords
from cbir.words.models import KeywordMaker
from gaze.models import Viewing
from gaze.studies.models import SESSION_FORMAT
from tests.cbir.upkeep.transfer.archives import destroy, entries_of
from tests.photos import write_pairs, zipped

VECTOR = np.eye(768, dtype="<f4")[3].tobytes()


@pytest.fixture
def worded(pairs):
    TextSearch.objects.create(collection=pairs)
    pairs.terms.create(word="flag", vector=VECTOR)
    pairs.terms.create(word="=unread")
    keywords = pairs.images.get(name="red-blue.png").keywords
    keywords.create(word="imported", model_labelled=True)
    for word, by_model in (("flag", True), ("confirmed", False)):
        keyword = keywords.create(word=word, model_labelled=by_model)
        KeywordMaker.objects.create(keyword=keyword, descriptor=Descriptor.TEXT)
    return pairs


@pytest.mark.parametrize(("options", "vector"), [([], VECTOR), (["--reindex"], None)], ids="ab")
def test_words_and_who_made_each_keyword_travel(worded, run, exported, options, vector):
    done = run("import_collection", exported(worded), "--name", "copy", *options)
    assert "words is on" in done.err
    assert "1.5 GB" in done.err
    assert "Until the text model is here, some results will differ" in done.err
    copy = Collection.objects.get(name="copy")
    assert text_is_on(copy)
    terms = {term.word: term.vector and bytes(term.vector) for term in copy.terms.all()}
    assert terms == {"flag": vector, "=unread": None}
    assert [keyword.word for keyword in model_keywords(copy)] == ["flag"]
    assert keyword_makers(copy) == {Descriptor.TEXT}


def test_words_that_are_off_stay_off(worded, run, exported):
    TextSearch.objects.all().delete()
    run("import_collection", exported(worded), "--name", "copy")
    assert Collection.objects.get(name="copy").terms.count() == 2
    assert not TextSearch.objects.exists()


def test_a_damaged_word_is_refused(worded, run, exported, write):
    entries = entries_of(exported(worded))
    entries["words.jsonl"] = entries["words.jsonl"].replace(b'"flag":"AAAA', b'"flag":"')
    done = run("import_collection", write("bad.zip", zipped(entries)), "--name", "copy")
    assert "“flag” in words.jsonl is damaged" in done.error


def test_vectors_for_words_travel_or_are_made_again(text_model, pairs, run, exported):
    def vectors():
        stored = Description.objects.filter(descriptor=Descriptor.TEXT)
        return {each.original_id: bytes(each.vectors) for each in stored}

    pairs.terms.create(word="flag")
    assert not run("enable_text", "pairs").error
    before, archive = vectors(), exported(pairs)
    assert len(before) == 4
    for options in ([], ["--reindex"]):
        destroy(Collection.objects.get())
        assert not vectors()
        done = run("import_collection", archive, *options)
        assert ("Indexing 4 photos" in done.err) == bool(options)
        assert vectors() == before
        assert Collection.objects.get().terms.get().vector


def test_binned_photos_stay_behind_with_their_trials(rich, run, exported):
    study = rich.gaze_sessions.create(
        name="s", folder="gaze/none", digest="0" * 64, format=SESSION_FORMAT, choices={}, notes=[]
    )
    for viewer in ("Ann", "Di"):
        study.records.create(viewer=viewer)
    Viewing.objects.filter(viewer__in=["Ann", "Di"]).update(session=study)
    bin_photos(rich, rich.images.filter(name="red-blue.png"))
    archive = exported(rich)
    holding = [name for name, data in entries_of(archive).items() if b"red-blue" in data]
    assert [name.rpartition("/")[2] for name in holding] == ["look.csv"]
    done = run("import_collection", archive, "--name", "copy")
    assert "8 photos and 2 viewings imported, with 1 fixation." in done.out


def test_linked_photos_are_held_and_every_missing_one_is_named(run, exported, tmp_path):
    drive = write_pairs(tmp_path / "drive")
    run("import_images", "c", drive, "--link")
    collection = Collection.objects.get()
    entries = entries_of(exported(collection))
    assert all(entries[f"photos/{file.name}"] == file.read_bytes() for file in drive.iterdir())
    assert not [name for name, data in entries.items() if bytes(drive) in data]

    (drive / "green-red.png").unlink()
    (drive / "yellow-white.png").write_bytes(b"other")
    error = run("export_collection", "c", tmp_path / "c.zip").error
    assert "2 photos cannot be exported: green-red.png (its linked file is missing" in error
    assert "yellow-white.png (its linked file has changed)" in error
    bin_photos(collection, collection.images.filter(name__in=["green-red.png", "yellow-white.png"]))
    assert "2 photos" in run("import_collection", exported(collection), "--name", "copy").out
