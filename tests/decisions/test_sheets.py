"""Deciding in a spreadsheet."""

import csv
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import tracemend
from tests.synthetic import history, pairs, with_status
from tracemend import InputError


@pytest.fixture
def inputs():
    project = history(6)
    project.issues[0] |= {"id": "=1+1", "title": "<r><t>" + project.issues[0]["title"] + "</r>"}
    project.issues[1] |= {"id": "007", "title": "{=A1} " + project.issues[1]["title"] + "}"}
    project.issues[2]["title"] = "http://x.test/ " + project.issues[2]["title"]
    return project.inputs()


def fill_in(cells):
    book = openpyxl.load_workbook("links.xlsx")
    header, *rows = book.active.iter_rows()
    columns = {cell.value: at for at, cell in enumerate(header)}
    firsts = [row for row in rows if row[columns["rank"]].value == 1]
    for row, values in zip(firsts, cells, strict=False):
        for column, value in values.items():
            row[columns[column]].value = value
    book.save("links.xlsx")
    return [(row[0].value, row[1].value) for row in firsts]


def test_a_workbook_holds_the_rows_as_text(inputs):
    table = tracemend.link(out="links.xlsx", **inputs).table
    header, *rows = openpyxl.load_workbook("links.xlsx").active.iter_rows()
    columns = {name.value: [row[at] for row in rows] for at, name in enumerate(header)}
    for name in ("source", "source_title", "score"):
        assert [cell.value for cell in columns[name]] == table[name].to_list()
    assert {cell.data_type for row in rows for cell in row} == {"s", "n"}
    assert not any(cell.hyperlink for row in rows for cell in row)


def test_the_same_rows_give_the_same_workbook_and_parquet(inputs):
    links = tracemend.link(top="all", **inputs)
    for name in ("a.xlsx", "b.xlsx", "a.parquet"):
        links.write(name)
    assert Path("a.xlsx").read_bytes() == Path("b.xlsx").read_bytes()
    assert pl.read_parquet("a.parquet").equals(links.table)


def test_decisions_in_a_workbook_are_recorded_once(inputs):
    tracemend.link(out="links.xlsx", **inputs)
    waiver = {"decision": "waive source", "note": "A duplicate"}
    firsts = fill_in([{"decision": "Accept "}, {"decision": "yes"}, {"status": "rejected"}, waiver])
    assert "2 accepted, 1 rejected, 1 waived" in str(tracemend.accept(sheet="links.xlsx", **inputs))
    table = tracemend.link(**inputs).table
    assert pairs(with_status(table, "accepted")) == {firsts[0], firsts[1]}
    assert {firsts[0][0], firsts[1][0]} == {"007", "=1+1"}
    assert firsts[2] not in pairs(table)
    assert tracemend.accept(sheet="links.xlsx", **inputs).table.is_empty()


def test_an_old_export_does_not_undo_a_later_decision(inputs):
    pair = tracemend.link(**inputs).table.row(0)[:2]
    tracemend.accept(*pair, **inputs)
    tracemend.link(out="links.csv", **inputs)
    tracemend.reject(*pair, **inputs)
    assert tracemend.accept(sheet="links.csv", **inputs).table.is_empty()


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["accept", "maybe"], "line 3: 'maybe' is no decision"),
        (["accept", "reject"], "line 3: an earlier row decides this otherwise"),
        (["accept", "waive"], "line 3: a waiver needs a reason"),
        (["", ""], "no decision in it"),
    ],
)
def test_a_sheet_with_a_mistake_records_nothing(inputs, words, problem):
    pair = tracemend.link(**inputs).table.row(0)[:2]
    with Path("sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("source", "target", "decision"), *((*pair, w) for w in words)])
    with pytest.raises(InputError, match=problem):
        tracemend.accept(sheet="sheet.csv", **inputs)
    assert not Path(".tracemend").exists()


@pytest.mark.parametrize("word", ["accept", "perhaps"])
def test_a_filled_in_sheet_is_not_written_over_until_it_is_recorded(inputs, word):
    tracemend.link(out="links.xlsx", **inputs)
    tracemend.link(out="links.xlsx", **inputs)
    fill_in([{"decision": word}])
    filled = Path("links.xlsx").read_bytes()
    with pytest.raises(InputError, match="holds decisions that would be lost"):
        tracemend.link(out="links.xlsx", **inputs)
    assert Path("links.xlsx").read_bytes() == filled
    fill_in([{"decision": "accept"}])
    tracemend.accept(sheet="links.xlsx", **inputs)
    assert "accepted" in tracemend.link(out="links.xlsx", **inputs).table["status"]


def test_an_old_sheet_does_not_renew_a_waiver_that_has_lapsed():
    project = history(6)
    tracemend.link(out="links.xlsx", **project.inputs())
    fill_in([{"decision": "waive source", "note": "A duplicate"}])
    assert tracemend.accept(sheet="links.xlsx", **project.inputs()).table["source"][0] == "SHOP-1"
    project.issues[0]["body"] += " and more"
    assert tracemend.accept(sheet="links.xlsx", **project.inputs()).table.is_empty()


def set_status(name, old, new, encoding="utf-8", delimiter=","):
    """In the first row that has the `old` one."""
    text = Path(name).read_text()
    before, after = ('"status":"', '"') if name.endswith(".jsonl") else (",", ",")
    assert before + old + after in text
    text = text.replace(before + old + after, before + new + after, 1)
    Path(name).write_text(text.replace(",", delimiter), encoding)


@pytest.mark.parametrize(
    ("name", "old", "new", "saving"),
    [
        ("links.csv", "suggested", "accepted", {}),
        ("links.csv", "declared", "accepted", {}),
        ("links.csv", "candidate", "Rejected", {"encoding": "utf-16", "delimiter": "\t"}),
        ("links.jsonl", "suggested", "rejected", {}),
    ],
)
def test_an_edited_status_is_not_written_over_until_it_is_recorded(name, old, new, saving):
    inputs = history(6, cited=1).inputs()
    links = tracemend.link(out=name, **inputs)
    set_status(name, old, new, **saving)
    edited = Path(name).read_bytes()
    with pytest.raises(InputError, match="holds decisions that would be lost"):
        links.write(name)
    assert Path(name).read_bytes() == edited
    assert tracemend.accept(sheet=name, **inputs).table.height == 1
    links.write(name)


def test_a_result_that_an_edit_has_broken_is_not_written_over(inputs):
    tracemend.link(out="links.csv", **inputs)
    set_status("links.csv", "suggested", "rejected, as it is a duplicate")
    for verb in (tracemend.link, tracemend.export):
        with pytest.raises(InputError, match="holds decisions that would be lost"):
            verb(out="links.csv", **inputs)


def test_an_audit_with_decisions_in_it_is_written_over(inputs):
    commits = tracemend.inspect(commits=inputs["commits"]).artifacts["id"]
    tracemend.accept("SHOP-4", commits[0], **inputs)
    tracemend.reject("SHOP-5", commits[1], **inputs)
    tracemend.waive("SHOP-6", reason="A duplicate", **inputs)
    tracemend.export(out="matrix.xlsx", min_score=0.1, **inputs)
    Path(".tracemend/decisions.jsonl").unlink()
    assert "Wrote matrix.xlsx" in str(tracemend.export(out="matrix.xlsx", **inputs))


@pytest.mark.parametrize("name", ["links.csv", "links.jsonl", "links.xlsx", "exported.csv"])
def test_accepted_rows_as_we_wrote_them_are_written_over(inputs, name):
    links = tracemend.link(**inputs)
    tracemend.accept(*links.table.row(0)[:2], **inputs)
    (tracemend.export if name == "exported.csv" else tracemend.link)(out=name, **inputs)
    before = Path(name).read_bytes()
    Path(".tracemend/decisions.jsonl").unlink()  # as on another branch
    links.write(name)
    assert Path(name).read_bytes() != before
