"""What makes `check --range` pass or fail on documents."""

import json
from pathlib import Path

import pytest

import tracemend
from tests.audit.impact.plant import (
    FILES,
    LEVELS,
    REQUIREMENTS,
    RING,
    STOP,
    STOP_LINK,
    TEST_LINK,
    Plant,
    changes,
    failures,
)
from tests.audit.projects import junit
from tests.decisions.known import edit
from tests.synthetic import write_files

OUTDATED = [("outdated", *STOP_LINK), ("outdated", *TEST_LINK)]


def test_a_reversed_requirement_fails_until_each_end_is_changed_or_approved():
    plant = Plant()
    plant.reverse()
    edit("src/pump.py", "door.is_open", "not door.is_shut")  # elsewhere in the file
    audit = plant.check()
    assert failures(audit) == OUTDATED
    assert "after:  The pump shall not stop when the tank is dry" in str(audit)
    assert 'words:  added "not"' in str(audit)

    edit("src/pump.py", "level <", "level >")
    assert failures(plant.check()) == OUTDATED[1:]
    tracemend.accept("REQ-1", "test_pump.py::test_stop")  # not committed
    audit = tracemend.check(range="v1..HEAD")
    assert audit.passed
    assert audit.links["status"].to_list() == ["changed too", "approved again"]


def test_one_command_approves_all_links_of_a_requirement_but_not_of_its_next_change():
    plant = Plant()
    plant.reverse()
    plant.save()
    decided = tracemend.accept("REQ-1", range="v1..HEAD")
    assert decided.table["source", "target"].rows() == [STOP_LINK, TEST_LINK]
    assert plant.check().passed
    edit("reqs.csv", ",C", ",B")
    audit = plant.check()
    assert {finding for finding, *_ in failures(audit)} == {"suspect", "orphan"}
    assert '"C" → "B"' in str(audit)


def test_layout_tags_and_workflow_fields_are_no_changes():
    plant = Plant()
    edit(
        "reqs.csv",
        "The pump shall stop when the tank is dry",
        '"The pump shall\nstop when the tank is dry"',
    )
    edit("reqs.csv", "approved", "done")
    edit("src/pump.py", '(reason="dry")', '(\n            reason="dry"\n        )')
    edit("src/pump.py", "    ", "\t")
    edit("src/pump.py", "Implements REQ-2", "Implements REQ-2, REQ-1")
    audit = plant.check()
    assert audit.passed
    assert changes(audit) == []
    assert audit.links.rows() == [("reqs → code", "reqs:REQ-1", "code:pump.py::ring", "gained")]
    edit("reqs.csv", "is dry", "is full")
    assert failures(plant.check()) == OUTDATED


def test_what_looks_like_a_tag_in_a_requirement_is_part_of_it():
    listed = REQUIREMENTS.replace("The pump shall stop when the tank is dry", '"It meets:\n* IP54"')
    plant = Plant({"reqs.csv": listed})
    edit("reqs.csv", "IP54", "IP67")
    assert failures(plant.check()) == OUTDATED


def test_the_depth_of_a_python_statement_is_a_change():
    plant = Plant()
    edit("src/pump.py", "    return motor", "        return motor")
    assert changes(plant.check()) == [("changed", "code:pump.py::stop", None)]


def test_moves_and_new_names_do_not_hide_a_reversal():
    plant = Plant()
    plant.reverse()
    write_files(".", {"src/pump.py": RING, "src/drain.py": STOP.replace("def stop", "def halt")})
    plant.git("mv", "tests/test_pump.py", "tests/test_plant.py")
    for path in ("reqs.csv", "src/drain.py", "tests/test_plant.py"):
        edit(path, "REQ-1", "REQ-7")
    audit = plant.check()
    assert failures(audit) == [
        ("outdated", "reqs:REQ-7", "code:drain.py::halt"),
        ("outdated", "reqs:REQ-7", "tests:test_plant.py::test_stop"),
    ]
    assert {
        ("changed", "reqs:REQ-7", "reqs:REQ-1"),
        ("moved", "code:drain.py::halt", "code:pump.py::stop"),
        ("moved", "tests:test_plant.py", "tests:test_pump.py"),
    } <= set(changes(audit))
    assert set(audit.links["status"]) == {"outdated"}


@pytest.mark.parametrize(("old", "passes"), [("door.is_open", False), ("motor.state", True)])
def test_a_linked_file_has_not_changed_if_only_another_requirements_function_has(old, passes):
    tagged = FILES["src/pump.py"].replace("# Implements REQ-1\n", "")
    plant = Plant({"src/pump.py": f"# Implements REQ-1\n{tagged}"})
    plant.reverse()
    edit("src/pump.py", old, "None")
    assert plant.check(between="reqs,code").passed is passes


@pytest.mark.parametrize(
    "replacement", ["", "VALVE-3,A bell shall ring once the door opens,RISK-2,approved,A\n"]
)
def test_tags_that_are_left_of_a_requirement_fail(replacement):
    plant = Plant()
    edit("reqs.csv", REQUIREMENTS.splitlines(keepends=True)[2], replacement)
    edit("tests/test_pump.py", "# Verifies REQ-2\n", "")
    stale = [each for each in failures(plant.check()) if each[0] == "stale-reference"]
    assert stale == [("stale-reference", "reqs:REQ-2", "code:pump.py::ring")]


def test_an_old_orphan_is_out_of_scope_and_a_new_one_is_not():
    orphans = "REQ-3,It shall be red,RISK-1,approved,A\nREQ-4,It shall be small,RISK-1,draft,A\n"
    config = LEVELS + '[check]\nwhere = { status.not = "draft" }\n'
    plant = Plant({"reqs.csv": REQUIREMENTS + orphans, "tracemend.toml": config})
    edit("reqs.csv", "be red", "be  red")
    assert plant.check(between="reqs,code").passed
    edit("reqs.csv", "draft", "approved")
    edit("src/pump.py", "# Implements REQ-2\n", "")
    audit = plant.check(between="reqs,code")
    assert failures(audit) == [("orphan", "reqs:REQ-2", None), ("orphan", "reqs:REQ-4", None)]
    assert audit.links["target", "status"].rows() == [("code:pump.py::ring", "lost")]


def test_a_rule_or_a_limit_can_excuse_outdated_links():
    rule = '[[check.waive]]\non = "outdated"\npaths = "test_*"\nreason = "They run anyway"\n'
    plant = Plant({"tracemend.toml": LEVELS + rule})
    plant.reverse()
    assert failures(plant.check()) == OUTDATED[:1]
    Path("tracemend.toml").write_text(LEVELS + "[check]\nmax-outdated = 1\n")
    assert plant.check().passed


def test_a_change_reaches_all_levels_and_names_the_tests_to_run():
    plant = Plant()
    edit("src/pump.py", "level <", "level <=")
    audit = plant.check()
    assert audit.changes["reaches"].to_list() == [["risks:RISK-1", "reqs:REQ-1"]]
    assert audit.tests["id", "because"].rows() == [(TEST_LINK[1], ["code:pump.py::stop"])]
    failed = '<testcase classname="test_pump" name="test_stop"><failure/></testcase>'
    audit = tracemend.check(range="v1..HEAD", results=junit(failed))
    assert failures(audit) == [("unverified", "reqs:REQ-1", None)]

    plant.git("tag", "--force", "v1")
    edit("risks.csv", "breaks in", "walks in")
    report = json.loads(plant.check().render("json"))
    (change,) = report["changes"]
    assert change["reaches"] == [
        "reqs:REQ-2",
        "code:pump.py::ring",
        "tests:test_pump.py::test_ring",
    ]
    assert {"kind": "added", "text": "walks "} in change["words"]
    assert [test["id"] for test in report["tests"]] == ["tests:test_pump.py::test_ring"]
    assert [row["target"] for row in report["differences"]] == ["reqs:REQ-2"]


def test_a_new_test_calls_for_itself_and_a_changed_helper_for_its_neighbours():
    helper = "def tank():\n    return 1\n\n\n"
    plant = Plant({"tests/test_pump.py": helper + FILES["tests/test_pump.py"]})
    edit("tests/test_pump.py", "def tank", "import os\n\n\ndef test_new():\n    pass\n\n\ndef tank")
    assert plant.check().tests["id"].to_list() == ["tests:test_pump.py::test_new"]
    edit("tests/test_pump.py", "return 1", "return 2")
    assert plant.check().tests.height == 3


def test_a_new_revision_in_a_tag_approves_an_openfasttrace_link():
    item = "### Stop\n`req~stop~1`\n\nThe pump stops.\n\nNeeds: impl\n"
    code = "# [impl->req~stop~1]\ndef stop():\n    pass\n"
    plant = Plant({"spec.md": item, "src/pump.py": code, "tracemend.toml": None})
    inputs = {"sources": "spec.md", "targets": "src"}
    edit("spec.md", "stops", "never stops")
    assert failures(plant.check(**inputs)) == [("outdated", "req~stop~1", "pump.py::stop")]
    edit("spec.md", "~1", "~2")
    assert ("stale-reference", "req~stop~1", "pump.py::stop") in failures(plant.check(**inputs))
    edit("src/pump.py", "~1", "~2")
    assert plant.check(**inputs).passed


def test_with_a_level_of_commits_the_documents_are_compared_and_still_checked_whole():
    config = LEVELS.replace("[levels]", '[levels]\ngit = { commits = "." }')
    config += '[[relations]]\nsource = "risks"\ntarget = "git"\nrequired = "source"\n'
    orphan = "REQ-3,It shall be red,RISK-1,approved,A\n"
    plant = Plant({"tracemend.toml": config, "reqs.csv": REQUIREMENTS + orphan})
    plant.reverse()
    assert {*OUTDATED, ("orphan", "reqs:REQ-3", None)} <= set(failures(plant.check()))
