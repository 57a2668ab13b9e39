"""A merged branch on the page: one line, and one decision."""

import pytest

import tracemend
from tests.repos import Repo
from tests.reviewing.served import served
from tests.synthetic import write_jsonl


@pytest.fixture
def branch():
    """The inputs, and the two commits and the merge of a branch that fixes SHOP-1."""
    repo = Repo("repo")
    repo.commit("Start", {"a.py": "a\n"})
    repo.switch("fix", create=True)
    commits = [
        repo.commit("Round the totals", {"cart.py": "round(total)\n"}),
        repo.commit("Test rounded totals", {"test_cart.py": "assert rounded(total)\n"}),
    ]
    repo.switch("main")
    commits.append(repo.merge("fix", "Merge branch 'fix'"))
    issue = {"id": "SHOP-1", "title": "Totals are not rounded", "resolution": "Fixed"}
    return {"issues": write_jsonl("issues.jsonl", [issue]), "commits": repo.path}, commits


def test_a_change_is_one_line_in_the_card_the_queue_and_a_bulk(branch):
    inputs, commits = branch
    with served(**inputs) as server:
        pairs = server("card", id="SHOP-1", count=10)["pairs"]
        assert [pair["change_size"] for pair in pairs] == [3, 1]
        listed = server("comparison", id="SHOP-1", partner=pairs[0]["id"])["change"]
        assert [commit["id"] for commit in listed] == commits
        assert (
            len(server.ids(side="target")) == server("queue", side="target")["counts"]["open"] == 2
        )
        offer = server("above", least=0)["pairs"]
        assert len(offer) == 2
        server("bulk", pairs=offer)
        assert server.ids(side="target") == []
        assert list(server.statuses("SHOP-1").values()) == ["accepted"] * 2


@pytest.mark.parametrize("decided", [0, 1])
def test_a_verdict_on_the_line_reverses_the_whole_change(branch, decided):
    inputs, commits = branch
    tracemend.accept("SHOP-1", commits[decided], by="dev-b", **inputs)
    with served(**inputs) as server:
        (line,) = (id for id, status in server.statuses("SHOP-1").items() if status == "accepted")
        assert "dev-b" in server.refusal("decide", 409, pairs=[["SHOP-1", commits[2]]])
        server.decide("reject", "SHOP-1", line)
        assert {server.pair("SHOP-1", commit)["status"] for commit in commits} == {"rejected"}
