"""Whatever the text, a file gives it back, however it was saved."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracemend
from tests.limits.samples import workbook
from tests.synthetic import history, write_jsonl
from tracemend import InputError
from tracemend.readers import files

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=10)

PIECES = [*",;|\t\n\"'\\<>&=+@-#[]{} ", "cart", "é", "日本", "🐛", "007", "1e5", "null", "id"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: "".join(pieces).strip())
MOMENTS = st.integers(10**9, 2 * 10**9).map(lambda seconds: datetime.fromtimestamp(seconds, UTC))
ISSUES = st.lists(st.tuples(TEXTS, TEXTS, MOMENTS), min_size=1, max_size=4).map(
    lambda rows: [
        (f"SHOP-{n}", f"A{title}", f"B{body}", at) for n, (title, body, at) in enumerate(rows)
    ]
)
HEADER = ("id", "title", "body", "created")


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([HEADER, *rows])
    return text.getvalue()


def as_records(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def as_xml(rows):
    tags = ("bug_id", "short_desc", "description", "creation_ts")
    bugs = ("".join(f"<{t}>{escape(c)}</{t}>" for t, c in zip(tags, r, strict=True)) for r in rows)
    return "<bugzilla>" + "".join(f"<bug>{bug}</bug>" for bug in bugs) + "</bugzilla>"


SAVINGS = {
    "csv": lambda rows: as_csv(rows).encode(),
    "semicolons": lambda rows: as_csv(rows, delimiter=";").encode("utf-8-sig"),
    "unicode text": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "gzip": lambda rows: gzip.compress(as_csv(rows[::-1], quoting=csv.QUOTE_ALL).encode()),
    "json lines": lambda rows: "\r\n".join(map(json.dumps, as_records(rows))).encode(),
    "a page": lambda rows: json.dumps({"issues": as_records(rows)}, indent=2).encode(),
    "xml": lambda rows: as_xml(rows).encode(),
    "workbook": lambda rows: workbook([["Open issues"], HEADER, *rows]),
}


@seeded
@given(ISSUES)
def test_every_saving_gives_the_same_issues(issues):
    for form, save in SAVINGS.items():
        Path("export").write_bytes(save([(*row[:3], row[3].isoformat()) for row in issues]))
        assert tracemend.inspect(issues="export").artifacts.select(HEADER).rows() == issues, form


@seeded
@given(TEXTS, TEXTS, st.sampled_from(["csv", "jsonl", "xlsx"]))
def test_what_inspect_writes_reads_back(title, body, suffix):
    write_jsonl("issues.jsonl", [{"id": "007", "title": title, "body": body}])
    write_jsonl("commits.jsonl", [{"sha": "1e5", "message": f"Mend {title}", "diff": f"+{body}"}])
    out = f"artifacts.{suffix}"
    first = tracemend.inspect(issues="issues.jsonl", commits="commits.jsonl", out=out).artifacts
    again = tracemend.inspect(issues=out, commits=out).artifacts
    assert again.select(*HEADER, "diff").rows() == first.select(*HEADER, "diff").rows()


@seeded
@given(st.lists(TEXTS, min_size=2, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_markdown_rest_and_a_table_give_the_same_requirements(texts, line_end):
    rows = [
        (f"REQ-{n}", "Rule", "It " + text.replace("\n", " ") + ".") for n, text in enumerate(texts)
    ]
    files = {
        "spec.md": "".join(f"## {name} {title}\n\n{body}\n\n" for name, title, body in rows),
        "spec.rst": "".join(
            f"{name} {title}\n{'=' * 20}\n{body}\n\n" for name, title, body in rows
        ),
        "spec.csv": as_csv(rows, lineterminator="\n"),
    }
    for name, text in files.items():
        Path(name).write_text(text, "utf-8", newline=line_end)
        assert tracemend.inspect(sources=name).artifacts.select(HEADER[:3]).rows() == rows, name


@pytest.fixture
def in_blocks(monkeypatch):
    def start():
        monkeypatch.setattr(files, "BLOCK_BYTES", 1000)
        monkeypatch.setattr(files, "_CHUNK_BYTES", 300)

    return start


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_large_file_of_commits_reads_as_a_small_one(pack, in_blocks):
    commits = history(20).commits
    commits[3]["message"] += " 🐛"
    for commit in commits[20:]:
        del commit["files"], commit["message"]
    path = write_jsonl(Path("commits.jsonl"), commits)
    path.write_bytes(pack(path.read_bytes()))
    whole = tracemend.inspect(commits=path).artifacts
    in_blocks()
    assert len(list(files.read_blocks(path))) > 3
    assert tracemend.inspect(commits=path).artifacts.equals(whole)


def test_a_mistake_in_a_later_block_has_its_line(in_blocks):
    commits = history(20).commits
    in_blocks()
    with pytest.raises(InputError, match=r"line 41: the id .* is also on line 2;"):
        tracemend.inspect(commits=write_jsonl("commits.jsonl", [*commits, commits[1]]))
    with Path("commits.jsonl").open("a") as file:
        file.write('{"sha": a1}\n')
    with pytest.raises(InputError, match=r"line 42: not a JSON object .* at line 42,"):
        tracemend.inspect(commits="commits.jsonl")


def test_a_large_file_of_issues_reads_as_a_small_one(in_blocks):
    # Some exports leave a line break within a text as it is.
    lines = [
        f'{{"id": "SHOP-{n}", "title": "🐛", "body": "{{code}}\n{{code}}"}}\n' for n in range(99)
    ]
    Path("issues.jsonl").write_text('{"id": "A-1", "title": "A"}\n' + "".join(lines), "utf-8")
    whole = tracemend.inspect(issues="issues.jsonl")
    in_blocks()
    assert len(list(files.read_blocks(Path("issues.jsonl")))) > 2
    split = tracemend.inspect(issues="issues.jsonl")
    assert split.artifacts.equals(whole.artifacts)
    assert str(split) == str(whole)
    with Path("issues.jsonl").open("a") as file:
        file.write("{broken\n")
    with pytest.raises(tracemend.InputError, match="line 200: not a JSON object"):
        tracemend.inspect(issues="issues.jsonl")
