"""Which issue a reference means, and how links pass through pull requests and merges."""

import json
from pathlib import Path

import pytest

import tracemend
from tests.repos import Repo
from tracemend.references.changes import MAX_BRANCH_COMMITS


def tracker(*issues, name="issues", project=None):
    """A file of issues, each an id or a record. With a `project`, each has its address."""
    records = [issue if isinstance(issue, dict) else {"id": issue} for issue in issues]
    lines = [
        {"title": "Task", "url": project and f"https://github.com/{project}/issues/{r['id']}"} | r
        for r in records
    ]
    Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return f"{name}.jsonl"


def pull_request(number, body):
    return {"id": number, "kind": "pull-request", "body": body}


def clone_of(project):
    return Repo(project, remote=f"https://github.com/{project}.git")


def links(**inputs):
    found = tracemend.inspect(**inputs).declared
    return set(found.select("source", "target", "relation").iter_rows())


def test_a_link_says_where_it_stands():
    repo = Repo("web")
    repo.commit("Fix #1\n\nSee #2")
    found = tracemend.inspect(issues=tracker(1, 2), commits=repo).declared
    assert found.select("source", "origin").rows() == [("1", "subject"), ("2", "message")]


def test_a_key_that_the_tracker_lacks_is_reported_and_not_linked():
    repo = Repo("web")
    commit = repo.commit("SHOP-99 Use SHA-256")
    found = tracemend.inspect(issues=tracker("SHOP-1"), commits=repo)
    assert found.declared.is_empty()
    assert found.dangling.rows() == [(commit, "SHOP-99")]


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/me/app",
        "https://token@github.com/Me/App.git/",
        "git@github.com:me/app.git",
        "ssh://git@github.com:22/me/app.git",
        "file:///srv/mirrors/app.git",
        None,
    ],
)
def test_a_repository_knows_its_own_address(remote):
    repo = Repo("app", remote=remote)
    commit = repo.commit("Tidy\n\nFixes: https://github.com/me/app/issues/9\nFixes me/api#8")
    assert links(issues=tracker(8, 9), commits=repo) == {("9", commit, "fixes")}


def test_a_fork_cites_the_issues_of_its_original():
    fork = clone_of("fork/web")
    original = fork.commit("fix #1")
    fork.commit("fix fork/web#2")
    issues = tracker(1, 2, project="acme/web")
    assert links(issues=issues, commits=fork) == {("1", original, "fixes")}


def test_a_number_of_another_kind_of_tracker_is_not_a_github_issue():
    repo = clone_of("acme/web")
    repo.commit("AB#1 Work around https://bugs.example.test/show_bug.cgi?id=2")
    assert links(issues=tracker(1, 2, project="acme/web"), commits=repo) == set()


def test_one_tracker_of_keys_serves_several_repositories():
    api, web = clone_of("acme/api"), clone_of("acme/web")
    in_api, in_web = api.commit("SHOP-1 Serve the cart"), web.commit("SHOP-1 Show the cart")
    assert links(issues=tracker("SHOP-1"), commits={"api": api, "web": web}) == {
        ("SHOP-1", f"api:{in_api}", "fixes"),
        ("SHOP-1", f"web:{in_web}", "fixes"),
    }


def test_a_bare_number_does_not_reach_the_tracker_of_another_repository():
    api, web = clone_of("acme/api"), clone_of("acme/web")
    own, across = api.commit("fix #1"), web.commit("fix acme/api#2, fix #1")
    assert links(issues=tracker(1, 2, project="acme/api"), commits={"api": api, "web": web}) == {
        ("1", f"api:{own}", "fixes"),
        ("2", f"web:{across}", "fixes"),
    }


@pytest.mark.parametrize("with_addresses", [True, False])
def test_each_repository_numbers_its_own_tracker(with_addresses):
    api, web = clone_of("acme/api"), clone_of("acme/web")
    in_api, in_web = api.commit("fix #12"), web.commit("fix #12, see acme/api#12")
    issues = {
        name: tracker(12, name=name, project=f"acme/{name.lower()}" if with_addresses else None)
        for name in ("API", "web")
    }
    assert links(issues=issues, commits={"API": api, "web": web}) == {
        ("API:12", f"API:{in_api}", "fixes"),
        ("web:12", f"web:{in_web}", "fixes"),
        ("API:12", f"web:{in_web}", "mentions"),
    }


def test_a_number_that_two_trackers_could_mean_links_neither():
    repo = Repo("web")
    repo.commit("fix #12")
    issues = {name: tracker(12, name=name) for name in ("old", "new")}
    assert links(issues=issues, commits=repo) == set()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("stop crash (#40) (#41)", {"40": "mentions", "7": "fixes"}),
        ("Merge pull request #41 from acme/cart", {"7": "fixes"}),
        ("Stop the crash\n\nThis closes #41", {"7": "fixes"}),
        ('Revert "stop crash (#41)"', {"7": "reverts"}),
        ('Revert "Add a cache" (#41)', {"7": "fixes"}),
        ("Follow up on #41", {}),
        ("Merge pull request #40 from acme/older-numbering", {}),
    ],
)
def test_a_pull_request_passes_on_the_issues_that_it_closes(message, expected):
    repo = Repo("web")
    commit = repo.commit(message)
    issues = tracker(7, 8, 9, 40, pull_request(41, "Closes #7, see #8\n<!-- like: closes #9 -->"))
    assert links(issues=issues, commits=repo) == {(i, commit, r) for i, r in expected.items()}


def test_a_given_link_to_a_pull_request_is_passed_on_too():
    repo = Repo("web")
    commit = repo.commit("Stop the crash")
    Path("links.csv").write_text(f"source,target\n41,{commit}\n")
    issues = tracker(7, pull_request(41, "Closes #7"))
    assert links(issues=issues, commits=repo, links="links.csv") == {("7", commit, "fixes")}


def branch(repo, name, *messages):
    repo.switch(name, create=True)
    commits = [repo.commit(message) for message in messages]
    repo.switch("main")
    return commits


def test_a_merge_speaks_for_those_of_its_commits_that_cite_nothing():
    repo = Repo("web")
    repo.commit("Start")
    silent, citing = branch(repo, "cart", "Add the cart", "fix #4")
    repo.commit("Meanwhile")
    merge = repo.merge("cart", "Merge the cart, fixes #3, see #5")
    found = tracemend.inspect(issues=tracker(3, 4, 5), commits=repo).declared
    assert set(found.select("source", "target", "origin", "inherited").rows()) == {
        ("3", merge, "subject", False),
        ("3", silent, f"merge {merge}", True),
        ("4", citing, "subject", False),
        ("5", merge, "subject", False),
    }


def test_a_long_branch_inherits_nothing():
    repo = Repo("web")
    repo.commit("Start")
    branch(repo, "release", *["Step"] * (MAX_BRANCH_COMMITS + 1))
    merge = repo.merge("release", "Release, fixes #3")
    assert links(issues=tracker(3), commits=repo) == {("3", merge, "fixes")}


def test_main_does_not_inherit_from_the_branch_that_it_is_merged_into():
    repo = Repo("web")
    repo.commit("Start")
    branch(repo, "shop-1", "Add the cart")
    repo.commit("Meanwhile")
    repo.switch("shop-1")
    merge = repo.merge("main", "Merge branch 'main' into shop-1")
    assert links(issues=tracker("SHOP-1"), commits=repo) == {("SHOP-1", merge, "mentions")}


def test_a_branch_that_goes_on_after_its_merge_keeps_what_it_inherited():
    repo = Repo("web")
    repo.commit("Start")
    (merged,) = branch(repo, "cart", "Add the cart")
    merge = repo.merge("cart", "fixes #3")
    repo.switch("cart")
    repo.commit("Go on")
    expected = {("3", merge, "fixes"), ("3", merged, "fixes")}
    assert links(issues=tracker(3), commits=repo, all_branches=True) == expected
