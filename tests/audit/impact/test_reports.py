"""The impact report, and the other exports of a range over documents."""

import json
from pathlib import Path

import pytest
from lxml import html

import tracemend
from tests.audit.impact.plant import STOP, STOP_LINK, TEST_LINK, Plant
from tests.browser import A4_WIDTH, assert_fits_paper
from tests.decisions.known import edit


def test_each_ending_gives_its_report():
    plant = Plant()
    edit("reqs.csv", "shall stop", "shall <script>not</script> stop")
    edit("src/pump.py", "level <", "level >=")
    commit = plant.save()

    result = tracemend.export(range="v1..HEAD", out="impact.html")
    assert "1 test case to run again. The check failed." in str(result)
    page = html.parse("impact.html")
    assert [each.text for each in page.iterfind(".//article//ins")] == [
        "<script>not</script> ",
        ">= ",
    ]
    assert page.find(".//script") is None
    text = " ".join(page.getroot().text_content().split())
    assert commit in text
    assert "outdatedtests test_pump.py: test_stop" in text
    assert "Reaches RISK-1, REQ-1" in text

    tracemend.export(range="v1..HEAD", out="impact.json")
    assert len(json.loads(Path("impact.json").read_text())["changes"]) == 2
    tracemend.export(range="v1..HEAD", out="again.txt")
    assert Path("again.txt").read_text() == f"{TEST_LINK[1]}\n"
    links = tracemend.export(range="v1..HEAD", out="links.csv").table
    assert links["source", "target"].rows() == [
        ("risks:RISK-1", "reqs:REQ-1"),
        STOP_LINK,
        TEST_LINK,
    ]
    matrix = tracemend.export(range="v1..HEAD", out="matrix.html", format="matrix")
    assert matrix.table.height == 1


def test_reports_that_lie_among_the_targets_are_not_read():
    plant = Plant()
    plant.reverse()
    plant.save()
    before = tracemend.check().artifacts
    for name in ("src/a.html", "src/a.json", "src/a.txt"):
        tracemend.export(range="v1..HEAD", out=name)
    assert tracemend.check().artifacts.equals(before)


def test_an_impact_report_needs_a_range():
    Plant()
    with pytest.raises(tracemend.InputError, match=r"give --range A\.\.B"):
        tracemend.export(out="impact.html", format="impact")


def test_the_report_fits_a4_with_long_paths(page):
    path = "src/" + "org/example/infusion/" * 6 + "DrainController.py"
    plant = Plant({path: STOP})
    plant.reverse()
    edit(path, "motor.state", "motor." + "very_long_name_" * 12)
    plant.save()
    tracemend.export(range="v1..HEAD", out="impact.html")
    page.goto(Path("impact.html").resolve().as_uri())
    assert_fits_paper(page, A4_WIDTH)
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_WIDTH
    assert page.locator("details ins").is_visible()
