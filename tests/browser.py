"""A real browser, for the tests of every page."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

# Within the margins, in CSS pixels.
A4_WIDTH, A4_LANDSCAPE_WIDTH = 688, 1017

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def open_tab(browser):
    """Opens tabs that fail their test if a script throws, alerts or reaches for the network."""
    faults, context = [], browser.new_context(viewport={"width": 1360, "height": 850})

    def note_if_outside(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", "localhost"):
            faults.append(request.url)

    context.on("weberror", lambda thrown: faults.append(thrown.error))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("request", note_if_outside)
    yield context.new_page
    context.close()
    assert faults == []


@pytest.fixture
def page(open_tab):
    return open_tab()


def assert_fits_paper(page, width):
    """Nothing is cut off at the margin, and no long text is squeezed into a narrow column."""
    page.emulate_media(media="print")
    page.set_viewport_size({"width": width, "height": 1000})
    cells = page.locator("td, th, dd").evaluate_all(
        "cells => cells.map(c => [c.textContent.trim(), c.getBoundingClientRect().toJSON()])"
    )
    assert [text for text, box in cells if box["right"] > width + 1] == []
    assert [text for text, box in cells if len(text) > 40 and box["width"] < 100] == []
