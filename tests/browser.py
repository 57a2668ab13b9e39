"""A real browser, for the tests of every page."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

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
