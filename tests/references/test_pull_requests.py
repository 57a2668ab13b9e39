"""Links, evidence and approvals that come from requests, close events and comments."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

import tracemend
from tests.references.test_commit_links import branch, clone_of, tracker
from tracemend.readers.project import read_inputs
from tracemend.references.extract import find_declared_links, mask_declared_links
from tracemend.references.masking import add_discussion_text

MERGED = "2024-04-02T18:01:00Z"


def issue(number, **more):
    url = f"https://github.com/acme/web/issues/{number}"
    return {"number": number, "title": "Task", "html_url": url} | more


def pull_request(number, merge=None, **more):
    about = {"head": {"ref": "topic"}, "merge_commit_sha": merge, "merged_at": merge and MERGED}
    return issue(number, user={"login": "dev-a"}, **about) | more


def ticket(key, *comments):
    return {"key": key, "summary": "Task", "comments": comments}


def load(repo, *files):
    for at, records in enumerate(files):
        Path(f"{at}.json").write_text(json.dumps(records))
    return read_inputs({"issues": [f"{at}.json" for at in range(len(files))], "commits": repo})


def declared(repo, *files):
    read = load(repo, *files)
    return find_declared_links(read.sources, read.targets, read.links)


def links(found, *columns):
    return set(found.links.select("source", "target", *columns).rows())


@pytest.fixture
def repo():
    repo = clone_of("acme/web")
    repo.commit("Start")
    return repo


def test_a_merged_pull_request_links_its_commits_though_no_message_names_it(repo):
    (member,) = branch(repo, "topic", "Add the cart")
    merge = repo.merge("topic", "Merge the cart")
    unmerged = pull_request(42, body="Fixes #8", merge_commit_sha=merge)
    found = declared(repo, [issue(7), issue(8), pull_request(41, merge, body="Fixes #7"), unmerged])
    assert links(found, "relation", "inherited") == {
        ("7", merge, "fixes", False),
        ("7", member, "fixes", True),
    }


def test_a_backup_has_close_events_reviews_and_comments(repo):
    fix, squash = repo.commit("Stop the crash"), repo.commit("Add the cart")
    closing = [
        {"event": "referenced", "commit_id": squash},
        {"event": "commented", "body": "Thanks"},
        {"event": "closed", "commit_id": fix},
    ]
    verdicts = [("b", "APPROVED"), ("b", "COMMENTED"), ("c", "APPROVED"), ("c", "DISMISSED")]
    timeline = [
        {"event": "reviewed", "user": {"login": f"dev-{n}"}, "state": s} for n, s in verdicts
    ]
    timeline.append({"event": "committed", "sha": "f" * 40})
    found = declared(
        repo,
        [
            {"type": "issue", "issue": issue(7, comments=1), "events": closing},
            {"type": "pull", "pull": pull_request(41, squash, commits=1), "events": timeline},
        ],
    )
    assert links(found, "relation", "origin") == {("7", fix, "fixes", "close event")}
    assert found.pull_requests.select(
        "target", "request", "author", "approvers", "merged"
    ).rows() == [(squash, "41", "dev-a", ["dev-b"], datetime(2024, 4, 2, 18, 1, tzinfo=UTC))]


def test_the_description_of_a_pull_request_with_a_key_has_to_say_that_it_fixes_another(repo):
    named, unnamed = repo.commit("One"), repo.commit("Two")
    body = "Out of scope:\n- SHOP-2\n\n**Fixes:** SHOP-3\n\n```\nSHOP-4 failed\n```"
    requests = [
        pull_request(41, named, head={"ref": "shop-1-cart"}, body=body),
        pull_request(42, unnamed, body="## Ticket\nSHOP-4"),
    ]
    found = declared(repo, [ticket(f"SHOP-{n}") for n in range(1, 5)], requests)
    assert links(found, "relation") == {
        ("SHOP-1", named, "fixes"),
        ("SHOP-2", named, "mentions"),
        ("SHOP-3", named, "fixes"),
        ("SHOP-4", unnamed, "fixes"),
    }


def test_gh_names_a_merge_commit_only_for_a_merged_pull_request(repo):
    merge = repo.commit("Add the cart")
    listed = {"number": 41, "title": "Cart", "body": "Fixes #7", "mergeCommit": {"oid": merge}}
    assert links(declared(repo, [issue(7)], [listed])) == {("7", merge)}


def test_unknown_approvers_are_told_from_none(repo):
    first, second = repo.commit("One"), repo.commit("Two")
    found = declared(
        repo, [pull_request(1, first), pull_request(2, second, reviews=[])]
    ).pull_requests
    assert dict(found.select("request", "approvers").rows()) == {"1": None, "2": []}


@pytest.mark.parametrize(
    ("about", "expected"),
    [
        ({"title": "[SHOP-1] Add the cart"}, "fixes"),
        ({"head": {"ref": "feat/shop-1-cart"}}, "fixes"),
        ({"body": "Ticket: https://jira.test/browse/SHOP-1"}, "fixes"),
        ({"body": "It is related to SHOP-1"}, "mentions"),
        ({"body": "<!-- Name the ticket, like SHOP-1 -->"}, None),
    ],
)
def test_a_commit_inherits_the_keys_of_its_pull_request(repo, about, expected):
    commit = repo.commit("Add the cart (#41)")
    found = declared(repo, [ticket("SHOP-1")], [pull_request(41, **about)])
    assert links(found, "relation") == ({("SHOP-1", commit, expected)} if expected else set())


def test_the_host_may_say_what_a_pull_request_closes(repo):
    commit = repo.commit("Add the cart")
    closed_by = [{"url": "https://github.com/acme/web/pull/41"}]
    records = [issue(7), issue(8, closedByPullRequestsReferences=closed_by)]
    found = declared(repo, [*records, pull_request(41, commit, closes=[7])])
    assert links(found, "origin") == {(n, commit, "pull request 41") for n in "78"}


def test_a_merge_request_is_not_the_issue_with_its_number(repo):
    commit = repo.commit("Merge branch 'cart'\n\nSee merge request acme/web!3")
    page = "https://gitlab.test/acme/web/-/{}/{}".format
    approval = {"system": True, "body": "approved this merge request", "author": {"username": "b"}}
    records = [
        *({"iid": n, "title": "Task", "web_url": page("issues", n)} for n in (3, 4)),
        {"iid": 3, "title": "Cart", "web_url": page("merge_requests", 3), "source_branch": "cart",
         "description": "Closes #4", "notes": [approval]},
    ]  # fmt: skip
    found = declared(repo, records)
    assert links(found, "origin") == {("4", commit, "pull request !3")}
    assert found.pull_requests.select("request", "approvers").rows() == [("!3", ["b"])]


def test_a_commit_belongs_to_the_first_pull_request_that_brought_it(repo):
    repo.switch("develop", create=True)
    direct = repo.commit("Push without a request")
    squash = repo.commit("Add the cart")
    repo.switch("main")
    release = repo.merge("develop", "Merge #50: Release, after #41")
    listed = [{"sha": direct}, {"sha": squash}]
    found = declared(
        repo, [pull_request(41, squash), pull_request(50, release, commits=listed)]
    ).pull_requests
    assert dict(found.select("target", "request").rows()) == {
        squash: "41",
        direct: "50",
        release: "50",
    }


def test_the_commits_of_a_rebase_are_known_by_their_time():
    times = ["17:00:00", "18:00:59", "18:01:00", "18:01:00"]
    lines = [
        {"sha": f"{n}" * 40, "message": "Step", "committer": "forge", "parents": [f"{n - 1}" * 40],
         "committed": f"2024-04-02T{time}Z"}
        for n, time in enumerate(times, 1)
    ]  # fmt: skip
    Path("commits.json").write_text(json.dumps(lines))
    before_rebase = [{"sha": letter * 40} for letter in "abcd"]
    found = declared(
        "commits.json", [pull_request(41, "4" * 40, commits=before_rebase)]
    ).pull_requests
    assert found["target"].to_list() == ["2" * 40, "3" * 40, "4" * 40]


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("Fixed in {short}.", "fixes"),
        ("Thanks! This was resolved by `{short}`", "fixes"),
        ("Committed to main: https://github.com/acme/web/commit/{full}", "fixes"),
        ("closed via commit {full}", "fixes"),
        ("See {short}", "mentions"),
        ("This was introduced by {short}", "mentions"),
        ("It is not fixed by {short}", "mentions"),
        ("The change merged in {short} broke this", "mentions"),
        ("I pushed {short} to reproduce it", "mentions"),
        ("Fixed in {short}, but reopen if need be. One test still fails", "fixes"),
        ("Was this fixed in {short}?", "mentions"),
        ("The other bug was fixed by accident. I suspect {short}", "mentions"),
        ("Tested the patch against trunk revision {full}.", None),
        ("Still there in 3.4.6-{short}", None),
        ("Here: https://github.com/acme/web/blob/{full}/cart.py", None),
        ("> Fixed in {short}\n\nNo.", None),
        ("{{code}}\nFixed in {short}\n{{code}}", None),
        ("Fixed in 0123abc", None),
    ],
)
def test_a_comment_has_to_call_a_commit_the_fix(comment, expected):
    full = "ab12cd34" * 5
    Path("commits.csv").write_text(f"sha,message\n{full},Stop the crash\n")
    found = declared("commits.csv", [ticket("SHOP-1", comment.format(full=full, short=full[:7]))])
    link = ("SHOP-1", full, expected, "comment", True)  # which is no label for training
    assert found.links.rows() == ([link] if expected else [])


def test_a_pull_request_that_is_only_named_is_a_hint_and_no_link(repo):
    commit = repo.commit("Add the cart")
    issues = [
        issue(1, comments=["Fixed by #41"]),
        issue(2, comments=["Does #41 help?"]),
        issue(3),
        issue(4),
        issue(5, comments=["See #1"]),
    ]
    found = declared(
        repo, [*issues, pull_request(41, commit, body="See #1, #3", head={"ref": "4-cart"})]
    )
    assert links(found, "relation") == {("1", commit, "fixes")}
    assert found.hinted_links.rows() == [(number, commit) for number in "234"]


def test_a_link_to_a_pull_request_leads_to_its_merge_without_an_export_of_them(repo):
    commit = repo.commit("Merge pull request #41 from acme/cart")
    tickets = [
        ticket("SHOP-1", "PR: https://github.com/acme/web/pull/41"),
        ticket("SHOP-2", "PR: https://github.com/acme/api/pull/41", "As in #41"),
    ]
    assert declared(repo, tickets).hinted_links.rows() == [("SHOP-1", commit)]


@pytest.mark.parametrize(
    ("message", "has_requests", "expected"),
    [
        ("See #5", True, ["#5"]),
        ("Add the cart (#99)", True, []),  # a request merged since the export
        ("Fix other/lib#5", True, []),
        ("Fixes https://bugs.test/show_bug.cgi?id=99", False, []),
        ("Closes #5", False, []),  # it may be a request
        ("See #99", False, []),
        ("Fix #99", False, ["#99"]),
    ],
)
def test_a_number_dangles_only_where_that_is_certain(repo, message, has_requests, expected):
    repo.commit(message)
    found = declared(repo, [issue(7), *[pull_request(8)] * has_requests])
    assert found.dangling["key"].to_list() == expected


def test_a_model_reads_titles_branches_and_comments_but_not_their_references(repo):
    commit = repo.commit("Tidy")
    comments = ["The basket overflows", "Build of SHOP-731: echo", f"{commit[:9]} echo"]
    about = {"title": "SHOP-731 Round totals", "head": {"ref": "731-shop_731-discounts"}}
    read = load(repo, [ticket("SHOP-731", *comments)], [pull_request(41, commit, **about)])
    requests = find_declared_links(read.sources, read.targets, read.links).pull_requests

    sources, targets = mask_declared_links(
        *add_discussion_text(read.linkable_sources(), read.targets, requests)
    )

    assert sources["body"].item().strip() == "The basket overflows"
    words = targets.table.filter(id=commit)["body"].item()
    assert "Round totals" in words
    assert "discounts" in words
    assert "731" not in words


def test_a_hint_raises_a_score_and_is_given_as_the_reason(repo):
    repo.commit("Round the totals (#40)", {"a.py": "pass"})
    commit = repo.commit("Round the totals (#41)", {"b.py": "pass"})

    about = {"summary": "Round the totals", "resolution": "Fixed"}

    def row(*comments):
        Path("issues.json").write_text(json.dumps([ticket("SHOP-1", *comments) | about]))
        rows = tracemend.link(issues="issues.json", commits=repo).table
        return rows.filter(target=commit).row(0, named=True)

    plain, hinted = row(), row("PR: https://github.com/acme/web/pull/41")
    assert hinted["score"] > plain["score"]
    assert hinted["reasons"].startswith("the discussion points at its pull request")
    assert hinted["status"] == "suggested"


@pytest.mark.parametrize(
    ("people", "is_self_approved"),
    [
        ('Author,Approvers\n"Doe, Jo","Doe, Jo"', True),
        ('Author,Approvers\n"Doe, Jo","Doe, Jo, Roe, Al"', False),
        ('{}\n"Doe, Jo",jo,"Doe, Jo",jo', True),
        ("{}\nJo Doe,jo,Jo Doe,another-jo", False),
        ('{}\nJo Doe,jo,"One, Author",one', True),  # who wrote the commit
        ('{}\nJo Doe,jo,"Jo Doe, Al Roe","jo, al"', False),
    ],
)
def test_approvers_are_told_apart_by_their_user_names(repo, people, is_self_approved):
    repo.commit("Round (#41)", author="One, Author <a@example.test>")
    header, row = people.format("Author,Author Username,Approvers,Approver Usernames").split("\n")
    Path("requests.csv").write_text(f"Id,Title,Kind,{header}\n41,Round,PR,{row}\n")
    findings = tracemend.check(issues=[tracker(7), "requests.csv"], commits=repo).findings
    assert ("self-approved" in findings["finding"]) == is_self_approved


def test_keys_with_letters_and_gitlabs_forms_are_masked(repo):
    commit = repo.commit("Round app-k3x9.2, GL-731 and [issue:acme/web/731]")
    read = load(repo, [ticket("app-k3x9.2"), ticket("731")])
    _, targets = mask_declared_links(read.sources, read.targets)
    assert targets.table.filter(id=commit)["title"].item().split() == ["Round", ",", "and"]
