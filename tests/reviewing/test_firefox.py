"""The main path through the page, in a second browser."""

import shutil

import pytest

import tracemend
from tests.reviewing.firefox import ENTER, open_firefox
from tests.reviewing.served import ISSUES, served

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.mark.skipif(FIREFOX is None, reason="needs firefox-esr or firefox on the PATH")
def test_accept_reject_undo_waive_and_add_by_hand(tmp_path):
    with served(**ISSUES) as shop, open_firefox(FIREFOX, tmp_path / "profile") as tab:
        first, second, third, *_ = shop.ids()
        tab.visit(shop.address)
        assert tab.text("#subject .id") == first
        tab.press(f"aruwa rare wish{ENTER}lreadme{ENTER}")
        assert tab.text("#partner h2") == "Update the README"
        tab.press("a")
        assert shop.ids(show="waived") == [second]
        assert shop("card", id=second)["waiver"]["note"].endswith(": a rare wish")
        tab.press("m")
        assert "issues: " in tab.text("#coverage")
        assert tab.text("#error") == ""
    accepted = tracemend.link(**ISSUES).claims.filter(status="accepted")
    assert set(accepted["source"]) == {first, third}
