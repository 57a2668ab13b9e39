import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests import synthetic
from tests.browser import A4_WIDTH, assert_fits_paper
from tests.evaluation.layouts import btlink_set, tbert_set
from tests.repos import Repo
from tracemend import InputError, Learning, Representation, evaluate
from tracemend.models.evidence.base import EvidenceWeights
from tracemend.models.registry import pretrained_weights_path

QUICK = {"learner": "none", "folds": 2}


@pytest.fixture
def inputs():
    return synthetic.history(30, cited=30).inputs()


def value(evaluation, measure, model="evidence"):
    return evaluation.table.filter(model=model, measure=measure)["value"].item()


def test_each_model_is_measured_under_each_learner_that_it_can_take(inputs):
    found = evaluate(**inputs, learner=["none", "self-training"], folds=2)
    assert found.table.select("model", "learner").unique(maintain_order=True).rows() == [
        ("evidence", "none"),
        ("evidence", "self-training"),
        ("tfidf", None),
    ]
    assert found.folds["hidden"].to_list() == [15] * 6
    assert found.folds["P@1"].min() > 0.8
    assert found.table.filter(~pl.col("value").is_between("low", "high")).is_empty()
    assert value(found, "ECE", "tfidf") is None


def test_documents_are_evaluated_on_the_links_of_a_file():
    made = synthetic.history(12)
    synthetic.write_files("reqs", {f"{i['id']}.txt": i["body"] for i in made.issues})
    synthetic.write_files("code", {f"{c['sha']}.py": c["message"] for c in made.commits})
    links = synthetic.write_links("links.csv", [(f"{s}.txt", f"{t}.py") for s, t in made.links])
    inputs = {"sources": "reqs", "targets": "code", "links": links}
    for protocol in ("random", "paper"):
        assert value(evaluate(**inputs, **QUICK, protocol=protocol), "MAP") > 0.9
    with pytest.raises(InputError, match="--protocol time needs dates"):
        evaluate(**inputs, protocol="time")


def test_only_links_in_the_range_are_judged():
    made, repo = synthetic.history(8), Repo("repo")
    for issue in made.issues:
        repo.commit(f"{issue['id']} {issue['title']}", at=issue["closed"])
    issues = synthetic.write_jsonl("issues.jsonl", made.issues)
    found = evaluate(issues=issues, commits=repo.path, range="HEAD~5..", model="tfidf", folds=2)
    assert found.folds["hidden"].sum() == 5
    assert value(found, "F1", "tfidf") == 1


@pytest.mark.parametrize("make", [tbert_set, btlink_set])
def test_a_data_set_gets_the_papers_protocol_and_the_mean_of_its_folds(make):
    found = evaluate(dataset=make(), model="evidence", without=["times", "people"], **QUICK)
    for measure in ("best F1", "paper's MAP@3"):
        assert value(found, measure) == pytest.approx(found.folds[measure].mean())
    assert value(found, "best F1") > 0.9


def test_the_command_writes_the_table_that_python_gets(inputs):
    options = "--issues issues.jsonl --commits commits.jsonl --learner none --folds 2 --labels 5"
    command = [sys.executable, "-m", "tracemend", "evaluate", *options.split(), "--out", "x.csv"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "Hid 30 links in 2 folds, at random. A fold learnt from about 5 links." in said
    tables = pl.read_csv("x.csv"), evaluate(**inputs, **QUICK, labels=5).table
    assert_frame_equal(*(table.filter(pl.col("measure") != "seconds") for table in tables))


def test_the_report_opens_offline_with_its_chart_and_names_stay_text(inputs, page):
    model = shutil.copy(pretrained_weights_path("history"), "<img src=x onerror=alert(1)>")
    found = evaluate(**inputs, **QUICK, model=[model, "tfidf"], out="report.html")
    page.goto(Path("report.html").resolve().as_uri())
    assert page.get_by_label("Precision and recall").is_visible()
    assert model in page.inner_text("#figures")
    assert f"{value(found, 'MAP', 'tfidf'):.3f}" in page.inner_text("#figures")
    assert page.locator("#folds tr").count() == 5


def test_the_report_names_its_data_marks_the_best_and_fits_a4(page):
    history = synthetic.history(30, cited=30)
    for commit in history.commits[:20]:  # only its time and author tell these, so the models differ
        commit |= {"message": commit["message"].split()[0], "diff": "", "files": []}
    inputs = history.inputs()
    saved = shutil.copy(pretrained_weights_path("history"), "a_model_with_a_long_name_" * 4)
    models = [saved, "evidence", "tfidf", "bm25", "lsi", "jensen-shannon"]
    found = evaluate(**inputs, **QUICK, model=models, seed=7, out="report.html")
    page.goto(Path("report.html").resolve().as_uri())
    facts = " ".join(page.inner_text(".facts").split())
    assert "issues: issues.jsonl commits: commits.jsonl" in facts
    assert "Seed 7" in facts
    assert page.get_by_role("note").count() == 0

    best = found.table.filter(measure="best F1")["value"].max()
    bold = page.locator('tr:has(th:text-is("best F1")) strong').all_inner_texts()
    assert set(bold) == {f"{best:.3f}"}
    assert page.locator("#figures table").count() == 2
    assert page.locator('tr:has(th:text-matches("^best threshold")) strong').count() == 0
    assert_fits_paper(page, A4_WIDTH)


def test_a_set_that_the_model_was_trained_on_is_warned_of(inputs):
    name = EvidenceWeights.load(pretrained_weights_path("history")).trained_on[0]
    issues = shutil.copy(inputs["issues"], f"{name.upper()}_issues.jsonl")
    found = evaluate(**inputs | {"issues": issues}, **QUICK, out="report.html")
    for text in (str(found), Path("report.html").read_text()):
        assert f"names suggest {name}, on which evidence was trained" in " ".join(text.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "--folds must be 2 or more"),
        ({"folds": 31}, "31 separate sources for its folds, and has 30; .* lower --folds"),
        ({"labels": "0.1"}, "--labels must be a number of links, or a share"),
        ({"labels": "101%"}, "--labels must be"),
        ({"without": "colour"}, "--without must be one of times, people"),
        ({"learner": ["none", "guess"]}, "--learner must be"),
        ({"model": "tfidf", "learner": "self-training"}, "needs a model that can learn"),
        ({"representation": Representation(max_tokens=64)}, "--max-tokens does not apply"),
        ({"dataset": "set"}, "--dataset is a whole input; leave out --commits"),
        ({"out": "issues.jsonl"}, "also an input"),
        ({"out": "report.pdf"}, r"cannot write this format; .*\.html"),
    ],
)
def test_what_cannot_be_done_is_refused(inputs, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**inputs, **options)


def test_without_known_links_it_says_how_to_give_some():
    with pytest.raises(InputError, match="no known links to hide; give some with --links"):
        evaluate(**synthetic.history(5).inputs())


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"top": "all"}, "a number as --top"),
        ({"protocol": "paper"}, "--protocol random"),
        ({"protocol": "paper", "learning": Learning(pool="all")}, "another --pool"),
    ],
)
def test_more_pairs_than_can_be_held_are_refused(inputs, options, remedy, monkeypatch):
    monkeypatch.setattr("tracemend.evaluation.protocols.MAX_PAIRS", 10)
    with pytest.raises(InputError, match=f"its limit is 10; .*{remedy}"):
        evaluate(**options, **inputs)
