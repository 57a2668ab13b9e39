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


def test_a_link_holds_for_each_cherry_pick_unless_that_has_its_own_decision(repo):
    repo.git("branch", "release")
    fix = repo.commit("Apply codes", {"src/cart.py": CART + "apply()\n"})
    tracemend.accept("SHOP-1", fix, **HISTORY)
    repo.switch("release")
    copy = repo.cherry_pick(fix)
    everything = HISTORY | {"all_branches": True}
    assert {row[1] for row in decided(**everything)} == {fix, copy}
    tracemend.reject("SHOP-1", copy, **everything)
    tracemend.accept("SHOP-1", fix, **everything)
    assert decided(**everything) == [("SHOP-1", fix, "accepted")]


@pytest.mark.parametrize("on", [b"on\n", b"\0on"], ids=["same lines", "no lines"])
def test_a_dropped_commit_does_not_pass_its_link_to_an_older_one_like_it(repo, on):
    repo.commit("Add the switch", {"switch": "off\n"})
    repo.commit("Turn it on", {"switch": on})
    repo.commit("Turn it off", {"switch": "off\n"})
    repo.switch("work", create=True)
    tracemend.accept("SHOP-1", repo.commit("Turn it on", {"switch": on}), **HISTORY)
    repo.switch("main")
    assert decided(**HISTORY) == []


def test_a_reworded_commit_keeps_its_link_after_its_merge(repo):
    repo.switch("work", create=True)
    tracemend.accept("SHOP-1", repo.commit("Aply", {"src/cart.py": CART + "x\n"}), **HISTORY)
    repo.git("commit", "--amend", "--message", "Apply")
    reworded = repo.git("rev-parse", "HEAD")
    repo.switch("main")
    change = [reworded, repo.merge("work", "Merge")]  # one decision covers all of it
    assert sorted(decided(**HISTORY)) == [("SHOP-1", own, "accepted") for own in sorted(change)]


def test_an_input_may_change_its_name_but_another_s_files_are_not_its_own(repo):
    write_files("web", {"cart.py": "other = 1\n"})
    head = repo.git("rev-parse", "HEAD")
    tracemend.accept("SHOP-1", head, issues="issues.csv", commits="api=.")
    tracemend.accept("REQ-1", "cart.py", sources="requirements.md", targets="api=src")
    assert decided(issues="issues.csv", commits="core=.") == [
        ("SHOP-1", f"core:{head}", "accepted")
    ]
    assert decided(sources="requirements.md", targets="core=src")[0][1] == "core:cart.py"
    assert decided(sources="requirements.md", targets="web=web") == []


def test_a_file_is_followed_through_a_new_name_a_move_and_an_edit(repo):
    tracemend.accept("REQ-1", "cart.py", **DOCUMENTS)
    repo.commit("Move", {"src/cart.py": None, "src/basket.py": CART + "pass\n"})
    rows = decided(sources="requirements.md", targets="code=src")
    assert rows == [("REQ-1", "code:basket.py", "suspect")]
