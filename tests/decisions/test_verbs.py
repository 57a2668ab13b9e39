"""What each decision does to the result of `link`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import tracemend
from tests.synthetic import history, pairs, with_status, write_files
from tracemend import InputError

FILE = Path(".tracemend/decisions.jsonl")


@pytest.fixture
def project():
    return history(12, cited=2)


@pytest.fixture
def inputs(project):
    return project.inputs()


def link_of(project, number):
    return next(pair for pair in project.links if pair[0] == f"SHOP-{number}")


def row_of(inputs, pair, **options):
    rows = tracemend.link(**options, **inputs).table.filter(source=pair[0], target=pair[1])
    return rows.row(0, named=True) if rows.height else None


def test_an_accepted_link_comes_first_and_says_who_decided(project, inputs):
    unlikely = "SHOP-5", project.commits[1]["sha"]
    tracemend.accept("shop-5", unlikely[1][:8], by="Reviewer", reason="by hand", **inputs)
    row = row_of(inputs, unlikely, top=0)
    assert (row["status"], row["rank"], row["score"]) == ("accepted", 1, 1)
    assert row["reasons"].startswith("accepted by Reviewer on 20")
    assert row["reasons"].endswith(": by hand")


def test_a_declared_link_can_be_approved(project, inputs):
    tracemend.accept(*link_of(project, 1), **inputs)
    row = row_of(inputs, link_of(project, 1))
    assert (row["status"], row["origin"]) == ("accepted", "subject")


@pytest.mark.parametrize("number", [1, 5], ids=["declared", "suggested"])
@pytest.mark.parametrize("options", [{}, {"top": "all"}, {"per": "target"}, {"model": "bm25"}])
def test_a_rejected_pair_never_returns(project, inputs, number, options):
    pair = link_of(project, number)
    assert row_of(inputs, pair, **options)
    tracemend.reject(*pair, **inputs)
    project.issues[number - 1]["title"] += " reworded"
    assert row_of(project.inputs(), pair, **options) is None


def test_a_waived_artifact_gets_no_suggestion_until_it_changes(project, inputs):
    pair = link_of(project, 5)
    tracemend.waive("SHOP-5", reason="Fixed by a setting", **inputs)
    assert row_of(inputs, pair)["status"] == "candidate"
    assert "1 waived" in tracemend.link(**inputs).summary()
    project.issues[4]["body"] += " and more"
    assert row_of(project.inputs(), pair)["status"] == "suggested"


def test_a_link_turns_suspect_when_an_end_changes_until_it_is_accepted_again(project, inputs):
    pair = link_of(project, 5)
    tracemend.accept(*pair, **inputs)
    project.issues[4]["assignee"] = "dev-z"
    assert row_of(project.inputs(), pair)["status"] == "accepted"
    project.issues[4]["body"] += " and more"
    row = row_of(project.inputs(), pair, top=0)
    assert (row["status"], row["score"] < 1) == ("suspect", True)
    assert row["reasons"].endswith("the source has changed since")
    tracemend.accept(*pair, **inputs)
    assert row_of(inputs, pair)["status"] == "accepted"


def test_the_latest_decision_counts_and_can_be_withdrawn(project, inputs):
    pair = link_of(project, 5)
    tracemend.accept(*pair, **inputs)
    tracemend.reject(*pair, **inputs)
    assert row_of(inputs, pair) is None
    tracemend.withdraw(*pair, **inputs)
    assert row_of(inputs, pair)["status"] == "suggested"
    with pytest.raises(InputError, match="nothing to withdraw"):
        tracemend.withdraw(*pair, **inputs)
    verdicts = [json.loads(line)["verdict"] for line in FILE.read_text().splitlines()]
    assert verdicts == ["accept", "reject", "withdraw"]


def test_accepted_links_teach_the_model():
    project = history(40)
    known = sorted(project.links)[:12]
    untaught = tracemend.link(learner="none", **project.inputs()).table
    for pair in known:
        tracemend.accept(*pair, **project.inputs())
    taught = tracemend.link(learner="none", **project.inputs()).table
    assert pairs(with_status(taught, "accepted")) == set(known)
    others = taught.filter(taught["status"] != "accepted").join(untaught, ["source", "target"])
    assert (others["score"] != others["score_right"]).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda i: tracemend.accept("SHOP-99", "abcdef0", **i), "'SHOP-99' is not among"),
        (lambda i: tracemend.accept("SHOP-1", **i), "give a source and a target"),
        (lambda i: tracemend.waive("SHOP-1", reason=" ", **i), "needs a reason"),
        (lambda i: tracemend.waive(["SHOP-1", "x"], reason="r", **i), "'x' is not among"),
        (lambda i: tracemend.withdraw("SHOP-1", **i), "has no waiver"),
    ],
)
def test_a_mistake_records_nothing(inputs, call, message):
    with pytest.raises(InputError, match=message):
        call(inputs)
    assert not FILE.parent.exists()


def test_an_id_on_both_sides_needs_its_side():
    inputs = {
        "sources": write_files("a", {"x.txt": "Carts hold items"}),
        "targets": write_files("b", {"x.txt": "class Cart"}),
    }
    with pytest.raises(InputError, match="add --side"):
        tracemend.waive("x.txt", reason="generated", **inputs)
    done = tracemend.waive("x.txt", reason="generated", side="target", **inputs)
    assert done.table.select("source", "target").rows() == [(None, "x.txt")]


@pytest.mark.parametrize("hostile", ["<script>", "=1+1", "--upload-pack=x"])
def test_any_id_can_be_decided_from_the_shell(project, hostile):
    project.issues[4]["id"] = hostile
    inputs, commit = project.inputs(), link_of(project, 5)[1]
    options = [f"--{option}={place}" for option, place in inputs.items()]
    command = [
        sys.executable,
        "-m",
        "tracemend",
        "accept",
        *options,
        "--by=R",
        "--",
        hostile,
        commit,
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.stdout.startswith(f"{hostile} → {commit} accepted by R."), done.stderr
    assert row_of(inputs, (hostile, commit))["status"] == "accepted"
