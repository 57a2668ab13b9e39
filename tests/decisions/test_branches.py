"""One decision covers a change: a merged branch with its merge."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

import tracemend
from tests.repos import Repo
from tests.synthetic import write_jsonl
from tracemend.decisions.known_links import find_known_links
from tracemend.readers.project import read_inputs

ISSUES = [{"id": "SHOP-1", "title": "Cart total"}, {"id": "SHOP-2", "title": "Logo"}]


def make_branch(*messages, merge_message="Merge branch 'cart'", last_at=None):
    repo = Repo("repo")
    repo.commit("SHOP-2 Start", {"logo.py": ""})
    repo.switch("cart", create=True)
    times = [None] * (len(messages) - 1) + [last_at]
    commits = [
        repo.commit(message, {f"{n}.py": message}, at=at)
        for n, (message, at) in enumerate(zip(messages, times, strict=True))
    ]
    repo.switch("main")
    merge = repo.merge("cart", merge_message)
    inputs = {"issues": write_jsonl("i.jsonl", ISSUES), "commits": repo, "decisions": "d.jsonl"}
    Path("d.jsonl").touch()
    return SimpleNamespace(commits=commits, merge=merge, inputs=inputs)


def decide(branch, verb, commit):
    getattr(tracemend, verb)("SHOP-1", commit, by="dev-a", **branch.inputs)


def statuses(branch):
    """Return the status of the link from SHOP-1 to each commit, and then to the merge."""
    known = find_known_links(replace(read_inputs(branch.inputs), decisions=Path("d.jsonl")))
    found = dict(known.links.filter(source="SHOP-1")["target", "status"].rows())
    found |= dict.fromkeys(known.rejected["target"], "rejected")
    return [found.get(commit) for commit in (*branch.commits, branch.merge)]


@pytest.mark.parametrize("on_merge", [False, True])
def test_one_acceptance_makes_the_whole_change_pass(on_merge):
    branch = make_branch("Round", "Test it")
    assert not tracemend.check(**branch.inputs).passed
    decide(branch, "accept", branch.merge if on_merge else branch.commits[0])
    assert tracemend.check(**branch.inputs).passed
    decide(branch, "withdraw", branch.commits[1])
    assert statuses(branch) == [None] * 3


def test_a_commit_for_another_ticket_is_not_covered():
    branch = make_branch("Round", "SHOP-2 Sharpen", "SHOP-9 Paint")
    decide(branch, "accept", branch.merge)
    assert statuses(branch) == ["accepted", None, None, "accepted"]


def test_a_later_decision_on_a_commit_is_an_exception_and_rejecting_the_merge_ends_all():
    branch = make_branch("Round", "Tidy", "Test it")
    decide(branch, "accept", branch.commits[0])
    decide(branch, "reject", branch.commits[1])
    assert statuses(branch) == ["accepted", "rejected", "accepted", "accepted"]
    decide(branch, "reject", branch.merge)
    assert statuses(branch) == ["rejected"] * 4


def test_rejecting_one_commit_leaves_what_the_others_declare():
    branch = make_branch("Round", "Tidy", merge_message="Merge branch 'cart'\n\nFixes SHOP-1")
    decide(branch, "reject", branch.commits[1])
    assert statuses(branch) == ["declared", "rejected", "declared"]


def test_a_commit_made_after_the_decision_is_not_covered():
    branch = make_branch("Round", "Sneak in", last_at=datetime.now(UTC) + timedelta(days=1))
    decide(branch, "accept", branch.commits[0])
    assert statuses(branch) == ["accepted", None, "accepted"]


def test_an_edit_to_the_issue_makes_the_change_suspect_and_one_acceptance_renews_it():
    branch = make_branch("Round", "Test it")
    decide(branch, "accept", branch.commits[0])
    write_jsonl("i.jsonl", [ISSUES[0] | {"title": "Cart total and tax"}, ISSUES[1]])
    assert statuses(branch) == ["suspect"] * 3
    decide(branch, "accept", branch.commits[1])
    assert statuses(branch) == ["accepted"] * 3


def test_only_the_waiver_of_the_merge_covers_the_branch():
    branch = make_branch("Round", "Test it")
    tracemend.waive(branch.commits[0], reason="typo", by="dev-a", **branch.inputs)
    assert not tracemend.check(**branch.inputs).passed
    tracemend.waive(branch.merge, reason="upkeep", by="dev-a", **branch.inputs)
    assert tracemend.check(**branch.inputs).passed
