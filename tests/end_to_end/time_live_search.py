"""A benchmark, not a test: how soon results follow a resting pointer, in Chromium.

python -m tests.end_to_end.time_live_search SEARCH_PAGE_URL USERNAME
"""

import shutil
import sys
from collections import defaultdict
from getpass import getpass

import numpy as np
from playwright.sync_api import sync_playwright

RESTS = 60
METHODS = ("default", "whole-image")
START_CLOCK = """() => {
  window.waited = new Promise((resolve) => {
    let moved;
    addEventListener("pointermove", (event) => (moved = event.timeStamp), true);
    const painted = () => setTimeout(() => resolve(performance.now() - moved));
    const drawn = () => requestAnimationFrame(painted);
    document.addEventListener("lookalike:results", drawn, {once: true});
  });
}"""


def times_on(page, url):
    rng, times = np.random.default_rng(0), defaultdict(list)
    for _ in range(RESTS // 5):
        spots = rng.uniform(0.05, 0.95, (5, 2))
        for method in METHODS:
            page.goto(f"{url}?method={method}", wait_until="networkidle")
            photo = page.locator("#stage > image").bounding_box()
            page.mouse.move(0, 0)
            for across, down in spots:
                page.evaluate(START_CLOCK)
                x, y = photo["x"] + across * photo["width"], photo["y"] + down * photo["height"]
                page.mouse.move(x, y)
                times[method].append(page.evaluate("window.waited"))
                page.wait_for_timeout(300)
                page.mouse.move(0, 0)
                page.wait_for_timeout(300)
    return times


def main(url, username):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(url)
        page.get_by_label("Username").fill(username)
        page.get_by_label("Password").fill(getpass())
        page.keyboard.press("Enter")
        page.wait_for_url(url)
        for method, times in times_on(page, url).items():
            median, high = np.percentile(times, [50, 95])
            print(f"{method}: median {median:.0f} ms, 95th percentile {high:.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
