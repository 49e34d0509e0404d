"""Small files that would unpack to a great deal are refused before they are parsed."""

import gzip
import random
import zipfile

import openpyxl
import pytest

from cbir.lib import zip_guards
from cbir.lib.errors import UserError
from gaze.formats.bundle import read_files
from gaze.formats.export_file import ExportFile
from gaze.formats.recording import ReadOptions

HEADER = b"image,viewer,x,y,duration_ms\n"
ROW = b"a.png,ann,10,10,200\n"


def problem_of(path):
    [file] = read_files([path], path.parent / "scratch", ReadOptions(), {}, lambda share: None)
    return file.problem


def packed(path, parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path


def workbook(folder, part, data):
    return packed(folder / "gaze.xlsx", {"[Content_Types].xml": "", part: data})


def varied(size):
    return random.Random(0).randbytes(size // 64).hex().encode().replace(b"0", b"0" * 500)


def test_a_gz_file(tmp_path):
    path = tmp_path / "gaze.csv.gz"
    path.write_bytes(gzip.compress(HEADER + ROW * 2**21))
    assert "gaze.csv.gz unpacks to over 200 times its size" in problem_of(path)
    assert ExportFile(path, is_kept=True).head[1] == ROW.decode()


def test_a_zip_is_not_unpacked(tmp_path):
    path = packed(tmp_path / "gaze.zip", {"gaze.csv": HEADER + ROW * 2**19})
    assert "200 times" in problem_of(path)
    assert not list(tmp_path.rglob("gaze.csv"))


def test_a_zip_packed_with_bzip2(tmp_path):
    path = packed(tmp_path / "gaze.zip", {"gaze.csv": HEADER + ROW}, zipfile.ZIP_BZIP2)
    assert "unusual method" in problem_of(path)


@pytest.mark.parametrize("part", ["xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"])
def test_a_workbook(tmp_path, part):
    assert "200 times" in problem_of(workbook(tmp_path, part, b"<row></row>" * 2**20))


@pytest.mark.parametrize("part", ["xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"])
def test_a_workbook_that_packs_as_usual_but_cannot_be_streamed(tmp_path, monkeypatch, part):
    monkeypatch.setattr(zip_guards, "MAX_WORKBOOK_TEXT_BYTES", 2**22)
    assert "too much text" in problem_of(workbook(tmp_path, part, varied(5 * 2**20)))


@pytest.mark.parametrize(
    ("part", "xml", "words"),
    [
        ("worksheets/sheet1", '<row r="2000000000"/>', "over 1,048,576 rows"),
        ("worksheets/sheet1", '<x:row r="1048576"/><x:row/>', "over 1,048,576 rows"),
        ("worksheets/sheet1", "<row>" + "<c/>" * 2**17, "too much"),
        ("worksheets/sheet1", "<mergeCell/>" * 101, "too much"),
        (
            "worksheets/sheet1",
            "<row>" + varied(5 * 2**20).decode().replace("1", "row>"),
            "too much",
        ),
        ("sharedStrings", "<si/>" * 101, "too much"),
        ("styles", "<xf/>" * 101, "too much"),
    ],
    ids=["far row", "many rows", "wide row", "merged", "long cell", "strings", "styles"],
)
def test_a_workbook_of_costly_parts(tmp_path, monkeypatch, part, xml, words):
    monkeypatch.setattr(zip_guards, "MAX_STRINGS", 100)
    monkeypatch.setattr(zip_guards, "MAX_ELEMENTS", 100)
    assert words in problem_of(workbook(tmp_path, f"xl/{part}.xml", f"<a>{xml}"))


def test_a_workbook_that_declares_entities(tmp_path):
    xml = '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'
    assert "too much" in problem_of(workbook(tmp_path, "xl/sharedStrings.xml", xml))


def test_rows_and_strings_do_not_count_as_held(tmp_path, monkeypatch):
    monkeypatch.setattr(zip_guards, "MAX_ELEMENTS", 100)
    xml = "<a>" + "<row><c><v>1</v></c></row><si><t>a</t></si>" * 20_000 + "</a>"
    zip_guards.require_modest_workbook(workbook(tmp_path, "xl/worksheets/a.xml", xml), 2**30)


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx"])
def test_files_that_are_packed_twice_count_together(tmp_path, suffix):
    text = HEADER + ROW * 2**16
    inner = workbook(tmp_path, "a", text).read_bytes() if suffix == "xlsx" else gzip.compress(text)
    path = packed(tmp_path / "gaze.zip", {f"{number}.{suffix}": inner for number in range(5)})
    assert "gaze.zip unpacks to over 200 times" in problem_of(path)


def test_only_the_start_of_a_very_wide_file_is_split(tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text(("1," * 150_000 + "\n") * 20)
    assert len(ExportFile(path).head) == 5


def test_a_workbook_that_is_read_whole_has_the_limit_of_text(tmp_path):
    book = openpyxl.Workbook()
    for _ in range(200):
        book.active.append(["shared " * 1000])
    book.save(tmp_path / "gaze.xlsx")
    with pytest.raises(UserError, match="unpacks to over 1 MB"):
        ExportFile(tmp_path / "gaze.xlsx").text(2**20)
