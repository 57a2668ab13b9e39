"""A suspect link shows the text that was accepted beside today's."""

import json
from pathlib import Path

import pytest

import tracemend
from tests.decisions.known import PROJECT, edit, links
from tests.repos import Repo
from tests.synthetic import write_files

DECISIONS = Path(".tracemend/decisions.jsonl")
FILES = {
    "reqs.csv": "id,text,Safety class\nREQ-1,The pump shall stop in 2 s,C\nREQ-2,It shall ring,A\n",
    "src/pump.py": "def stop():\n    # Implements REQ-2\n    return wait(2)\n",
    "issues.csv": "id,title,created\nSHOP-1,A secret flaw,2024-01-01\n",
}
HISTORY = {"issues": "issues.csv", "commits": "."}


def differences(inputs=PROJECT):
    return tracemend.check(**inputs).differences["side", "before", "after"].rows()


def rewrite_in_format_1():
    records = [json.loads(line) for line in DECISIONS.read_text().splitlines()]
    for record in records:
        record["format"] = 1
        for side in ("source", "target"):
            kept = record[side].keys() & {"id", "hash", "authored"}
            record[side] = {name: record[side][name] for name in kept}
    DECISIONS.write_text("".join(json.dumps(record) + "\n" for record in records))


def test_both_ends_are_shown_without_git():
    write_files(".", FILES)
    tracemend.accept("REQ-1", "pump.py::stop", **PROJECT)
    edit("reqs.csv", "shall stop in 2 s,C", "shall not stop in 2 s,B")
    edit("src/pump.py", "wait(2)", "wait(5)")
    assert differences() == [
        (
            "source",
            "The pump shall stop in 2 s\nSafety class: C",
            "The pump shall not stop in 2 s\nSafety class: B",
        ),
        ("target", "def stop():\n    return wait(2)", "def stop():\n    return wait(5)"),
    ]
    audit = tracemend.check(**PROJECT)
    assert "accepted: The pump shall stop in 2 s\n" in str(audit)
    assert 'added "not"; "C" → "B"' in str(audit)
    assert "wait(5)" in audit.render("junit")
    words = json.loads(audit.render("json"))["differences"][0]["words"]
    assert {"kind": "added", "text": "not "} in words


def test_a_text_is_stored_once_and_serves_every_link():
    write_files(".", FILES)
    tracemend.accept("REQ-1", "pump.py", **PROJECT)
    tracemend.accept("REQ-1", "pump.py::stop", **PROJECT)
    assert DECISIONS.read_text().count("shall stop") == 1
    edit("reqs.csv", "2 s", "3 s")
    assert ["2 s" in before for _, before, _ in differences()] == [True, True]


def test_wrapping_a_requirement_anew_changes_nothing():
    write_files(".", FILES)
    tracemend.accept("REQ-1", "pump.py", **PROJECT)
    edit("reqs.csv", "The pump shall stop in 2 s", '"The pump\nshall  stop in 2 s"')
    assert ("REQ-1", "pump.py", "accepted") in links()


def test_format_1_finds_its_texts_in_git():
    repo = Repo(".")
    repo.commit("First", FILES | {"reqs.csv": FILES["reqs.csv"].replace("2 s", "1 s")})
    repo.commit("Second", FILES)
    tracemend.accept("REQ-1", "pump.py", **PROJECT)
    rewrite_in_format_1()
    repo.git("mv", "src/pump.py", "src/drain.py")
    repo.commit("Third", {"reqs.csv": FILES["reqs.csv"].replace("2 s", "3 s")})
    edit("src/drain.py", "wait(2)", "wait(5)")
    source, target = differences()
    assert source == ("source", "The pump shall stop in 2 s", "The pump shall stop in 3 s")
    assert target[1] == FILES["src/pump.py"].strip()


def test_format_1_follows_a_file_of_requirements_that_was_renamed():
    repo = Repo(".")
    repo.commit("First", FILES)
    tracemend.accept("REQ-1", "pump.py", **PROJECT)
    rewrite_in_format_1()
    repo.commit("Rename", {"reqs.csv": None, "needs.csv": FILES["reqs.csv"].replace("2 s", "3 s")})
    ((_, before, _),) = differences(PROJECT | {"sources": "needs.csv"})
    assert before == "The pump shall stop in 2 s"


def test_a_text_that_nothing_kept_is_said_to_be_missing():
    write_files(".", FILES)
    tracemend.accept("REQ-1", "pump.py", **PROJECT)
    rewrite_in_format_1()
    edit("reqs.csv", "2 s", "3 s")
    assert differences() == [("source", None, "The pump shall stop in 3 s")]
    assert "not recorded" in str(tracemend.check(**PROJECT))


def test_an_amended_commit_and_an_edited_issue_are_found_in_git():
    repo = Repo(".")
    repo.commit("First", FILES)
    tracemend.accept("SHOP-1", repo.commit("Mend it", {"a.txt": "old line\n"}), **HISTORY)
    rewrite_in_format_1()
    Path("a.txt").write_text("new line\n")
    repo.git("commit", "--amend", "--no-edit", "a.txt")
    edit("issues.csv", "secret", "known")
    source, target = differences(HISTORY)
    assert source == ("source", "A secret flaw", "A known flaw")
    assert "old line" in target[1]
    assert "new line" in target[2]


@pytest.mark.parametrize("issues", ["../issues.csv", "ignored.csv"])
def test_what_the_clone_does_not_hold_stays_out_of_the_decisions(issues, monkeypatch):
    commit = Repo("clone").commit("First", {".gitignore": "ignored.csv\n"})
    monkeypatch.chdir("clone")
    Path(issues).write_text(FILES["issues.csv"])
    inputs = {"issues": issues, "commits": "."}
    tracemend.accept("SHOP-1", commit, **inputs)
    assert "secret" not in DECISIONS.read_text()
    edit(issues, "secret", "known")
    assert differences(inputs) == [("source", "A secret flaw", "A known flaw")]
