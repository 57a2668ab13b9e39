"""Finding and reading reports. Those of real runners are in tests/audit/verification/runs."""

from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import junit, pump
from tests.synthetic import write_files
from tracemend.readers.results.reports import find_result_files, read_cases

REPORT = '<testsuite name="s"><testcase classname="c" name="a">{}</testcase></testsuite>'


def read(content):
    Path("report.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_cases(Path("report.xml"))


def outcomes(content):
    return [(case.label, case.outcome) for case in read(content)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "output", ["\x1b[32mok\x1b[0m", "&#27;[1m&#x1B;", "\0\x07", "&#0;&#xD83D;&#55357;", "\uffff"]
)
def test_characters_that_xml_forbids_are_dropped(output, encoding):
    report = REPORT.format(f"<failure>{output}</failure>").replace('"a"', '"é&#27;[0m&#33;"')
    assert outcomes(report.encode(encoding)) == [("c::é!", "failed")]


def test_output_that_is_not_text_is_dropped():
    assert outcomes(REPORT.encode().replace(b"{}", b"\xff\xc3")) == [("c::a", "passed")]


def test_a_report_that_is_cut_anywhere_is_refused_and_never_passed_over():
    whole = '<?xml version="1.0"?>\n' + REPORT.format("<system-out>\x1b[0m</system-out>")
    write_files("reports", {"good.xml": REPORT})
    for size in range(len(whole)):
        Path("reports/cut.xml").write_text(whole[:size])
        with pytest.raises(tracemend.InputError, match=r"cut\.xml: not valid XML"):
            list(map(read_cases, find_result_files(["reports"])))


@pytest.mark.parametrize("pattern", ["reports", "reports/**/*"])
def test_other_files_beside_the_reports_are_passed_over(pattern):
    pump()
    files = {
        "a/TEST-a.xml": REPORT,
        "b.trx": "<TestRun/>",
        "a.txt": "Tests run: 1",
        "coverage.xml": "<coverage><packages/></coverage>",
        "failsafe-summary.xml": "<failsafe-summary/>",
        "testng-results.xml": "<testng-results/>",
    }
    write_files("reports", files)
    tracemend.check(results=junit(), out="reports/traceability.xml")
    assert find_result_files([pattern]) == [Path("reports/a/TEST-a.xml"), Path("reports/b.trx")]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("a.xml", "XML, but not JUnit"), ("*.xml", "no JUnit"), ("*.trx", "no test results")],
)
def test_a_path_without_any_report_is_refused(pattern, cause):
    Path("a.xml").write_text("<coverage/>")
    with pytest.raises(tracemend.InputError, match=cause):
        list(map(read_cases, find_result_files([pattern])))


@pytest.mark.parametrize(
    ("totals", "inside", "expected"),
    [
        ('errors="1"', "", [("c::a", "passed"), ("s", "failed")]),
        ('failures="1"', "<failure/>", [("c::a", "failed")]),
        ('failures="1"', "<flakyFailure/>", [("c::a", "passed")]),
        ('failures="0" errors=""', "<skipped/>", [("c::a", "skipped")]),
    ],
)
def test_a_failure_that_only_the_totals_show_counts(totals, inside, expected):
    assert outcomes(REPORT.format(inside).replace('"s"', f'"s" {totals}')) == expected


def test_ids_are_read_from_every_property_that_lists_some():
    values = {"test_id": "TC-1,TC-2", "TestCaseId": "TC-3", "run_id": "7", "owner": "TC-9"}
    inside = "".join(f'<property name="{name}" value="{id}"/>' for name, id in values.items())
    [case] = read(REPORT.format(f"<properties>{inside}</properties>"))
    assert case.ids == ("TC-1,TC-2", "TC-1", "TC-2", "TC-3")


TRX = """<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testId="1" testName="It starts" outcome="Passed"/>
<UnitTestResult testId="2" testName="Doses" outcome="Passed"><InnerResults>
<UnitTestResult testId="2" testName="Doses (2)" outcome="{}"/></InnerResults></UnitTestResult>
</Results><TestDefinitions>
<UnitTest id="1"><TestCategory><TestCategoryItem TestCategory="TC-1"/></TestCategory>
<TestMethod className="Acme.Pump, Acme.Tests, Version=1.0" name="Starts"/></UnitTest>
<UnitTest id="2"><TestMethod className="Acme.Pump" name="Acme.Pump.Doses"/></UnitTest>
</TestDefinitions><ResultSummary outcome="{}"/></TestRun>"""


@pytest.mark.parametrize(
    ("word", "outcome"),
    [("Passed", "passed"), ("Timeout", "failed"), ("NotExecuted", "skipped"), ("", "skipped")],
)
def test_trx(word, outcome):
    cases = read(TRX.format(word, "Completed"))
    assert [(case.label, case.outcome, case.ids) for case in cases] == [
        ("Acme.Pump::Starts", "passed", ("TC-1",)),
        ("Acme.Pump::Doses", "passed", ()),
        ("Acme.Pump::Doses", outcome, ()),
    ]


def test_a_trx_run_that_crashed_has_failed():
    assert outcomes(TRX.format("Passed", "Failed"))[-1] == ("report.xml", "failed")


def test_nunit_3():
    report = """<test-run><test-suite type="Assembly" result="Failed" site="Child">
    <test-suite type="TestFixture" fullname="Acme.Pump" result="Failed" site="TearDown">
    <test-case fullname="Acme.Pump.A big dose" methodname="Doses" classname="Acme.Pump"
      result="Passed"><properties><property name="Category" value="TC-1"/></properties></test-case>
    <test-case fullname="Acme.Pump.Primes" result="Inconclusive"/>
    </test-suite></test-suite></test-run>"""
    assert outcomes(report) == [
        ("Acme.Pump::Doses(A big dose)", "passed"),
        ("Acme.Pump::Primes", "skipped"),
        ("Acme.Pump", "failed"),
    ]
    assert read(report)[0].ids == ("TC-1",)


def test_xunit():
    report = """<assemblies><assembly><errors><error type="fixture-cleanup" name="Acme.Rig"/>
    </errors><collection><test name="It starts" type="Acme.Pump" method="Starts" result="Pass"/>
    <test name="Acme.Pump.Doses(ml: 1.5)" type="Acme.Pump" method="Doses" result="Skip"/>
    </collection></assembly></assemblies>"""
    assert outcomes(report) == [
        ("Acme.Pump::Starts", "passed"),
        ("Acme.Pump::Doses(ml: 1.5)", "skipped"),
        ("Acme.Rig", "failed"),
    ]
