"""Several inputs at once, and reading back what `inspect` wrote."""

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tracemend
from tests.repos import Repo
from tracemend import InputError

ISSUES = [
    {
        "id": 3,
        "title": "'-v' crashes the café",
        "body": '- one, "two"\n- three',
        "created": "2023-12-30T10:00:00.250Z",
        "closed": "2024-01-02",
        "reporter": "@author-one",
        "assignee": "Author Two",
        "type": "Bug",
        "resolution": "Fixed",
        "url": "https://github.com/acme/web/issues/3",
    },
    {"id": 4, "title": "=SUM(A1) is shown"},
    {"id": 5, "title": "Escape formulas", "body": "Closes #4", "pull_request": {}},
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    repo = Repo(folder / "web", remote="https://github.com/acme/web")
    repo.commit("Start\n\n- with größe", {"a, b.txt": "one\n", "[id].tsx": "two\n"})
    repo.switch("flag", create=True)
    repo.commit("Mend the flag", {"a, b.txt": 'say "three"\n'})
    repo.switch("main")
    repo.commit("Escape formulas (#5)", {"it's.py": "four\n"})
    repo.merge("flag", "Merge, fixes acme/web#3")
    repo.switch("flag")
    repo.commit("Go on", {"c.txt": "five\n"})
    issues = folder / "issues.jsonl"
    issues.write_text("\n".join(map(json.dumps, ISSUES)))
    return {"issues": issues, "commits": repo.path}


@pytest.mark.parametrize("out", ["all.jsonl", "all.csv"])
@pytest.mark.parametrize("sides", [["issues"], ["commits"], ["issues", "commits"]])
def test_what_inspect_writes_reads_back(inputs, sides, out):
    first = tracemend.inspect(**{side: inputs[side] for side in sides}, all_branches=True, out=out)
    again = tracemend.inspect(**dict.fromkeys(sides, out))
    assert_frame_equal(again.artifacts, first.artifacts)
    assert_frame_equal(again.declared, first.declared)
    assert first.declared.height == (3 if len(sides) == 2 else 0)


@pytest.mark.parametrize("out", ["all.jsonl", "all.csv"])
def test_the_names_of_inputs_are_not_read_back(inputs, out):
    tracemend.inspect(**{side: {"web": path} for side, path in inputs.items()}, out=out)
    again = tracemend.inspect(issues=out, commits=out)
    assert_frame_equal(again.artifacts, tracemend.inspect(**inputs).artifacts)


def test_an_empty_commit_reads_back_from_json_lines():
    repo = Repo("web")
    repo.commit("")
    first = tracemend.inspect(commits=repo, out="all.jsonl")
    assert_frame_equal(tracemend.inspect(commits="all.jsonl").artifacts, first.artifacts)


def test_two_trackers_with_the_same_ids_need_names_and_files_of_their_own(inputs):
    Path("more.csv").write_text("id,title\n3,Other\n")
    with pytest.raises(InputError, match=r"more\.csv: the id '3' is also in .*--issues NAME="):
        tracemend.inspect(issues=[inputs["issues"], "more.csv"])

    named = tracemend.inspect(issues=[inputs["issues"], "api=more.csv"], out="all.csv")
    assert named.artifacts["id"].to_list() == ["3", "4", "5", "api:3"]
    with pytest.raises(InputError, match=r"all\.csv, line \d+: .*give each input its own file"):
        tracemend.inspect(issues="all.csv")


def test_a_file_of_the_other_side_is_refused(inputs):
    tracemend.inspect(commits=inputs["commits"], out="commits.jsonl")
    with pytest.raises(InputError, match=r"commits\.jsonl: no issues"):
        tracemend.inspect(issues="commits.jsonl")


def test_a_file_may_have_an_equals_sign_in_its_name():
    Path("state=open.csv").write_text("id,title\n1,Task\n")
    assert tracemend.inspect(issues="state=open.csv").artifacts["id"].to_list() == ["1"]


def test_a_range_may_name_its_repository():
    api, web = Repo("api"), Repo("web")
    api.commit("Old")
    api.commit("New")
    web.commit("Whole")
    found = tracemend.inspect(commits={"api": api, "web": web}, range="api=HEAD~..HEAD")
    assert found.artifacts.select(pl.col("collection", "title")).rows() == [
        ("api", "New"),
        ("web", "Whole"),
    ]
    with pytest.raises(InputError, match="no repository named 'app' is among --commits"):
        tracemend.inspect(commits={"api": api}, range="app=HEAD~..HEAD")
