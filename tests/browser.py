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
def page(browser):
    """A tab that fails its test if a script throws, opens a dialog or reaches for the network."""
    faults = []

    def note_if_outside(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", "localhost"):
            faults.append(request.url)

    tab = browser.new_page(viewport={"width": 1360, "height": 850})
    tab.on("pageerror", faults.append)
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("request", note_if_outside)
    yield tab
    tab.close()
    assert faults == []
