"""Fit the evidence model for documents.

The first stage is a fixed vote of the direct evidence, which only has to find the likely targets.
The second is linear, and is fitted to rank each source's links first. The third calibrates.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.optimize import minimize

from benchmarks.datasets.requirements import RequirementSet
from benchmarks.datasets.tasks import Task
from tracemend.core.arrays import Floats, Indices, Mask, rank_within, sigmoid
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.evidence.base import EvidenceWeights, Features, Stage, feature_matrix
from tracemend.models.evidence.document_calibration import StandingFeatures
from tracemend.models.evidence.document_extractor import DocumentFeatureExtractor
from tracemend.models.evidence.document_history import HISTORY_MEASURES
from tracemend.models.evidence.document_structure import OUTLINE_MEASURES
from tracemend.models.mlp import MiniBatch, MLPEnsemble

MAX_SOURCES = 60  # of one sample
RANKING_RIDGE = 0.02
KNOWN_RIDGE = 3e-4  # those features are small, and 0 in many samples
LEVEL_RIDGE = 1e-3
CALIBRATION_STEPS, CALIBRATION_BATCH = 600, 1024
CALIBRATION_RATE = 0.02
# In standard deviations. There are few projects, and the network must not tell them apart.
PROJECT_NOISE = 0.6
UNBUILT_SHARE = 0.05

# These start at 0, and a project's own links may give them weight. `text.overall` already sums
# the first kind: fitted freely, their weights did worse on the projects left out.
_LEFT_TO_PROJECTS = r"alike\.|first\.|known\.|precedent\.trust|context\.(length|uses_many)$"
_NEVER_NEGATIVE = r"text\.|outline\.|history\.|levels\.|encoder\.|precedent\.(?!taken)"
_FOR_CALIBRATION = r"standing\.|shape\.|level\.|precedent\.(trust|with_likely|by_targets)"
_SET_SUFFIX = r"-(code|tests|design|functions)\b"
_OF_PROJECT = r"standing\.usual|shape\.(sources|targets)|level\."


def _linear(weights: dict[str, float], bias: float = 0) -> Stage:
    zeros = np.zeros(len(weights), np.float32)
    layer = np.array([*weights.values()], np.float32).reshape(1, -1, 1)
    biases = np.full((1, 1, 1), bias, np.float32)
    network = MLPEnsemble(mean=zeros, std=zeros + 1, weights=(layer,), biases=(biases,))
    return Stage(list(weights), network)


FIRST_STAGE = _linear(
    {"text.overall": 2.4, "text.coverage": 0.3, "text.identifiers": 0.3}
    | dict.fromkeys(OUTLINE_MEASURES, 0.15)
    | dict.fromkeys([*HISTORY_MEASURES, "levels.name", "levels.content"], 0.3)
)


@dataclass(frozen=True)
class Sample:
    """One set under one condition, such as with some links known or without its history."""

    name: str
    family: str
    candidates: Pairs
    source_count: int
    is_complete: bool  # people judged all pairs, so its number of links can be trusted more
    features: Features
    is_link: Mask
    drawn: Indices  # the candidates to train on
    weights: Floats  # how many candidates each of those stands for
    share: float  # how much the condition counts among those of its set


def make_samples(task: Task, tasks: Sequence[Task], encoder: str | None) -> list[Sample]:
    data = RequirementSet.from_task(task)
    return [
        _make_sample(data, project, share, encoder, np.random.default_rng(seed))
        for seed, (project, share) in enumerate(_iter_conditions(data, tasks))
    ]


def _iter_conditions(
    data: RequirementSet, tasks: Sequence[Task]
) -> Iterator[tuple[Project, float]]:
    yield data.project, 1
    counts = (2, data.count_linked_sources(0.2), data.count_linked_sources(0.5))
    for seed, count in enumerate(counts):
        yield data.project.with_labels(data.sample_known_links(count, seed)), 0.3
    if data.project.read_history():
        yield data.without_history(), 0.3
    if project := data.with_other_level(tasks):
        yield project, 0.3


def _make_sample(
    data: RequirementSet,
    project: Project,
    share: float,
    encoder: str | None,
    rng: np.random.Generator,
) -> Sample:
    pairs = project.candidates
    features = DocumentFeatureExtractor(project, FIRST_STAGE, encoder).candidate_features()
    is_link = pairs.is_in(data.links)
    hidden = np.setdiff1d(np.unique(pairs.sources), project.known.sources)
    if not data.is_complete:
        hidden = np.intersect1d(hidden, data.links.sources)
    # All links and the best non-links are kept, and a few of the rest stand for the others.
    ranks = rank_within(pairs.sources, features["first.logit"])
    chances = np.where(is_link | (ranks < 15), 1, np.where(ranks < 50, 0.2, 0.03))
    is_drawn = rng.random(len(pairs)) < chances
    is_drawn &= pairs.has_source_in(rng.permutation(hidden)[:MAX_SOURCES])
    return Sample(
        name=data.task.name,
        family=data.task.family,
        candidates=pairs,
        source_count=len(project.sources),
        is_complete=data.is_complete,
        features={name: values.astype(np.float16) for name, values in features.items()},
        is_link=is_link,
        drawn=np.flatnonzero(is_drawn),
        weights=1 / chances[is_drawn],
        share=share,
    )


def train(samples: Sequence[Sample], encoder: str | None) -> EvidenceWeights:
    """Fit the second and third stages. A family of `n` sets counts as much as √n lone ones."""
    sets = Counter(family for family, _ in {(sample.family, sample.name) for sample in samples})
    importance = np.array([sample.share / sets[sample.family] ** 0.5 for sample in samples])
    importance /= importance.sum()
    second = _fit_second_stage(samples, importance)
    return EvidenceWeights(
        kind="documents",
        first=FIRST_STAGE,
        second=second,
        calibration=_fit_calibration(samples, importance, second),
        trained_on=sorted({re.sub(_SET_SUFFIX, "", sample.name) for sample in samples}),
        encoder=encoder,
    )


def _matching(names: Sequence[str], pattern: str) -> Mask:
    return np.array([bool(re.match(pattern, name)) for name in names])


def _pointwise_labels(samples: Sequence[Sample], importance: Floats) -> tuple[Floats, Floats]:
    """Return the drawn pairs' labels, and weights by which each sample's links sum to its part."""
    labels = [sample.is_link[sample.drawn].astype(np.float32) for sample in samples]
    weights = [
        sample.weights * part / max(own.sum(), 1)
        for sample, part, own in zip(samples, importance, labels, strict=True)
    ]
    return np.concatenate(labels), np.concatenate(weights)


def _fit_second_stage(samples: Sequence[Sample], importance: Floats) -> Stage:
    """Fit first the order of each source's candidates, then the scale and level of the logits."""
    names = [name for name in samples[0].features if not name.startswith("shape.")]
    inputs = np.vstack([feature_matrix(sample.features, names, sample.drawn) for sample in samples])
    labels, weights = _pointwise_labels(samples, importance)
    is_level = _matching(names, r"level\.")
    is_fitted = ~is_level & ~_matching(names, _LEFT_TO_PROJECTS)
    coefficients = np.zeros(len(names), np.float32)
    # The encoder comes last, so that a project which it cannot read gets the default's order.
    is_encoder = _matching(names, r"encoder\.")
    for columns in filter(np.any, (is_fitted & ~is_encoder, is_encoder)):
        fitted, offsets = list(compress(names, columns)), inputs @ coefficients
        coefficients[columns] = _fit_order(inputs[:, columns], offsets, fitted, samples, importance)
    levels = np.c_[inputs @ coefficients, inputs[:, is_level], np.ones(len(inputs))]
    scale, *level, bias = _fit_logistic(levels, labels, weights)
    coefficients *= scale
    coefficients[is_level] = level
    return _linear(dict(zip(names, coefficients.tolist(), strict=True)), bias)


def _fit_order(
    inputs: Floats,
    offsets: Floats,
    names: Sequence[str],
    samples: Sequence[Sample],
    importance: Floats,
) -> Floats:
    """Fit weights that, added to the offsets, make each link beat its source's non-links."""
    sample_of = np.repeat(np.arange(len(samples)), [len(sample.drawn) for sample in samples])
    rows = np.concatenate([sample.candidates.sources[sample.drawn] for sample in samples])
    source = np.unique(sample_of << 32 | rows, return_inverse=True)[1]
    labels = np.concatenate([sample.is_link[sample.drawn] for sample in samples])
    non_links = np.concatenate([sample.weights for sample in samples]) * ~labels
    weights = labels / np.maximum(np.bincount(source, labels), 1)[source]
    weights *= (importance / np.maximum(np.bincount(sample_of, weights), 1))[sample_of]
    ridges = np.where(_matching(names, r"precedent\."), KNOWN_RIDGE, RANKING_RIDGE)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        odds = np.exp(
            np.minimum(offsets + inputs @ coefficients.astype(np.float32), 50), dtype=float
        )
        non_link_odds = np.bincount(source, odds * non_links)[source] + 1e-30
        wins = odds / (odds + non_link_odds)
        misses = weights * (1 - wins)
        slopes = np.bincount(source, misses)[source] * odds * non_links / non_link_odds - misses
        penalty = ridges * coefficients
        value = -weights @ np.log(wins + 1e-30) + penalty @ coefficients
        return float(value), slopes.astype(np.float32) @ inputs + 2 * penalty

    bounds = [(0 if is_bounded else None, None) for is_bounded in _matching(names, _NEVER_NEGATIVE)]
    start = np.zeros(inputs.shape[1])
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5).x)


def _fit_logistic(inputs: Floats, labels: Floats, weights: Floats) -> Floats:
    variances = inputs.var(axis=0)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits, penalty = inputs @ coefficients, LEVEL_RIDGE * variances * coefficients
        value = weights @ (np.logaddexp(0, logits) - labels * logits) + penalty @ coefficients
        return float(value), inputs.T @ (weights * (sigmoid(logits) - labels)) + 2 * penalty

    return np.asarray(minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="BFGS").x)


def _fit_calibration(samples: Sequence[Sample], importance: Floats, second: Stage) -> Stage:
    blocks, is_built, rng = [], [], np.random.default_rng(0)
    for sample in samples:
        logits, rows = second.logits(sample.features), sample.drawn
        # Some sources lose their targets, as if nobody had built them yet.
        is_unbuilt = rng.random(sample.source_count) < UNBUILT_SHARE
        is_removed = sample.is_link & is_unbuilt[sample.candidates.sources]
        logits[is_removed] = np.median(logits)
        is_built.append(~is_removed[rows])
        standing = StandingFeatures(sample.candidates, logits, sample.source_count)
        features = {name: values[rows] for name, values in sample.features.items()}
        features |= standing(sample.candidates[rows], logits[rows])
        names = [name for name in features if re.match(_FOR_CALIBRATION, name)]
        blocks.append(feature_matrix(features, names))
    inputs = np.vstack(blocks)
    importance = importance * [2 if sample.is_complete else 1 for sample in samples]
    labels, weights = _pointwise_labels(samples, importance / importance.sum())
    labels *= np.concatenate(is_built)
    # Pairs are drawn as they were sampled, so that a batch is not all easy non-links.
    chances = weights / np.concatenate([sample.weights for sample in samples])
    factors = (weights / chances * chances.sum() / CALIBRATION_BATCH).astype(np.float32)
    draws = rng.choice(
        len(inputs), (CALIBRATION_STEPS, CALIBRATION_BATCH), p=chances / chances.sum()
    )
    network = MLPEnsemble.initialise(inputs, rng, members=4, widths=(16, 8))
    noise = PROJECT_NOISE * network.std * _matching(names, _OF_PROJECT)

    def make_batch(rows: Indices) -> MiniBatch:
        jitter = noise * rng.standard_normal((len(rows), len(names)), np.float32)
        return inputs[rows] + jitter.astype(np.float32), labels[rows], factors[rows]

    batches = map(make_batch, draws)
    return Stage(names, network.fit(batches, CALIBRATION_STEPS, CALIBRATION_RATE))
