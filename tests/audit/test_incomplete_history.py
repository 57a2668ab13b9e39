"""A check does not pass on commits that it has not seen."""

import re
from functools import partial

import pytest

import tracemend
from tests.audit.projects import issue, tracked
from tests.repos import Repo


@pytest.fixture
def repo():
    repo = Repo("repo")
    for message in ("No ticket", "SHOP-1 Cart", "SHOP-1 Total"):
        repo.commit(message)
    tracked(issue("SHOP-1"))
    return repo


@pytest.mark.parametrize("verb", [tracemend.check, partial(tracemend.export, out="a.html")])
def test_a_shallow_clone_passes_only_for_a_range_that_it_has(repo, verb):
    shallow = {"commits": {"api": repo.clone("shallow", "--depth=2")}}
    with pytest.raises(tracemend.InputError, match="shallow clone, which lacks commits"):
        verb(**shallow)
    assert re.search("Passed|none of 2 checks failed", str(verb(range="HEAD~1..HEAD", **shallow)))


def test_a_range_may_be_empty_but_not_backwards(repo):
    repo.git("tag", "--annotate", "--message=Release", "v2")
    assert tracemend.check(range="v2..HEAD").passed
    with pytest.raises(tracemend.InputError, match="runs backwards"):
        tracemend.check(range="v2..HEAD~2")
