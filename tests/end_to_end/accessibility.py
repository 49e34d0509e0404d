"""Checks the page that a browser has open, with axe-core."""

from axe_playwright_python.base import AXE_SCRIPT

PHONE = {"width": 360, "height": 740}
_OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
_VIOLATIONS = "axe.run({resultTypes: ['violations']}).then((results) => results.violations)"
# A function: to poll a bare expression Playwright needs eval, which the pages' policy forbids.
_TRANSITIONS_ARE_OVER = "() => !document.getAnimations().some((a) => a instanceof CSSTransition)"


def accessibility_faults(page, impacts=("serious", "critical")):
    """A line for each fault, at the page's own size in light and at phone width in dark."""
    size, faults = page.viewport_size, []
    page.wait_for_load_state()
    page.evaluate(AXE_SCRIPT)
    for viewport, scheme in ((PHONE, "dark"), (size, "light")):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function(_TRANSITIONS_ARE_OVER)
        where = f"{page.url}, {viewport['width']} px, {scheme}"
        if (overflow := page.evaluate(_OVERFLOW)) > 0:
            faults.append(f"{where}: the page scrolls sideways by {overflow} px")
        faults += [
            f"{where}: {rule['id']} at {node['target'][0]}: {node['failureSummary']}"
            for rule in page.evaluate(_VIOLATIONS)
            for node in rule["nodes"]
            if node["impact"] in impacts
        ]
    return faults


def assert_accessible(page):
    faults = accessibility_faults(page)
    assert not faults, "\n".join(faults)
