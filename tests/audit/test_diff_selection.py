"""An audit reads few diffs, and finds what it would with all of them."""

import pytest

import tracemend
from tests.audit.projects import configure, issue
from tests.repos import Repo
from tests.synthetic import write_jsonl
from tracemend.api.check import build_report
from tracemend.api.inputs import InputLoader


@pytest.fixture
def repo():
    repo = Repo("repo")
    for number in range(3):
        repo.commit(f"Step {number}", {f"src/{number}.py": f"step = {number}\n"})
    write_jsonl("issues.jsonl", [issue("SHOP-1")])
    configure(issues="issues.jsonl", commits="repo")
    return repo


def audited(**inputs):
    """The commits that were diffed, and the state of each in scope."""
    few, every = (
        build_report(
            InputLoader(inputs), {}, None, None, print, with_diffs=with_diffs, at_range_end=True
        )
        for with_diffs in (False, True)
    )
    assert few.artifacts.equals(every.artifacts)
    commits = few.relations[0].coverage.loaded.targets.table.drop_nulls("diff")
    return set(commits["id"]), dict(few.artifacts.select("id", "state").iter_rows())


def test_messages_alone_need_no_diff(repo):
    assert audited()[0] == set()


def test_a_rule_on_paths_needs_those_in_range(repo):
    rule = "[[check.waive]]\nreason = 'Docs'\npaths = '*.md'"
    configure(rule, issues="issues.jsonl", commits="repo")
    docs = repo.commit("Explain", {"README.md": "Hello\n"})
    assert audited(range="HEAD~..HEAD") == ({docs}, {docs: "waived"})


@pytest.mark.parametrize("name", ["", "api"])
def test_a_decision_reaches_copies_and_follows_a_rewritten_commit(repo, name):
    configure(issues="issues.jsonl", commits=f"{name}=repo" if name else "repo")
    prefix = name and f"{name}:"
    repo.switch("topic", create=True)
    original = repo.commit("Tidy", {"tidy.py": "tidy = True\n"})
    tracemend.waive(original, reason="Chore", by="reviewer")
    repo.switch("main")
    repo.commit("Other work", {"other.py": "pass\n"})
    copy = repo.cherry_pick(original)
    diffed, states = audited(all_branches=True)
    assert diffed == {prefix + original, prefix + copy}
    assert states[prefix + copy] == "waived"

    repo.git("reset", "--hard", "HEAD~")
    squashed = repo.commit("Tidy up (#2)", {"tidy.py": "tidy = True\n"})
    assert audited()[1][prefix + squashed] == "waived"
