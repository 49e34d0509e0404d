import pytest
from playwright.sync_api import expect

from tests.end_to_end.accessibility import assert_accessible
from tests.end_to_end.test_browser import create_admin
from tests.gaze.formats import made_up
from tests.photos import write_pairs


@pytest.fixture
def drop(lab, page, write):
    lab.run("import_images", "pairs", write_pairs(lab.folder / "pairs"))
    create_admin(page, lab.serve().link)
    page.get_by_role("link", name="pairs").click()
    page.get_by_role("link", name="Gaze").click()

    def drop(name, text):
        page.wait_for_load_state()
        page.get_by_label("Choose files").set_input_files(write(name, text))
        expect(page.get_by_role("heading", name="Check before saving")).to_be_visible()

    return drop


def settled(page):
    expect(
        page.locator("#draft.htmx-request, .htmx-settling, .htmx-added, .waiting")
    ).to_have_count(0)


def positions(lab):
    return lab.sql(
        "SELECT viewer, task, round(x), round(y) FROM gaze_fixation JOIN gaze_viewing v "
        "ON v.id = viewing_id JOIN library_image i ON i.id = image_id WHERE name LIKE '%-%.png' "
        "ORDER BY viewer, x"
    )


def test_an_export_is_placed_checked_saved_and_placed_again(lab, page, drop):
    drop("report.xls", made_up.REPORT)
    save, status = page.get_by_role("button", name="Save"), page.get_by_role("status")
    expect(page.get_by_role("alert")).to_contain_text("does not say where the image was")
    expect(save).to_be_disabled()

    page.get_by_label("Screen size").fill("200x100")
    page.get_by_label("How the image was shown").select_option("fill")
    expect(page.locator(".preview circle")).to_have_count(2)
    settled(page)
    page.get_by_label("From the column or variable").select_option("goal")
    expect(page.locator("#tasks th")).to_have_text(["Viewings", "cool", "warm"])
    settled(page)

    photo = page.locator(".preview image").bounding_box()
    page.mouse.move(photo["x"] + 50, photo["y"] + 50)
    page.mouse.down()
    page.mouse.move(photo["x"] + 50 + photo["width"] / 20, photo["y"] + 50 - photo["height"] / 5)
    page.mouse.up()
    expect(page.locator(".preview circle").first).to_have_attribute("cy", "30.0")
    settled(page)
    assert positions(lab) == []

    page.get_by_label("To (ms)").fill("5000")
    save.click()
    expect(page.get_by_role("alert")).to_contain_text("Check it, then save")
    settled(page)
    save.click()
    expect(page.get_by_text("3 viewings added, with 3 fixations")).to_be_visible()
    assert positions(lab)[1:] == [("s1", "warm", 160, 30), ("s2", "cool", 160, 40)]

    page.get_by_role("link", name="report.xls").click()
    page.get_by_role("button", name="Place again").click()
    page.get_by_role("button", name="green-red.png").click()
    expect(page.get_by_role("heading", name="green-red.png")).to_be_visible()
    settled(page)
    page.get_by_label("Ignore this stimulus").check()
    expect(status).to_contain_text("2 fixations in 2 viewings")
    settled(page)
    save.click()
    expect(page.get_by_text("2 viewings added")).to_be_visible()
    assert [row[0] for row in positions(lab)] == ["s1", "s1"]


def test_an_unknown_table_is_mapped_once(lab, page, drop):
    drop("rig.csv", made_up.UNKNOWN)
    columns = {"x": "GX", "y": "GY", "time": "T", "viewer": "Who", "stimulus": "Pic"}
    for role, column in columns.items():
        expect(page.locator(f"[name=column_{role}]")).to_have_value(column)
    page.get_by_label("x and y are in").select_option("image")
    page.get_by_label("Unit of time").select_option("s")
    page.get_by_label("Remember it").fill("Our rig")
    page.get_by_role("button", name="Read with this mapping").click()
    expect(page.locator(".preview circle")).to_have_count(4)
    settled(page)
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_text("2 viewings added")).to_be_visible()
    assert_accessible(page)

    drop("other.csv", made_up.UNKNOWN.replace("ann", "Ann").replace("25;", "26;"))
    expect(page.get_by_text("saved mapping 'Our rig'")).to_be_visible()
    page.get_by_label("Rename Ann to").fill("ann")
    page.get_by_label("Replace the earlier ones").check()
    expect(page.get_by_role("button", name="Save")).to_be_enabled()
    assert_accessible(page)
    page.get_by_role("button", name="Discard").click()
    page.get_by_role("link", name="Saved column mappings").click()
    expect(page.get_by_role("heading", name="Our rig")).to_be_visible()
    assert_accessible(page)
    assert not list((lab.data / "files" / "drafts").iterdir())


@pytest.mark.parametrize(
    ("label", "option"), [("How the image was shown", "fill"), ("From the column", "goal")]
)
def test_typing_survives_a_slow_update(page, drop, label, option):
    drop("report.xls", made_up.REPORT)
    held = []
    page.route("**/gaze/upload/*/", lambda route: held.append(route), times=1)
    page.get_by_label(label).select_option(option)
    screen, seen = page.get_by_label("Screen size"), page.locator("[name=seen]")
    before = seen.input_value()
    screen.press_sequentially("19")
    held[0].continue_()
    expect(seen).not_to_have_value(before)
    settled(page)
    page.keyboard.type("20x1080")
    expect(screen).to_have_value("1920x1080")


def test_a_save_that_does_not_arrive_says_so(lab, page, drop):
    drop("a.tsv", made_up.PRO_LAB)
    page.route("**/gaze/upload/*/", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Saving failed")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("2 viewings added")).to_be_visible()
