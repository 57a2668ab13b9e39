"""`export --format release-notes`, on real repositories."""

from pathlib import Path

import pytest

import tracemend
from tests import gfm
from tests.repos import Repo
from tests.synthetic import write_files, write_jsonl
from tracemend import InputError
from tracemend.cli.commands import app

INPUTS = {"issues": "issues.jsonl", "commits": "repo"}


def issue(number, title, **fields):
    return {"id": f"SHOP-{number}", "title": title, "resolution": "Fixed"} | fields


def start(*issues):
    write_jsonl("issues.jsonl", issues)
    repo = Repo("repo")
    repo.commit("Start", {"a.py": ""})
    repo.git("tag", "v1")
    return repo


def export(range="v1..HEAD", **options):
    return tracemend.export(format="release-notes", range=range, **INPUTS, **options)


def entries(**options):
    return export(**options).table["section", "title"].rows()


def merge(repo, message, *subjects):
    branch = f"topic{len(repo.git('branch').splitlines())}"
    repo.switch(branch, create=True)
    for number, subject in enumerate(subjects):
        repo.commit(subject, {f"{branch}/{number}.py": subject})
    repo.switch("main")
    return repo.merge(branch, message)


def test_issues_are_grouped_by_type_and_each_change_is_listed_once():
    repo = start(
        issue(1, "Cart is slow", type="Bug", url="https://tracker.test/browse/SHOP-1"),
        issue(2, "Export orders", type="New Feature"),
        issue(3, "Search is wrong", type="Bug"),
        issue(4, "New checkout", type="Story", resolution=None),
    )
    fix = merge(repo, "Merge branch 'cart'", "SHOP-1 Add an index", "SHOP-1 Test the index")
    feature = repo.commit("SHOP-2 Export", {"b.py": "1"})
    partial = repo.commit("SHOP-4 First step", {"b.py": "2"})
    untracked = merge(repo, "Merge pull request #7 from a/b\n\nTidy the logs", "One", "Two")
    mention = repo.commit("Add a probe\n\nSee also SHOP-3.", {"b.py": "3"})
    unknown = repo.commit("SHOP-99 Raise the limit", {"b.py": "4"})
    repo.commit("Tell the news", {"CHANGELOG.md": "news"})
    repo.commit("Release 1.1", {"version.txt": "1.1"})
    result = export(out="notes.md")
    assert Path("notes.md").read_text() == result.text
    assert list(filter(None, result.text.splitlines()))[1:-1] == [
        "# Release notes for `v1..HEAD`",
        "## New Feature",
        f"- `SHOP-2` Export orders (`{feature[:10]}`)",
        "## Bug",
        f"- [`SHOP-1`](https://tracker.test/browse/SHOP-1) Cart is slow (`{fix[:10]}`)",
        "## Work on issues that are not marked as fixed",
        f"- `SHOP-4` New checkout (open; `{partial[:10]}`)",
        "## Changes whose ticket was not found",
        f"- `SHOP-99` Raise the limit (`{unknown[:10]}`)",
        "## Changes without a ticket",
        f"- Tidy the logs (`{untracked[:10]}`)",
        f"- Add a probe (`{mention[:10]}`; mentions `SHOP-3`)",
    ]
    assert "3 issues and 3 other changes. Left out: changelog commits (1), rel" in result.summary
    assert "Export orders" not in export(type="Bug").text
    assert "`SHOP-2`" not in export(type="Bug").text


def test_only_declared_and_accepted_links_count():
    repo = start(issue(1, "Cart is slow", type="Bug"), issue(2, "Login fails", type="Bug"))
    cart = repo.commit("Make the slow cart fast", {"cart.py": "1"})
    login = repo.commit("SHOP-2 Rename a variable", {"b.py": "1"})
    assert entries()[1:] == [("Changes without a ticket", "Make the slow cart fast")]
    tracemend.accept("SHOP-1", cart, by="dev-a", **INPUTS)
    tracemend.reject("SHOP-2", login, by="dev-a", **INPUTS)
    assert entries() == [
        ("Bug", "Cart is slow"),
        ("Changes without a ticket", "SHOP-2 Rename a variable"),
    ]
    with pytest.raises(InputError, match="cannot mark a link as a guess"):
        export(min_score=0.5)


def test_a_revert_counts_in_the_release_that_has_it():
    repo = start(issue(1, "Cart is slow", type="Bug"))
    fix = repo.commit("SHOP-1 Add an index", {"b.py": "1"})
    repo.git("tag", "v2")
    subject = 'Revert "SHOP-1 Add an index"'
    repo.commit(f"{subject}\n\nThis reverts commit {fix}.", {"b.py": None})
    assert entries(range="v1..v2") == [("Bug", "Cart is slow")]
    assert entries(range="v2..HEAD") == [("Reverts", subject)]
    assert entries() == []
    assert "reverts and what they undid (2)" in export().summary


def test_a_revert_fixes_only_the_issue_that_it_says_it_fixes():
    repo = start(issue(1, "Cart is slow", type="Bug"), issue(2, "The index is huge", type="Bug"))
    fix = repo.commit("SHOP-1 Add an index", {"b.py": "1"})
    repo.git("tag", "v2")
    subject = 'Revert "SHOP-1 Add an index"'
    message = f"Merge pull request #5 from a/revert-4-SHOP-1\n\n{subject}"
    merge(repo, message, f"{subject}\n\nThis reverts commit {fix}.\n\nFixes SHOP-2")
    assert entries(range="v2..HEAD") == [("Bug", "The index is huge")]


def test_the_command_prints_the_notes_without_a_file(capsys):
    start(issue(1, "Cart is slow")).commit("SHOP-1 Add an index")
    options = [f"--{name}={path}" for name, path in INPUTS.items()]
    app(["export", "--format=release-notes", "--range=v1..HEAD", *options], standalone_mode=False)
    assert capsys.readouterr().out == export().text


def test_a_label_stands_for_a_missing_type():
    labels = [["good first issue", "bug :beetle:"], ["kind/cleanup"], ["not a bug"], ["C-feature"]]
    repo = start(*(issue(n, "A title", labels=own) for n, own in enumerate(labels, 1)))
    repo.commit("Fix SHOP-1, SHOP-2, SHOP-3 and SHOP-4", {"b.py": "1"})
    assert [section for section, _ in entries()] == ["Feature", "Bug", "Cleanup", "Other issues"]


def test_users_text_stays_text():
    texts = ["@ann #12 **b** <img src=x>", "[a](https://e.test) `x` :+1:", "# h\n- [x] <!-- $a$"]
    url = "https://e.test/a) <b>"
    repo = start(*(issue(n, text, type=text, url=url) for n, text in enumerate(texts, 1)))
    for number, text in enumerate(texts, 1):
        repo.commit(f"Fix SHOP-{number}", {"b.py": text})
        repo.commit(text, {"c.py": text})
    page = gfm.render(export().text)
    assert {tag for tag in gfm.list_tags(page) if isinstance(tag, str)} == {
        *("h1", "h2", "ul", "li", "code")
    }
    assert gfm.find_live_text(page) == []
    assert len(page.findall(".//li")) == 6
    assert all(" ".join(text.split()) in page.text_content() for text in texts)


@pytest.mark.parametrize("split", [None, "heading"])
def test_notes_in_the_tree_are_neither_requirements_nor_targets(split):
    repo = Repo("repo")
    write_files(".", {"docs/req.md": "# REQ-1 Cart\nIt shall add.\n\n# REQ-2 Pay\nIt shall pay."})
    write_files(".", {"src/cart.py": "pass\n"})
    repo.commit("Implements REQ-1 and REQ-2")
    for out in ("docs/notes.md", "src/notes.md"):
        tracemend.export(out=out, sources="docs/req.md", commits="repo")
    assert "`REQ-1` Cart" in Path("src/notes.md").read_text()
    found = tracemend.inspect(sources="docs", targets="src", split=split)
    assert found.artifacts["id"].to_list() == ["REQ-1", "REQ-2", "cart.py"]
    assert found.declared.is_empty()
    assert not any(input.unread for input in found.inputs)


def test_only_earlier_notes_are_replaced():
    start(issue(1, "Cart is slow"))
    notes = export(out="notes.md").text
    assert export(out="notes.md").text == notes
    for text in ("# Changelog\n", f"{notes}\n# Older\n", notes * 2):
        Path("CHANGELOG.md").write_text(text)
        with pytest.raises(InputError, match="text of its own"):
            export(out="CHANGELOG.md")
        assert Path("CHANGELOG.md").read_text() == text
