from pathlib import Path

import pytest

import tracemend
from tests.audit.projects import junit, pump
from tests.repos import Repo
from tracemend import InputError
from tracemend.readers.config import fill_from_clone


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
    assert fill_from_clone({}) == {"commits": Path(".."), "issues": ["github:acme/shop"]}
    assert fill_from_clone({"commits": "api=.."})["issues"] == ["api=github:acme/shop"]


def test_without_a_remote_the_issues_are_asked_for(clone):
    with pytest.raises(InputError, match=r"no GitHub or GitLab remote .* add --issues"):
        tracemend.link()


def test_a_config_further_up_holds_with_its_own_paths(clone):
    Path("../known.csv").write_text("source,target\n")
    Path("../tracemend.toml").write_text('issues = "shop=jira.csv"\nlinks = ["known.csv"]')
    Path(".tracemend").mkdir()
    Path(".tracemend/decisions.jsonl").touch()
    assert tracemend.reject("SHOP-1", "HEAD", by="a").path == Path("../.tracemend/decisions.jsonl")
    assert not tracemend.check().passed
    with pytest.raises(InputError, match="this is also an input"):
        tracemend.check(out="../tracemend.toml", format="text")


def test_levels_and_test_results_hold_from_a_folder_below(monkeypatch):
    Repo(".")
    results = junit('<testcase classname="tests.test_dose" name="test_limit"/>')
    pump(f"[check]\nresults = '{results}'")
    at_top = tracemend.export(out="top.csv").table
    monkeypatch.chdir("src")
    assert tracemend.export(out="../below.csv").table.equals(at_top)


def test_a_named_side_or_the_end_of_the_clone_keeps_a_config_away(clone):
    Path("../../tracemend.toml").write_text('issues = "shop/jira.csv"')
    with pytest.raises(InputError, match="add --issues"):
        tracemend.check()
    Path("../tracemend.toml").write_text('links = "absent.csv"')
    assert tracemend.check(issues="../jira.csv").passed


def test_a_config_further_up_is_not_passed_over_for_one_without_input(clone):
    Path("tracemend.toml").touch()
    Path("../tracemend.toml").write_text('issues = "jira.csv"')
    with pytest.raises(InputError, match=r"run this in \.\., which has a tracemend\.toml"):
        tracemend.link()
