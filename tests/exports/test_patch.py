"""Patches that git applies, and whose tags we and the tools read back."""

import json
import re
import subprocess
from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import configure
from tests.readers.tools.projects import declared, run, write_project

PLAIN = {"req.md": "# REQ-1 Stop\nIt shall stop.\n# REQ-2 Ring\nIt shall ring.\n"}
SDOC = {
    "req.sdoc": "[DOCUMENT]\nTITLE: Pump\n\n[REQUIREMENT]\nUID: STOP\nSTATEMENT: It shall stop.\n"
}
OFT = {"req.md": "## Stop\n`dsn~stop~1`\n\nIt shall stop.\n\nNeeds: impl, itest\n"}
TRLC = {"req.trlc": 'package Pump\n\nRequirement Stop {\n  text = "It shall stop."\n}\n'}
STYLES = {
    "plain": (PLAIN, "REQ-1"),
    "strictdoc": (SDOC, "STOP"),
    "openfasttrace": (OFT, "dsn~stop~1"),
    "lobster": (TRLC, "Pump.Stop"),
}

PYTHON = '''\
#!/usr/bin/env python
# Copyright the pump's makers

import functools


class Pump:
    """A pump."""

    @functools.cache
    def stop(
        self,
    ):
        # Wait first.
        return 0

    def start(self):
        """Start it.

        Slowly.
        """
        return 1


def test_stop():
    assert Pump().stop() == 0
'''
CODE = {
    "src/pump.py": PYTHON,
    "src/pump.c": "#include <a.h>\n\n/* Stops it. */\nint stop(void)\n{\n\treturn 0;\n}\n",
    "src/Pump.java": "class Pump {\n    /** Stops. */\n    @Override\n    void stop() {\n"
    "        halt();\n    }\n}\n",
    "src/pump.rs": "use a::b;\n\n/// Stops.\n#[inline]\nfn stop() {\n    halt();\n}\n",
    "src/pump.sh": "#!/bin/sh\nhalt\n",
}
ENDS = [
    *CODE,
    *(f"src/pump.py::{name}" for name in ("Pump", "Pump.stop", "Pump.start", "test_stop")),
    "src/pump.c::stop",
    "src/Pump.java::Pump.stop",
    "src/pump.rs::stop",
]


def patch(requirements, code, links):
    """Accept the links in a new repository, apply their patch, and return the export."""
    write_project(requirements | code)
    subprocess.run(["git", "init", "--quiet"], check=True)
    configure(sources=next(iter(requirements)), targets="src")
    for source, target in links:
        tracemend.accept(source, target.removeprefix("src/"), by="dev-a")
    written = tracemend.export(out="tags.patch")
    if written.table.height:
        subprocess.run(["git", "apply", "--whitespace=nowarn", "tags.patch"], check=True)
    return written


@pytest.mark.parametrize("style", STYLES)
def test_each_tag_declares_its_link_and_makes_none_suspect(style):
    requirements, source = STYLES[style]
    written = patch(requirements, CODE, [(source, end) for end in ENDS])
    assert f"{len(ENDS)} tags in {len(CODE)} files" in str(written)
    found = {f"src/{row[1]}": row[2] for row in declared(next(iter(requirements)), "src")}
    assert found.keys() == set(ENDS)
    assert found["src/pump.py::test_stop"] == "verifies"
    assert found["src/pump.py::Pump.stop"] == "implements"
    assert tracemend.check().findings.filter(finding="suspect").is_empty()
    assert tracemend.export(out="again.patch").table.is_empty()
    text = Path("src/pump.py").read_text()
    assert text.startswith("#!/usr/bin/env python\n# Copyright")
    compile(text, "pump.py", "exec")


@pytest.mark.parametrize(
    ("style", "end", "lines"),
    [
        ("plain", "pump.py::Pump.stop", "    # Implements REQ-1\n    @functools.cache\n"),
        ("plain", "pump.py::test_stop", "# Verifies REQ-1\ndef test_stop"),
        ("plain", "pump.c::stop", "/* Stops it. */\n/* Implements REQ-1 */\nint stop"),
        ("openfasttrace", "Pump.java::Pump.stop", "*/\n    // [impl->dsn~stop~1]\n    @Override"),
        ("openfasttrace", "pump.py::test_stop", "# [itest->dsn~stop~1]\n"),
        ("lobster", "pump.py::Pump.stop", "):\n        # lobster-trace: Pump.Stop\n        # Wait"),
        ("lobster", "pump.c::stop", "{\n\t/* lobster-trace: Pump.Stop */\n"),
        ("strictdoc", "pump.py::Pump", 'A pump.\n\n    @relation(STOP, scope=class)\n    """\n'),
        ("strictdoc", "pump.rs::stop", "/// @relation(STOP, scope=function)\n#[inline]"),
    ],
)
def test_a_tag_stands_where_its_tool_looks(style, end, lines):
    requirements, source = STYLES[style]
    patch(requirements, CODE, [(source, end)])
    assert lines in Path("src", end.partition("::")[0]).read_text()


def accept_in_format_1(decisions):
    write_project(PLAIN | CODE)
    configure(sources="req.md", targets="src", decisions=decisions)
    tracemend.accept("REQ-1", "pump.py", by="dev-a")
    record = json.loads(Path(decisions).read_text()) | {"format": 1}
    for side in ("source", "target"):
        record[side] = {name: record[side][name] for name in ("id", "hash")}
    Path(decisions).write_text(json.dumps(record) + "\n")


def test_a_patch_extends_the_decisions_in_format_1_that_its_tags_would_reopen():
    accept_in_format_1("decisions.jsonl")
    assert "extends 1 decision" in str(tracemend.export(out="tags.patch"))
    tracemend.accept("REQ-2", "pump.c", by="dev-b")
    subprocess.run(["git", "apply", "tags.patch"], check=True)
    assert "REQ-1" in Path("src/pump.py").read_text()
    assert tracemend.check().passed
    with Path("src/pump.py").open("a") as file:
        file.write("LIMIT = 9\n")
    assert tracemend.check().findings.filter(finding="suspect")["source"].to_list() == ["REQ-1"]


def test_the_export_says_if_it_cannot_extend_them():
    accept_in_format_1("decisions.jsonl")
    subprocess.run(["git", "init", "--quiet", "src"], check=True)
    assert "would reopen 1 decision" in str(tracemend.export(out="tags.patch"))


def test_the_style_that_the_code_has_wins_over_plain_comments():
    code = {"src/a.py": "# @need-ids: REQ-2\n", "src/b.py": "x = 1\n"}
    patch(PLAIN, code, [("REQ-1", "b.py")])
    assert Path("src/b.py").read_text() == "# @need-ids: REQ-1\n\nx = 1\n"


def test_every_other_byte_of_a_file_stays():
    files = {
        "src/a b.c": b"\xef\xbb\xbfint stop() {\r\n  return 0; // caf\xc3\xa9\r\n}",
        'src/"c".c': b"int stop() {\n  return 0; // caf\xe9\n}\n",
    }
    patch(PLAIN, files, [("REQ-1", f"{name}::stop") for name in files])
    tag = b"// Implements REQ-1"
    assert Path("src/a b.c").read_bytes() == files["src/a b.c"].replace(b"int", tag + b"\r\nint")
    assert Path('src/"c".c').read_bytes() == tag + b"\n" + files['src/"c".c']


def test_what_no_tag_can_say_is_left_out_and_counted():
    code = {
        "src/a.js": "function a() {} function b() {}\n",
        "src/notes.txt": "Stop.\n",
        "src/c.py": "x = 1\n",
        "src/d.py": "y = 1\n",
    }
    patch(PLAIN, code, [])
    for end in ("a.js::a", "a.js::b", "notes.txt", "c.py"):
        tracemend.accept("REQ-1", end, by="dev-a")
    tracemend.accept("REQ-1", "d.py", relation="mentions", by="dev-a")
    Path("src/c.py").write_text("x = 2\n")
    said = str(tracemend.export(out="tags.patch"))
    assert "with 1 tag in 1 file" in said
    for reason in ("suspect", "mention", "not code", "no tag there"):
        assert reason in said


def test_paths_start_at_the_top_of_the_clone(monkeypatch):
    patch(PLAIN, CODE, [])
    monkeypatch.chdir("src")
    tracemend.accept("REQ-1", "pump.sh", by="dev-a")
    tracemend.export(out="../tags.diff")
    assert "+++ b/src/pump.sh\n" in Path("../tags.diff").read_text()


def test_a_patch_among_the_targets_declares_nothing():
    patch(PLAIN, CODE, [])
    tracemend.accept("REQ-1", "pump.sh", by="dev-a")
    tracemend.export(out="src/tags.patch")
    assert declared("req.md", "src") == []


def test_strictdoc_finds_the_patched_links():
    patch(SDOC, CODE, [("STOP", end) for end in ENDS])
    Path("strictdoc_config.py").write_text(
        "from strictdoc.core.project_config import ProjectConfig\n"
        "def create_config():\n"
        "    features = ['REQUIREMENT_TO_SOURCE_TRACEABILITY']\n"
        "    return ProjectConfig(project_features=features, include_source_paths=['/src/**'])\n"
    )
    run("strictdoc", "export", ".", "--no-parallelization")
    page = next(Path("output/html").rglob("req*.html")).read_text()
    for name in ("Pump.stop()", "Pump.start()", "test_stop()", "class Pump", *CODE):
        assert name in page


@pytest.mark.parametrize(
    "comment",
    ["// {}\n", "/** {} */\n", "/**\n * Stops.\n * {}\n */\n"],
    ids=["line", "short block", "block"],
)
def test_a_new_marker_in_c_joins_the_one_that_strictdoc_reads_there(comment):
    two = {"req.sdoc": SDOC["req.sdoc"] + "\n[REQUIREMENT]\nUID: OLD\nSTATEMENT: Go.\n"}
    header, above = (comment.format(f"@relation(OLD, scope={s})") for s in ("file", "function"))
    code = f"{header}\n#include <a.h>\n\n{above}int stop(void) {{\n}}\n"
    patch(two, {"src/pump.c": code}, [("STOP", "pump.c"), ("STOP", "pump.c::stop")])
    comments = re.findall(r"(?s)/\*\*.*?\*/", Path("src/pump.c").read_text())
    assert [re.findall(r"@relation\((\w+)", each) for each in comments] == [["OLD", "STOP"]] * 2
    assert tracemend.check().findings.filter(finding="suspect").is_empty()


def test_lobster_finds_the_patched_links():
    names = ("Pump.stop", "Pump.start", "test_stop")
    patch(TRLC, CODE, [("Pump.Stop", f"pump.py::{name}") for name in names])
    run("lobster-python", "--single", "--out", "found.json", "src/pump.py")
    items = json.loads(Path("found.json").read_text())["data"]
    assert {item["name"] for item in items if item.get("refs")} == {f"pump.{n}" for n in names}
