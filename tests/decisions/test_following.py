"""Decisions outlive renames, rebases and merges."""

from pathlib import Path

import pytest

import tracemend
from tests.repos import Repo
from tests.synthetic import write_files

CART = "".join(f"def cart_step_{number}(): return discount({number})\n" for number in range(20))


def decided(**inputs):
    rows = tracemend.link(**inputs).table
    rows = rows.filter(rows["status"].is_in(["accepted", "suspect"]))
    return rows.select("source", "target", "status").rows()


@pytest.fixture
def repo():
    repo = Repo(".")
    files = {
        "requirements.md": "## REQ-1 Discounts\nCodes reduce it.\n\n## REQ-2 Search\nFind it.\n",
        "issues.csv": "id,title\nSHOP-1,Discounts are ignored\nSHOP-2,Search is slow\n",
        "src/cart.py": CART,
        "src/search.py": "def search(): ...\n",
        ".gitignore": ".cache\n",
    }
    repo.commit("Start", files)
    return repo


DOCUMENTS = {"sources": "requirements.md", "targets": "src"}
HISTORY = {"issues": "issues.csv", "commits": "."}


def test_a_moved_file_keeps_its_link(repo):
    tracemend.accept("REQ-1", "cart.py", **DOCUMENTS)
    Path("src/cart.py").rename("src/basket.py")
    assert decided(**DOCUMENTS) == [("REQ-1", "basket.py", "accepted")]


def test_a_file_that_was_moved_twice_and_edited_is_suspect(repo):
    tracemend.accept("REQ-1", "cart.py", **DOCUMENTS)
    repo.commit("Move", {"src/cart.py": None, "src/basket.py": CART + "pass\n"})
    repo.commit("Move", {"src/basket.py": None, "src/shop/bag.py": CART + "pass\npass\n"})
    assert decided(**DOCUMENTS) == [("REQ-1", "shop/bag.py", "suspect")]


def test_a_deleted_file_does_not_pass_its_link_to_its_twin(repo):
    write_files("src", {"copy.py": CART})
    tracemend.accept("REQ-1", "cart.py", **DOCUMENTS)
    Path("src/cart.py").unlink()
    assert decided(**DOCUMENTS) == []


def test_other_line_ends_are_no_change(repo):
    tracemend.accept("REQ-1", "cart.py", **DOCUMENTS)
    Path("src/cart.py").write_bytes(CART.replace("\n", "\r\n").encode())
    assert decided(**DOCUMENTS) == [("REQ-1", "cart.py", "accepted")]


def test_a_rebased_commit_keeps_its_link_and_an_amended_one_is_suspect(repo):
    repo.switch("work", create=True)
    before = repo.commit("Apply codes", {"src/cart.py": CART + "apply()\n"})
    repo.switch("main")
    repo.commit("Tune search", {"src/search.py": "def search(fast): ...\n"})
    repo.switch("work")
    tracemend.accept("SHOP-1", before, **HISTORY)
    repo.git("rebase", "main")
    assert (after := repo.git("rev-parse", "HEAD")) != before
    assert decided(**HISTORY) == [("SHOP-1", after, "accepted")]
    write_files("src", {"cart.py": CART + "apply(twice)\n"})
    repo.git("commit", "--all", "--amend", "--no-edit")
    assert decided(**HISTORY) == [("SHOP-1", repo.git("rev-parse", "HEAD"), "suspect")]


def test_inputs_may_gain_and_lose_their_names(repo):
    head = repo.git("rev-parse", "HEAD")
    named = {"issues": "jira=issues.csv", "commits": "api=."}
    tracemend.accept("SHOP-1", head, **HISTORY)
    tracemend.accept("SHOP-2", head, **named)
    assert [row[0] for row in decided(**named)] == ["jira:SHOP-1", "jira:SHOP-2"]
    assert [row[0] for row in decided(**HISTORY)] == ["SHOP-1", "SHOP-2"]


@pytest.mark.parametrize("is_first", [True, False], ids=["both create it", "both add to it"])
def test_two_branches_that_each_decide_merge_cleanly(repo, is_first):
    def commit(message):
        repo.git("add", "--all")
        repo.commit(message)

    if not is_first:
        tracemend.reject("REQ-1", "search.py", **DOCUMENTS)
        commit("Reject")
    repo.switch("other", create=True)
    tracemend.accept("REQ-1", "cart.py", **DOCUMENTS)
    commit("Accept one")
    repo.switch("main")
    tracemend.accept("REQ-2", "search.py", **DOCUMENTS)
    commit("Accept another")
    repo.merge("other", "Merge")
    assert [row[0] for row in decided(**DOCUMENTS)] == ["REQ-1", "REQ-2"]
    assert repo.git("status", "--porcelain") == ""


def test_a_clone_has_one_file_of_decisions(repo, monkeypatch):
    monkeypatch.chdir("src")
    tracemend.accept("REQ-1", "cart.py", sources="../requirements.md", targets=".")
    monkeypatch.chdir("..")
    assert decided(**DOCUMENTS) == [("REQ-1", "cart.py", "accepted")]
