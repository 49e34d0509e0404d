from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from cbir.api.parsing import write_uploads
from cbir.lib import file_names
from gaze.formats.bundle import read_files
from gaze.formats.recording import ReadOptions


@pytest.fixture(autouse=True)
def _windows(monkeypatch):
    monkeypatch.setattr(file_names, "_WINDOWS", True)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("P01 10:30?.csv", "P01 10_30_.csv"),
        ("C:a", "C_a"),
        ("notes.", "notes_"),
        ("AUX.csv", "_AUX.csv"),
        ("com1", "_com1"),
        ("control.csv", "control.csv"),
        ("Zoë.tsv.gz", "Zoë.tsv.gz"),
    ],
)
def test_an_upload_gets_a_name_that_windows_can_store(given, stored, tmp_path):
    (path,) = write_uploads([SimpleUploadedFile(given, b"gaze")], tmp_path)
    assert path.name == stored


def test_so_does_a_file_in_a_zip(tmp_path):
    with ZipFile(tmp_path / "gaze.zip", "w") as archive:
        archive.writestr("con/aux.csv", "image,viewer,x,y,duration_ms\na.jpg,ann,5,5,50\n")
    (file,) = read_files([tmp_path / "gaze.zip"], tmp_path, ReadOptions(), {}, lambda _: None)
    assert file.name == "gaze.zip/_con/_aux.csv"
    assert file.recording


def test_other_systems_keep_the_name(monkeypatch):
    monkeypatch.setattr(file_names, "_WINDOWS", False)
    assert file_names.storable_path("con/10:30.csv") == "con/10:30.csv"
