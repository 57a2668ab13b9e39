"""Issues and commits from files, as people and tools save them."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tracemend
from tracemend import InputError
from tracemend.readers.files import decode

HEADER = ["id", "title", "body"]
ROWS = [("12", "Café, größer; 5 €", 'Steps:\n1. say "hi"'), ("7", "Slow search", "")]


def as_csv(header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *ROWS])
    return text.getvalue()


def as_jsonl(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


CSV = as_csv()
JSONL = as_jsonl(*(dict(zip(HEADER, row, strict=True)) for row in ROWS))


def read(content, side="issues", name="export.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tracemend.inspect(**{side: name}).artifacts


SAVED = {
    "csv": CSV,
    "json lines": JSONL,
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "crlf": CSV.replace("\n", "\r\n"),
    "utf-8 with a mark": CSV.encode("utf-8-sig"),
    "json lines with a mark": JSONL.encode("utf-8-sig"),
    "windows-1252": CSV.encode("cp1252"),
    "utf-16": as_csv(delimiter="\t").encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + JSONL).encode("utf-16-be"),
    "other headers": as_csv([" Issue_Key ", "SUMMARY", "Description"]),
    "rows above the header": "sep=,\nOpen issues, March\n,,\n" + CSV,
    "empty rows": CSV + "\n,,\n",
    "header again": CSV.replace("7,Slow", "id,title,body\n7,Slow"),
    "last cell left out": CSV.replace("search,", "search"),
    "fenced csv": f"```csv\n{CSV}```\n",
    "fenced json lines": f"```jsonl\n// exported today\n{JSONL}\n```\n",
    "nan": JSONL.replace(': ""}', ": NaN}"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(form):
    assert read(SAVED[form]).select(HEADER).rows() == ROWS


def test_a_file_may_be_compressed():
    assert read(gzip.compress(JSONL.encode()), name="a.jsonl.gz").select(HEADER).rows() == ROWS


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text() | st.text("aé€×÷§°±¿Ã©\x1b\x00 "))
@example("id,title\n1,×÷§°±¿¡«»\n")
@example('<meta charset="windows-1252">é')
@example("+/v8 ñ")
def test_valid_utf_8_is_always_read_as_utf_8(text):
    assert decode(text.encode()) == text.removeprefix("\ufeff")


def test_one_windows_letter_late_in_a_file_is_read():
    text = "plain words\n" * 10_000 + "café"
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("written", "identifier"),
    [("1193.0", "1193"), ("#12", "12"), ("1,000", "1000"), ("1\xa0193", "1193"), ("007", "007"),
     ("1.193", "1193"),
     ("SHOP-31 ", "SHOP-31"), ("1.10", "1.10"), ("1234e56", "1234e56")],
)  # fmt: skip
def test_an_id_loses_only_what_a_spreadsheet_added(written, identifier):
    assert read(f'id,title\n"{written}",Task\n')["id"].item() == identifier


def test_only_the_apostrophe_that_guards_a_formula_is_dropped():
    titles = read("id,title\n1,'=1+1\n2,'- it's slow\n3,'-v' crashes\n4,'Tis\n")["title"]
    assert titles.to_list() == ["=1+1", "- it's slow", "'-v' crashes", "'Tis"]


def test_a_github_record_is_understood():
    record = {
        "id": 9001,
        "number": 12,
        "title": "Half a pair \ud83d",
        "body": None,
        "closed": True,
        "closedAt": "2024-03-22T07:59:00Z",
        "user": {"login": "author-one"},
        "assignees": [{"login": "author-two"}],
        "html_url": "https://github.com/Acme/Web/issues/12",
    }
    issue = read(json.dumps(record))
    assert issue.select("id", "title", "body", "author", "assignee", "projects").row(0) == (
        *("12", "Half a pair ?", ""),
        *("author-one", "author-two", ["acme/web"]),
    )
    assert issue["closed"].item().isoformat() == "2024-03-22T07:59:00+00:00"


def test_unassigned_is_nobody():
    assert read("key,summary,assignee\nSHOP-1,Task,Unassigned\n")["assignee"].item() is None


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        (
            {"pull_request": {"url": "https://api.github.com/repos/acme/web/pulls/12"}},
            "pull-request",
        ),
        ({"pull_request": {}}, "issue"),
        ({"is_pull_request": "TRUE"}, "pull-request"),
        ({"pull_request": "https://github.com/acme/web/pull/12"}, "pull-request"),
        ({"url": "https://github.com/acme/web/pull/12"}, "pull-request"),
        ({"type": "Pull Request"}, "pull-request"),
        ({"pull_request": "https://github.com/acme/web/pull/99"}, "issue"),
        ({"pull_request": False}, "issue"),
        ({"kind": "bug"}, "issue"),
    ],
)
def test_pull_requests_are_told_from_issues(fields, kind):
    assert read(as_jsonl({"id": 12, "title": "Task"} | fields))["kind"].item() == kind


def test_a_commit_is_read_from_a_row():
    row = read('sha,message,date,parents\nc3,"Merge\n\nIn full.",2024-03-22,a1 b2\n', "commits")
    assert row.select("id", "title", "body", "parents", "date_only").rows() == [
        ("c3", "Merge", "In full.", ["a1", "b2"], True)
    ]
    assert row["created"].item() == row["committed"].item()


def test_commits_that_are_their_own_ancestors_are_still_read():
    commits = read("sha,message,parents\na,One,b\nb,Two,a\nc,Three,a\n", "commits")
    assert commits["merged_by"].to_list() == [None] * 3


@pytest.mark.parametrize(
    ("cell", "paths"),
    [
        ("a.py; my notes.txt", ["a.py", "my notes.txt"]),
        ("['a.py', 'b, c.py']", ["a.py", "b, c.py"]),
        ("[id].tsx\nit's, here.txt", ["[id].tsx", "it's, here.txt"]),
        (["a,b.py"], ["a,b.py"]),
        ("[]", []),
        (None, None),
    ],
)
def test_the_paths_of_a_commit(cell, paths):
    commits = read(as_jsonl({"sha": "a1", "message": "Tidy", "files": cell}), "commits")
    assert commits["paths"].to_list() == [paths]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", ": the file is empty; export it again"),
        ("id,title\n", ": no issues below the header; export them again"),
        ("name,title\na,b\n", ", header: no id column among 'name, title'; name it 'id'"),
        ('{"id": 1}', ", header: no title column among 'id'; name it 'title'"),
        (CSV + "12.0,Again,\n", ", line 5: the id '12' is also on line 2; keep one"),
        (JSONL + JSONL, ", line 3: the id '12' is also on line 1; keep one"),
        (CSV + ",No id,\n", ", line 5: the cell under 'id' is empty; fill it or delete the row"),
        (CSV + "1.23E+11,Long,\n", ", line 5: a spreadsheet made '1.23E+11' of an id; format"),
        (CSV + "#REF!,Lost,\n", ", line 5: a spreadsheet made '#REF!' of an id; format"),
        (CSV + "Total,2 issues,\n", ", line 5: 'Total' starts a row of totals; delete it"),
        (CSV + "8,One, two, three\n", ", line 5: not valid CSV (4 cells under 3 headers); put"),
        (CSV + "8,One,two\nlines\n", ", line 6: 'lines' stands alone; delete the line, or put"),
        (CSV + '8,"Open,\n9,Next,\n', ", line 5: not valid CSV (unexpected end of data); put"),
        (JSONL + '{"id": 8,\n', ", line 3: not a JSON object (the file ends inside it); mend"),
        ('[\n  {"id": 1, "title": "Cut"},', ": the file ends inside an array; export it again"),
        ('<?xml version="1.0"?><rss/>', ": neither Jira's nor Bugzilla's XML; export"),
        (b"PK\x03\x04\x81\x8d", ": a damaged workbook; open it"),
        (b"id,title\n1,\x81\x8d\n", ": not text in UTF-8 or Windows-1252; save it as UTF-8"),
        ("id,title\n1,a\n".encode("utf-16-le"), ": binary, or UTF-16 without a byte order mark"),
    ],
)
def test_bad_input_gets_one_line_with_the_file_the_place_and_the_remedy(content, message):
    with pytest.raises(InputError) as error:
        read(content)
    assert str(error.value).startswith("export.csv" + message)
    assert "\n" not in str(error.value)


def test_a_cut_archive_is_refused():
    with pytest.raises(InputError, match=r"a\.csv\.gz: cannot be read"):
        read(gzip.compress(CSV.encode())[:-12], name="a.csv.gz")
