"""`review --range` on documents."""

import pytest

import tracemend
from tests.audit.impact.plant import STOP_LINK, Plant, failures
from tests.decisions.known import edit
from tests.reviewing.served import served
from tracemend.reviewing.differences import _to_columns

CODE, TESTS = {"relation": 1}, {"relation": 2}


def list_edits(end):
    return [
        (difference["heading"], kind, text)
        for difference in end["differences"]
        for column in difference["columns"]
        for kind, text in column["words"]
        if kind != "same"
    ]


@pytest.mark.parametrize(("unit", "target"), [("file", "code:pump.py"), ("function", STOP_LINK[1])])
def test_the_links_on_which_check_fails_are_suspect_until_they_are_approved(unit, target):
    plant = Plant()
    plant.reverse()
    plant.save()
    with served(range="v1..HEAD", unit=unit) as server:
        relations = server("project")["relations"]
        assert [each["work"]["source"]["suspect"] for each in relations] == [0, 1, 1]
        (row,) = server("queue", show="all", **CODE)["rows"]
        assert (row["id"], row["range_status"]) == ("reqs:REQ-1", "changed")
        assert server.ids(side="target", show="all", **CODE) == [target]
        offer = server("above", least=0, side="target", show="all", **CODE)["pairs"]
        assert ["reqs:REQ-2", target] not in offer  # neither end has changed
        ends = server("comparison", id="reqs:REQ-1", partner=target, **CODE)["ends"]
        assert list_edits(ends["source"]) == [("Changed in v1..HEAD", "added", "not ")]
        for view in (CODE, TESTS):
            first = server("card", id="reqs:REQ-1", **view)["pairs"][0]
            assert first["status"] == "suspect"
            server.decide("accept", "reqs:REQ-1", first["id"], **view)
            assert server.ids(show="suspect", **view) == []
    assert failures(tracemend.check(range="v1..HEAD")) == []


def test_a_file_shows_its_changed_functions_and_lost_links_until_they_are_committed():
    plant = Plant()
    edit("src/pump.py", "level <", "level >")
    edit("src/pump.py", "# Implements REQ-2\n", "")
    with served(range="HEAD") as server:
        ends = server("comparison", id="reqs:REQ-1", partner="code:pump.py", **CODE)["ends"]
        assert ("Changed in HEAD: stop", "added", "> ") in list_edits(ends["target"])
        assert ["lost links to", "reqs:REQ-2"] in ends["target"]["facts"]
        plant.save()
        server.session.reload_if_changed()
        assert server.ids(show="all", **CODE) == []


def test_each_version_of_a_text_is_shown_with_its_own_spacing():
    versions = "A function is a block.", "A function, or a class, is a block."
    columns = _to_columns(*versions, ("Before", "After"), is_code=False)
    assert tuple("".join(span.text for span in each["words"]) for each in columns) == versions


def test_an_unknown_revision_gets_one_line():
    Plant()
    with pytest.raises(tracemend.InputError, match="v9"):
        tracemend.review(range="v1..v9", by="dev-a", browser=False)
