"""An erasure reaches all that may be the viewer's, and nothing that is known not to be."""

import gzip
import io
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from cbir.jobs.tasks import work
from cbir.library.bin import deleted_collections
from cbir.library.jobs import start_emptying
from cbir.library.models import Collection
from gaze.erasure import file_names, name_search
from gaze.formats.recording import Source
from gaze.jobs import hand_to_worker, start_upload
from gaze.models import Draft, Viewing
from gaze.sessions import delete_session, erase_viewer
from gaze.targets.models import Report, TargetFit
from gaze.targets.relevance import copy_models, model_of, record_training, use_models
from tests.gaze.planted import model_of_weights, searching_csv
from tests.gaze.studies.people import Person, create_study
from tests.stored import stored_files


def table(*viewers, x=5):
    rows = (f"red-blue.png,{viewer},{x + n},5,5\n" for n, viewer in enumerate(viewers))
    return "image,viewer,x,y,duration_ms\n" + "".join(rows)


def zipped(text):
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("inner.csv", text)
    return file.getvalue()


FORMS = {
    "a.csv": str.encode,
    "wide.csv": lambda text: text.encode("utf-16"),
    "a.csv.gz": lambda text: gzip.compress(text.encode()),
    "a.zip": zipped,
    "unknown.csv": lambda text: text.replace("image,viewer", "a,b").encode(),
}


@pytest.fixture
def upload(pairs, admin_user):
    return lambda name, data: start_upload(pairs, admin_user.pk, [SimpleUploadedFile(name, data)])


@pytest.mark.parametrize("is_read", [True, False])
def test_only_uploads_that_hold_the_viewer_are_discarded(pairs, run, write, upload, is_read):
    run("import_gaze", "pairs", write("g.csv", table("ann", "bob")))
    others = {upload(name, form(table("joanna"))) for name, form in FORMS.items()}
    for name, form in FORMS.items():
        upload(name, form(table("cy", "ann")))
    if is_read:
        work()
    erase_viewer(pairs, "ann")
    assert set(Draft.objects.all()) == others


def test_an_upload_too_large_to_search_goes_with_erase_alone(
    pairs, run, write, upload, admin_client, monkeypatch
):
    monkeypatch.setattr(name_search, "MAX_SEARCHED_BYTES", 10)
    for viewer in ("ann", "bob"):
        run("import_gaze", "pairs", write(f"{viewer}.csv", table(viewer)))
    person = Person(create_study(admin_client, pairs)).join().finish()
    upload("a.csv", table("cy").encode())
    person.post(f"{person.link}leave/", {"erase": person.participant.viewer})
    delete_session(pairs.gaze_sessions.get(name="bob.csv"))
    assert Draft.objects.exists()
    erase_viewer(pairs, "ann")
    assert not Draft.objects.exists()


def test_an_unseen_summary_of_their_file_goes(pairs, upload):
    upload("ann.csv", table("ann").encode())
    work()
    hand_to_worker(Draft.objects.get(), Draft.State.SAVING)
    work()
    assert "ann.csv" in str(Draft.objects.get().summary)
    erase_viewer(pairs, "ann")
    assert not Draft.objects.exists()


def test_a_withdrawal_spares_other_sources_and_namesakes(pairs, run, write, admin_client):
    person = Person(create_study(admin_client, pairs)).join().finish()
    code = person.participant.viewer
    run("import_gaze", "pairs", write("g.csv", searching_csv().replace("V1,", f"{code},")))
    run("fit_targets", "pairs", "--pin", "--regions", 2)
    pairs.target_reports.create(kind="comparison", source="gaze", settings={}, part_count=1)
    person.post(f"{person.link}leave/", {"erase": code})
    assert {viewing.source for viewing in Viewing.objects.filter(viewer=code)} == {"gaze"}
    assert (TargetFit.objects.count(), Report.objects.count()) == (3, 1)


def test_a_withdrawal_reaches_their_points_in_an_imported_export(pairs, run, write, admin_client):
    study = create_study(admin_client, pairs)
    person = Person(study).join().finish()
    image = pairs.images.get(name="red-blue.png")
    export = admin_client.get(f"/collections/{pairs.pk}/images/{image.pk}/gaze/fixations.csv")
    text, code = export.getvalue().decode("utf-8-sig"), person.participant.viewer
    text += text.partition("\n")[2].replace(code, "other").replace(",50,", ",51,")
    assert not run("import_gaze", "pairs", write("export.csv", text)).error
    person.post(f"{person.link}leave/", {"erase": code})
    work()
    assert code.encode() not in stored_files("gaze")["export.csv"]


def test_a_pinned_fit_of_gaze_that_was_since_replaced_goes_too(pairs, run, write):
    run("import_gaze", "pairs", write("g.csv", searching_csv()))
    run("fit_targets", "pairs", "--pin", "--regions", 2)
    Viewing.objects.filter(viewer="V1").update(fingerprint="detected afresh")
    erase_viewer(pairs, "V1")
    assert not TargetFit.objects.exists()


def test_deleting_a_collection_for_good_names_and_takes_copies_of_its_models(pairs):
    record_training(pairs, Source.GAZE, model := model_of_weights(), [])
    use_models(pairs, [model])
    copy_models(pairs, other := Collection.objects.create(name="other"))
    assert (
        "Copies of its relevance models in 1 other collection"
        in deleted_collections.contents_of(pairs)
    )
    deleted_collections.move_to_bin(pairs)
    assert model_of(other)
    start_emptying(pairs)
    work()
    assert model_of(other) is None


@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.parametrize("name", ["g.csv", "g.xlsx"])
def test_a_name_behind_a_formula_guard_leaves_the_kept_file(pairs, run, write, name, is_mapped):
    text, flags = table("'@anna", "bob"), []
    if is_mapped:
        text = text.replace("image,viewer,x,y,duration_ms", "Pic,Who,GX,GY,Long")
        columns = "x=GX", "y=GY", "duration=Long", "viewer=Who", "stimulus=Pic"
        flags = ["--frame=image", *(f"--column={column}" for column in columns)]
    content = text.encode()
    if name.endswith("xlsx"):
        book, file = openpyxl.Workbook(), io.BytesIO()
        for line in text.splitlines():
            book.active.append(line.split(","))
        people = book.create_sheet("people")
        for spelling in ("'@anna", "@anna", " @anna ", "bob"):
            people.append([spelling, 33])
        book.save(file)
        content = file.getvalue()
    assert not run("import_gaze", "pairs", write(name, content), *flags).error
    assert erase_viewer(pairs, Viewing.objects.get(viewer__contains="anna").viewer) == 1
    work()
    kept = stored_files("gaze")[name]
    if name.endswith("xlsx"):
        sheets = openpyxl.load_workbook(io.BytesIO(kept)).worksheets
        kept = repr([list(sheet.values) for sheet in sheets]).encode()
    assert (b"anna" in kept, b"bob" in kept) == (False, True)


@pytest.mark.parametrize(
    ("viewer", "name", "expected"),
    [
        ("ann", "Ann_and_bob.csv", "erased_and_bob.csv"),
        ("Ann Lee", "ann_lee-bob.csv.gz", "erased_erased-bob.csv.gz"),
        ("ann", "joanna.csv", "joanna.csv"),
        ("1", "block 1.csv", "block 1.csv"),
    ],
)
def test_a_shared_file_loses_the_viewer_from_its_name(pairs, run, write, viewer, name, expected):
    content = FORMS["a.csv.gz" if name.endswith("gz") else "a.csv"](table(viewer, "bob", "cy"))
    run("import_gaze", "pairs", write(name, content))
    for each in (viewer, "cy"):
        erase_viewer(pairs, each)
        work()
    session = pairs.gaze_sessions.get()
    assert [session.name, *session.checksums, *stored_files("gaze")] == [expected] * 3
    assert not session.being_erased


def test_a_file_loses_the_name_that_a_viewer_was_given_on_import(pairs, run, write):
    run("import_gaze", "pairs", write("ann_bob.csv", table("P1", "P2")))
    for rows in (Viewing.objects, pairs.gaze_sessions.get().records):
        rows.filter(viewer="P1").update(viewer="ann")
    erase_viewer(pairs, "ann")
    work()
    assert stored_files("gaze") == {"erased_bob.csv": table("P2", x=6).encode()}


def test_a_name_that_the_remaining_gaze_is_read_by_stays(pairs, run, write):
    file = write("rose_1.csv", table("rose", "bob"))
    assert not run("import_gaze", "pairs", file, "--task-from-name=1").error
    erase_viewer(pairs, "rose")
    work()
    assert stored_files("gaze") == {"rose_1.csv": table("bob", x=6).encode()}


def test_erasing_a_viewer_who_was_renamed_meanwhile_is_no_success(pairs, run, write, admin_client):
    run("import_gaze", "pairs", write("g.csv", table("anna")))
    change = f"/collections/{pairs.pk}/gaze/{pairs.gaze_sessions.get().pk}/change/"
    answer = admin_client.post(change, {"action": "erase", "viewer": "ann"}, follow=True)
    assert "Nothing was erased" in answer.text


@pytest.mark.parametrize("made_up", ["ann_lab", "ann_lab-0a1b2c3d"])
def test_a_file_that_another_viewer_is_named_after_keeps_its_name(pairs, run, write, made_up):
    run("import_gaze", "pairs", write("ann_lab.csv", table("ann", made_up)))
    assert file_names.scrubbed_name(pairs.gaze_sessions.get(), "ann") == "ann_lab.csv"
