"""Decisions in format 2 open, whole, in this release.

They were made on the small project in `format2`. Never write those files again.
"""

import json
import shutil
from pathlib import Path

import pytest

import tracemend
from tests.decisions.known import edit, known, links
from tracemend.decisions.store import DecisionStore

STORED = Path(__file__).with_name("format2")
DECISIONS = Path(".tracemend/decisions.jsonl")
DOCUMENTS = {"sources": "requirements.csv", "targets": "src"}
HISTORY = {"issues": "issues.csv", "commits": "commits.jsonl"}


@pytest.fixture(autouse=True)
def project(tmp_path):
    shutil.copytree(STORED / "project", tmp_path, dirs_exist_ok=True)
    DECISIONS.parent.mkdir()
    shutil.copy(STORED / "decisions.jsonl", DECISIONS)


def test_every_field_of_every_decision_is_read():
    written = [json.loads(decision.to_json_line()) for decision in DecisionStore(DECISIONS).read()]
    assert written == list(map(json.loads, DECISIONS.read_bytes().splitlines()))


def test_tags_and_workflow_fields_change_nothing():
    edit("src/bell.c", "/* Implements REQ-2 */\n", "")
    edit("src/pump.py", "    def stop", "    # Implements REQ-1\n    def stop")
    edit("requirements.csv", "Draft", "Approved")
    assert links(DOCUMENTS) == [
        ("REQ-1", "pump.py::Pump.stop", "accepted"),
        ("REQ-2", "bell.c", "accepted"),
        ("REQ-2", "pump.py::Pump", "accepted"),
    ]
    assert known(DOCUMENTS).waived_ids("source").to_list() == ["REQ-3"]


def test_a_changed_attribute_is_noticed():
    edit("requirements.csv", ",C,", ",B,")
    edit("requirements.csv", "grey.,,", "grey.,A,")
    assert links(DOCUMENTS)[0] == ("REQ-1", "pump.py::Pump.stop", "suspect")
    assert known(DOCUMENTS).waived_ids("source").is_empty()


def test_the_accepted_texts_are_shown():
    edit("requirements.csv", ",C,", ",B,")
    edit("src/pump.py", "write(reason)", "write(reason, loudly)")
    rows = tracemend.check(**DOCUMENTS).differences.filter(target="pump.py::Pump.stop")
    source, target = rows["before"]
    assert source.endswith("\nSafety class: C")
    assert "write(reason)" in target


def test_a_function_is_followed_and_told_from_its_lookalike():
    Path("src/pump.py").rename("src/drain.py")
    edit("src/drain.py", "def stop", "def halt")
    assert links(DOCUMENTS)[0] == ("REQ-1", "drain.py::Pump.halt", "accepted")
    edit("src/drain.py", "write(reason)", "write(reason, loudly)")
    assert links(DOCUMENTS)[0] == ("REQ-1", "drain.py::Pump.halt", "suspect")
    text = Path("src/drain.py").read_text()
    Path("src/drain.py").write_text("class Pump:\n" + text[text.index("    def pause") :])
    assert ("REQ-1", "pump.py::Pump.stop") in known(DOCUMENTS).deleted["source", "target"].rows()


def test_a_commit_s_binary_files_are_covered():
    edit("commits.jsonl", '"3f1c9a7', '"0000000')
    assert links(HISTORY)[0][2] == "accepted"
    edit("commits.jsonl", '"7c21143', '"0000000')
    assert links(HISTORY)[0][2] == "suspect"


def test_an_overruled_decision_stays_overruled_whatever_the_dates():
    overruling = DecisionStore(DECISIONS).read()[2]
    edit(DECISIONS, overruling.written_time, "2001-01-01T00:00:00.000Z")
    assert ("REQ-2", "bell.c", "accepted") in links(DOCUMENTS)
