"""Chains across levels, and the results of tests."""

import hashlib
from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import configure, junit, pump, sheet
from tests.repos import Repo
from tracemend.audit import matrix

PASSED = '<testcase classname="tests.test_dose" name="test_limit"/>'


def test_rows_chain_the_levels_and_carry_attributes():
    pump("[check]\nattributes = ['safety_class']")
    Path("controls.csv").write_text("source,target\nRISK-1,REQ-1\nRISK-1,REQ-2\n")
    table = tracemend.export(out="matrix.html").table
    assert "requirements: Owner" not in table.columns
    columns = ("risks", "requirements", "requirements: Safety class", "code", "tests")
    assert table[*columns, "missing links"].rows() == [
        ("RISK-1", "REQ-1", "C", ["dose.py"], ["test_dose.py::test_limit"], []),
        ("RISK-1", "REQ-2", "B", ["alarm.py"], ["test_alarm.py::TestAlarm"], []),
        ("RISK-2", None, None, None, None, ["no requirements"]),
        (None, "REQ-10", "C", None, None, ["no code", "no tests"]),
    ]


def test_two_levels_may_lead_to_the_same_tests():
    pump("[[relations]]\nsource = 'risks'\ntarget = 'tests'\nrelation = 'verifies'")
    tracemend.accept("RISK-1", "test_dose.py", by="dev-a")
    table = tracemend.export(out="matrix.html", results=junit(PASSED)).table
    assert table["risks", "tests of risks", "tests of requirements"].rows() == [
        ("RISK-1", ["test_dose.py (passed)"], ["test_dose.py::test_limit (passed)"]),
        ("RISK-1", ["test_dose.py (passed)"], ["test_alarm.py::TestAlarm (no result)"]),
        ("RISK-2", None, None),
    ]


def test_a_misspelt_attribute_is_named():
    pump("[check]\nattributes = ['Safty class']")
    with pytest.raises(tracemend.InputError, match=r"'Safty class'; use .*Safety class"):
        tracemend.export(out="matrix.html")


def test_the_inputs_are_pinned_and_uncommitted_changes_are_said():
    repo = Repo(".")
    pump()
    head = repo.commit("All", {".gitignore": ".cache\n*.xlsx\n"})
    tracemend.export(out="first.xlsx")
    tracemend.export(out="second.xlsx")
    assert Path("first.xlsx").read_bytes() == Path("second.xlsx").read_bytes()
    before = {row["path"]: row for row in sheet("first.xlsx", "Inputs")}
    assert {row["revision"] for row in before.values()} == {head}
    digest = hashlib.sha256(Path("risks.csv").read_bytes()).hexdigest()
    assert before["risks.csv"]["sha256"] == digest

    Path("src/dose.py").write_text("# Implements REQ-1\nLIMIT = 50\n")
    Path("tests/test_alarm.py").unlink()
    tracemend.export(out="second.xlsx")
    changed = [row for row in sheet("second.xlsx", "Inputs") if row != before[row["path"]]]
    assert [row["path"] for row in changed] == ["src", "tests"]
    assert {row["revision"] for row in changed} == {f"{head} with uncommitted changes"}


def test_chains_that_multiply_are_condensed_and_keep_every_link(monkeypatch):
    names = "ABCD"
    for above, name in zip([None, *names], names, strict=False):
        parents = f"L{above}-1 L{above}-2" if above else ""
        rows = "".join(f"L{name}-{n},It shall work.,{parents}\n" for n in (1, 2))
        Path(f"{name}.csv").write_text("id,text,parent\n" + rows)
    levels = "".join(f"{name} = '{name}.csv'\n" for name in names)
    relations = map("[[relations]]\nsource = '{}'\ntarget = '{}'\n".format, names, names[1:])
    configure("[levels]\n" + levels + "".join(relations))
    whole = tracemend.export(out="matrix.html").table
    monkeypatch.setattr(matrix, "MAX_REPEATED_ROWS", 0)
    condensed = tracemend.export(out="matrix.html").table
    assert (whole.height, condensed.height) == (8, 6)
    for ends in (["A", "B"], ["B", "C"]):
        assert set(condensed[ends].drop_nulls().rows()) == set(whole[ends].rows())
    assert condensed.filter(A="LA-2")["continued in the first row of"].to_list() == [
        "B:LB-1",
        "B:LB-2",
    ]
