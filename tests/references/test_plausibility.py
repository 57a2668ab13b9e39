"""References that their dates, or the files of their commit, show to be no fix."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import tracemend
from tests.references.test_commit_links import branch, clone_of, links, tracker

NOW = datetime(2024, 1, 1, 9, tzinfo=UTC)


def day(offset):
    return (NOW + timedelta(days=offset)).isoformat()


def issue(key, opened, closed=None, **more):
    closed = None if closed is None else day(closed)
    return {"id": key, "created": day(opened), "closed": closed} | more


def history(*commits, project="acme/web"):
    """A file of commits, each a message and its day. Their hashes count up from `sha(0)`."""
    rows = [
        {"sha": sha(n), "message": message, "committed": day(at), "projects": [project]}
        for n, (message, at) in enumerate(commits)
    ]
    Path("commits.json").write_text(json.dumps(rows))
    return "commits.json"


def sha(number):
    return f"a{number:06}".ljust(40, "b")


@pytest.mark.parametrize(
    ("message", "cited", "reason"),
    [
        ("Fixes #7", issue(7, 3), None),
        ("Fixes #7", issue(7, 60), "it was opened on 2024-03-01, long after the commit"),
        ("See acme/web#7", issue(7, 60), "it was opened on 2024-03-01, long after the commit"),
        ("SHOP-7 Round", issue("SHOP-7", 60), "it was opened on 2024-03-01, long after the commit"),
        ("Round (#7)", issue(7, -900, -100), None),
        ("Round (#7)", issue(7, -900), None),
        ("Round (#7)", issue(7, -900, -730), "it was closed on 2022-01-01, long before the commit"),
        ("Merge #7: Round", issue(7, -900, -730), "it was closed on 2022-01-01"),
        ("Tidy\n\n* Round (#7)", issue(7, -900, -730), "it was closed on 2022-01-01"),
        ("Round (see #7)", issue(7, -900, -730), None),
        ("Round (fixes #7)", issue(7, -900, -730), None),
        ("Round (SHOP-7)", issue("SHOP-7", -900, -730), None),
    ],
)
def test_a_reference_has_to_fit_the_dates_of_its_issue(message, cited, reason, caplog):
    found = tracemend.inspect(issues=tracker(cited), commits=history((message, 0)))
    assert (found.declared.height, found.implausible.height) == ((0, 1) if reason else (1, 0))
    assert not reason or f"to {cited['id']}: {reason}" in str(found)
    assert not caplog.text


def test_an_implausible_reference_fails_the_check_until_it_is_accepted():
    inputs = {"issues": tracker(issue(7, -900, -730)), "commits": history(("Round (#7)", 0))}
    audit = tracemend.check(**inputs)
    assert not audit.passed
    assert "the reference to 7 does not count: it was closed on 2022-01-01" in str(audit)
    tracemend.accept("7", sha(0), by="dev-a", **inputs)
    assert tracemend.check(**inputs).passed


def test_an_old_pull_request_passes_nothing_on_to_a_new_one_with_its_number():
    request = issue(8, -900, -890, kind="pull-request", body="Fixes #7")
    commits = history(("Round (#8)", -890), ("Merge pull request #8 from acme/pool", 0))
    assert links(issues=tracker(7, request), commits=commits) == {("7", sha(0), "fixes")}


def test_the_time_of_an_import_is_not_the_time_at_which_an_issue_was_opened():
    imported = tracker(*(issue(f"SHOP-{n}", 900) for n in range(20)))
    assert links(issues=imported, commits=history(("SHOP-7 Round", 0)))


def test_after_a_move_even_the_numbers_that_could_fit_do_not_count(caplog):
    closed = [issue(n, n - 2000, n - 1990) for n in range(1, 13)]
    before = [(f"Fixes #{n}", n - 1990) for n in range(1, 13)]
    after = [(f"Fixes #{n}", n) for n in (*range(1, 13), 13, *range(1, 13))]
    found = tracemend.inspect(
        issues=tracker(*closed, issue(13, -1900)), commits=history(*before, *after)
    )
    assert sorted(found.declared["target"]) == [sha(n) for n in range(12)]
    assert found.declared["inherited"].all()  # and so nothing is learned from them
    assert set(found.implausible["reason"]) == {
        "the commits of that time cite another tracker's numbers"
    }
    assert "belong to another repository" in caplog.text
    assert "25 of the 37 commits that cite them, from 2024-01-02 to 2024-01-14" in caplog.text


def test_a_few_late_fixes_in_a_healthy_history_count(caplog):
    issues = [issue(n, -900, -400 if n % 4 == 0 else n) for n in range(1, 31)]
    commits = history(*((f"Fixes #{n}", n) for n in range(1, 31)))
    found = tracemend.inspect(issues=tracker(*issues), commits=commits).declared
    assert (found.height, found["inherited"].any(), caplog.text) == (30, False, "")


@pytest.mark.parametrize(("closed", "expected"), [(0, 3), (100, 0)])
def test_a_tracker_with_another_name_counts_if_the_fixes_closed_its_issues(
    closed, expected, caplog
):
    issues = tracker(*(issue(n, -5, closed) for n in (1, 2, 3)), project="acme/shop")
    commits = history(*((f"Fixes #{n}", 0) for n in (1, 2, 3)), project="acme/old")
    assert len(links(issues=issues, commits=commits)) == expected
    assert ("the issues belong to 'acme/shop'" in caplog.text) == (not expected)


def test_a_tracker_with_another_name_counts_if_the_history_has_its_merges():
    request = {"id": 8, "kind": "pull-request", "merged": day(0), "commits": [sha(0)]}
    commits = history(("Start", 0), ("Fixes acme/old#7", 1), project="acme/old")
    issues = tracker(7, request, project="acme/shop")
    assert links(issues=issues, commits=commits) == {("7", sha(1), "fixes")}


@pytest.mark.parametrize(
    ("said", "days_before", "expected"),
    [
        ({"comments": ["It landed in {}"]}, 0, "fixes"),
        ({"comments": ["It landed in {}"]}, 3, "mentions"),
        ({"comments": ["It landed in {}"]}, 60, None),
        ({"comments": ["The culprit was merged in {}"]}, 0, "mentions"),
        ({"comments": ["Already fixed in {}"]}, 60, "fixes"),
        ({"commits": ["{}"]}, 0, "fixes"),
        ({"commits": ["{}"]}, 60, None),
    ],
)
def test_a_commit_from_before_a_bug_is_its_fix_only_if_a_comment_says_just_that(
    said, days_before, expected
):
    said = {field: [text.format(sha(0)) for text in texts] for field, texts in said.items()}
    found = links(issues=tracker(issue(7, 0, **said)), commits=history(("Cache", -days_before)))
    assert found == ({("7", sha(0), expected)} if expected else set())


def test_a_changelog_entry_is_a_mention_with_and_without_the_diffs():
    repo = clone_of("acme/web")
    repo.commit("Start", {"cart.py": ""})
    entry = repo.commit("SHOP-1 Note the fix", {"docs/CHANGELOG.md": "1"})
    both = repo.commit("SHOP-2 Round", {"docs/CHANGELOG.md": "2", "cart.py": "2"})
    asked = repo.commit("SHOP-3 Mend a link", {"docs/CHANGELOG.md": "3"})
    issues = tracker("SHOP-1", "SHOP-2", {"id": "SHOP-3", "title": "Dead link in the changelog"})
    expected = {
        ("SHOP-1", entry, "mentions"),
        ("SHOP-2", both, "fixes"),
        ("SHOP-3", asked, "fixes"),
    }

    assert links(issues=issues, commits=repo) == expected
    named = {"issues": issues, "commits": {"web": repo}}
    findings = tracemend.check(**named).findings
    assert findings["source"].drop_nulls().to_list() == ["SHOP-1"]
    assert f"web:{entry}" not in findings["target"]


def test_a_merge_passes_no_fix_to_a_changelog_entry_or_to_work_on_an_unknown_ticket():
    repo = clone_of("acme/web")
    repo.commit("Start")
    branch(repo, "cart", "SHOP-99 Use a larger font")
    repo.switch("cart")
    work, entry = repo.commit("Round", {"cart.py": ""}), repo.commit("Note", {"NEWS.rst": ""})
    repo.switch("main")
    merge = repo.merge("cart", "Merge the cart, fixes SHOP-1")
    assert links(issues=tracker("SHOP-1"), commits=repo) == {
        ("SHOP-1", merge, "fixes"),
        ("SHOP-1", work, "fixes"),
        ("SHOP-1", entry, "mentions"),
    }
    fixes = tracemend.export(issues=tracker("SHOP-1"), commits=repo, format="pyszz", out="f.json")
    assert fixes.table["fix_commit_hash"].to_list() == [work]
