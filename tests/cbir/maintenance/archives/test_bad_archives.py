import json
import zlib
from base64 import urlsafe_b64encode
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from cbir.library.models import Collection
from cbir.maintenance.archives import importer, layout, reader
from cbir.regions.models import Description, Descriptor
from tests.cbir.maintenance.archives.archives import destroy, entries_of, everything, work
from tests.photos import zipped


def swapped(file, old, new):
    def change(entries):
        assert old in entries[file]
        return entries | {file: entries[file].replace(old, new)}

    return change


def described(descriptor, cells, vectors, shape=(4, 4)):
    def change(entries):
        rows = [json.loads(line) for line in entries["descriptions.jsonl"].splitlines()]
        mask = np.array(shape, "<u2").tobytes() + zlib.compress(bytes(cells))
        packed = {"mask": mask, "vectors": vectors}
        for row in rows:
            encoded = {key: urlsafe_b64encode(data).decode() for key, data in packed.items()}
            row["descriptions"][descriptor] = encoded
        return entries | {"descriptions.jsonl": "\n".join(map(json.dumps, rows))}

    return change


def without(name):
    return lambda entries: {key: data for key, data in entries.items() if key != name}


LEARNED, HISTOGRAMS, ROW = Descriptor.LEARNED, Descriptor.HISTOGRAMS, b"\1" * 384
ONE_BIN = np.array([1, 5, 16], "<u2").tobytes()
FAULTS = [
    (without("collection.json"), "not an exported collection"),
    (swapped("collection.json", b'"version": 1', b'"version": 2'), "newer version"),
    (without("photos/green-red.png"), "photos/green-red.png is missing"),
    (swapped("photos/yellow-white.png", b"IEND", b"IENE"), "does not match its checksum"),
    (swapped("photos.csv", b"\ngreen-red.png", b"\nblue-yellow.png"), "twice"),
    (swapped("keywords.csv", b"green-red", b"green-rod"), "photos.csv does not list"),
    (swapped("keywords.csv", b"red", b"r\0d"), "keywords.csv, line 2"),
    (swapped("keywords.csv", b"@c", b"\xe9"), "UTF-8"),
    (swapped("objects.csv", b",", b";"), "has no column image"),
    (swapped("objects.csv", b"101.0", b"nan"), "objects.csv, line 3: x"),
    (swapped("sessions.jsonl", b'["look.csv"', b'["look.csv","../../x"'), "files wrongly"),
    (swapped("sessions.jsonl", b'"viewer":"Ann"', b'"viewer":"An"'), "session does not list"),
    (swapped("gaze.csv", b"150.0", b"250.0"), "outside green-red.png"),
    (swapped("gaze.csv", b"Ann", b"Di"), "disagree"),
    (swapped("gaze.csv", b",2,counted", b",3,counted"), "out of order"),
    (swapped("settings.jsonl", b'"sweeps":100', b'"sweeps":999999'), "sweeps"),
    (swapped("targets.jsonl", b'"covariance":[[', b'"covariance":[[-'), "targets.jsonl, line 1"),
    (swapped("targets.jsonl", b'"assigned":{"', b'"assigned":{"x'), "targets.jsonl, line 1"),
    (without("targets.jsonl"), "targets.jsonl is missing"),
    (described(LEARNED, range(16), b"\1" * 17 * 383), "is damaged"),
    (described(LEARNED, range(16), ROW * 16 + bytes(384)), "is damaged"),
    (described(LEARNED, [0] * 15 + [15], ROW * 17), "is damaged"),
    (described(LEARNED, [0] * 16, ROW * 2), "is damaged"),
    (described(HISTOGRAMS, [0] * 16, np.array([1, 1371, 16], "<u2").tobytes()), "is damaged"),
    (described(HISTOGRAMS, [0] * 16, np.array([1, 9999, 16], "<u2").tobytes()), "is damaged"),
    (described(HISTOGRAMS, 5000 * 5000, ONE_BIN, (5000, 5000)), "is damaged"),
]


def test_a_damaged_archive_names_its_fault_and_leaves_nothing(rich, run, exported, write):
    archive = exported(rich)
    whole, entries = archive.read_bytes(), entries_of(archive)
    destroy(rich)
    flipped = whole.replace(b"IHDR", b"IHDS", 1)
    files = [(b"", "not a ZIP"), (whole[:-200], "cut short"), (flipped, "png is damaged")]
    for content, cause in files + [(zipped(change(entries)), cause) for change, cause in FAULTS]:
        assert cause in run("import_collection", write("bad.zip", content)).error
        assert not everything(), cause


def test_a_failed_import_takes_nothing_from_other_collections(rich, run, exported, write):
    archive, before = zipped(without("targets.jsonl")(entries_of(exported(rich)))), everything()
    assert run("import_collection", write("bad.zip", archive), "--name", "copy").error
    assert set(everything()) == set(before)


def test_descriptions_never_change_for_a_photo_that_is_in_use(pairs, run, exported, write):
    forged = described(HISTOGRAMS, [0] * 16, ONE_BIN)(entries_of(exported(pairs)))
    archive = write("forged.zip", zipped(described(LEARNED, range(16), ROW * 17)(forged)))
    before = set(Description.objects.values_list("descriptor", "vectors"))
    assert "kept its own" in run("import_collection", archive, "--name", "copy").err
    assert set(Description.objects.values_list("descriptor", "vectors")) == before

    for collection in Collection.objects.all():
        destroy(collection)
    run("import_collection", archive, "--reindex")
    assert set(Description.objects.values_list("descriptor", "vectors")) == before


@pytest.mark.parametrize(
    ("place", "name", "cause"),
    [
        (reader, "MAX_ENTRIES", "over 3 entries"),
        (reader, "_MAX_LISTING_BYTES", "entries"),
        (layout.Photo, "MAX_ROWS", "photos.csv has over 3 rows"),
    ],
)
def test_limits(pairs, run, exported, monkeypatch, place, name, cause):
    archive = exported(pairs)
    monkeypatch.setattr(place, name, 3)
    assert cause in run("import_collection", archive, "--name", "copy").error


def test_what_a_killed_import_left_is_out_of_sight_and_then_cleared(
    pairs, run, exported, write, monkeypatch
):
    archive = write("bad.zip", zipped(without("gaze.csv")(entries_of(exported(pairs)))))
    destroy(pairs)
    monkeypatch.setattr(importer, "discard", lambda _: None)
    run("import_collection", archive)
    importer.clear_abandoned()
    work()
    assert everything()
    assert not [*Collection.objects.all(), *Collection.binned.all()]

    Collection._base_manager.update(arriving_at=timezone.now() - timedelta(minutes=31))
    importer.clear_abandoned()
    work()
    assert not everything()
