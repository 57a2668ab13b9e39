"""The default model scores changes, and shows the commits that do their work."""

from datetime import timedelta

import pytest

import tracemend
from tests.repos import START, Repo
from tests.synthetic import with_status, write_jsonl


@pytest.fixture
def repo():
    repo = Repo("repo")
    repo.commit("Start", {"README": "shop"}, at=START - timedelta(days=30))
    repo.now = START + timedelta(days=1)
    return repo


def link(repo, *others, top=10, **fields):
    """Link an issue about rounding that was closed at the time of the latest commit."""
    issue = {"id": "SHOP-1", "title": "Cart total is not rounded to cents", "created": START}
    issue |= {"closed": repo.now, "resolution": "Fixed"} | fields
    issues = write_jsonl("issues.jsonl", [issue, *others])
    return tracemend.link(issues=issues, commits=repo, top=top)


def suggested(links):
    return set(with_status(links.table.filter(source="SHOP-1"), "suggested")["target"])


def commit_fix(repo):
    return repo.commit("Round the cart total to whole cents", {"cart.py": "round(total, cents)"})


def merge_topic(repo):
    repo.switch("main")
    return repo.merge("topic", "Merge branch 'topic'")


def test_a_branch_is_suggested_by_its_work_and_not_by_its_merge_or_its_housekeeping(repo):
    repo.switch("topic", create=True)
    work = {commit_fix(repo), repo.commit("Add a test", {"test_it.py": "assert True"})}
    repo.commit("Note the rounding of the cart total", {"CHANGELOG.md": "Cents are rounded"})
    merge = merge_topic(repo)
    links = link(repo)
    assert suggested(links) == work
    rows = with_status(links.table, "suggested")
    assert rows["target_title"][0].startswith("Round")
    assert rows["score"][1] == pytest.approx(rows["score"][0], abs=1e-4)
    assert rows["reasons"].str.contains("the message shares").all()
    assert dict(links.table["change"].value_counts().rows())[merge] == 4
    (alone,) = links.table.filter(target_title="Start").to_dicts()
    assert alone["change"] == alone["target"]
    assert f"with 1 more commit of the branch that {merge[:7]}" in str(links)


def test_the_commit_that_is_most_like_the_issue_leads_its_branch(repo):
    repo.switch("topic", create=True)
    others = [repo.commit(f"Tidy part {n}", {f"part{n}.py": "pass"}) for n in range(7)]
    fix = commit_fix(repo)
    assert min(others) < fix  # so a tie would put another first
    merge_topic(repo)
    assert link(repo).table["target"][0] == fix


@pytest.mark.parametrize("key", ["SHOP-2", "SHOP-9"])
def test_a_commit_for_another_ticket_inherits_no_guess(repo, key):
    repo.switch("topic", create=True)
    repo.commit(f"{key} Use a larger font", {"font.css": "14px"})
    fix = commit_fix(repo)
    merge_topic(repo)
    assert fix in (found := suggested(link(repo, {"id": "SHOP-2", "title": "Font is too small"})))
    assert len(found) == 1


def test_a_commit_for_a_ticket_that_the_export_lacks_is_not_the_fix(repo):
    repo.commit("SHOP-9 Round the cart total to whole cents", {"cart.py": "round(total, cents)"})
    assert suggested(link(repo)) == set()


@pytest.mark.parametrize(
    ("message", "files", "author"),
    [
        (
            "Say that the cart total is rounded to cents",
            {"CHANGELOG.md": "cents"},
            "Dev <d@x.test>",
        ),
        ("Sync", {".beads/issues.jsonl": '{"title": "Cart total is not rounded"}'}, "D <d@x.test>"),
        ("Bump version to 1.2.0", {"version.py": "1.2.0"}, "Dev <d@x.test>"),
        ("Fix formatting", {"cart.py": "total"}, "Dev <d@x.test>"),
        ("Update left-pad", {"package.json": "2"}, "dependabot[bot] <b@x.test>"),
    ],
)
def test_the_closing_time_does_not_carry_housekeeping(repo, message, files, author):
    commit = repo.commit(message, files, author=author)
    assert link(repo).table.filter(target=commit)["score"].item() < 0.1


def test_housekeeping_that_an_issue_asks_for_is_its_fix(repo):
    commit = repo.commit(
        "Bump left-pad to 2.0", {"package.json": "left-pad"}, author="a[bot] <a@x>"
    )
    assert suggested(link(repo, title="Upgrade left-pad to 2.0")) == {commit}


def test_a_sync_merge_is_never_suggested(repo):
    repo.switch("topic", create=True)
    fix = commit_fix(repo)
    repo.switch("main")
    repo.merge("topic", "Merge branch 'main' of example.test:acme/shop")
    assert suggested(link(repo)) == {fix}


@pytest.mark.parametrize("body", ["It broke in {}.", "Broken since #12"])
def test_the_commit_that_an_issue_blames_is_not_its_fix(repo, body):
    cause = repo.commit("Round the cart total to cents (#12)", {"cart.py": "round(total, cents)"})
    opened = repo.now + timedelta(minutes=1)

    def score(text):
        return link(repo, body=text, created=opened, closed=opened).table.filter(target=cause)[
            "score"
        ]

    assert score(body.format(cause[:9])).item() < 0.1 < score(f"Fixed in {cause[:9]}.").item()


def test_the_commits_of_one_candidate_do_not_crowd_out_the_others(repo):
    repo.switch("topic", create=True)
    for number in range(3):
        repo.commit(f"Enlarge font {number}", {"font.css": str(number)})
    merge_topic(repo)
    rows = link(repo, top=2, created=None, closed=None, resolution=None).table
    assert rows["change"].n_unique() == rows.height == 2


def test_a_file_of_commits_may_list_no_files_for_a_merge():
    commits = [
        {"sha": "a", "message": "Start", "parents": [], "paths": ["README"]},
        {"sha": "b", "message": "Repair it", "parents": ["a"], "paths": ["cart/rounded_total.py"]},
        {"sha": "c", "message": "Merge branch 'topic'", "parents": ["a", "b"]},
    ]
    issues = write_jsonl("i.jsonl", [{"id": "SHOP-1", "title": "Cart total is not rounded"}])
    rows = tracemend.link(issues=issues, commits=write_jsonl("c.jsonl", commits)).table
    assert rows["target", "change"].row(0) == ("b", "c")


def test_no_option_for_the_rows_changes_a_score(repo):
    repo.switch("topic", create=True)
    commit_fix(repo)
    repo.commit("Add a test", {"test_it.py": "assert True"})
    merge_topic(repo)
    expected = link(repo).table.sort("target")["score"]
    for options in ({"per": "target"}, {"top": "all"}, {"pairing": "all"}):
        rows = tracemend.link(issues="issues.jsonl", commits=repo, **options).table
        assert rows.sort("target")["score"].equals(expected), options
