"""The loop with a model that is not ours: it must need nothing but the protocol."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import tracemend
from tests.synthetic import history, pairs
from tracemend.core.options import Learning, LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.learning.loop import TrainingData, train_rounds
from tracemend.learning.sampling import (
    hard_negatives,
    random_negatives,
)
from tracemend.linking.fit import fit
from tracemend.linking.pipeline import prepare
from tracemend.linking.training_data import pool_depth, sample_pool
from tracemend.models.base import Examples, TrainingRound
from tracemend.models.registry import load_model
from tracemend.readers.project import read_inputs

SIZE = 40
EVERY = Pairs.grid(np.arange(SIZE), np.arange(SIZE))
LINKS = EVERY[EVERY.sources == EVERY.targets]
NOISE = np.random.default_rng(0).normal(0, 0.15, (SIZE, SIZE, 2))


def features(asked):
    is_link = asked.sources == asked.targets
    return np.c_[is_link, ~is_link] + NOISE[asked.sources, asked.targets]


@dataclass(frozen=True)
class Linear:
    fitted: LogisticRegression | None = None
    rounds: tuple = ()

    def score(self, asked):
        if self.fitted is None:
            return np.full(len(asked), 0.1)
        return self.fitted.predict_proba(features(asked))[:, 1]

    def embed(self, asked):
        return features(asked)

    def partial_fit(self, training_round):
        trained = training_round.examples
        fitted = LogisticRegression(C=100).fit(
            features(trained.pairs), trained.labels, trained.weights
        )
        return replace(self, fitted=fitted, rounds=(*self.rounds, training_round))


def training_data(known=10, **settings):
    pool = EVERY[EVERY.sources >= known]
    sampler = random_negatives(np.arange(SIZE))
    return TrainingData(LINKS[:known], Pairs.empty(), pool, sampler, Learning(**settings))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("learner", ["self-training", "label-propagation"])
def test_pseudo_links_are_found_and_balanced_each_round(learner, rng):
    state = train_rounds(Linear(), training_data(rounds=2, neighbours=5), learner, rng)
    pretraining, *rounds = state.model.rounds
    assert len(pretraining.pseudo) == 0
    assert len(rounds) == len(state.pseudo_links) == 2
    for training_round in rounds:
        pseudo = training_round.pseudo
        found = pseudo.pairs[pseudo.labels == 1]
        assert LINKS[10:].is_in(found).all()
        assert pseudo.weights.max() == 1
        assert np.array_equal(found.sources, np.sort(pseudo.pairs.sources[pseudo.labels == 0]))
    negatives = [
        training_round.pseudo.pairs[training_round.pseudo.labels == 0] for training_round in rounds
    ]
    assert not negatives[0].is_in(negatives[1]).all()


def test_the_supervised_baseline_makes_as_many_updates(rng):
    rounds = train_rounds(Linear(), training_data(rounds=4), "none", rng).model.rounds
    assert [len(training_round.pseudo) for training_round in rounds] == [0] * 5


def test_rounds_that_find_nothing_go_on_with_the_labels(rng):
    state = train_rounds(Linear(), training_data(threshold=1 - 1e-12), "self-training", rng)
    assert state.pseudo_links == (0, 0, 0)
    assert len(state.model.rounds) == 4


@pytest.mark.parametrize("learner", ["none", "self-training", "label-propagation"])
def test_with_nothing_to_learn_from_the_model_is_unchanged(learner, rng):
    model = Linear()
    assert train_rounds(model, training_data(known=0), learner, rng).model is model


def test_the_joint_loss_averages_each_kind_on_its_own(rng):
    labelled = Examples.from_pairs(LINKS[:2], LINKS[2:4])
    pseudo = Examples.from_pairs(LINKS[4:30], Pairs.empty(), np.full(26, 0.5))
    rows, factors = next(TrainingRound(labelled, pseudo, 0.3, 3, rng).iter_batches(16))
    assert np.bincount(rows >= 4).tolist() == [4, 12]
    assert factors[rows < 4].sum() == pytest.approx(1)
    assert factors[rows >= 4].sum() == pytest.approx(0.3 * 0.5)


def test_drns_draws_as_many_other_targets_as_a_source_has_links(rng):
    links = Pairs(np.array([0, 0, 0, 1, 2]), np.array([0, 1, 2, 0, 0]))
    excluded = Pairs.grid(np.array([2]), np.arange(8))
    draws = [random_negatives(np.arange(8))(links, excluded, rng) for _ in range(300)]
    assert all(draw.unique().sources.tolist() == [0, 0, 0, 1] for draw in draws)
    drawn = Pairs.concat(*draws)
    assert not drawn.is_in(links).any()
    assert np.bincount(drawn.targets[drawn.sources == 0])[3:] == pytest.approx(180, rel=0.2)


def test_hard_negatives_are_the_other_candidates_of_linked_sources(rng):
    excluded = Pairs(np.array([3]), np.array([4]))
    drawn = hard_negatives(EVERY)(LINKS[3:4], excluded, rng)
    assert set(drawn.sources) == {3}
    assert set(drawn.targets) == set(range(SIZE)) - {3, 4}


def test_a_large_pool_keeps_the_likeliest_pairs_of_unlabelled_sources(rng):
    model = train_rounds(Linear(), training_data(), "none", rng).model
    pool = sample_pool([EVERY[:800], EVERY[800:]], LINKS[:10], model.score, 100, rng)
    assert len(pool) == 100
    assert pool.sources.min() >= 10
    assert pool.is_in(LINKS).sum() == len(set(pool.sources)) == 20


def test_a_pool_above_the_usual_size_is_filled(rng):
    every = Pairs.grid(np.arange(110), np.arange(200))
    known = Pairs(np.arange(10), np.arange(10))
    for size, depth in ((2000, 5), (3000, 30)):
        assert pool_depth(size, 110, known) == depth
        blocks = [every[:8000], every[8000:]]
        pool = sample_pool(blocks, known, lambda pairs: -1.0 * pairs.targets, size, rng, depth)
        assert len(pool) == 100 * depth
        assert pool.targets.max() == depth - 1


@pytest.mark.parametrize(("cited", "learner"), [(2, "pre-trained"), (3, "none")])
def test_auto_learns_from_the_labels_alone_once_three_sources_have_them(cited, learner):
    inputs = history(cited=cited).inputs()
    links = tracemend.link(**inputs)
    from_labels = tracemend.link(learner="none", learning=Learning(rounds=0), **inputs)
    assert links.learner == learner
    assert links.table.equals(from_labels.table) == (learner == "none")


def test_auto_does_not_retrain_on_accepted_links():
    project = prepare(read_inputs(history(cited=10).inputs())).project
    reviewed = project.with_labels(project.known, accepted=project.known)
    make_model = load_model("evidence", Representation(), 0)
    assert fit(reviewed, make_model, project.known, LinkSettings()).choice.learner == "pre-trained"


@pytest.mark.parametrize("labels", [0, 1, 10])
@pytest.mark.parametrize("learner", ["auto", "none", "self-training", "label-propagation"])
def test_the_evidence_model_copes_with_few_labels(labels, learner):
    project = history(cited=labels)
    links = tracemend.link(learner=learner, **project.inputs())
    assert pairs(links.table.filter(rank=1)) == project.links
    assert project.links <= pairs(links.claims)
    if learner != "label-propagation":  # it gives links as much weight as non-links, and overclaims
        assert len(pairs(links.claims) - project.links) <= 2
    if learner == "self-training" or (labels and learner == "label-propagation"):
        assert f"Learnt by {learner}" in links.summary()


@pytest.mark.parametrize(
    ("learner", "setting"),
    [
        ("self-training", {"threshold": 0.999}),
        ("self-training", {"unlabelled_weight": 0}),
        ("self-training", {"rounds": 1}),
        ("self-training", {"batch_ratio": 1}),
        ("self-training", {"pool": "random"}),
        ("self-training", {"pool_size": 20}),
        ("label-propagation", {"neighbours": 3}),
        ("label-propagation", {"alpha": 0.2}),
    ],
)
def test_each_setting_takes_effect(learner, setting):
    options = {"learner": learner, **history(30, cited=10).inputs()}
    usual, changed = (tracemend.link(learning=Learning(**s), **options) for s in ({}, setting))
    assert not usual.table["score"].equals(changed.table["score"])


@pytest.mark.parametrize("learner", ["none", "self-training", "label-propagation"])
def test_rejected_pairs_are_non_links_in_every_round_and_never_pseudo_links(learner, rng):
    rejected = Pairs.concat(LINKS[20:22], EVERY[1:2])
    given = replace(training_data(neighbours=5), rejected=rejected)
    for training_round in train_rounds(Linear(), given, learner, rng).model.rounds:
        is_rejected = training_round.labelled.pairs.is_in(rejected)
        assert training_round.labelled.labels[is_rejected].tolist() == [0, 0, 0]
        assert not training_round.pseudo.pairs.is_in(rejected).any()


@pytest.mark.parametrize("cited", [0, 10])
def test_the_evidence_model_learns_from_rejections(cited):
    project = prepare(read_inputs(history(cited=cited).inputs())).project
    make_model, settings = load_model("evidence", Representation(), 0), LinkSettings(learner="none")
    unlabelled = project.candidates[~project.candidates.has_source_in(project.known.sources)]
    best = unlabelled[np.argsort(-make_model(project).score(unlabelled))[:20]]
    usual, trained = (
        fit(
            project.with_labels(project.known, rejected=rejected),
            make_model,
            project.known,
            settings,
        ).model
        for rejected in (Pairs.empty(), best)
    )
    assert (trained.score(best) < usual.score(best)).all()
