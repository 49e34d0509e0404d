from playwright.sync_api import expect

from tests.end_to_end.accessibility import assert_accessible
from tests.end_to_end.test_browser import create_admin
from tests.photos import encoded, halves, write_pairs


def test_an_admin_links_a_folder_and_rescans_it(lab, page, write):
    trip = write_pairs(lab.folder / "photos" / "trip & tour")
    (trip / "clip.mp4").touch()
    lab.env["LOOKALIKE_IMPORT_FOLDERS"] = str(trip.parent)
    create_admin(page, lab.serve().link)
    page.get_by_role("link", name="New collection").click()
    page.get_by_label("Name").fill("trip")
    page.get_by_role("button", name="Create").click()

    page.get_by_role("link", name="From a server folder").click()
    page.get_by_role("link", name=str(trip.parent)).click()
    page.get_by_role("link", name="trip & tour").click()
    page.get_by_label("Leave out").fill("yellow-*\nprivate")
    assert_accessible(page)
    page.get_by_role("button", name="Estimate time and disk").click()
    expect(page.get_by_role("status")).to_contain_text("3 new photos will take")
    expect(page.get_by_role("status")).to_contain_text("1 video will be passed over")
    page.get_by_role("button", name="Link the photos").click()
    expect(page.get_by_text("3 images added, 0 already there, 0 failed, 1 passed")).to_be_visible()

    (trip / "red-blue.png").rename(trip / "flag.png")
    (trip / "green-red.png").unlink()
    page.get_by_role("button", name="Rescan", exact=True).click()
    expect(page.get_by_text("1 moved, 1 passed over, 1 missing")).to_be_visible()
    assert_accessible(page)
    page.get_by_text("Remove 1 missing").click()
    page.get_by_role("button", name="Remove them").click()
    page.get_by_role("link", name="See the photos").click()
    expect(page.locator(".photos span")).to_have_text(["blue-yellow.png", "flag.png"])


def test_gaze_moves_to_an_edited_file(lab, page, write):
    trip = write_pairs(lab.folder / "trip")
    lab.run("import_images", "trip", trip, "--link")
    lab.run(
        "import_gaze", "trip", write("g.csv", "image,viewer,x,y,duration_ms\nred-blue,V,5,5,90")
    )
    (trip / "red-blue.png").write_bytes(encoded(halves("red-white")))
    create_admin(page, lab.serve().link)
    page.get_by_role("link", name="trip").click()
    page.get_by_role("link", name="red-blue.png File changed").click()
    expect(page.get_by_text("its linked file has changed")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="Give it another file").click()
    page.get_by_role("button", name="Rescan its folder").click()
    expect(page.get_by_role("link", name="red-blue (2).png")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="red-blue (2).png").click()
    assert_accessible(page)
    page.get_by_role("button", name="Move its gaze and labels").click()
    expect(page.get_by_text("red-blue.png has the new file")).to_be_visible()

    (trip / "green-red.png").rename(trip / "flag.png")
    page.get_by_role("link", name="trip").first.click()
    page.get_by_role("link", name="green-red.png").click()
    page.get_by_role("link", name="Give it another file").click()
    page.get_by_role("button", name="Rescan its folder").click()
    expect(page.get_by_text("has its file")).to_be_visible()
