"""Fit the evidence model for issues and commits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.datasets.histories import Conditions, History, HistoryTask, make_task
from tracemend.core.arrays import Floats
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.base import EvidenceWeights, Features, Stage, feature_matrix
from tracemend.models.evidence.commit_context import CommitContextFeatures
from tracemend.models.evidence.commit_features import DirectFeatures
from tracemend.models.mlp import MiniBatch, MLPEnsemble

PEOPLE = ("author", "email", "committer")
FILES = ("paths", "diff", "change")
GRAPH = ("parents", "merged_by")

# Each project is seen under all of these, so that the model degrades gently.
CONDITIONS = [
    Conditions(decoys=0.25),
    Conditions(decoys=0.2, known=0.1, branch_names=True),
    Conditions(decoys=0.2, known=0.6, branch_names=True),
    Conditions(decoys=0.1, issues_lack=("closed", "resolution", "assignee")),
    Conditions(decoys=0.1, known=0.3, issues_lack=("closed", "resolution", "assignee", "author")),
    Conditions(decoys=0.1, known=0.1, dates_only=True, issues_lack=("assignee",)),
    Conditions(
        decoys=0.1,
        hours_off=-6,
        issues_lack=("resolution", "author"),
        commits_lack=("diff", "change"),
    ),
    Conditions(decoys=0.1, hours_off=2, issues_lack=("body",), branch_names=True),
    Conditions(
        decoys=0.1, issues_lack=("assignee", "resolution"), commits_lack=PEOPLE + FILES + GRAPH
    ),
    Conditions(issues_lack=("created", "closed", "resolution", "assignee", "author")),
]

STEPS = 2500
BATCH_SIZE = 512
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 1.0
LINK_OVERSAMPLING = 4
UNFINISHED_WEIGHT = 0.5  # some of these issues do have a commit that nobody recorded
RANDOM_NEGATIVES = 2  # random commits for each issue, so that pairs beyond the candidates score low


@dataclass(frozen=True)
class Sample:
    """The pairs of a task that can be trained on."""

    direct: DirectFeatures
    pairs: Pairs
    features: Features
    labels: Floats
    weights: Floats


def train(samples: Sequence[Sample], trained_on: list[str], seed: int = 0) -> EvidenceWeights:
    rng = np.random.default_rng(seed)
    first = _fit([sample.features for sample in samples], samples, rng)
    with_context = [
        sample.features
        | CommitContextFeatures(sample.direct, first.logits(sample.direct.candidate_features))(
            sample.pairs, sample.features, first.logits(sample.features)
        )
        for sample in samples
    ]
    return EvidenceWeights(
        kind="history", first=first, second=_fit(with_context, samples, rng), trained_on=trained_on
    )


def make_samples(history: History) -> list[Sample]:
    return [_sample(make_task(history, c, seed), seed) for seed, c in enumerate(CONDITIONS, 1)]


def _sample(task: HistoryTask, seed: int) -> Sample:
    project = task.project
    by_issue = (task.answerable | task.declined | task.decoy) + UNFINISHED_WEIGHT * task.unfinished
    issues = np.arange(len(project.sources))
    random_targets = np.random.default_rng(seed).integers(
        len(project.targets), size=(len(issues), RANDOM_NEGATIVES)
    )
    pairs = project.candidates | Pairs.grid(issues, random_targets)
    pairs = pairs[by_issue[pairs.sources] > 0]
    # A project counts by the root of its size: large ones weigh more, but none dominates.
    weights = by_issue[pairs.sources] / np.sqrt(task.answerable.sum())
    direct = DirectFeatures(project)
    return Sample(
        direct=direct,
        pairs=pairs,
        features=direct(pairs),
        labels=pairs.is_in(task.hidden).astype(np.float32),
        weights=weights,
    )


def _fit(features: list[Features], samples: Sequence[Sample], rng: np.random.Generator) -> Stage:
    names = list(features[0])
    inputs = np.ascontiguousarray(
        np.vstack([feature_matrix(columns, names) for columns in features])
    )
    labels = np.concatenate([sample.labels for sample in samples])
    boost = np.where(labels > 0, LINK_OVERSAMPLING, 1).astype(np.float32)
    probabilities = np.concatenate([sample.weights for sample in samples]) * boost

    def batches() -> Iterator[MiniBatch]:
        for rows in rng.choice(
            len(labels), (STEPS, BATCH_SIZE), p=probabilities / probabilities.sum()
        ):
            yield inputs[rows], labels[rows], 1 / (BATCH_SIZE * boost[rows])

    return Stage(
        names,
        MLPEnsemble.initialise(inputs, rng).fit(batches(), STEPS, LEARNING_RATE, WEIGHT_DECAY),
    )
