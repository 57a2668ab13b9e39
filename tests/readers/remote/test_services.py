"""What each service's snapshot holds, and what it costs."""

import pytest

from tests.readers.remote.servers import JiraCloud, Reply, sha
from tests.readers.remote.snapshots import fill, sync, titles
from tracemend.core.errors import InputError

REVIEWS = [("a", "COMMENTED"), ("b", "CHANGES_REQUESTED"), ("c[bot]", "APPROVED")]


@pytest.mark.parametrize("signed_in", [False, True])
def test_github_embeds_what_belongs_to_an_item(github, sign_in, signed_in):
    if signed_in:
        sign_in(github)
    github.comment(github.issue(), "First")
    github.comment(1, "Second")
    github.event(1, "labeled")
    github.event(1, "closed", sha(7))
    github.pull(merge=sha(8), reviews=REVIEWS, commits=[sha(5), sha(6)], closes=[1])
    github.pull()
    github.pull(merge=sha(9), commits=[sha(n) for n in range(130)])
    header, (issue, merged, unmerged, long) = sync(github)
    assert header == {
        "tracemend_snapshot": 1,
        "service": "github",
        "site": github.url,
        "project": "acme/shop",
        "lacking": [],
    }
    assert [comment["body"] for comment in issue["comments"]] == ["First", "Second"]
    assert [(e["event"], e["commit_id"]) for e in issue["events"]] == [("closed", sha(7))]
    assert issue["user"] == {"login": "reporter"}
    assert (merged["merge_commit_sha"], merged["head"]["ref"]) == (sha(8), "change-2")
    assert merged["merged_at"] == github.pulls[2]["merged_at"]
    assert [(r["user"]["login"], r["state"]) for r in merged["reviews"]] == REVIEWS[1:]
    assert merged["commits"] == [{"sha": sha(5)}, {"sha": sha(6)}]
    assert merged.get("closes") == ([1] if signed_in else None)
    assert unmerged["merge_commit_sha"] is None
    assert len(long["commits"]) == 130


def small_project(github):
    """300 issues, 300 merged pull requests, 1,200 comments and 1,500 events."""
    for number in range(300):
        issue = github.issue()
        pull = github.pull(merge=sha(number), reviews=[("reviewer", "APPROVED")])
        for item in (issue, issue, pull, pull):
            github.comment(item, "A comment")
            github.event(item, "labeled")
        github.event(issue, "closed", sha(number))


def test_sixty_requests_give_all_but_the_older_reviews(github, caplog):
    small_project(github)
    github.allowance = 60
    header, records = sync(github)
    assert [len(record["comments"]) for record in records] == [2] * 600
    assert all(issue["events"] for issue in records[::2])
    assert all(pull["merge_commit_sha"] for pull in records[1::2])
    assert sum("/reviews" not in request.path for request in github.requests) == 38
    assert ["reviews" in pull for pull in records[1::2]] == [False] * 286 + [True] * 14
    assert header["lacking"] == ["reviews", "pull requests' commits"]
    assert "going on without some reviews" in caplog.text

    sync(github)
    assert github.allowance == 7
    sync(github, offline=True)
    assert "lacks some reviews" in caplog.text
    github.allowance = 60
    assert sum("reviews" in record for record in sync(github)[1]) == 14 + 51


def test_a_token_gives_everything_in_few_requests(github, sign_in):
    small_project(github)
    sign_in(github)
    header, records = sync(github)
    assert (header["lacking"], len(github.requests)) == ([], 50)
    assert all(pull["reviews"] for pull in records[1::2])
    sync(github)
    assert len(github.requests) == 51
    github.pulls[2]["reviews"] = [("reviewer", "DISMISSED")]
    github.comment(2, "On second thought")
    assert sync(github)[1][1]["reviews"][0]["state"] == "DISMISSED"
    assert len(github.requests) == 56


def test_a_list_too_long_for_the_hour_is_finished_in_the_next(github):
    github.page_size, github.allowance = 10, 6
    names = fill(github, 80)
    with pytest.raises(InputError, match="to carry on"):
        sync(github)
    github.allowance = 6
    assert titles(github) == names


@pytest.mark.parametrize(
    ("reply", "lacking"),
    [
        (Reply({"errors": [{"type": "RATE_LIMITED", "message": "Slow down"}]}), []),
        (Reply({"errors": [{"message": "No such field"}]}), ["linked issues"]),
        (Reply({}, 404), ["linked issues"]),
    ],
)
def test_rest_stands_in_where_graphql_fails(github, sign_in, reply, lacking):
    sign_in(github)
    github.pull(merge=sha(1), reviews=REVIEWS)
    github.fail(reply, at="/graphql")
    header, (pull,) = sync(github)
    assert (header["lacking"], len(pull["reviews"])) == (lacking, 2)


def test_one_broken_or_deleted_pull_request_holds_up_no_other(github):
    for number in range(3):
        github.pull(merge=sha(number))
    broken = {"3": Reply({}, 500), "2": Reply({}, 404)}
    github.before = lambda r: r.path.endswith("reviews") and broken.get(r.path.split("/")[-2])
    header, pulls = sync(github)
    assert [pull.get("reviews") for pull in pulls] == [[], None, None]
    assert header["lacking"] == ["reviews"]
    github.before = None
    assert sync(github)[0]["lacking"] == []


def test_githubs_events_end_where_it_stops_paging(github):
    github.page_size = 2
    for number in range(5):
        github.event(github.issue(), "closed", sha(number))
    github.before = lambda r: "events" in r.path and r.query.get("page") == "3" and Reply({}, 422)
    assert ["events" in issue for issue in sync(github)[1]] == [False, True, True, True, True]


def test_gitlab_keeps_issues_and_merge_requests_apart(gitlab, sign_in):
    sign_in(gitlab)
    gitlab.page_size = 2
    gitlab.issue(notes=["One", "Two", "Three"], closed_by=sha(1))
    gitlab.merge("A change", sha(2), approvers=["reviewer"], commits=[sha(1)])
    _, (issue, request) = sync(gitlab)
    assert issue["iid"] == request["iid"] == 1
    assert [note["body"] for note in issue["notes"]] == ["One", "Two", "Three"]
    assert issue["resource_state_events"][0]["source_commit"] == sha(1)
    assert request["approved_by"] == [{"user": {"username": "reviewer"}}]
    assert request["commits"] == [{"id": sha(1)}]


def test_gitlab_shows_more_once_there_is_a_token(gitlab, sign_in):
    gitlab.issue("Secret", confidential=True)
    for _ in range(30):
        gitlab.issue(notes=["A note"])
    header, records = sync(gitlab)
    assert (header["lacking"], len(records)) == (["comments"], 30)
    assert len(gitlab.requests) < 10
    sign_in(gitlab)
    header, (secret, *others) = sync(gitlab)
    assert (header["lacking"], secret["title"]) == ([], "Secret")
    assert all(issue["notes"] for issue in others)


def test_listing_anew_drops_what_was_deleted(gitlab, sign_in):
    gitlab.issue("Kept"), gitlab.issue("Spam")
    assert titles(gitlab) == ["Kept", "Spam"]
    del gitlab.items["issues"][2]
    sign_in(gitlab)
    assert titles(gitlab) == ["Kept"]


def test_gitlab_with_its_issues_turned_off(gitlab, caplog):
    gitlab.merge("A change", sha(1))
    gitlab.fail(Reply({"message": "403 Forbidden"}, 403), at="/issues")
    assert titles(gitlab) == ["A change"]
    assert "its issues are turned off" in caplog.text
    gitlab.before = lambda request: Reply({"message": "403 Forbidden"}, 403)
    with pytest.raises(InputError, match="403"):
        sync(gitlab)


def test_jira_completes_comments_that_are_cut_short(jira):
    jira.page_size = 3
    jira.issue(comments=list("abcdefg"))
    jira.issue(comments=["z"])
    bodies = [[c["body"] for c in i["fields"]["comment"]["comments"]] for i in sync(jira)[1]]
    assert bodies == [list("abcdefg"), ["z"]]
    assert not any("/102/" in request.path for request in jira.requests)


def test_a_moved_jira_issue_is_not_doubled(jira):
    jira.address = jira.address.removesuffix("/browse/SHOP")
    jira.issue()
    sync(jira)
    jira.issues[1]["key"] = "OPS-9"
    jira.edit(1, title="Moved")
    assert [issue["key"] for issue in sync(jira)[1]] == ["OPS-9"]


def test_jira_names_an_unknown_project(jira):
    jira.address += "X"
    with pytest.raises(InputError, match=r"does not exist.*set JIRA_API_TOKEN"):
        sync(jira)


def test_jira_cloud_with_an_empty_page_or_a_repeated_token(start):
    jira = start(JiraCloud)
    names = fill(jira, 2)
    empty = Reply({"issues": [], "nextPageToken": "t0"})
    jira.fail(empty, at="/jql")
    assert titles(jira) == names
    jira.fail(empty, empty, at="/jql")
    with pytest.raises(InputError, match="leads back"):
        sync(jira)
