"""Fit the evidence model for issues and changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.datasets.histories import Conditions, History, HistoryTask, make_task
from tracemend.core.arrays import Floats, Mask, sigmoid
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.base import EvidenceWeights, Features, Stage, feature_matrix
from tracemend.models.evidence.change_context import ChangeContextFeatures
from tracemend.models.evidence.change_model import CHANGES
from tracemend.models.evidence.commit_features import DirectFeatures
from tracemend.models.mlp import MiniBatch, MLPEnsemble

PEOPLE = ("author", "email", "committer")
FILES = ("paths", "diff", "change")
GRAPH = ("parents", "merged_by")
OPEN = ("closed", "resolution", "assignee")

# Each project is seen under all of these, so that the model degrades gently.
CONDITIONS = [
    Conditions(decoys=0.25),
    Conditions(decoys=0.15, known=0.1, still_open=0.3, branch_names=True),
    Conditions(decoys=0.2, known=0.6, still_open=0.1, branch_names=True),
    Conditions(decoys=0.1, issues_lack=OPEN),
    Conditions(decoys=0.1, known=0.3, issues_lack=(*OPEN, "author"), branch_names=True),
    Conditions(decoys=0.1, known=0.1, dates_only=True, issues_lack=("assignee",)),
    Conditions(
        decoys=0.1,
        hours_off=-6,
        issues_lack=("resolution", "author"),
        commits_lack=("diff", "change"),
    ),
    Conditions(decoys=0.1, hours_off=2, still_open=0.2, issues_lack=("body",)),
    Conditions(
        decoys=0.1, issues_lack=("assignee", "resolution"), commits_lack=PEOPLE + FILES + GRAPH
    ),
    Conditions(issues_lack=("created", *OPEN, "author")),
]

STEPS = 4000
BATCH_SIZE = 512
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 1.2
DROPOUT = 0.1  # the share of the inputs that a training step sees at their means
UNFINISHED_WEIGHT = 0.5  # some of these issues do have a commit that nobody recorded
RANDOM_NEGATIVES = 2  # random commits for each issue, so that pairs beyond the candidates score low
MAX_ISSUES = 800  # of a task. Under its other conditions, a large project shows other issues.


@dataclass(frozen=True)
class Sample:
    """The pairs of a task that can be trained on."""

    direct: DirectFeatures
    pairs: Pairs
    features: Features
    labels: Mask
    weights: Floats


def train(samples: Sequence[Sample], trained_on: list[str], seed: int = 0) -> EvidenceWeights:
    rng = np.random.default_rng(seed)
    drawn = [_thin_out(sample, _guess_difficulty(sample.features), rng) for sample in samples]
    first = _fit(drawn, rng)
    second = _fit([_add_context(sample, first, rng) for sample in samples], rng)
    return EvidenceWeights(kind=CHANGES, first=first, second=second, trained_on=trained_on)


def make_samples(history: History) -> list[Sample]:
    tasks = (make_task(history, c, seed) for seed, c in enumerate(CONDITIONS, 1))
    return [_sample(task.by_change(), seed) for seed, task in enumerate(tasks, 1)]


def _sample(task: HistoryTask, seed: int) -> Sample:
    project, rng = task.project, np.random.default_rng(seed)
    by_issue = (task.answerable | task.declined | task.decoy) + UNFINISHED_WEIGHT * task.unfinished
    share = min(1, MAX_ISSUES / np.count_nonzero(by_issue))
    by_issue *= (rng.random(len(by_issue)) < share) / share
    issues = np.arange(len(project.sources))
    random_targets = rng.integers(len(project.targets), size=(len(issues), RANDOM_NEGATIVES))
    pairs = project.candidates | Pairs.grid(issues, random_targets)
    pairs = pairs[by_issue[pairs.sources] > 0]
    direct = DirectFeatures(project)
    return Sample(
        direct=direct,
        pairs=pairs,
        features=direct(pairs),
        labels=pairs.is_in(task.hidden),
        # A project counts by the root of its size: large ones weigh more, but none dominates.
        weights=by_issue[pairs.sources] / np.sqrt(task.answerable.sum()),
    )


@dataclass(frozen=True)
class _Examples:
    """Some of a sample's pairs. Each stands for `copies` of them."""

    pairs: Pairs
    features: Features
    labels: Mask
    weights: Floats
    copies: Floats


def _guess_difficulty(features: Features) -> Floats:
    """Return the share of non-links to keep. Those that lead in words or time teach the most."""
    leads_in_time = (features["time.closing_lead"] > -0.1) & (features["time.has_closed"] > 0)
    return np.where((features["words.timely_lead"] > -0.08) | leads_in_time, 0.5, 0.08)


def _thin_out(sample: Sample, shares: Floats, rng: np.random.Generator) -> _Examples:
    """Keep all links, and each other pair with the chance that `shares` gives it."""
    chances = np.where(sample.labels, 1, shares)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return _Examples(
        pairs=sample.pairs[rows],
        features={name: values[rows] for name, values in sample.features.items()},
        labels=sample.labels[rows],
        weights=sample.weights[rows],
        copies=1 / chances[rows],
    )


def _add_context(sample: Sample, first: Stage, rng: np.random.Generator) -> _Examples:
    kept = _thin_out(sample, np.clip(20 * sigmoid(first.logits(sample.features)), 0.04, 1), rng)
    context = ChangeContextFeatures(sample.direct, first.logits(sample.direct.candidate_features))
    added = context(kept.pairs, kept.features, first.logits(kept.features))
    return replace(kept, features=kept.features | added)


def _fit(parts: Sequence[_Examples], rng: np.random.Generator) -> Stage:
    names = [name for name in parts[0].features if any(p.features[name].any() for p in parts)]
    inputs = np.ascontiguousarray(np.vstack([feature_matrix(p.features, names) for p in parts]))
    labels = np.concatenate([part.labels for part in parts]).astype(np.float32)
    chances = np.concatenate([part.weights for part in parts])
    chances /= chances.sum()
    copies = np.concatenate([part.copies for part in parts])
    factors = (copies / (copies @ chances) / BATCH_SIZE).astype(np.float32)
    untrained = MLPEnsemble.initialise(inputs, rng)

    def batches() -> Iterator[MiniBatch]:
        for rows in rng.choice(len(labels), (STEPS, BATCH_SIZE), p=chances):
            is_dropped = rng.random((BATCH_SIZE, len(names)), np.float32) < DROPOUT
            yield np.where(is_dropped, untrained.mean, inputs[rows]), labels[rows], factors[rows]

    return Stage(names, untrained.fit(batches(), STEPS, LEARNING_RATE, WEIGHT_DECAY))
