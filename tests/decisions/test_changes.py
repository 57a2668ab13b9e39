"""What a decision covers besides the text, and which decisions no longer hold up."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import tracemend
from tests.decisions.known import PROJECT, edit, known, links
from tests.repos import Repo
from tests.synthetic import write_files
from tracemend.core.errors import InputError
from tracemend.decisions.attributes import hash_attributes
from tracemend.decisions.store import Decision

DECISIONS = Path(".tracemend/decisions.jsonl")
HISTORY = {"issues": "issues.csv", "commits": "."}
BELL = "REQ-2,Ring a bell.,,Draft\n"


@pytest.fixture(autouse=True)
def project():
    write_files(".", {"reqs.csv": f"id,text,ASIL,Status\nREQ-1,Stop it.,B,Draft\n{BELL}"})
    write_files(".", {"issues.csv": "id,title\nSHOP-1,Cart\nSHOP-2,Search\n"})
    write_files("src", {"pump.py": "def stop(): ...\n", "bell.py": "def ring(): ...\n"})


def stored():
    return [json.loads(line) for line in DECISIONS.read_bytes().splitlines()]


def as_format_1():
    records = [record | {"format": 1} for record in stored()]
    for record in records:
        for side in ("source", "target"):
            record[side] = {name: record[side][name] for name in ("id", "hash")}
    DECISIONS.write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        (",B,", ",D,", ["suspect", "accepted"]),
        (",B,", ",,", ["suspect", "accepted"]),
        ("bell.,,", "bell.,A,", ["accepted", "suspect"]),
        ("Draft", "Approved", ["accepted", "accepted"]),
        ("ASIL", "Asil ", ["accepted", "accepted"]),
    ],
)
def test_a_decision_covers_the_attributes(old, new, statuses):
    tracemend.accept("REQ-1", "pump.py", **PROJECT)
    tracemend.accept("REQ-2", "bell.py", **PROJECT)
    edit("reqs.csv", old, new)
    assert [status for *_, status in links()] == statuses
    as_format_1()
    assert [status for *_, status in links()] == ["accepted", "accepted"]


@pytest.mark.parametrize(
    ("names", "are_covered"),
    [
        ("Safety class|SIL|Verification Method|Priority|RATIONALE|Safe state", True),
        ("Link speed|Level|Variant|tags|Risk|pictures|Sicherheitsklasse|安全等级", True),
        ("Response time|Update rate|Acceptance criteria|Test method|Safety status", True),
        ("Status|State|Owner|Assigned To|Last Modified|Due date|REVIEWED_BY|Comment", False),
        ("ReqIF.ForeignModifiedOn|IDENTIFIER|MID|Fix Version|Verification status|Rev", False),
        (
            "Parent|Parent ID|Links|Traces to|Verified by|Test cases|Derived from|Depends on|Needs",
            False,
        ),
        ("Mapped Test Case(s)|TC IDs|Requirement ID|TestCase No|verifiedby|Source file", False),
    ],
)
def test_workflow_fields_and_links_are_not_covered(names, are_covered):
    for name in names.split("|"):
        assert bool(hash_attributes([{"name": name, "value": "x"}])) == are_covered, name


def test_a_new_revision_of_an_openfasttrace_item_is_suspect_and_not_deleted():
    write_files(".", {"spec.md": "## Stop\n`dsn~stop~1`\n\nIt shall stop.\n"})
    tracemend.accept("dsn~stop~1", "pump.py", sources="spec.md", targets="src")
    write_files(".", {"spec.md": "## Stop\n`dsn~stop~2`\n\nIt shall stop at once.\n"})
    assert links(sources="spec.md") == [("dsn~stop~2", "pump.py", "suspect")]


def test_a_lapsed_waiver_is_forgotten_once_there_is_a_link():
    tracemend.waive("REQ-1", reason="Harmless", **PROJECT)
    edit("reqs.csv", ",B,", ",D,")
    assert known().waivers["is_suspect"].to_list() == [True]
    edit("src/pump.py", "def", "# Implements REQ-1\ndef")
    assert known().waivers.is_empty()


@pytest.mark.parametrize("beside", [{}, {"README": "Firmware\n"}], ids=["alone", "with text"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("image.bin", b"\0\1"), ("image.hex", b":00\n" * 70_000), ("vendor/lib.c", b"int a;\n")],
    ids=["binary", "large", "vendored"],
)
def test_a_decision_on_a_commit_covers_the_files_that_are_not_diffed(name, content, beside):
    repo = Repo(".")
    repo.commit("Start", {".gitignore": ".*\n"})
    repo.switch("work", create=True)
    tracemend.accept("SHOP-1", repo.commit("Add it", {name: content} | beside), **HISTORY)
    repo.switch("main")
    repo.commit("Other", {"other": "x\n"})
    repo.switch("work")
    repo.git("rebase", "main")
    assert [status for *_, status in links(HISTORY)] == ["accepted"]
    Path(name).write_bytes(content + b"2")
    repo.git("commit", "--all", "--amend", "--no-edit")
    assert [status for *_, status in links(HISTORY)] == ["suspect"]


def test_format_2_is_written_only_where_a_line_needs_it():
    repo = Repo(".")
    tracemend.accept("SHOP-1", repo.commit("Text", {"a": "a\n"}), **HISTORY)
    tracemend.reject("REQ-1", "bell.py", **PROJECT)
    tracemend.accept("SHOP-2", repo.commit("Binary", {"b": b"\0"}), **HISTORY)
    tracemend.accept("REQ-1", "pump.py", **PROJECT)
    assert [record["format"] for record in stored()] == [2, 1, 2, 2]


class TestDeletedEnds:
    @pytest.fixture(params=[1, 2], ids=["format 1", "format 2"])
    def accepted(self, request):
        write_files("tests", {"test_bell.py": "def test_ring(): ...\n"})
        write_files(".", {"system.csv": "id,text\nSYS-1,Be safe.\n"})
        Repo(".").commit("Start", {".gitignore": ".cache\n"})
        tracemend.accept("REQ-2", "bell.py", **PROJECT)
        if request.param == 1:
            as_format_1()

    def test_a_deleted_requirement_is_reported_until_its_link_is_withdrawn(self, accepted):
        edit("reqs.csv", BELL, "")
        assert known().deleted["source", "target", "side"].rows() == [
            ("REQ-2", "bell.py", "source")
        ]
        assert known(targets="tests").deleted.is_empty()
        tracemend.withdraw("req-2", "./bell.py", **PROJECT)
        assert known().deleted.is_empty()
        with pytest.raises(InputError, match="nothing to withdraw"):
            tracemend.withdraw("REQ-2", "bell.py", **PROJECT)

    def test_a_deleted_file_is_reported_by_the_relation_that_had_it(self, accepted):
        Path("src/bell.py").unlink()
        assert known().deleted["target", "side"].rows() == [("bell.py", "target")]
        assert known(targets="tests").deleted.is_empty()
        assert known(sources="system.csv").deleted.is_empty()

    def test_a_specification_may_be_saved_under_a_new_name(self, accepted):
        edit("reqs.csv", BELL, "")
        Path("reqs.csv").rename("reqs-2.csv")
        assert known(sources="reqs-2.csv").deleted.height == 1

    @pytest.mark.parametrize("end", ["bell.py", "bell.py::ring"])
    def test_the_folder_of_the_code_may_have_been_renamed(self, end):
        tracemend.accept("REQ-2", end, **PROJECT)
        Path("src").rename("lib")
        repo = Repo(".")
        repo.git("add", "lib")
        repo.commit("Move the code", {".gitignore": ".cache\n"})
        assert known(targets="lib").deleted.is_empty()
        Path("lib/bell.py").unlink()
        assert known(targets="lib").deleted["target"].to_list() == [end]

    def test_an_edited_file_is_found_when_its_input_starts_at_another_folder(self):
        tracemend.accept("REQ-2", "bell.py", **PROJECT)
        edit("src/bell.py", "...", "pass")
        assert known(targets=".").links["target", "status"].rows() == [("src/bell.py", "suspect")]

    def test_what_is_only_left_out_is_not_reported(self, accepted):
        for inputs in ({"exclude": "bell.py"}, {"targets": "tests"}, {"sources": "system.csv"}):
            assert known(**inputs).deleted.is_empty()
        assert known(HISTORY).deleted.is_empty()

    def test_a_section_that_is_now_read_as_several_requirements_is_reported(self):
        spec = (
            "## Alarms\n\n- **FR-1**: It shall ring.\n- **FR-2**: It shall blink.\n\n## Aims\nSafe."
        )
        write_files(".", {"spec.md": spec})
        tracemend.accept(
            "spec.md#alarms", "bell.py", sources="spec.md", split="heading", targets="src"
        )
        as_format_1()
        assert known(sources="spec.md").deleted["source"].to_list() == ["spec.md#alarms"]

    def test_two_sheets_may_share_a_family_of_ids(self):
        write_files(".", {"more.csv": "id,text\nREQ-7,Blink.\n"})
        tracemend.accept("REQ-2", "bell.py", **PROJECT)
        assert known(sources="more.csv").deleted.is_empty()

    def test_both_ends_may_be_gone(self):
        tracemend.accept("REQ-2", "bell.py::ring", **PROJECT)
        edit("reqs.csv", BELL, "")
        Path("src/bell.py").unlink()
        assert known().deleted["side"].to_list() == ["both"]
        write_files(".", {"sheet.csv": "source,target,decision\nREQ-2,bell.py::ring,withdraw\n"})
        for recorded in (1, 0):
            assert tracemend.accept(sheet="sheet.csv", **PROJECT).table.height == recorded
        assert known().deleted.is_empty()

    def test_levels_report_their_own_ends_alone(self):
        levels = '[levels]\nreq = "reqs.csv"\ncode = "src"\ntest = "tests"\n'
        relations = (f'[[relations]]\nsource = "req"\ntarget = "{t}"\n' for t in ("code", "test"))
        write_files(".", {"tracemend.toml": levels + "".join(relations), "tests/a.py": "a = 1\n"})
        tracemend.accept("REQ-2", "bell.py")
        Path("src/bell.py").unlink()
        assert known({}, between="req,code").deleted["target"].to_list() == ["code:bell.py"]
        assert known({}, between="req,test").deleted.is_empty()
        tracemend.withdraw("REQ-2", "bell.py")
        assert known({}, between="req,code").deleted.is_empty()

    def test_commits_and_issues_are_never_taken_for_deleted(self):
        repo = Repo(".")
        tracemend.accept("SHOP-2", repo.commit("Start", {".gitignore": ".*\n"}), **HISTORY)
        dropped = repo.commit("Try", {"a": "a\n"})
        tracemend.accept("SHOP-1", dropped, **HISTORY)
        repo.git("reset", "--hard", "HEAD~")
        edit("issues.csv", "SHOP-2,Search\n", "")
        assert known(HISTORY).deleted.is_empty()
        assert tracemend.withdraw("SHOP-1", dropped[:8], **HISTORY).table["target"][0] == dropped


class TestFastClocks:
    def decide_apart(self, accepted_in, rejected_in):
        """Accept and reject on two branches, at these hours from now, and merge the files."""
        lines = []
        for verb, hours in ((tracemend.accept, accepted_in), (tracemend.reject, rejected_in)):
            verb("REQ-2", "bell.py", **PROJECT)
            at = datetime.now(UTC) + timedelta(hours=hours)
            lines.append(replace(Decision.from_json_line(DECISIONS.read_bytes()), at=at))
            DECISIONS.unlink()
        DECISIONS.write_bytes(b"".join(line.to_json_line() for line in lines))

    @pytest.mark.parametrize("verb", [tracemend.accept, tracemend.reject, tracemend.withdraw])
    def test_a_verdict_from_the_future_is_disputed_until_somebody_decides_again(self, verb):
        self.decide_apart(1, 0)
        assert known().disputed["verdict", "other_verdict"].rows() == [("accept", "reject")]
        verb("REQ-2", "bell.py", **PROJECT)
        assert known().disputed.is_empty()
        assert len(links()) == (verb is tracemend.accept)

    def test_a_fast_clock_may_overrule_what_it_has_seen(self):
        tracemend.reject("REQ-2", "bell.py", **PROJECT)
        tracemend.accept("REQ-2", "bell.py", **PROJECT)
        edit(DECISIONS, stored()[1]["at"], "2999-01-01T00:00:00.000Z")
        assert known().disputed.is_empty()

    @pytest.mark.parametrize(("merged_in", "count"), [(-2, 1), (0, 0), (-100, 0)])
    def test_a_commit_that_is_older_than_its_decision_shows_it_later_on(self, merged_in, count):
        self.decide_apart(-1, -3)
        at = datetime.now(UTC) + timedelta(hours=merged_in)
        Repo(".").commit("Merge", {"a": "a\n"}, at=at.replace(microsecond=0))
        assert known().disputed.height == count


def test_accept_names_each_file_that_git_does_not_track_yet():
    def named():
        said = str(tracemend.accept("REQ-1", "pump.py", **PROJECT))
        return [
            name for name in ("decisions.jsonl", ".gitattributes", ".gitignore") if name in said
        ]

    repo = Repo(".")
    assert len(named()) == len(named()) == 3
    repo.git("add", DECISIONS)
    repo.commit("Only the decisions")
    repo.git("clean", "--force", ".tracemend")
    assert len(named()) == 3
    repo.git("add", ".tracemend")
    assert named() == ["decisions.jsonl"]
