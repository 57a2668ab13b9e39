import subprocess
import sys
from datetime import timedelta

import polars as pl
import pytest

import tracemend
from tests.repos import Repo
from tests.synthetic import history, pairs, with_status, write_jsonl, write_links


def firsts(table):
    return pairs(table.filter(rank=1))


def test_links_are_recovered_without_labels():
    project = history()
    table = tracemend.link(**project.inputs()).table
    suggested = with_status(table, "suggested")
    assert firsts(table) == project.links
    assert pairs(suggested) == project.links
    assert suggested["reasons"].str.contains("shares '").all()
    assert with_status(table, "candidate")["score"].max() < 0.5


@pytest.mark.parametrize(
    "absent",
    [("closed",), ("closed", "resolution", "assignee"), ("created", "closed", "body", "assignee")],
)
def test_absent_fields_are_normal(absent):
    project = history()
    project.issues = [{k: v for k, v in i.items() if k not in absent} for i in project.issues]
    assert len(firsts(tracemend.link(**project.inputs()).table) & project.links) >= 57


def test_commits_need_only_an_id_and_a_message():
    project = history()
    project.commits = [{"sha": c["sha"], "message": c["message"]} for c in project.commits]
    assert len(firsts(tracemend.link(**project.inputs()).table) & project.links) >= 57


def test_dates_without_times_cover_the_day():
    project = history()
    for issue in project.issues:
        issue |= {"created": issue["created"].date(), "closed": issue["closed"].date()}
    inputs = project.inputs()
    assert firsts(tracemend.link(**inputs).table) == project.links
    assert project.links <= pairs(tracemend.link(pairing="window", top=200, **inputs).table)


def test_a_late_commit_is_found_by_retrieval_and_lost_by_the_window():
    project = history()
    project.issues[5]["closed"] = project.issues[5]["created"] + timedelta(minutes=5)
    late = {link for link in project.links if link[0] == "SHOP-6"}
    assert late <= firsts(tracemend.link(**project.inputs()).table)
    assert not late & pairs(tracemend.link(pairing="window", **project.inputs()).table)


def test_an_issue_may_get_several_commits_or_none():
    project = history()
    fix = project.commits[0]
    again = fix | {"sha": "f" * 40, "date": fix["date"] - timedelta(minutes=10)}
    project.commits = [fix, again, *project.commits[3:]]  # SHOP-2 loses its commit
    suggested = with_status(tracemend.link(**project.inputs()).table, "suggested")
    assert set(suggested.filter(source="SHOP-1")["target"]) == {fix["sha"], again["sha"]}
    assert "SHOP-2" not in suggested["source"]


def test_declared_links_come_first_with_certainty():
    project = history(cited=5)
    given = ("SHOP-9", project.commits[-1]["sha"])  # nothing speaks for it
    table = tracemend.link(links=write_links("known.csv", [given]), **project.inputs()).table
    declared = with_status(table, "declared")
    assert declared.select("rank", "score").unique().rows() == [(1, 1.0)]
    assert dict(declared.select("source", "origin").rows()) == {
        **{f"SHOP-{n}": "subject" for n in range(1, 6)},
        "SHOP-9": "known.csv",
    }
    assert table.filter(pl.col("status") != "declared")["score"].max() < 1


def test_keys_do_not_reach_the_model():
    plain, keyed = history(), history()
    for (source, _), commit in zip(sorted(keyed.links), keyed.commits, strict=False):
        commit["diff"] += f" {source}"
    for issue in keyed.issues:
        issue["body"] += f" {issue['id']}"
    assert tracemend.link(**keyed.inputs()).table.equals(tracemend.link(**plain.inputs()).table)


def test_a_range_limits_the_rows_and_changes_no_score():
    repo = Repo("repo")
    old = repo.commit("Speed up the search index", {"search.py": "index"})
    new = repo.commit("Round the cart total", {"cart.py": "total"})
    titles = ["Search index is slow", "Cart total is not rounded"]
    issues = write_jsonl("i.jsonl", [{"id": f"S-{n}", "title": t} for n, t in enumerate(titles)])
    whole = tracemend.link(issues=issues, commits=repo).table
    part = tracemend.link(issues=issues, commits=repo, range=f"{old}..HEAD").table
    assert part.drop("rank").equals(whole.filter(target=new).drop("rank"))
    assert part["rank"].to_list() == [1, 1]
    assert tracemend.link(issues=issues, commits=repo, range="HEAD..HEAD").table.is_empty()


def test_one_tracker_serves_several_repositories():
    api, web = Repo("api"), Repo("web")
    served = api.commit("Paginate the orders endpoint", {"orders.py": "paginate"})
    shown = web.commit("SHOP-2 fix the banner", {"banner.css": "top: 0"})
    records = [{"id": "SHOP-1", "title": "Paginate orders"}, {"id": "SHOP-2", "title": "Banner"}]
    links = tracemend.link(issues=write_jsonl("i.jsonl", records), commits={"api": api, "web": web})
    assert firsts(links.table) == {("SHOP-1", f"api:{served}"), ("SHOP-2", f"web:{shown}")}


@pytest.mark.parametrize("text", ["", "the", "?!", "登录失败"])
@pytest.mark.parametrize("learner", ["auto", "self-training", "label-propagation"])
def test_the_smallest_project_gives_one_row(text, learner):
    issues = write_jsonl("i.jsonl", [{"id": "1", "title": text}])
    commits = write_jsonl("c.jsonl", [{"sha": "a", "message": text}])
    (row,) = tracemend.link(issues=issues, commits=commits, learner=learner).table.to_dicts()
    assert (row["source"], row["target"], row["rank"]) == ("1", "a", 1)
    assert 0 <= row["score"] < 1


def test_a_history_is_linked_without_importing_what_only_documents_need():
    inputs = {option: str(path) for option, path in history(cited=5).inputs().items()}
    program = f"import sys, tracemend; tracemend.link(**{inputs}).table; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    readers = {f"tracemend.readers.{name}" for name in ("code.languages", "documents.reader")}
    assert {*readers, "pathspec", "tokenizers"} & set(imported) == set()
