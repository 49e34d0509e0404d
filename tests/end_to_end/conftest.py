"""Real processes: the command, its server and workers, Redis and Chromium, all on loopback."""

import shutil

import pytest

from tests.end_to_end.lab import Lab
from tests.end_to_end.test_browser import create_admin
from tests.end_to_end.violations import watch_policy
from tests.photos import PAIRS, write_pairs

MORE = ["red-yellow", "red-white", "green-yellow", "green-white", "blue-white"]


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.stop_all()


@pytest.fixture
def lab_with_model(lab, built_encoder):
    shutil.copytree(built_encoder.parent, lab.data / "cache")
    return lab


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (chromium := next(found, None)):
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        violations = watch_policy(browser)
        page = browser.new_context(viewport={"width": 1440, "height": 900}).new_page()
        page.violations = violations
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or problems.append(r.url))
        page.on("response", lambda r: r.status < 400 or problems.append((r.status, r.url)))
        yield page
        browser.close()
    assert not violations + problems


@pytest.fixture
def searching(lab, page, write):
    """The page of red-blue.png, among nine two-colour photos and a copy of one."""
    folder = write_pairs(lab.folder / "pairs", PAIRS + MORE)
    write("pairs/copies/green-white.png", (folder / "green-white.png").read_bytes())
    keywords = write("k.csv", "image,keywords\nyellow-white.png,pale\nblue-white.png,pale")
    lab.run("import_images", "pairs", folder, "--keywords", keywords)
    create_admin(page, lab.serve().link)
    page.get_by_role("link", name="pairs").click()
    page.get_by_role("link", name="red-blue.png").click()
    page.wait_for_load_state()
    page.mouse.move(0, 0)
    return page
