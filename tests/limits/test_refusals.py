"""Past a limit, each reader refuses at once. They run in a process with capped memory and time."""

import gzip
import json
import re
import struct
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.limits.samples import ISSUES, SAMPLES, read, unzipped, workbook, zipped
from tests.readers.documents.pdfs import pdf
from tracemend import InputError
from tracemend.core import limits

ROOT = Path(__file__).parents[2]
MOST_SECONDS = 10  # of processor time for one file; the slowest takes about one

CAPPED = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
import os
from pathlib import Path
from tests.limits.samples import read
from tracemend import InputError

for path in map(Path, sys.argv[1:]):
    os.chdir(path.parent)
    start, message = time.process_time(), "it was read"
    try:
        read(path.name)
    except Exception as error:
        message = str(error) if isinstance(error, InputError) else repr(error)
    print(json.dumps([str(path), message, time.process_time() - start]), flush=True)
    path.unlink()
"""


def hollow(name, limit):
    """It starts as a sound file does, and takes no room on the disk."""

    def write(path):
        with path.open("wb") as file:
            file.write(SAMPLES.get(name, b"{"))
            file.truncate(limit.maximum + 1)

    return name, write, limit


def holding(name, limit, content):
    def write(path):
        data = content()
        path.write_bytes(data.encode() if isinstance(data, str) else data)

    return name, write, limit


def changed(name, limit, old, new, member=None):
    def content():
        parts = unzipped(SAMPLES[name]) if member else {None: SAMPLES[name]}
        assert old.encode() in parts[member]
        parts[member] = parts[member].replace(old.encode(), new().encode(), 1)
        return zipped(parts) if member else parts[None]

    return holding(name, limit, content)


def bomb(name, member, limit=limits.EXPANSION, *, listed=None):
    def content():
        data = bytearray(zipped({member: bytes(1 if limit is limits.UNPACKED else 110 * 10**6)}))
        if listed:
            struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, listed)
        return data

    return holding(name, limit, content)


def too_long():
    return "word " * (limits.TEXT.maximum // 5) + "more"


def brackets(depth=100_000):
    return "[" * depth + "]" * depth


def tags(depth=100_000):
    return "<a>" * depth + "</a>" * depth


def laughs(root, inner):
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    return f'<!DOCTYPE {root} [<!ENTITY e0 "ha">{levels}]><{root} a="&e10;">{inner}</{root}>'


def aliases():
    levels = "".join(f"e{n + 1}: &e{n + 1} [{', '.join([f'*e{n}'] * 10)}]\n" for n in range(12))
    return f"e0: &e0 ha\n{levels}active: *e12\nnormative: true\n"


def model(description):
    header = json.dumps({"__metadata__": {"tracemend": description}}).encode()
    return struct.pack("<Q", len(header)) + header


CASES = {
    **{
        f"size of {name}": hollow(name, limit)
        for limit, names in {
            limits.TABLE: ["issues.csv", "issues.jira.json", "issues.jira.xml", "issues.csv.gz",
                           "commits.jsonl", "links.csv"],
            limits.DOCUMENT: ["issues.xlsx", "sources.docx", "sources.md", "sources.yml",
                              "sources.reqif", "sources.reqifz", "sources.needs.json",
                              "sources.pdf", "sources.html"],
            limits.RESULTS: ["results.xml"],
            limits.DECISIONS: ["decisions.jsonl"],
            limits.CONFIG: ["tracemend.toml"],
            limits.MODEL: ["model"],
        }.items()
        for name in names
    },
    "a cell": changed("issues.csv", limits.TEXT, "Cart", too_long),
    "a JSON field": changed("commits.jsonl", limits.TEXT, "Mend", too_long),
    "an XML comment": changed("issues.bugzilla.xml", limits.TEXT, "Steps", too_long),
    "Markdown": changed("sources.md", limits.TEXT, "Log in", too_long),
    "YAML aliases": holding("sources.yml", limits.TEXT, aliases),
    "columns": changed("issues.csv", limits.COLUMNS, "created", lambda: "," * 200_000),
    "a far corner": holding("issues.xlsx", limits.CELLS, lambda: workbook(ISSUES, XFD1048576="a")),
    "two far edges": holding(
        "sources.xlsx", limits.CELLS, lambda: workbook(ISSUES, ZZ1="a", A900000="b")
    ),
    "one text in many cells": holding(
        "issues.xlsx", limits.EXPANSION, lambda: workbook([["word " * 6000] * 10] * 2000)
    ),
    "nested issues": changed("issues.jira.json", limits.NESTING, '"Cart"', brackets),
    "parsed commits": changed("commits.jsonl", limits.NESTING, '"Mend"', lambda: brackets(900)),
    "nested needs": changed("sources.needs.json", limits.NESTING, '"Login"', brackets),
    "nested decisions": changed("decisions.jsonl", limits.NESTING, '"dev-a"', brackets),
    "nested YAML": changed("sources.yml", limits.NESTING, "log_in", brackets),
    "nested TOML": changed("tracemend.toml", limits.NESTING, '"a.md"', brackets),
    "dotted TOML": changed("tracemend.toml", limits.NESTING, "exclude", lambda: "a." * 10**5 + "a"),
    "nested XML": changed("issues.jira.xml", limits.NESTING, "Cart", tags),
    "nested HTML": changed("issues.azure.csv", limits.NESTING, "<div>", lambda: "<div>" * 10**5),
    "nested ReqIF": changed("sources.reqif", limits.NESTING, "Log in.", tags),
    "parsed ReqIF": changed("sources.reqif", limits.NESTING, "Log in.", lambda: tags(1500)),
    "nested JUnit": changed("results.xml", limits.NESTING, "<failure/>", tags),
    "nested Word": changed("sources.docx", limits.NESTING, "Users", tags, "word/document.xml"),
    "gzip": holding("issues.gz", limits.EXPANSION, lambda: gzip.compress(bytes(10**7)) * 500),
    "entities": holding("issues.xml", limits.EXPANSION, lambda: laughs("rss", "<item/>")),
    "entities in JUnit": holding("results.xml", limits.EXPANSION, lambda: laughs("testsuite", "")),
    "a ReqIF archive": bomb("sources.reqifz", "a.reqif"),
    "a workbook that hides its size": bomb("issues.xlsx", "xl/workbook.xml", listed=10),
    "a Word file that hides its size": bomb("sources.docx", "word/document.xml", listed=10),
    "a packed PDF": holding(
        "sources.pdf", limits.EXPANSION, lambda: pdf(" " * 110 * 10**6, is_packed=True)
    ),
    "pages": changed("sources.pdf", limits.PAGES, "/Count 2", lambda: "/Count 200000"),
    "a large archive": bomb("sources.reqifz", "a.reqif", limits.UNPACKED, listed=2 * 10**9),
    "a nested model": holding("model", "damaged", lambda: model(brackets())),
}  # fmt: skip


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps, and hollow files")
def test_past_a_limit_the_refusal_is_quick_and_clear(tmp_path):
    paths = {case: tmp_path / case / name for case, (name, *_) in CASES.items()}
    for case, (_, write, _) in CASES.items():
        paths[case].parent.mkdir()
        write(paths[case])
    command = [sys.executable, "-c", CAPPED, *paths.values()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    wrong = {}
    for case, line in zip(CASES, done.stdout.splitlines(), strict=True):
        (name, _, limit), (_, message, seconds) = CASES[case], json.loads(line)
        cause = (
            limit if isinstance(limit, str) else f"over the limit of {limit} for {limit.subject}"
        )
        if not re.fullmatch(f"{name}.*{cause}; .*", message) or seconds > MOST_SECONDS:
            wrong[case] = message, seconds
    assert wrong == {}


DEEPEST = limits.NESTING.maximum - 10  # below the levels of the sample itself
WITHIN = [
    changed("issues.github.json", None, '"Cart"', lambda: "[" * DEEPEST + '"Cart"' + "]" * DEEPEST),
    changed(
        "sources.yml", None, "ref: log_in", lambda: f"other: {brackets(DEEPEST)} # {'*' * 8000}"
    ),
    changed("sources.reqif", None, "Log in.", lambda: tags(DEEPEST) + "Log in."),
    changed("sources.docx", None, "Users", lambda: "Users" + tags(DEEPEST), "word/document.xml"),
]


@pytest.mark.parametrize(("name", "write", "_"), WITHIN, ids=[name for name, *_ in WITHIN])
def test_nesting_within_the_limit_is_read(name, write, _):
    Path(name).write_bytes(SAMPLES[name])
    plain = read(name)["title"].to_list()
    write(Path(name))
    assert read(name)["title"].to_list() == plain


def test_far_cells_that_only_have_a_style_do_not_count():
    Path("issues.xlsx").write_bytes(workbook(ISSUES, XFD2=None, XFD1048576=None))
    assert read("issues.xlsx")["id"].to_list() == ["12", "13"]


def test_deep_html_keeps_its_text():
    Path("issues.csv").write_bytes(SAMPLES["issues.azure.csv"].replace(b"<div>", b"<div>" * 300))
    assert read("issues.csv")["body"].item() == "a < b"


def test_many_equal_headings_are_numbered_in_one_pass():
    Path("sources.rst").write_text("Note\n====\n\n" * 30_000)
    assert "sources.rst#note-29999" in read("sources.rst")["id"]


@pytest.mark.parametrize("name", ["issues.parquet", "links.parquet", "sources.parquet"])
def test_parquet_is_refused_by_name(name):
    pl.DataFrame({"id": ["12"], "title": ["Cart"]}).write_parquet(name)
    with pytest.raises(InputError, match="Parquet is written but not read"):
        read(name)


def test_the_docs_list_every_limit():
    page = (ROOT / "docs" / "limits.md").read_text()
    for name, limit in vars(limits).items():
        if isinstance(limit, limits.Limit):
            assert re.search(rf"\| {limit} \| `{name}`", page), name
