from pathlib import Path

import pytest

import tracemend
from tests.repos import Repo
from tracemend import InputError
from tracemend.read.defaults import from_clone


@pytest.fixture
def clone(monkeypatch):
    repo = Repo("shop")
    repo.commit("SHOP-1 apply codes", {"src/cart.py": "x", "jira.csv": "id,title\nSHOP-1,Codes\n"})
    monkeypatch.chdir("shop/src")
    return repo


def test_in_a_clone_its_commits_are_the_targets(clone):
    assert "1 issue, 1 commit: 1 link declared" in tracemend.link(issues="../jira.csv").summary()


def test_the_remote_names_the_tracker(clone):
    clone.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    assert from_clone({}) == {"commits": Path(".."), "issues": ["github:acme/shop"]}
    assert from_clone({"commits": "api=.."})["issues"] == ["api=github:acme/shop"]


def test_without_a_remote_the_issues_are_asked_for(clone):
    with pytest.raises(InputError, match="add --issues or --sources, here"):
        tracemend.link()


def test_a_config_further_up_is_not_passed_over(clone):
    Path("../tracemend.toml").write_text('issues = "jira.csv"')
    with pytest.raises(InputError, match=r"run this in \.\., which has a tracemend\.toml"):
        tracemend.link()
