"""`init`, judged by what the other verbs make of the config that it writes."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import docx
import pytest

import tracemend
from tests.readers.documents.pdfs import lines, pdf
from tests.repos import Repo

BOT = "dependabot[bot] <bot@example.test>"
CODE = {"src/pump.py": "def stop():\n    pass\n"}
JIRA = "Issue key,Summary,Status,Created\n" + "".join(
    f"PUMP-{n},Fix part {n},Done,2023-12-0{n}\n" for n in (1, 2, 3)
)


def spec(prefix, parent=None, count=3):
    return "".join(
        f"## {prefix}-{n} Part {n}\n\nThe pump shall do {prefix.lower()} job {n}."
        + (f" Implements {parent}-{n}.\n\n" if parent else "\n\n")
        for n in range(1, count + 1)
    )


def sdoc(*ids, parent=None):
    link = f"RELATIONS:\n- TYPE: Parent\n  VALUE: {parent}\n" if parent else ""
    items = (f"\n[REQUIREMENT]\nUID: {id}\nSTATEMENT: It shall {id}.\n{link}" for id in ids)
    return "[DOCUMENT]\nTITLE: Pump\n" + "".join(items)


def project(files, **options):
    repo = Repo(".", **options)
    repo.commit("Start", files)
    return repo


def levels():
    """The files that each level of documents really reads."""
    inputs = [each for each in tracemend.inspect().inputs if each.option in ("sources", "targets")]
    found = {each.name: set(map(each.path_of, each.rows["paths"].list.first())) for each in inputs}
    assert sum(map(len, found.values())) == len(set().union(*found.values())), "levels overlap"
    return found


def config():
    return tomllib.loads(Path("tracemend.toml").read_text(encoding="utf-8"))


def relations():
    return [(each["source"], each["target"]) for each in config()["relations"]]


def commit_states():
    return dict(tracemend.check().artifacts.select("title", "state").rows())


def test_a_healthy_project_passes_at_once_and_later_gaps_fail():
    tags = "    # REQ-1, REQ-2, REQ-3\n    pass\n"
    repo = project(
        {
            "docs/requirements/pump.md": spec("REQ"),
            "docs/requirements/glossary.md": "# Words\n\nA pump moves water.\n",
            "src/pump.py": f"def stop():\n{tags}",
            "tests/test_pump.py": f"def test_stop():\n{tags}",
        },
        remote="git@github.com:acme/pump.git",
    )
    setup = tracemend.init()
    assert setup.config == setup.path.read_text(encoding="utf-8")
    assert "--since" not in str(setup)
    assert tracemend.check().passed
    assert "code:src/pump.py::stop" in tracemend.link().table["target"]
    tracemend.export(out="matrix.html")
    assert tracemend.check().passed

    repo.commit("Ask for more", {"docs/requirements/valve.md": spec("REQ-V")})
    assert not tracemend.check().passed
    advice = tracemend.init(dry_run=True).next_steps
    (today,) = (command.split()[-1] for command in advice if "check --since" in command)
    assert tracemend.check(since=today).passed
    repo.commit("Ask for yet more", {"docs/requirements/fan.md": spec("REQ-F")})
    assert not tracemend.check(since=today).passed


def test_examples_fixtures_and_borrowed_files_are_in_no_level():
    decoys = ("examples/a", "tests/cases/b", "tests/data", "deps/c", "vendor/d", "lib/fixtures")
    project(
        {
            "docs/pump.sdoc": sdoc("REQ-1", "REQ-2"),
            "src/main/java/com/example/Pump.java": "class Pump { void stop() {} }",
            "src/test/java/com/example/data/PumpTest.java": "class PumpTest {}",
            "lib/valve.py": "def shut(): pass",
            "lib/test_valve.py": "def test_shut(): pass",
            "scripts/release.py": "def main(): pass",
            "CHANGELOG.md": spec("REQ"),
            "requirements.txt": "numpy\n",
            "docs/requirements_template.md": spec("SRS"),
            **{f"{folder}/input.sdoc": sdoc("REQ-1", "REQ-7", parent="REQ-2") for folder in decoys},
            **{f"{folder}/x.py": "# REQ-1" for folder in decoys if "cases" not in folder},
        }
    )
    setup = tracemend.init()
    assert levels() == {
        "requirements": {"docs/pump.sdoc"},
        "code": {"src/main/java/com/example/Pump.java", "lib/valve.py"},
        "tests": {"src/test/java/com/example/data/PumpTest.java", "lib/test_valve.py"},
    }
    assert {"examples/", "tests/", "docs/requirements_template.md"} <= set(
        setup.found.filter(kind="left out")["name"]
    )


def test_a_later_module_is_divided_into_code_and_tests_too():
    repo = project({"srs.md": spec("REQ"), "a/pump.py": "x = 1", "a/tests/pump.py": "x = 2"})
    tracemend.init()
    repo.commit("Add", {"b/fan.py": "x = 3", "b/tests/fan.py": "x = 4"})
    assert levels()["code"] == {"a/pump.py", "b/fan.py"}
    assert levels()["tests"] == {"a/tests/pump.py", "b/tests/fan.py"}


def test_levels_follow_the_links_and_tests_may_be_items():
    item = "active: true\nnormative: true\nlinks: [{}]\ntext: Stop it\n"
    project(
        {
            "docs/a.sdoc": sdoc("LOW-1", "LOW-2", parent="MID-1"),
            "docs/b.sdoc": sdoc("TOP-1", "TOP-2"),
            "docs/c.sdoc": sdoc("MID-1", "MID-2", parent="TOP-1"),
            "tests/cases/CASE001.yml": item.format("LOW-1"),
            "tests/cases/CASE002.yml": item.format(""),
            **CODE,
        }
    )
    tracemend.init()
    assert relations() == [("top", "mid"), ("mid", "low"), ("low", "test-cases"), ("low", "code")]
    assert len(levels()["test-cases"]) == 2
    assert tracemend.inspect().dangling.is_empty()


@pytest.mark.parametrize(
    ("folder", "suffix"), [("docs/", ".sdoc"), ("", ".sdoc"), ("requirements/", ".md")]
)
def test_a_later_file_is_checked_where_levels_share_its_folder(folder, suffix):
    top, low, later = (f"{folder}{name}{suffix}" for name in ("system", "software", "valve"))
    texts = (spec("SYS"), spec("SW", "SYS"), spec("SW-V"))
    if suffix == ".sdoc":
        texts = (sdoc("SYS-1", "SYS-2"), sdoc("SW-1", "SW-2", parent="SYS-1"), sdoc("SW-V-1"))
    repo = project({top: texts[0], low: texts[1], **CODE})
    tracemend.init()
    repo.commit("Ask for more", {later: texts[2]})
    assert levels() == {"sys": {top}, "sw": {low, later}, "code": set(CODE)}
    assert not tracemend.check(since="HEAD~").passed


def test_levels_without_links_follow_their_names():
    project({"reqs/software/a.md": spec("SW"), "reqs/system/a.md": spec("SYS")})
    tracemend.init()
    assert relations() == [("sys", "sw")]
    assert tracemend.link().table.height == 9


def test_requirements_among_the_code_hide_none_of_it():
    records = 'package P\nRequirement {} {{ description = "It shall stop." }}\n'
    files = {f"src/{name}.trlc": records.format(name) for name in ("Stop", "Start")}
    project(files | CODE)
    tracemend.init()
    assert levels() == {"requirements": set(files), "code": set(CODE)}


def _word():
    document = docx.Document()
    for n in (1, 2, 3):
        document.add_paragraph(f"PUMP-{n}: The pump shall do job {n}.")
    document.save("made.docx")
    content = Path("made.docx").read_bytes()
    Path("made.docx").unlink()
    return content


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"doc/pump.docx": _word()},
        lambda: {"SRS.pdf": pdf(lines(*(f"REQ-{n}: It shall do job {n}." for n in (1, 2, 3))))},
        lambda: {"requirements.csv": "id,text\n1,Stop\n2,Start\n3,Ring\n"},
        lambda: {"requirements.md": "".join(f"# Job {n}\n\nIt must go.\n\n" for n in "abc")},
        lambda: {f"usecases/UC-{n}.txt": f"The user does job {n}." for n in (1, 2, 3)},
        lambda: {"a.rst": "".join(f".. req:: Job\n   :id: R_{n}\n\n   Go.\n\n" for n in "ABC")},
        lambda: {"a.md": "".join(f"# Job\n`req~job-{n}~1`\n\nGo.\n\n" for n in "abc")},
    ],
)
def test_each_kind_of_specification_is_found(make):
    files = make()
    project(files | CODE | {"prices.csv": "id,name\nSKU-1,Pump\nSKU-2,Hose\nSKU-3,Tap\n"})
    tracemend.init()
    assert levels()["requirements"] == set(files)
    assert tracemend.inspect().artifacts.height == 4


def test_a_matrix_or_a_list_of_tickets_is_no_specification():
    matrix = "id,title,tests\nREQ-1,Part 1,a\nREQ-2,Part 2,b\nREQ-3,Part 3,c\n"
    tickets = "".join(f"- ZOO-{n}: Fixed part {n}\n" for n in range(1, 9))
    project({"srs.md": spec("REQ"), "requirements_matrix.csv": matrix, "done.md": tickets, **CODE})
    tracemend.init()
    assert levels()["requirements"] == {"srs.md"}


def test_a_second_specification_with_the_same_ids_is_read_unless_it_is_a_copy():
    valve = spec("REQ").replace("pump", "valve")
    specs = {"reqs/pump.md": spec("REQ"), "reqs/valve.md": valve}
    copies = {"reqs/pump_v2.md": spec("REQ"), "notes.md": valve.replace("job", "task")}
    project(specs | copies | CODE)
    tracemend.init()
    assert levels()["requirements"] == set(specs)
    assert tracemend.check().findings.filter(finding="repeated-id").height == 3


def test_files_of_any_kind_count_if_people_tag_them():
    tagged = {
        "run.sh": "# REQ-1\n",
        ".github/workflows/ci.yml": "# REQ-2\n",
        "pom.xml": "<!-- REQ-3 -->",
    }
    project({"srs.md": spec("REQ"), "trace.xml": "<a>REQ-1</a>", **tagged, **CODE})
    tracemend.init()
    assert levels()["code"] == {*tagged, *CODE}
    assert tracemend.check().passed


def test_reports_are_found_in_ignored_folders_but_not_among_test_data():
    case = '<testcase classname="tests.test_pump" name="test_stop">{}</testcase>'
    report = f"<testsuite>{case}</testsuite>"
    project(
        {
            ".gitignore": "build/\n",
            "srs.md": spec("REQ"),
            "tests/test_pump.py": "def test_stop():\n    'REQ-1, REQ-2, REQ-3'\n    assert 1\n",
            "tests/parser/one/junit.xml": report.format("<failure/>"),
            "build/reports [1]/unit.xml": report.format(""),
            "build/coverage.xml": "<coverage/>",
        }
    )
    tracemend.init()
    assert config()["check"]["results"] == "build/reports [[]1]/*.xml"
    assert tracemend.check().passed
    Path("build/reports [1]/unit.xml").write_text(report.format("<failure/>"))
    assert not tracemend.check().passed


def test_rules_waive_housekeeping_and_nothing_that_changes_code():
    repo = project({"jira.csv": JIRA, **CODE})
    repo.commit("Note the fix", {"CHANGELOG.md": "a"})
    repo.commit("Release 1.0.0", {"CHANGELOG.md": "b", "package.json": "1"})
    repo.commit("Release 1.0.1", {"src/pump.py": "VERSION = 1"})
    repo.commit("Bump a", {"package.json": "2"}, author=BOT)
    repo.commit("Mend the pump", {"src/pump.py": "x = 1"}, author=BOT)
    repo.commit("Fix formatting", {"src/pump.py": "x  =  2"})
    tracemend.init()
    repo.commit("Add the config", {".gitignore": ".cache/"})
    repo.commit("Release 2.0.0", {"package.json": "3"})
    repo.commit("Release 2.0.1", {"package.json": "4", "src/pump.py": "x = 3"})
    repo.commit("Add a dependency", {"package.json": "5"})
    repo.commit("Note another", {"CHANGELOG.md": "c", "src/pump.py": "x = 4"})
    waived = {title for title, state in commit_states().items() if state == "waived"}
    assert waived == {"Note the fix", "Release 1.0.0", "Bump a", "Release 2.0.0"}


def test_a_pattern_that_fits_ordinary_work_is_dropped():
    repo = project({"jira.csv": JIRA, **CODE})
    repo.commit("Release 1.0.0", {"package.json": "1"})
    repo.commit("Release the lock in pump.js", {"package.json": "2"})
    repo.commit("Bump a", {"package.json": "3"}, author="*[bot] <bot@example.test>")
    tracemend.init()
    assert "waived" not in commit_states().values()


@pytest.mark.parametrize(
    ("messages", "files", "issues"),
    [
        (["Fix #1"], {}, "github:acme/pump"),
        (["Fix #1"], {"docs/export.csv": JIRA}, "docs/export.csv"),
        ([f"Use UTF-{n}" for n in (8, 16, 32)], {}, "github:acme/pump"),
        ([f"PUMP-{n} Fix" for n in (1, 2, 3)], {}, "jira:PUMP"),
        (
            [f"PUMP-{n} Fix" for n in (1, 2, 3)],
            {"README.md": "See https://jira.example.test/jira/browse/PUMP."},
            "jira:https://jira.example.test/jira/browse/PUMP",
        ),
        (
            ["Fix it"],
            {
                ".beads/issues.jsonl": "".join(
                    json.dumps({"id": n, "title": n}) + "\n" for n in "abc"
                )
            },
            ".beads/issues.jsonl",
        ),
    ],
)
def test_the_tracker_is_found(messages, files, issues):
    repo = project(CODE | files, remote="https://me:secret@github.com/acme/pump.git")
    for message in messages:
        repo.commit(message)
    setup = tracemend.init()
    assert (config()["issues"], config()["commits"]) == (issues, ".")
    assert ("JIRA_URL" in str(setup)) == (issues == "jira:PUMP")
    assert "secret" not in setup.config + str(setup)


def test_the_commented_tracker_works_once_its_comments_are_taken_off():
    repo = project({"srs.md": spec("REQ"), **CODE}, remote="git@github.com:acme/pump.git")
    repo.commit("Note", {"CHANGELOG.md": "a"})
    above, _, below = tracemend.init().config.partition("--offline.\n")
    commented, _, rest = below.partition("\n[check]")
    text = above + "\n" + re.sub(r"(?m)^# ", "", commented) + rest
    Path("issues.csv").write_text(JIRA)
    Path("tracemend.toml").write_text(text.replace('"github:acme/pump"', '"issues.csv"'))
    assert commit_states()["Note"] == "waived"


def test_a_subfolder_of_a_clone_has_its_own_requirements():
    project({"a/srs.md": spec("REQ"), "a/jira.csv": JIRA, "a/x.py": "x = 1", "b/y.py": "y = 1"})
    tracemend.init("a")
    os.chdir("a")
    assert levels() == {"requirements": {"srs.md"}, "code": {"x.py"}}
    assert "Start" in commit_states()


@pytest.mark.parametrize(
    "name",
    ['a"b\\c', "a\n[check]\n", "[a]*?!", "#a ", "a=b", "~", "jira:x", "\x1b[2J\u202e", "\udce9"],
)
def test_a_name_stays_text(name):
    folder = Path(f"{name} $(touch x)")
    files = {
        f"{name}/one.sdoc": sdoc("REQ-1"),
        f"{name}/two.sdoc": sdoc("REQ-2"),
        f"{name}/three{name}.sdoc": sdoc("SYS-1", parent="REQ-1"),
        f"src/{name}/examples/x.py": "x = 1",
        f"src/{name}/examples/x.sdoc": sdoc("REQ-9"),
    }
    Repo(folder).commit("Start", files | CODE)
    setup = tracemend.init(folder)
    assert "\x1b" not in str(setup) + setup.config
    command = next(iter(setup.next_steps))
    done = subprocess.run(["sh", "-c", f"{command} && pwd -P"], capture_output=True, check=True)
    assert os.fsdecode(done.stdout) == f"{folder.resolve()}\n"
    os.chdir(shlex.split(command)[1])
    assert set(config()) == {"levels", "relations"}
    ids = set(tracemend.inspect().artifacts["id"])
    assert ids == {"req:REQ-1", "req:REQ-2", "sys:SYS-1", "code:src/pump.py"}


@pytest.mark.parametrize("is_link", [False, True])
def test_nothing_is_replaced(is_link):
    project({"srs.md": spec("REQ"), **CODE})
    if is_link:
        Path("tracemend.toml").symlink_to("elsewhere.toml")
    else:
        Path("tracemend.toml").write_text("mine")
    with pytest.raises(tracemend.InputError, match="never replaced"):
        tracemend.init()
    assert "[levels.code]" in str(tracemend.init(dry_run=True))
    assert not Path("elsewhere.toml").exists()
    assert is_link or Path("tracemend.toml").read_text() == "mine"


def test_a_file_that_cannot_be_read_is_named():
    project({"srs.md": spec("REQ"), "requirements.reqif": "<REQ-IF><", **CODE})
    assert "requirements.reqif: it cannot be read" in str(tracemend.init())


def test_the_command_writes_nothing_where_there_is_nothing_to_trace():
    Repo(".")
    command = [sys.executable, "-m", "tracemend", "init"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert not Path("tracemend.toml").exists()


def doorstop_item(text, more=""):
    return f"active: true\nlevel: 1.1\nnormative: true\nref: ''\n{more}text: {text}\n"


def test_a_page_that_is_published_from_a_tools_files_is_left_out():
    files = {f"reqs/REQ00{n}.yml": doorstop_item(f"It shall do job {n}.") for n in (1, 2, 3)}
    page = "".join(f"## REQ00{n}\n\nIt shall do job {n}.\n\n*Links: none*\n\n" for n in (1, 2, 3))
    project(CODE | files | {"docs/requirements.md": page})
    tracemend.init()
    assert levels()["requirements"] == set(files)


@pytest.mark.parametrize(
    ("second", "verified"),
    [
        ('name="test_hard"/>', True),
        ('name="test_hard"><failure/></testcase>', False),
        ('name="test_hard"><skipped/></testcase>', False),
        ('name="test_other"/>', False),
    ],
)
def test_a_requirement_is_verified_through_the_tests_that_its_test_item_names(second, verified):
    links = "links:\n- REQ001\nreferences:\n- path: tests/test_pump.py\n  type: file\n"
    case = '<testcase classname="tests.test_pump" '
    project(
        {
            "reqs/REQ001.yml": doorstop_item("It shall stop."),
            "tests/plan/TST001.yml": doorstop_item("Stop it.", links),
            "src/pump.py": "# REQ001\ndef stop():\n    pass\n",
            "tests/test_pump.py": "def test_soft():\n    pass\n\ndef test_hard():\n    pass\n",
        }
    )
    tracemend.init()
    Path("run.xml").write_text(f'<testsuite>{case}name="test_soft"/>{case}{second}</testsuite>')
    audit = tracemend.check(results="run.xml")
    assert audit.passed == verified
    assert ("requirements:REQ001" in audit.findings.filter("fails")["source"]) != verified
