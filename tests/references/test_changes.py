import polars as pl
import pytest

from tracemend.core.artifacts import STRING_LIST, Artifacts
from tracemend.readers.git.history import find_merges
from tracemend.references.changes import (
    MAX_BRANCH_COMMITS,
    Housekeeping,
    classify_housekeeping,
    find_change_ids,
)


def make_commits(graph, titles=None, **columns):
    """Make commits from each id's parents, which are separated by spaces."""
    ids, parents = pl.Series(list(graph)), [found.split() for found in graph.values()]
    given = {
        "id": list(graph),
        "kind": ["commit"] * len(graph),
        "title": [(titles or {}).get(commit, "Work") for commit in graph],
        "parents": parents,
        "merged_by": find_merges(ids, pl.Series(parents, dtype=STRING_LIST)),
    }
    return Artifacts.from_columns(given | columns)


def changes_of(graph, titles=None):
    return dict(zip(graph, find_change_ids(make_commits(graph, titles)), strict=True))


def test_a_branch_and_its_merge_are_one_change_with_any_sync_merge_in_it():
    graph = {"root": "", "a": "root", "main": "root", "sync": "a main", "merge": "main sync"}
    expected = {"root": "root", "main": "main"} | dict.fromkeys(["a", "sync", "merge"], "merge")
    assert changes_of(graph) == expected
    kinds = classify_housekeeping(make_commits(graph)).to_list()
    assert kinds == [None, None, None, Housekeeping.SYNC_MERGE, None]


@pytest.mark.parametrize(
    ("title", "lands"),
    [
        ("Merge branch 'master' of example.test:acme/shop", False),
        ("Merge remote-tracking branch 'upstream/main' into cart", False),
        ("Merge branch 'develop'", False),
        ("Merge branch 'cart' of example.test:acme/shop into cart", False),
        ("Merge branch 'cart' of example.test:dev/shop", True),
        ("Merge branch 'main-menu' into 'main'", True),
        ("Merge pull request #3 from dev/master", True),
    ],
)
def test_a_merge_of_a_main_line_lands_nothing(title, lands):
    changes = changes_of({"root": "", "a": "root", "merge": "root a"}, {"merge": title})
    assert changes["a"] == ("merge" if lands else "a")


def test_a_long_branch_is_divided():
    line = {f"c{n}": f"c{n - 1}" for n in range(1, MAX_BRANCH_COMMITS + 2)}
    graph = {"c0": "", **line, "merge": f"c0 c{len(line)}"}
    assert changes_of(graph) == {commit: commit for commit in graph}


def test_a_branch_that_collects_other_branches_is_divided():
    graph = {"root": "", "a": "root", "first": "root a", "b": "first", "second": "first b"}
    changes = changes_of(graph | {"direct": "second", "release": "root direct"})
    assert [changes[commit] for commit in ("a", "b", "direct")] == ["first", "second", "direct"]


@pytest.mark.parametrize(
    ("title", "paths", "author", "kind"),
    [
        ("Note the fix", ["CHANGELOG.md", "changelog.d/12.bugfix"], "dev", "changelog"),
        ("Update CHANGELOG.md", None, "dev", "changelog"),
        ("Update changelog", ["CHANGELOG.md", "cart.py"], "dev", None),
        ("Note the fix", ["news/12.bugfix.rst", "doc/whatsnew/3.1.rst"], "dev", "changelog"),
        ("Sync", [".beads/issues.jsonl"], "dev", "tracker"),
        ("Sync", [], "dev", None),
        ("Add a table", ["db/changelog/001-add-table.yaml"], "dev", None),
        ("Keep more", ["bin/history"], "dev", None),
        ("Keep more", ["shell/history.py"], "dev", None),
        ("chore(release): 1.4.0", ["package.json"], "dev", "release"),
        ("Bump version to 2.0", ["setup.py"], "dev", "release"),
        ("Release the lock on errors", ["lock.py"], "dev", None),
        ("Run black", ["cart.py"], "dev", "formatting"),
        ("Fix the format of dates", ["cart.py"], "dev", None),
        ("Bump left-pad", ["package.json"], "dependabot[bot]", "bot"),
        ("Round the total", ["cart.py"], "copilot-swe-agent[bot]", None),
        ("Round the total", ["cart.py"], "Talbot", None),
    ],
)
def test_housekeeping_is_told_from_work(title, paths, author, kind):
    commits = make_commits({"a": ""}, {"a": title}, paths=[paths], author=[author])
    assert classify_housekeeping(commits).to_list() == [kind]
