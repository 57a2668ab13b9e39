"""The audit page, as an assessor reads, filters and prints it."""

from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import configure, issue, junit, pump, sheet, tracked
from tests.browser import A4_LANDSCAPE_WIDTH, A4_WIDTH, assert_fits_paper
from tests.repos import Repo
from tests.synthetic import write_files

PASSED = '<testcase classname="tests.test_dose" name="test_limit"/>'
FAILED = '<testcase classname="test_alarm.TestAlarm" name="test_volume"><failure/></testcase>'
MARKUP = "<img src=x onerror=alert(1)></script>{{7*7}}&amp;"


def open_audit(page, **options):
    tracemend.export(out="audit.html", **options)
    page.goto(Path("audit.html").resolve().as_uri())


def read(page, selector):
    texts = page.locator(f"{selector}:visible").all_text_contents()
    return [" ".join(text.split()) for text in texts]


def section(page, id):
    return " ".join(page.locator(f'article[data-id$="{id}"]').text_content().split())


def test_a_section_has_all_that_is_known_of_its_requirement(page):
    pump()
    write_files("src", {"air.py": "def stop():\n    pass\n"})
    tracemend.accept("REQ-2", "air.py::stop", by="dev-a", reason="It rings too")
    tracemend.reject("REQ-2", "dose.py", by="dev-b")
    tracemend.waive("REQ-10", by="dev-c", reason="Next release")
    open_audit(page, results=junit(PASSED, FAILED))

    assert read(page, "article h3 b") == ["RISK-1", "RISK-2", "REQ-1", "REQ-2", "REQ-10"]
    for part in (
        "REQ-2 Sound an alarm not verified: failed The pump shall sound an alarm on overdose",
        "Safety class B Owner role-b",
        "Parents RISK-1 Overdose declared in controls.csv",
        "stop lines 1-2 accepted by dev-a on ",
        ": It rings too",
        "dose.py rejected rejected by dev-b on ",
        "TestAlarm lines 2-4 failed tag on line 1 1 test case failed: test_volume",
    ):
        assert part in section(page, "REQ-2")
    assert "waived waived by dev-c on " in section(page, "REQ-10")
    assert "requirements verified" in read(page, ".chart")[-1]
    assert read(page, ".chart small")[-1] == "1 passed 1 waived 1 failed"


def test_a_suspect_link_shows_the_accepted_text_beside_today_s(page):
    pump()
    Repo(".").commit("Start", {".gitignore": ".cache\n"})
    tracemend.accept("REQ-1", "alarm.py", by="dev-a")
    table = Path("requirements.csv")
    table.write_text(table.read_text().replace("shall cap each", "shall <b>not cap a"))
    open_audit(page)
    assert "suspect" in read(page, 'article[data-id$="REQ-1"] h3')[0]
    accepted, today = read(page, ".versions p")
    assert "The pump shall cap each dose" in accepted
    assert "The pump shall <b>not cap a dose" in today
    assert read(page, "del") == ["cap each"]


def test_without_reports_nothing_is_called_verified(page):
    pump()
    open_audit(page)
    assert "No reports were given" in read(page, "header")[0]
    assert "verified" not in section(page, "REQ-1")
    assert "Tests No link to tests missing" in section(page, "REQ-10")


def test_the_cover_names_the_revision_its_date_and_what_differs_from_it():
    pump()
    repo = Repo(".")
    repo.commit("Start", {".gitignore": ".cache\n*.xlsx\n"})
    repo.git("tag", "-a", "-m", "Release", "v1.0")

    def read_revision():
        tracemend.export(out="audit.xlsx")
        return dict(map(dict.values, sheet("audit.xlsx", "About")))["Revision"]

    assert read_revision().endswith(
        repo.git("log", "-1", "--format= v1.0, commit %H of %ci").strip()
    )
    Path("src/dose.py").write_text("# Implements REQ-1\n")
    assert "changed since: code." in read_revision()


def test_the_revision_of_a_range_is_its_end():
    repo = Repo("repo")
    first, second, _ = (repo.commit(f"SHOP-1: step {number}") for number in range(3))
    tracked(issue("SHOP-1"))
    tracemend.export(out="audit.xlsx", range=f"{first}..{second}")
    about = dict(map(dict.values, sheet("audit.xlsx", "About")))
    assert about["Revision"].startswith(f"repo, commit {second} of 2024-")


def test_a_requirement_s_commits_outside_the_range_are_marked(page):
    repo = Repo("repo")
    first, second = (repo.commit(f"Implement REQ-1, step {number}") for number in (1, 2))
    Path("reqs.csv").write_text("id,text\nREQ-1,It shall stop\n")
    open_audit(page, sources="reqs.csv", commits="repo", range=f"{first}..{second}")
    rows = {row.partition("step ")[2][0]: row for row in read(page, "article tr")}
    assert ["outside the range" in rows[step] for step in "12"] == [True, False]


def test_an_id_is_matched_exactly_and_keeps_its_results(page):
    pump()
    with Path("requirements.csv").open("a") as file:
        file.write("REQ-1.2,Round it,The pump shall round as REQ-1 says,A,role-a\n")
    open_audit(page, results=junit(PASSED, FAILED))
    for typed in ("req-1", " requirements:REQ-1 "):
        page.get_by_label("Filter rows").fill(typed)
        assert read(page, "article h3") == ["REQ-1 Limit the dose verified"]
        assert len(read(page, "#matrix tbody tr")) == 1
        assert read(page, "#test-results tbody tr") == [
            "tests:test_dose.py::test_limit test_limit passed REQ-1"
        ]
    page.emulate_media(media="print")
    assert "Filtered by" in read(page, "#filtered")[0]
    page.emulate_media(media="screen")

    page.locator("article:visible").get_by_role("link", name="RISK-1").click()
    assert len(read(page, "article")) == 6
    page.get_by_label("Filter rows").fill("bubble sens")
    assert read(page, "article h3 b") == ["REQ-10"]
    page.get_by_label("Filter rows").fill("RISK-")
    assert len(read(page, "article")) == 5
    page.get_by_label("Filter rows").fill("REQ-3")
    assert "nothing fits" in read(page, "#filtered")[0]


def test_users_text_stays_text(page):
    quoted, odd_id = f'"{MARKUP}"', '"R\'""<b>2"'
    files = {
        "reqs.csv": f"id,title,text,{quoted}\nREQ-1,{quoted},{quoted},{quoted}\n{odd_id},a,b,c\n",
        "tests/<img src=x>.test.js": f"// REQ-1\nit('{MARKUP}.<i>', f)\n",
    }
    write_files(".", files)
    configure(sources="reqs.csv", targets="tests")
    tracemend.waive("R'\"<b>2", by=MARKUP, reason=MARKUP)
    open_audit(page, results=junit('<testcase name="&lt;img src=x>"><failure/></testcase>'))
    assert page.locator("img, article i, td b").count() == 0
    assert section(page, "REQ-1").count(MARKUP) == 5
    page.get_by_label("Filter rows").fill("r'\"<b>2")
    assert read(page, "article h3 b") == ["R'\"<b>2"]


@pytest.fixture
def java_project():
    folder = "importer/specobject/src/test/java/org/example/openplant/importer/specobject/handler"
    name = "SingleSpecObjectHandlerBuilderIntegrationTest"
    method = "testImportOfItemWithSeveralDependenciesAndCoverageOfOtherRevisions"
    code = f"class {name} {{\n// SW-IMPORT-REQ-1\n@Test void {method}() {{}}\n}}"
    headings = "Safety class,Owner,Verification method,Status,Rationale"
    row = "The importer shall read it,C,Importer team,Test and inspection,approved," + "Why. " * 40
    files = {
        "reqs.csv": f"id,text,{headings}\nSW-IMPORT-REQ-1,{row}\nSW-IMPORT-REQ-2,{row}\n",
        f"{folder}/{name}.java": code,
        f"{folder}/Other{name}.java": "// SW-IMPORT-REQ-9\nclass Other {}",
    }
    write_files(".", files)
    configure(sources="reqs.csv", targets=".", include="*.java")
    return junit(f'<testcase classname="{name}" name="{method}"><failure/></testcase>')


def test_long_paths_and_five_attributes_fit_a4_and_a_phone(page, java_project):
    open_audit(page, results=java_project)
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert_fits_paper(page, A4_WIDTH)
    assert page.locator("td.function").bounding_box()["width"] > A4_WIDTH / 2


def test_an_audit_of_commits_has_only_tables_and_fits_a4(page):
    repo = Repo("repo")
    for key in ("SHOP-1", "SHOP-12"):
        repo.commit(f"{key}: keep the discount of a cart whose owner logs in at the checkout")
    tracked(issue("SHOP-1", "The discount is lost " * 4), issue("SHOP-12"))
    open_audit(page)
    assert read(page, "article") == []
    assert_fits_paper(page, A4_LANDSCAPE_WIDTH)
    page.emulate_media(media="screen")
    page.get_by_label("Filter rows").fill("SHOP-1")
    assert [len(read(page, f"#{id} tbody tr")) for id in ("changes", "matrix", "links")] == [1] * 3
