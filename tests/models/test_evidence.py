from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tracemend
from tests.synthetic import EXAMPLE, history
from tracemend.core.options import LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.linking.fit import fit
from tracemend.linking.pipeline import prepare
from tracemend.models.base import Project
from tracemend.models.evidence.base import EvidenceWeights, TopTwo
from tracemend.models.registry import load_model, make_evidence_model, pretrained_weights_path
from tracemend.readers.project import read_inputs

SHOP = {"issues": EXAMPLE / "issues.jsonl", "commits": EXAMPLE / "commits.jsonl"}
DOCUMENTS = {"sources": EXAMPLE / "requirements.md", "targets": EXAMPLE / "src"}


@pytest.fixture
def weights():
    return EvidenceWeights.load(pretrained_weights_path("history"))


@pytest.mark.parametrize("kind", ["history", "documents"])
def test_a_source_s_own_link_is_no_part_of_its_evidence(kind):
    loaded = read_inputs(history(20).inputs() if kind == "history" else DOCUMENTS)
    nothing = np.zeros(len(loaded.targets), bool)
    blind = Project(loaded.sources, loaded.targets, Pairs.empty(), nothing)
    own = blind.candidates[blind.candidates.sources == 0]
    shipped = EvidenceWeights.load(pretrained_weights_path(kind))
    hidden, shown = (
        make_evidence_model(shipped, p) for p in (blind, replace(blind, known=own[:1]))
    )
    assert shown.score(own) == pytest.approx(hidden.score(own), abs=0.02)
    assert np.abs(shown.score(own[:1]) - hidden.score(own[:1])) < 1e-3


def test_a_commit_that_cites_another_issue_is_less_likely():
    def score(prefix):
        project = history()
        project.commits[0]["message"] = prefix + project.commits[0]["message"]
        table = tracemend.link(**project.inputs()).table
        return table.filter(source="SHOP-1", target=project.commits[0]["sha"])["score"].item()

    assert score("SHOP-999 ") < score("")


def test_each_pair_s_rival_is_the_best_other_partner():
    owners, partners = np.array([0, 0, 0, 1]), np.array([5, 6, 7, 5])
    leaders = TopTwo.from_values(owners, partners, np.array([0.25, 0.75, 0.75, 0.5]), 3, floor=0)
    rivals, values = leaders.best_other(np.array([0, 0, 0, 1, 1, 2]), np.array([5, 6, 7, 5, 9, 5]))
    assert rivals.tolist() == [7, 7, 6, -1, 5, -1]
    assert values.tolist() == [0.75, 0.75, 0.75, 0, 0.5, 0]


def test_a_saved_model_gives_the_same_result(weights):
    weights.save(Path("mine"))
    assert tracemend.link(model="mine", **SHOP).table.equals(tracemend.link(**SHOP).table)


def test_a_model_that_cannot_be_used_is_refused_with_the_cause(weights):
    Path("damaged").write_bytes(pretrained_weights_path("history").read_bytes()[:5000])
    renamed = replace(weights.second, names=["words.unheard_of", *weights.second.names[1:]])
    replace(weights, second=renamed).save(Path("other-evidence"))
    weights.save(Path("newer"), format=99)
    for model, cause in [
        ("damaged", "damaged"),
        ("other-evidence", "words.unheard_of"),
        ("newer", "newer format 99"),
        (pretrained_weights_path("documents"), "trained on documents"),
        ("evidense", "must be evidence"),
    ]:
        with pytest.raises(tracemend.InputError, match=cause):
            tracemend.link(model=model, **SHOP)


def test_train_saves_the_model_as_it_was_adapted():
    inputs = history(cited=20).inputs()
    training = tracemend.train(model="evidence", learner="self-training", out="mine", **inputs)
    assert "Learnt by self-training" in str(training)
    assert training.links == 20
    project = prepare(read_inputs(inputs)).project
    make_model = load_model("evidence", Representation(), 0)
    adapted = fit(project, make_model, project.known, LinkSettings(learner="self-training")).model
    saved = load_model("mine", Representation(), 0)(project).score(project.candidates)
    assert np.array_equal(saved, adapted.score(project.candidates))
    assert not np.array_equal(saved, make_model(project).score(project.candidates))
