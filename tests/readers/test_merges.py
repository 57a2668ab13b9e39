"""A merge has changes of its own only where its parents do not explain its result."""

from contextlib import suppress

import pytest

from tests.repos import Repo
from tests.synthetic import write_files
from tracemend.readers.git.merges import find_own_changes


def text(**edits):
    """Return thirty lines, of which `n3="x"` replaces the one with the number 3."""
    return "".join(edits.get(f"n{number}", f"line {number}") + "\n" for number in range(30))


@pytest.fixture
def repo():
    repo = Repo("app")
    repo.commit("Start", {"lib/a.txt": text(), "lib/b.txt": "b\n", "logo": b"\0"})
    return repo


def merge(repo, ours, theirs, result=None):
    """Merge a branch, write `result` over what git made of it, and return the merge's hash."""
    repo.switch("side", create=True)
    repo.commit("Theirs", theirs)
    repo.switch("main")
    repo.commit("Ours", ours)
    with suppress(AssertionError):  # a conflict
        repo.git("merge", "--no-ff", "--no-commit", "side")
    repo.git("add", "--all")
    return repo.commit("Merge", result)


def own_paths(repo, commit):
    return find_own_changes(repo.path, [commit]).get(commit, [])


A = "lib/a.txt"
APART = {A: text(n2="ours")}, {A: text(n20="theirs")}
CONFLICT = {A: text(n2="ours")}, {A: text(n2="theirs", n20="theirs")}
RENAME = {A: None, "c.txt": text(n2="ours")}, {A: text(n20="theirs")}
FOLDER = {A: None, "lib/b.txt": None, "new/a.txt": text(), "new/b.txt": "b\n"}, {"lib/c.txt": "c\n"}

EXPLAINED = {
    "other files": ({"x": "x\n"}, {"y": "y\n"}, None),
    "other lines": (*APART, None),
    "the same edit": ({A: text(n2="x")}, {A: text(n2="x")}, None),
    "a conflict, rewritten": (*CONFLICT, {A: text(n2="both\nand more", n20="theirs")}),
    "a conflict, deleted": (*CONFLICT, {A: text(n2="", n20="theirs")}),
    "conflicts at both ends": (
        {A: text(n0="ours", n29="ours")},
        {A: text(n0="theirs", n29="theirs")},
        {A: text(n0="new", n29="new")},
    ),
    "added twice": ({"x": "ours\n"}, {"x": "theirs\n"}, {"x": "new\n"}),
    "edited and deleted": ({A: None}, {A: text(n2="x")}, {A: None}),
    "a binary conflict": ({"logo": b"\0a"}, {"logo": b"\0b"}, {"logo": b"\0c"}),
    "renamed by us": (*RENAME, None),
    "renamed by them": (*RENAME[::-1], None),
    "a folder renamed by us": (*FOLDER, None),
    "a folder renamed by them": (*FOLDER[::-1], None),
}
OWN = {
    "an added file": (*APART, {"x": "x\n"}, "x"),
    "a deleted file": (*APART, {"lib/b.txt": None}, "lib/b.txt"),
    "a replaced binary file": (*APART, {"logo": b"\0new"}, "logo"),
    "an edit of their file": ({"x": "x\n"}, {"y": "y\n"}, {"y": "z\n"}, "y"),
    "a dropped file": ({"x": "x\n"}, {"y": "y\n"}, {"y": None}, "y"),
    "a dropped edit of theirs": (*APART, APART[0], A),
    "a dropped edit of ours": ({A: text(n2="ours")}, {"y": "y\n"}, {A: text()}, A),
    "an edit without a conflict": (*APART, {A: text(n2="ours", n9="new", n20="theirs")}, A),
    "a moved line": (*APART, {A: text(n2="ours", n9="line 12", n12="line 9", n20="theirs")}, A),
    "a text replaced by a binary file": (*APART, {A: b"\0"}, A),
    "an edit beside a conflict": (*CONFLICT, {A: text(n2="ours", n9="new", n20="theirs")}, A),
    "an edit after a rename": (*RENAME, {"c.txt": text(n2="ours", n9="x", n20="theirs")}, "c.txt"),
}


@pytest.mark.parametrize("case", EXPLAINED)
def test_what_git_merges_or_a_person_resolves_is_no_change(repo, case):
    assert own_paths(repo, merge(repo, *EXPLAINED[case])) == []


@pytest.mark.parametrize("case", OWN)
def test_anything_else_is_the_merge_s_own(repo, case):
    *sides, path = OWN[case]
    assert own_paths(repo, merge(repo, *sides)) == [path]


def test_several_branches_may_be_merged_at_once(repo):
    for number in (5, 15, 25):
        repo.git("switch", "--create", f"b{number}", "main")
        repo.commit("Edit", {A: text(**{f"n{number}": "x"}), f"file{number}": "x\n"})
    repo.switch("main")
    repo.git("merge", "--no-ff", "--no-edit", "b5", "b15", "b25")
    assert own_paths(repo, repo.git("rev-parse", "HEAD")) == []
    write_files(repo.path, {"extra": "x\n"})
    repo.git("add", "extra")
    repo.git("commit", "--amend", "--no-edit")
    assert own_paths(repo, repo.git("rev-parse", "HEAD")) == ["extra"]


def test_unrelated_histories_may_be_merged(repo):
    repo.git("switch", "--orphan", "other")
    repo.commit("Other", {"other.txt": "x\n"})
    repo.switch("main")
    repo.git("merge", "--allow-unrelated-histories", "--no-edit", "other")
    assert own_paths(repo, repo.git("rev-parse", "HEAD")) == []


@pytest.mark.parametrize(
    "option", ["--depth=1", "--depth=2", "--filter=blob:none", "--filter=tree:0"]
)
def test_what_a_clone_lacks_is_not_taken_for_a_change(repo, option):
    commit = merge(repo, APART[0] | {"logo": None}, APART[1])
    assert find_own_changes(repo.clone("clone", "--no-checkout", option), [commit]) == {}
