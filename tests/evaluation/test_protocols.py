"""Hidden links must not show through."""

import numpy as np
import pytest

from tests import synthetic
from tests.evaluation.layouts import btlink_set, tbert_set
from tests.repos import Repo
from tracemend import Learning, Representation, accept, link, reject
from tracemend.api.inputs import InputLoader
from tracemend.core.options import EvaluationDesign, LinkSettings
from tracemend.evaluation.comparison import run_fold
from tracemend.evaluation.datasets import read_dataset
from tracemend.evaluation.protocols import make_folds, prepare_dataset
from tracemend.linking.pipeline import prepare
from tracemend.models.evidence.model import EvidenceModel
from tracemend.models.registry import load_model

EVIDENCE = load_model("evidence", Representation(), 0)


def folds_for(inputs, *design, **named):
    return make_folds(
        prepare(InputLoader(inputs).load(None, both_sides=True)),
        EvaluationDesign(*design, **named),
        LinkSettings(),
    )


def ids(fold, pairs):
    ends = fold.project.sources["id"], fold.project.targets["id"]
    return list(zip(ends[0].gather(pairs.sources), ends[1].gather(pairs.targets), strict=True))


def test_a_fold_scores_as_link_would_had_its_links_never_been_written():
    made = synthetic.history(40, cited=40)
    fold = folds_for(made.inputs())[0]
    result = run_fold(fold, EVIDENCE, LinkSettings(learner="self-training"))
    for issue, sha in ids(fold, fold.hidden):
        commit = next(commit for commit in made.commits if commit["sha"] == sha)
        commit["message"] = commit["message"].removeprefix(f"{issue} ")
    rows = link(**made.inputs(), learner="self-training", top="all").table
    theirs = {(row["source"], row["target"]): row for row in rows.to_dicts()}
    asked = [theirs[pair] for pair in ids(fold, result.pairs)]
    assert result.scorecard.predictions.scores == pytest.approx(
        [row["score"] for row in asked], abs=1e-4
    )
    assert result.scorecard.predictions.predicted.tolist() == [
        row["status"] == "suggested" for row in asked
    ]


def test_links_that_only_their_keys_betray_are_not_found():
    made = synthetic.history(40)
    for issue, commit in zip(made.issues, made.commits[1::2][::-1], strict=True):
        key = issue["id"]
        issue["title"] += f" {key}"
        commit["message"] = f"{key}: {commit['message']}"
        commit["files"], commit["diff"] = [f"news/{key}.md"], f"+test{key.replace('-', '')}()"
    for fold in folds_for(made.inputs(), folds=2, labels=0, without=["times"]):
        assert run_fold(fold, EVIDENCE, LinkSettings()).scorecard.metrics()["P@1"] < 0.15


def test_a_merges_commits_and_a_cherry_pick_go_with_their_issue():
    repo = Repo("repo")
    repo.commit("Start", {"a": "0"})
    repo.switch("topic", create=True)
    member = repo.commit("Round prices", {"price": "round"})
    repo.switch("main")
    merge = repo.merge("topic", "Fixes SHOP-1")
    repo.commit("SHOP-2 Add tax", {"tax": "rate = 19"})
    repo.commit("Take it out for now", {"tax": None})
    repo.commit("SHOP-3 Add tax", {"tax": "rate = 19"})
    repo.commit("SHOP-4 Add a cart", {"cart": "items"})
    issues = synthetic.write_jsonl("issues.jsonl", synthetic.history(4).issues)
    found = folds_for({"issues": issues, "commits": repo.path}, folds=3)
    hidden = [sorted(issue for issue, _ in ids(fold, fold.hidden)) for fold in found]
    assert sorted(hidden) == [["SHOP-1"], ["SHOP-2", "SHOP-3"], ["SHOP-4"]]
    fold = found[hidden.index(["SHOP-1"])]
    assert ids(fold, fold.hidden) == [("SHOP-1", merge)]
    assert ids(fold, fold.ignored) == [("SHOP-1", member)]
    assert not fold.linked.has_source_in(fold.test_sources).any()
    result = run_fold(fold, EVIDENCE, LinkSettings())
    assert ids(fold, result.pairs[result.scorecard.predictions.truths]) == [("SHOP-1", member)]


def test_by_time_every_label_is_older_than_every_hidden_link():
    found = folds_for(synthetic.history(40, cited=40).inputs(), "time", folds=3)
    assert [len(fold.project.known) for fold in found] == [10, 20, 30]
    for fold in found:
        times = fold.project.timeline.committed
        assert times[fold.linked.targets].max() < times[fold.hidden.targets].min()


@pytest.mark.parametrize(("labels", "low", "high"), [(None, 20, 39), ("0%", 0, 0)])
def test_citations_of_issues_beyond_the_export_are_hidden_at_the_same_rate(labels, low, high):
    made = synthetic.history(40, cited=40)
    for commit in made.commits:
        commit["message"] += " SHOP-999"
    for fold in folds_for(made.inputs(), labels=labels)[:2]:
        cites, targets = fold.project.cites_unknown, fold.project.known.targets
        assert not cites[fold.hidden.targets].any()
        assert low <= np.delete(cites, targets).sum() <= high


@pytest.mark.parametrize("protocol", ["random", "paper"])
def test_decisions_about_a_hidden_source_are_hidden_with_it(protocol):
    made = synthetic.history(4)
    inputs = made.inputs()
    for issue, commit in made.links:
        accept(issue, commit, by="reviewer", **inputs)
        reject(issue, made.commits[1]["sha"], by="reviewer", **inputs)
    for fold in folds_for(inputs, protocol, folds=2, labels="100%"):
        decided = fold.project.accepted | fold.project.rejected
        assert len(fold.hidden) == len(fold.project.known) == 2
        assert not decided.has_source_in(fold.test_sources).any()


def test_declined_issues_are_asked_about_once_and_other_unlinked_ones_never():
    made = synthetic.history(20, cited=10)
    for issue in made.issues[15:]:
        issue["resolution"] = "Won't Fix"
    found = folds_for(made.inputs())
    asked = [
        name for fold in found for name in fold.project.sources["id"].gather(fold.test_sources)
    ]
    assert sorted(asked) == sorted(issue["id"] for issue in made.issues[:10] + made.issues[15:])


@pytest.mark.parametrize("pool", [None, "retrieval", "random", "all"])
def test_the_papers_protocol_keeps_test_artifacts_out_of_the_pool(pool):
    task = prepare_dataset(read_dataset(tbert_set(size=100)).loaded)
    found = make_folds(
        task, EvaluationDesign("paper", labels="50%"), LinkSettings(learning=Learning(pool=pool))
    )
    for fold in found:
        assert (len(fold.project.known), len(fold.hidden), len(fold.test_pairs)) == (32, 20, 400)
        shown = fold.pool | fold.linked
        assert len(fold.pool) >= 32
        assert not shown.has_source_in(fold.test_pairs.sources).any()
        assert not np.isin(shown.targets, fold.test_pairs.targets).any()


def test_fixed_test_pairs_are_scored_and_their_issues_never_trained_on(monkeypatch):
    found = read_dataset(btlink_set())
    task, rounds, partial_fit = prepare_dataset(found.loaded), [], EvidenceModel.partial_fit
    fold, *_ = make_folds(task, EvaluationDesign("paper"), LinkSettings(), found.labelled_pairs)
    assert (len(fold.project.known), len(fold.project.rejected), len(fold.pool)) == (3, 3, 54)

    def watched(model, training_round):
        rounds.append(training_round)
        return partial_fit(model, training_round)

    monkeypatch.setattr(EvidenceModel, "partial_fit", watched)
    result = run_fold(fold, EVIDENCE, LinkSettings(learner="self-training"))
    assert set(ids(fold, result.pairs)) == synthetic.pairs(found.labelled_pairs.filter(part="TEST"))
    assert len(rounds[-1].pseudo)
    assert not any(
        training_round.examples.pairs.has_source_in(fold.test_sources).any()
        for training_round in rounds
    )
