"""A commit may be named as git names it."""

import pytest

import tracemend
from tests.audit.projects import configure, issue, tracked
from tests.repos import Repo
from tracemend import InputError


@pytest.fixture
def repo():
    tracked(issue("SHOP-1"), issue("123"))
    return Repo("repo")


def target_of(decided):
    return decided.table["target"].item()


def test_head_a_tag_and_a_branch_are_stored_as_the_hash(repo):
    first = repo.commit("Start", {"a.py": "a"})
    repo.git("tag", "-am", "Release", "v1.0")
    repo.git("branch", "SHOP-1")
    last = repo.commit("Go on", {"b.py": "b"})
    assert target_of(tracemend.accept("123", "HEAD", by="a")) == last
    assert target_of(tracemend.withdraw("123", "main", by="a")) == last
    assert target_of(tracemend.reject("123", "v1.0", by="a")) == first
    assert target_of(tracemend.accept("SHOP-1", "SHOP-1", by="a")) == first
    assert target_of(tracemend.waive("HEAD~", reason="Chore", by="a")) == first
    assert target_of(tracemend.withdraw("HEAD~", by="a")) == first
    assert target_of(tracemend.waive("SHOP-1", reason="No code", by="a")) is None
    for mistake in (last[:4], "v1.0..HEAD", "--all", "HEAD:a.py"):
        with pytest.raises(InputError, match="is not among"):
            tracemend.waive(mistake, reason="Chore", by="a")


def test_a_branch_that_was_not_read_is_refused_with_the_remedy(repo):
    repo.commit("Start", {"a.py": "a"})
    repo.switch("topic", create=True)
    repo.commit("Try", {"b.py": "b"})
    repo.switch("main")
    with pytest.raises(InputError, match="--all-branches"):
        tracemend.accept("123", "topic", by="a")


def test_among_several_repositories_a_name_chooses(repo):
    repo.commit("Start", {"a.py": "a"})
    other = Repo("web").commit("Begin", {"b.py": "b"})
    configure(issues="issues.jsonl", commits=["api=repo", "web=web"])
    assert target_of(tracemend.accept("123", "web:HEAD", by="a")) == f"web:{other}"
    with pytest.raises(InputError, match="several repositories have 'HEAD'"):
        tracemend.accept("123", "HEAD", by="a")
