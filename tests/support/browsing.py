"""Headless Chromium, and what the tests ask of a page."""

import contextlib
import io
import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader
from rig import needs, until

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"width": 390, "height": 844}
TAG = "<b>x</b>"  # A name that must stay text.
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs("chromium"), args=QUIET)


@contextlib.contextmanager
def visit(browser, address, may_fail=False, **options):
    """Fails on any error in the console, and on any request to elsewhere."""
    page, errors, requests = browser.new_page(**options), [], []
    page.set_default_timeout(60_000)
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))
    with contextlib.closing(page):
        page.goto(address)
        yield page
    assert [text for text in errors if not (may_fail and "Failed to load" in text)] == []
    assert all(url.startswith((address.split("#")[0], "data:")) for url in requests)


def painted(page):
    """How many colours each chart has."""
    return page.locator("canvas").evaluate_all(
        """all => all.map(one => new Set(new Uint32Array(
            one.getContext("2d").getImageData(0, 0, one.width, one.height).data.buffer)).size)"""
    )


def drawn(page, chart, line):
    """The times and values in view, of a line of the chart with that title."""
    frame = page.get_by_role("img", name=chart, exact=True)
    frame.scroll_into_view_if_needed()
    until(lambda: frame.evaluate("one => one.plot?.scales.x.min != null"))
    return json.loads(
        frame.evaluate(
            """({plot}, line) => {
                const {min, max} = plot.scales.x;
                const values = plot.data[plot.series.findIndex(one => one.label === line)];
                const inView = (_, k) => min <= plot.data[0][k] && plot.data[0][k] <= max;
                return JSON.stringify([plot.data[0].filter(inView), values.filter(inView)]);
            }""",
            line,
        )
    )


def serious_faults(page):
    """Of accessibility, as axe finds them."""
    violations = Axe().run(page).response["violations"]
    return [
        (one["id"], one["nodes"][0]["html"])
        for one in violations
        if one["impact"] in ("serious", "critical")
    ]


def broken_words(page):
    """Those of up to 12 letters that take more than one line, and whatever is too wide."""
    return page.evaluate(
        r"""() => {
            const found = [];
            if (document.documentElement.scrollWidth > innerWidth) found.push("the page");
            const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
            const range = new Range();
            while (texts.nextNode()) {
                const node = texts.currentNode;
                if (node.parentNode.tagName === "SCRIPT") continue;
                for (const word of node.data.matchAll(/\b[a-z]{2,12}\b/gi)) {
                    range.setStart(node, word.index);
                    range.setEnd(node, word.index + word[0].length);
                    if (range.getClientRects().length > 1) found.push(word[0]);
                }
            }
            return found;
        }"""
    )


def printed(page):
    """The sheets of A4."""
    return PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
