"""Which commits each kind of event checks, starting from the shallow checkout that jobs get."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.ci.runners import check_out
from tests.repos import Repo
from tracemend import InputError, ci

NO_COMMIT = "0" * 40


@pytest.fixture
def origin():
    repo = Repo("origin")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    repo.commit("first")
    repo.commit("second")
    return repo


@pytest.fixture(params=["github", "gitlab"])
def push(request, origin, monkeypatch):
    def push(branch, before):
        after = origin.git("rev-parse", branch)
        if request.param == "github":
            event = {"ref": f"refs/heads/{branch}", "before": before, "after": after}
            variables = describe_github_event("push", event)
        else:
            variables = {
                "CI_PIPELINE_SOURCE": "push",
                "CI_COMMIT_BRANCH": branch,
                "CI_DEFAULT_BRANCH": "main",
                "CI_COMMIT_BEFORE_SHA": before,
                "CI_COMMIT_SHA": after,
            }
        return list_checked(monkeypatch, check_out(origin, branch), variables)

    return push


def describe_github_event(name, event):
    Path("event.json").write_text(json.dumps(event | {"repository": {"default_branch": "main"}}))
    return {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(Path("event.json").resolve())}


def list_checked(monkeypatch, workspace, variables):
    """Return the subjects in the chosen range, the oldest first, or "all" if there is none."""
    with monkeypatch.context() as patch:
        patch.chdir(workspace)
        for name, value in variables.items():
            patch.setenv(name, value)
        ci.fetch_history()
        if (chosen := ci.choose_range()) is None:
            return "all"
        log = ["git", "log", "--reverse", "--format=%s", chosen]
        return subprocess.check_output(log, text=True).splitlines()


def test_a_push_is_checked_from_where_the_branch_was(origin, push):
    assert push("main", origin.git("rev-parse", "main~")) == ["second"]
    origin.switch("topic", create=True)
    before = origin.commit("pushed earlier")
    origin.commit("new")
    assert push("topic", before) == ["new"]


def test_a_first_push_is_checked_from_the_default_branch_or_else_whole(origin, push):
    assert push("main", NO_COMMIT) == "all"
    origin.switch("topic", create=True)
    origin.commit("new")
    assert push("topic", NO_COMMIT) == ["new"]


def test_a_rebased_branch_answers_only_for_its_own_commits(origin, push):
    origin.git("switch", "--create", "topic", "main~")
    before = origin.commit("own", {"a.txt": "a"})
    origin.git("rebase", "main")
    assert push("topic", before) == ["own"]


def test_a_rewritten_default_branch_is_checked_from_what_it_kept_or_else_whole(origin, push):
    before = origin.git("rev-parse", "main")
    origin.git("reset", "--hard", "main~")
    origin.commit("rewritten")
    assert push("main", before) == ["rewritten"]
    assert push("main", "1" * 40) == "all"


def test_a_pull_request_has_neither_its_trial_merge_nor_the_base_s_commits(origin, monkeypatch):
    origin.git("switch", "--detach", "main~")  # as a fork's commits are on no branch here
    head = origin.commit("own")
    origin.git("update-ref", "refs/pull/1/head", head)
    origin.git("switch", "--detach", "main")
    merge = origin.merge(head, "trial merge")
    origin.git("update-ref", "refs/pull/1/merge", merge)
    base = origin.git("rev-parse", "main")

    pull = {"pull_request": {"head": {"sha": head}, "base": {"sha": base}}}
    for name, ref in (("pull_request", "refs/pull/1/merge"), ("pull_request_target", "main")):
        variables = describe_github_event(name, pull)
        assert list_checked(monkeypatch, check_out(origin, ref), variables) == ["own"]
    variables = {
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": head,
        "CI_COMMIT_SHA": merge,
    }
    assert list_checked(monkeypatch, check_out(origin, "refs/pull/1/merge"), variables) == ["own"]


def test_other_events_and_a_chosen_range(origin, monkeypatch):
    base, head = origin.git("rev-parse", "main~", "main").split()

    def checked(name, event, chosen="auto"):
        variables = describe_github_event(name, event) | {"TRACEMEND_RANGE": chosen}
        return list_checked(monkeypatch, origin, variables)

    queued = {"merge_group": {"base_sha": base, "head_sha": head}}
    assert checked("merge_group", queued) == ["second"]
    assert checked("merge_group", queued, "all") == "all"
    assert checked("schedule", {}) == "all"
    assert checked("schedule", {}, "main~..main") == ["second"]
    assert checked("push", {"ref": "refs/tags/v1", "before": NO_COMMIT, "after": head}) == "all"


def test_what_cannot_be_fetched_is_refused(origin, monkeypatch):
    pull = {"pull_request": {"head": {"sha": "1" * 40}, "base": {"sha": "2" * 40}}}
    variables = describe_github_event("pull_request", pull)
    with pytest.raises(InputError, match="lacks the commit 1111"):
        list_checked(monkeypatch, origin, variables)
    workspace = check_out(origin, "main")
    origin.path.rename("gone")
    with pytest.raises(InputError, match="fetch-depth: 0"):
        list_checked(monkeypatch, workspace, variables)
