"""Each format, read back by the tool that it is for."""

import csv
import json
from pathlib import Path
from typing import get_args
from urllib.parse import unquote
from xml.etree import ElementTree

import ir_measures
import polars as pl
import pytest
from openpyxl import load_workbook

import tracemend
from tests.audit.projects import configure, issue, pump, sheet, tracked
from tests.repos import Repo
from tests.synthetic import history, write_files, write_links
from tracemend.core.formats import ExportFormatName
from tracemend.exports.registry import FORMATS

# Notes are no file, a patch has a test of its own, and a tool's copy is recognised by its items.
WITHOUT_SIGNATURE = ("git-notes", "patch", "reqif", "strictdoc", "doorstop", "sphinx-needs")
WITHOUT_SIGNATURE += ("impact", "test-list")  # They need a range, and are tested with one.
ODD_TEXTS = [
    '=HYPERLINK("https://example.test","x")',
    "+1+1",
    "@SUM(A1)",
    "<script>alert(1)</script><img src=x onerror=alert(1)>",
    "]]>&amp; {{ 7*7 }} \x1b[31m ##[error]x",
]


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.csv", pl.read_csv), ("a.jsonl", pl.read_ndjson), ("a.parquet", pl.read_parquet)],
)
def test_tables_hold_only_trusted_links(name, read):
    tracemend.export(out=name, **history(12, cited=4).inputs())
    assert read(name)["status"].to_list() == ["declared"] * 4


def test_guesses_come_on_request_and_stay_marked():
    inputs = history(30, cited=1).inputs()
    rows = tracemend.export(out="a.csv", min_score=0.6, **inputs).table
    assert set(rows["status"]) == {"declared", "suggested"}
    assert rows["score"].min() >= 0.6
    tracemend.export(out="a.xlsx", min_score=0.6, **inputs)
    assert (len(sheet("a.xlsx", "Links")), len(sheet("a.xlsx", "Suggestions"))) == (
        1,
        len(rows) - 1,
    )
    for format in ("trec-qrels", "doorstop"):
        with pytest.raises(tracemend.InputError, match="cannot mark a link as a guess"):
            tracemend.export(out="a", format=format, min_score=0.6, **inputs)


def test_ir_measures_reads_a_run_and_its_qrels():
    words = {"cart": "basket discount total", "pay 100%": "gateway charge card"}
    write_files("req", {f"the {name}.txt": text for name, text in words.items()})
    write_files("src", {f"my {name}.py": f"# {text}" for name, text in words.items()})
    links = {(f"the {name}.txt", f"my {name}.py") for name in words}
    configure(sources="req", targets="src")
    tracemend.export(out="a.run")
    tracemend.export(out="a.qrels", links=write_links("answers.csv", links))
    qrels = list(ir_measures.read_trec_qrels("a.qrels"))
    run = list(ir_measures.read_trec_run("a.run"))
    assert {(unquote(q.query_id), unquote(q.doc_id)) for q in qrels} == links
    assert len(run) == 4
    assert ir_measures.calc_aggregate([ir_measures.AP], qrels, run) == {ir_measures.AP: 1}


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
def test_notes_follow_the_links_and_change_nothing_else(hashing):
    repo = Repo("repo", f"--object-format={hashing}")
    cited, stray = repo.commit("SHOP-1 Cart", {"a": "1"}), repo.commit("Pay", {"b": "1"})
    repo.git("notes", "add", "--message", "Mine", cited)
    tracked(issue("SHOP-1"), issue("SHOP-2"))
    tracemend.accept("SHOP-2", stray, by="rôle-a")
    before = repo.git("show-ref").splitlines()

    assert "Changed 2 notes" in str(tracemend.export(format="git-notes"))
    assert repo.git("notes", "--ref=tracemend", "show", cited) == "Fixes: SHOP-1 (declared)"
    assert "SHOP-2 (accepted by rôle-a on" in repo.git("log", "-1", "--notes=tracemend")
    assert "Changed 0 notes" in str(tracemend.export(format="git-notes"))

    tracemend.reject("SHOP-2", stray, by="rôle-a")
    tracemend.export(format="git-notes", range=f"{cited}..{stray}")
    assert repo.git("notes", "--ref=tracemend", "list").split()[1:] == [cited]
    assert repo.git("show-ref").splitlines()[:-1] == before
    assert repo.git("status", "--short") + repo.git("fsck", "--strict", "--no-dangling") == ""


def test_a_tool_s_format_needs_that_tool_s_input():
    pump()
    with pytest.raises(tracemend.InputError, match=r"(?i)reqif"):
        tracemend.export(out="links.reqif")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "say what to write"),
        ({"out": "a.json"}, "give --format"),
        ({"out": "a.csv", "format": "matrix"}, "end it in .html or .xlsx"),
        ({"out": "controls.csv"}, "also an input"),
        ({"out": "tracemend.toml", "format": "trec-qrels"}, "also an input"),
        ({"out": "a.qrels"}, "--between risks,requirements"),
        ({"out": "a.json", "format": "pyszz"}, "give --commits"),
        ({"out": "a.csv", "min_score": 80}, "at most 1"),
    ],
)
def test_a_wrong_request_is_refused(options, cause):
    pump()
    with pytest.raises(tracemend.InputError, match=cause):
        tracemend.export(**options)


def test_an_earlier_report_among_the_targets_covers_nothing():
    write_files(".", {"req.md": "# REQ-1 Cart\nAdd.\n# REQ-2 Pay\nPay.\n", "cart.py": "# REQ-1\n"})
    configure(sources="req.md", targets=".")
    before = tracemend.check().artifacts
    for name in ("a.txt", "a.json", "a.xml"):
        tracemend.check(out=name)
    for name in ("a.html", "a.xlsx", "a.csv", "a.jsonl", "a.parquet", "a.run", "a.qrels"):
        tracemend.export(out=name)
    assert tracemend.check().artifacts.equals(before)


def test_each_name_in_the_help_has_its_record():
    assert tuple(FORMATS) == get_args(ExportFormatName)
    suffixes = [
        (end, format.is_about_range) for format in FORMATS.values() for end in format.suffixes
    ]
    assert len(suffixes) == len(set(suffixes))


@pytest.mark.parametrize("name", [name for name in FORMATS if name not in WITHOUT_SIGNATURE])
def test_each_format_has_a_signature_that_keeps_its_files_out_of_the_targets(name):
    write_files(".", {"req.md": "# REQ-1 Cart\nAdd.\n", "src/cart.py": "# REQ-1\n"})
    inputs = history(12, cited=4).inputs()
    for suffix in FORMATS[name].suffixes or [".txt"]:
        tracemend.export(out=f"src/result{suffix}", format=name, **inputs)
    found = tracemend.check(sources="req.md", targets="src").artifacts
    assert found.filter(side="target")["id"].to_list() == ["cart.py"]


@pytest.fixture
def odd_project():
    repo = Repo("repo")
    for number, text in enumerate(ODD_TEXTS, 1):
        repo.commit(f"{text}\n\nFixes SHOP-{number}")
        repo.commit(text)
    tracked(*(issue(f"SHOP-{n}", text, type=text) for n, text in enumerate(ODD_TEXTS, 1)))


@pytest.mark.usefixtures("odd_project")
def test_users_text_stays_text_in_tables_and_reports():
    tracemend.export(out="a.csv")
    cells = [cell for row in csv.reader(Path("a.csv").read_text().splitlines()) for cell in row]
    assert "'+1+1" in cells
    assert not [cell for cell in cells if cell.startswith(tuple("=+@"))]

    tracemend.export(out="a.xlsx")
    cells = [cell for tab in load_workbook("a.xlsx") for row in tab for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert {cell.value for cell in cells} >= set(ODD_TEXTS[:4])

    audit = tracemend.check()
    assert {row["title"] for row in json.loads(audit.render("json"))["findings"]} == set(ODD_TEXTS)
    failures = ElementTree.fromstring(audit.render("junit")).findall(".//failure")
    assert any(ODD_TEXTS[3] in (failure.text or "") for failure in failures)
    assert "\x1b" not in str(audit)
    assert "##[" not in str(audit)


@pytest.mark.usefixtures("odd_project")
def test_the_page_shows_users_text_as_text_and_filters_its_rows(page):
    tracemend.export(out="a.html")
    page.goto(Path("a.html").resolve().as_uri())
    assert page.locator("img").count() == 0
    page.get_by_label("Filter rows").fill("<SCRIPT>")
    rows = page.locator("#changes tbody tr:not([hidden])")
    assert [ODD_TEXTS[3] in text for text in rows.all_text_contents()] == [True, True]
