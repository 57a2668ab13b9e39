"""What was not read of the requirements fails the check, and nothing harmless does."""

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tracemend
from tests.audit.projects import configure, found, run, sheet
from tests.repos import Repo
from tests.synthetic import write_files

SPEC = "## REQ-1 Cap\nIt shall cap each dose.\n\n## REQ-2 Alarm\nIt shall sound an alarm.\n"
MORE = "id,text\nSYS-1,It shall log.\nSYS-2,It shall lock.\n"
SDOC = "[DOCUMENT]\nTITLE: Pump\n" + "".join(
    f"\n[REQUIREMENT]\nUID: REQ-{n}\nSTATEMENT: Rule {n}.\n" for n in (1, 2)
)
BINARY = b"\xd0\xcf\x11\xe0" + bytes(600)
DOSE = {"src/dose.py": "# Implements REQ-1, REQ-2\n"}


def project(files, config="", spec=("spec.md", SPEC)):
    configure(config, sources="reqs", targets="src")
    write_files(".", DOSE)
    for name, content in (dict([spec]) | files).items():
        path = Path("reqs", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def places(audit, finding="unread"):
    return audit.findings.filter(finding=finding, fails=True)["place"].to_list()


@pytest.mark.parametrize(
    ("files", "place", "remedy"),
    [
        ({"third_party/a/b.md": "Some prose."}, "reqs/third_party/", "'!third_party/'"),
        ({"old.doc": BINARY}, "reqs/old.doc", "save it as"),
        ({"all.zip": b"PK\x03\x04" + bytes(100)}, "reqs/all.zip", "save it as"),
        ({".drafts/a.csv": MORE}, "reqs/.drafts/", "hidden, but it holds SYS-1"),
        ({".gitignore": "*.csv", "a.csv": MORE}, "reqs/a.csv", "git-ignored, but it holds SYS-1"),
        ({".gitignore": "new/", "new/REQ-9.md": "Log."}, "reqs/new/", "holds REQ-9"),
        ({"b.md": "<!-- @generated -->\n" + SPEC.replace("REQ", "SYS")}, "reqs/b.md", "by name"),
    ],
)
def test_a_skipped_file_that_may_hold_requirements_fails(files, place, remedy):
    project(files)
    audit = tracemend.check()
    assert places(audit) == [place]
    assert remedy in audit.findings.filter(finding="unread")["note"].item()
    assert tracemend.check(exclude=place.removeprefix("reqs/")).passed


@pytest.mark.parametrize(
    "files",
    [
        {"img/a.png": BINARY, "flow.svg": "<svg/>", "Thumbs.db": BINARY, "~$spec.docx": BINARY},
        {"README.md": "What is here.", "conf.py": "x = 1", "_static/a.js": "x", "LICENSE": "MIT"},
        {"vendor/theme.js": "x", "vendor/README.md": "x", "node_modules/a/b.csv": MORE},
        {".gitignore": "copy/\n_build", "copy/spec.md": SPEC, "_build/old.csv": MORE},
        {".github/prices.csv": "id,name\n1,tea\n", "env/pyvenv.cfg": "", "env/a.csv": MORE},
        {"figures/flow.pdf": b"%PDF-1.4\n", "img_src/flow.pptx": BINARY, "index.md": "See spec."},
        {"spec.md~": SPEC, ".spec.md.swp": BINARY},
    ],
)
def test_what_lies_beside_requirements_in_any_project_passes(files):
    project(files)
    assert tracemend.check().findings.is_empty()


def test_a_large_table_is_read():
    rows = "".join(f"SYS-{n},{'It shall work. ' * 100}\n" for n in range(1500))
    project({"all.csv": "id,text\n" + rows})
    assert len(found(tracemend.check(), "orphan")) == 1500


def test_a_glob_for_the_code_drops_no_requirements():
    project({"make_index.py": "x = 1"} | {f"REQ-{n}.md": "Log." for n in range(3, 13)})
    ids = tracemend.inspect(include="*.py").artifacts["id"]
    assert {"REQ-1", "REQ-3.md", "dose.py"} <= set(ids)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_what_is_not_checked_out_fails():
    project({"system/more.csv": MORE, "system/logo.png": BINARY})
    repo = Repo(".")
    repo.git("add", "reqs", "src")
    head = repo.commit("Start", {".gitignore": ".*\n"})
    repo.git("update-index", "--skip-worktree", "reqs/system/more.csv", "reqs/system/logo.png")
    shutil.rmtree("reqs/system")
    Path("reqs/supplier").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{head},reqs/supplier")
    assert places(tracemend.check()) == ["reqs/supplier/", "reqs/system/more.csv"]
    assert places(tracemend.check(exclude="supplier/")) == ["reqs/system/more.csv"]


def test_a_link_fails_unless_what_it_leads_to_is_read():
    project({})
    write_files(".", {"elsewhere/more.csv": MORE})
    Path("reqs/same.md").symlink_to("spec.md")
    Path("reqs/more").symlink_to("../elsewhere")
    Path("reqs/gone.md").symlink_to("nothing")
    assert places(tracemend.check()) == ["reqs/gone.md", "reqs/more"]
    assert places(tracemend.check(sources=["reqs", "elsewhere"])) == ["reqs/gone.md"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs permissions")
def test_a_file_or_folder_without_permission_fails():
    project({"a.csv": MORE, "closed/b.md": "x"})
    for name in ("reqs/a.csv", "reqs/closed"):
        Path(name).chmod(0)
    assert sorted(places(tracemend.check())) == ["reqs/a.csv", "reqs/closed/"]


def test_a_file_beside_a_tool_s_fails_only_if_it_states_requirements():
    project({"guide.md": "How to edit these files."}, spec=("pump.sdoc", SDOC))
    assert tracemend.check().passed
    write_files(".", {"reqs/late.md": "Notes\n\nThe pump shall also log.\n"})
    assert places(tracemend.check()) == ["reqs/late.md, line 3"]


def test_what_is_skipped_among_code_is_no_finding():
    project({})
    write_files("src", {"vendor/a.csv": MORE, "b.sdoc": SDOC + SDOC.partition("Pump\n")[2]})
    assert tracemend.check().passed


def test_damaged_test_data_does_not_stop_a_source_tree_from_being_read():
    project({})
    write_files("src", {"data/broken.reqif": "No XML."})
    assert tracemend.check().passed


def test_a_published_copy_is_no_repeat_but_a_second_file_of_a_tool_is():
    project({"spec.html": "<h2>REQ-1 Cap</h2><p>It shall cap.</p><h2>REQ-2 Alarm</h2><p>Ring.</p>"})
    assert tracemend.check().findings.is_empty()
    write_files("two", {"a.sdoc": SDOC, "b.sdoc": SDOC})
    assert len(places(tracemend.check(sources="two"), "repeated-id")) == 2


def test_each_level_is_accounted_for_once_and_the_lowest_is_divided():
    relation = '[[relations]]\nsource = "{}"\ntarget = "{}"\n'.format
    configure('[levels]\na = "a"\nb = "b"\nc = "c"\n' + relation("a", "b") + relation("b", "c"))
    for level, parent in ("A", ""), ("B", "A-1"), ("C", "B-1"):
        table = f"id,text,parent\n{level}-1,It shall work.,{parent}\n"
        write_files(level.lower(), {"all.csv": table, "vendor/more.csv": MORE})
    write_files("c", {"late.csv": "id,text\nC-2,It shall rest.\n"})
    Path("c/old.zip").write_bytes(BINARY)
    audit = tracemend.check()
    assert places(audit) == ["a/vendor/", "b/vendor/", "c/vendor/", "c/old.zip"]
    assert found(audit, "orphan") == [(None, "c:C-2")]


@pytest.mark.parametrize("condition", ['paths = "vendor/*"', 'paths = "reqs/vendor/*"'])
def test_a_rule_waives_a_finding_and_every_report_gives_its_reason(condition):
    rule = f'[[check.waive]]\non = "unread"\nreason = "Traced by the supplier"\n{condition}'
    project({"vendor/a.csv": MORE}, rule)
    audit = tracemend.check()
    assert audit.passed
    assert "reqs/vendor/  (waived: Traced by the supplier)" in str(audit)
    (waiver,) = json.loads(audit.render("json"))["waivers"]
    assert (waiver["finding"], waiver["reason"]) == ("unread", "Traced by the supplier")
    assert "Traced by the supplier" in audit.render("junit")
    write_files(".", {"reqs/third_party/a.csv": MORE})
    assert places(tracemend.check()) == ["reqs/third_party/"]
    tracemend.export(out="audit.xlsx")
    assert [row["reason"] for row in sheet("audit.xlsx", "Waivers")] == ["Traced by the supplier"]
    assert [row["place"] for row in sheet("audit.xlsx", "Findings")] == ["reqs/third_party/"]


def test_inspect_lists_what_was_not_read_and_link_warns_once(caplog):
    project({"old.doc": BINARY, "vendor/a.csv": MORE})
    assert "unread    reqs/old.doc: " in str(tracemend.inspect())
    assert not caplog.messages
    tracemend.link()
    (warning,) = (message for message in caplog.messages if "unread" in message)
    assert "2 unread parts" in warning


@pytest.mark.parametrize(
    ("files", "place", "kept"),
    [
        ({"spec.md": SPEC + "\n## REQ-1 Log\nIt shall log.\n"}, "spec.md, line 7", "spec.md#REQ-1"),
        ({"z.csv": "id,text\nREQ-1,It shall log.\n"}, "z.csv, line 2", "z.csv#REQ-1"),
        ({"spec.md": SPEC + "\n" + SPEC.partition("\n\n")[0]}, "spec.md, line 7", None),
    ],
)
def test_a_repeated_id_is_read_and_fails(files, place, kept):
    project(files)
    audit = tracemend.check()
    assert places(audit, "repeated-id") == [f"reqs/{place}"]
    assert set(audit.artifacts.filter(side="source")["id"]) == {"REQ-1", "REQ-2", kept} - {None}


def test_an_id_may_come_again_only_in_an_input_of_another_name():
    write_files(".", DOSE | {f"{folder}/spec.md": SPEC + folder for folder in "abc"})
    sources = [f"{folder}/spec.md" for folder in "abc"]
    audit = tracemend.check(sources=sources, targets="src")
    repeats = [place.partition(",")[0] for place in places(audit, "repeated-id")]
    assert repeats == [sources[1], sources[1], sources[2], sources[2]]
    named = tracemend.check(sources=dict(zip("abc", sources, strict=True)), targets="src")
    assert not places(named, "repeated-id")


def test_files_of_one_name_get_their_folders_as_names():
    files = {f"{folder}/notes.txt": f"On {folder}." for folder in ("x/docs", "y/docs")}
    write_files(".", files | DOSE | {"src/util.py": "a = 1", "lib/util.py": "b = 1"})
    ids = tracemend.inspect(sources=list(files), targets=["src", "lib"]).artifacts["id"]
    sources = ["x/docs:notes.txt", "y/docs:notes.txt"]
    assert ids.to_list() == [*sources, "dose.py", "lib:util.py", "src:util.py"]


@pytest.mark.parametrize(("format", "parse"), [("json", json.loads), ("junit", ElementTree.XML)])
def test_a_report_for_programs_is_utf8_on_any_code_page(format, parse):
    Repo(".").commit("Start", {"a.csv": "id,text\nREQ-1,Größe 修正\n"} | DOSE)
    environment = os.environ | {"PYTHONIOENCODING": "cp437"}
    write_files(".", {"src/dose.py": "x = 1"})
    done = run("check", "--sources=a.csv", "--targets=src", f"--format={format}", env=environment)
    assert parse(done.stdout.encode()) is not None
    assert "Größe 修正" in done.stdout


def accepted():
    project({})
    write_files("src", {"dose.py": "# Implements REQ-1\n", "bell.py": "VOLUME = 9\n"})
    tracemend.accept("REQ-2", "bell.py", by="dev-a")
    assert tracemend.check().passed


def test_an_accepted_link_to_a_deleted_requirement_fails_until_it_is_given_up():
    accepted()
    write_files("reqs", {"spec.md": SPEC.partition("\n\n")[0]})
    audit = tracemend.check()
    assert (audit.passed, found(audit, "deleted-end")) == (False, [("REQ-2", "bell.py")])
    assert "the source is gone" in str(audit)
    assert "tracemend withdraw" in str(audit)
    rule = '[[check.waive]]\non = "deleted-end"\nid = "bell.py"\nreason = "Dropped"'
    configure(rule, sources="reqs", targets="src")
    assert tracemend.check().passed
    configure(sources="reqs", targets="src")
    tracemend.withdraw("REQ-2", "bell.py", by="dev-a")
    assert tracemend.check().passed


def test_a_rule_waives_a_deleted_file_by_its_path():
    accepted()
    Path("src/bell.py").unlink()
    rule = '[[check.waive]]\non = "deleted-end"\npaths = "bell.*"\nreason = "Dropped"'
    configure(rule, sources="reqs", targets="src")
    assert tracemend.check().waivers["id", "finding"].rows() == [("REQ-2 → bell.py", "deleted-end")]


@pytest.mark.parametrize(
    ("code", "may_be_hidden"), [("def ring(): ...\ndef mute(:\n", True), ("def mute(): ...", False)]
)
def test_a_lost_function_s_note_points_to_a_syntax_error(code, may_be_hidden):
    project({})
    write_files("src", {"bell.py": "def ring():\n    buzzer.pulse(200)\n"})
    tracemend.accept("REQ-2", "bell.py::ring", by="dev-a")
    write_files("src", {"bell.py": code})
    note = tracemend.check().findings.filter(finding="deleted-end")["note"].item()
    assert note.endswith("no longer parses as a function") == may_be_hidden


def test_a_verdict_that_wins_only_by_a_future_date_fails():
    accepted()
    decisions = Path(".tracemend/decisions.jsonl")
    ahead = json.loads(decisions.read_text()) | {"at": "2999-01-01T00:00:00.000Z"}
    decisions.unlink()
    tracemend.reject("REQ-2", "bell.py", by="dev-b")
    decisions.write_text(decisions.read_text() + json.dumps(ahead) + "\n")
    audit = tracemend.check()
    assert places(audit, "disputed") == [".tracemend/decisions.jsonl"]
    assert "accept by dev-a is dated 2999-01-01 00:00 UTC, and overrules reject" in str(audit)
