"""Chains across levels, and the results of tests."""

import hashlib
from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import LEVELS, configure, found, junit, pump, sheet
from tests.repos import Repo
from tests.synthetic import write_files
from tracemend.audit import matrix

PASSED = '<testcase classname="tests.test_dose" name="test_limit"/>'


def verdicts(**options):
    table = tracemend.export(out="matrix.html", **options).table
    level = "requirements" if "requirements" in table.columns else "sources"
    return dict(table[level, f"{level} verification"].rows())


def test_rows_chain_the_levels_and_carry_attributes():
    pump("[check]\nattributes = ['safety_class']")
    Path("controls.csv").write_text("source,target\nRISK-1,REQ-1\nRISK-1,REQ-2\n")
    table = tracemend.export(out="matrix.html").table
    assert "requirements: Owner" not in table.columns
    columns = ("risks", "requirements", "requirements: Safety class", "code", "tests")
    assert table[*columns, "missing links"].rows() == [
        ("RISK-1", "REQ-1", "C", ["dose.py"], ["test_dose.py"], []),
        ("RISK-1", "REQ-2", "B", ["alarm.py"], ["test_alarm.py"], []),
        ("RISK-2", None, None, None, None, ["no requirements"]),
        (None, "REQ-10", "C", None, None, ["no code", "no tests"]),
    ]


def test_two_levels_may_lead_to_the_same_tests():
    pump("[[relations]]\nsource = 'risks'\ntarget = 'tests'\nrelation = 'verifies'")
    tracemend.accept("RISK-1", "test_dose.py", by="dev-a")
    table = tracemend.export(out="matrix.html", results=junit(PASSED)).table
    assert table["risks", "tests of risks", "tests of requirements"].rows() == [
        ("RISK-1", ["test_dose.py (passed)"], ["test_dose.py (passed)"]),
        ("RISK-1", ["test_dose.py (passed)"], ["test_alarm.py (no result)"]),
        ("RISK-2", None, None),
    ]


def test_a_misspelt_attribute_is_named():
    pump("[check]\nattributes = ['Safty class']")
    with pytest.raises(tracemend.InputError, match=r"'Safty class'; use .*Safety class"):
        tracemend.export(out="matrix.html")


@pytest.mark.parametrize(
    ("second_case", "verdict"),
    [
        ('name="b"/>', "passed"),
        ('name="b"><failure/></testcase>', "failed"),
        ('name="b"><error/></testcase>', "failed"),
        ('name="test_limit"><failure/></testcase>', "failed"),
        ('name="b"><skipped/></testcase>', "skipped"),
        ('name="b" status="notrun"/>', "skipped"),
        ('name="b" status="run" result="skipped"/>', "skipped"),
        ('name="b" status="fail"/>', "failed"),
    ],
)
def test_only_a_test_whose_cases_all_passed_verifies(second_case, verdict):
    pump()
    results = junit(PASSED, f'<testcase classname="tests.test_dose" {second_case}')
    expected = {"REQ-1": verdict, "REQ-2": "no result", "REQ-10": "no test"}
    assert verdicts(results=results) == expected
    unverified = [source for source, _ in found(tracemend.check(results=results), "unverified")]
    assert sorted(unverified) == sorted(
        f"requirements:{key}" for key in expected if expected[key] != "passed"
    )


@pytest.mark.parametrize(
    ("case", "fits"),
    [
        ('classname="test_dose.TestLimit.TestUpper" name="a"', True),
        ('classname="x" name="a" file="/builds/pump/tests/test_dose.py"', True),
        (r'classname="x" name="a" file="C:\pump\tests\test_dose.py"', True),
        ('classname="" name="tests.test_dose"', True),
        ('classname="tests/test_dose.py" name="a"', True),
        ('classname="py" name="a"', False),
        ('classname="integration.test_dose" name="a"', False),
        ('classname="tests.test_dose_rate" name="a"', False),
        ('classname="tests.test_dose.test_other" name="a"', False),
        ('classname="test_dose" name="a" file="other/test_dose.py"', False),
    ],
)
def test_a_case_finds_its_file(case, fits):
    pump()
    assert verdicts(results=junit(f"<testcase {case}/>"))["REQ-1"] == (
        "passed" if fits else "no result"
    )


def test_a_test_is_found_in_the_first_of_several_folders_and_beside_its_data():
    pump()
    write_files(".", {"tests/test_dose.json": "[5]", "more/test_air.py": "assert True"})
    configure(LEVELS.replace('tests = "tests"', 'tests = ["tests", "more"]'))
    assert verdicts(results=junit(PASSED))["REQ-1"] == "passed"


def test_a_suite_that_fails_outside_its_cases_verifies_nothing():
    pump()
    Path("a.xml").write_text(f'<testsuite name="tests.test_dose">{PASSED}<error/></testsuite>')
    assert verdicts(results="a.xml")["REQ-1"] == "failed"


def test_a_parameter_is_no_part_of_a_test_s_id():
    pump()
    configure(LEVELS.replace('tests = "tests"', 'tests = "cases.csv"'))
    Path("cases.csv").write_text("id,text\nTC-1,Verifies REQ-1\nTC-1.2,Verifies REQ-2\n")
    cases = '<testcase name="tc_1[1]"/>', '<testcase name="tc_1[2]"><failure/></testcase>'
    assert verdicts(results=junit(*cases))["REQ-1"] == "failed"


@pytest.mark.parametrize("key", ["max-unverified", "max-self-approved"])
def test_a_limit_that_its_relation_cannot_reach_is_refused(key):
    pump(f'[check.between."requirements,code"]\n{key} = 0')
    with pytest.raises(tracemend.InputError, match=f'requirements,code"]: {key} needs'):
        tracemend.check()


def test_a_case_finds_its_row_in_a_test_specification():
    pump()
    configure(LEVELS.replace('tests = "tests"', 'tests = "cases.csv"') + 'links = "checked.csv"')
    files = {
        "cases.csv": "id,title,text\nTC-1,a,Give a dose\nTC-1.2,b,Listen\nTC-12,c,Add air\n",
        "checked.csv": "source,target\nREQ-1,TC-1\nREQ-2,TC-1.2\nREQ-10,TC-12\n",
    }
    write_files(".", files)
    results = junit(
        '<testcase name="test_tc_1_2_alarm"/>',
        '<testcase name="air"><properties><property name="id" value="TC-12"/></properties>'
        "<failure/></testcase>",
    )
    assert verdicts(results=results) == {
        "REQ-1": "no result",
        "REQ-2": "passed",
        "REQ-10": "failed",
    }


def test_a_link_to_code_is_no_verification_whatever_it_says():
    pump()
    Path("src/air.py").write_text("# Verifies REQ-10\n")
    tracemend.accept("REQ-10", "air.py", relation="verifies", by="dev-a")
    results = junit(PASSED, '<testcase classname="src.air" name="a"/>')
    assert verdicts(results=results)["REQ-10"] == "no test"

    configure(sources="requirements.csv", targets=["code=src", "tests=tests"])
    assert verdicts(results=results) == {
        "REQ-1": "passed",
        "REQ-2": "no result",
        "REQ-10": "no test",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [("<testsuite>", "not valid XML"), ("", "not valid XML"), ("<a/>", "not JUnit")],
)
def test_other_files_are_refused_as_results(text, cause):
    pump()
    Path("results.xml").write_text(text)
    with pytest.raises(tracemend.InputError, match=f"results.xml: .*{cause}"):
        tracemend.check(results="*.xml")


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
