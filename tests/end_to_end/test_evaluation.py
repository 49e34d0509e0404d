from xml.etree import ElementTree

from PIL import Image
from playwright.sync_api import expect

from tests import colour_study
from tests.end_to_end.accessibility import assert_accessible
from tests.end_to_end.test_browser import create_admin
from tests.end_to_end.test_seeing_gaze import downloaded

MARKUP = "<a href='x'>warm</a>"


def test_a_researcher_labels_runs_reads_and_exports(lab, page, write):
    lab.run("import_images", "study", colour_study.write_photos(lab.folder / "study"))
    lab.run("import_gaze", "study", write("gaze.csv", colour_study.viewings()))
    create_admin(page, lab.serve().link)
    page.get_by_role("link", name="study").click()
    page.get_by_role("link", name="Evaluation").click()
    assert_accessible(page)
    keywords = write("k.csv", colour_study.KEYWORDS.replace("warm", MARKUP))
    page.get_by_label("Label file").set_input_files(keywords)
    page.get_by_label("A model made these labels").check()
    page.get_by_role("button", name="Add labels").click()
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator(".headline")).to_contain_text("model-labelled keywords and with simulated")

    expect(page.locator(".chart").first.locator(".js-line")).to_have_count(7)
    assert_accessible(page)
    page.get_by_label("Measure").select_option("mAP")
    expect(page.locator(".headline")).to_contain_text("mAP")
    page.get_by_role("button", name="mAP", exact=True).press("Enter")
    expect(page.locator(".sortable tbody th").last).to_have_text("random")

    panel = page.locator("#panels .chart").last
    panel.scroll_into_view_if_needed()
    expect(panel.locator(".js-line")).to_have_count(7)
    panel.get_by_role("checkbox", name="random").press("Space")
    expect(panel.locator(".js-line")).to_have_count(6)
    svg = ElementTree.parse(downloaded(page, panel.get_by_role("button", name="as SVG")))
    words = "".join(svg.getroot().itertext())
    assert all(part in words for part in (MARKUP, "(model-labelled)", "with simulated gaze"))
    assert "random" not in words
    with Image.open(downloaded(page, panel.get_by_role("button", name="as PNG"))) as png:
        assert png.size == (2400, 1560)
    run_file = downloaded(page, page.get_by_role("link", name="TREC run file of random"))
    assert len(run_file.read_text().splitlines()) == 20 * 19

    page.get_by_role("link", name="Categories").click()
    page.get_by_role("link", name="helped and hurt").click()
    expect(page.locator(".query-card").first.locator("img")).to_have_count(20)
    assert_accessible(page)
    page.locator(".asked").first.click()
    expect(page.locator(".caption")).to_contain_text("simulated gaze")
