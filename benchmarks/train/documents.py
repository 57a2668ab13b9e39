"""Fit the evidence model for documents.

Eight small sets cannot support a weight for each feature: fitted freely, the weights did
worse on the set left out than equal ones. So a family of features shares one weight. A project's
own links can still pull them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from benchmarks.datasets.documents import TraceSet
from tracemend.core.arrays import Floats, Indices, sigmoid
from tracemend.models.evidence.base import EvidenceWeights, Features, Stage, feature_matrix
from tracemend.models.evidence.document_context import DocumentFeatureExtractor
from tracemend.models.evidence.document_features import MEASURES
from tracemend.models.mlp import MLPEnsemble

KNOWN_SHARES = (0, 0, 0.1, 0.2, 0.2, 0.3, 0.5)
RIDGE = 1e-3

# These start at 0. The first stage already has the similarities, and a target that is taken is
# likelier in some projects and less likely in others.
_LEFT_TO_PROJECTS = ("alike.", "known.taken")
_FAMILIES = dict.fromkeys(
    ("known.like_source", "known.neighbour", "known.with_likely"), "precedents"
)


@dataclass(frozen=True)
class Sample:
    """The candidates of the sources whose links are hidden."""

    features: Features
    labels: Floats
    sizes: Indices  # how many pairs each source has
    has_no_known_links: bool


def _linear(names: list[str], weights: Floats, bias: float = 0) -> Stage:
    zeros = np.zeros(len(names), np.float32)
    layer = weights.astype(np.float32).reshape(1, -1, 1), np.full((1, 1, 1), bias, np.float32)
    return Stage(
        names, MLPEnsemble(mean=zeros, std=zeros + 1, weights=(layer[0],), biases=(layer[1],))
    )


FIRST_STAGE = _linear(
    [f"alike.{name}" for name in MEASURES], np.full(len(MEASURES), 1 / len(MEASURES))
)


def make_samples(trace_set: TraceSet) -> list[Sample]:
    samples = []
    for seed, share in enumerate(KNOWN_SHARES):
        known = trace_set.sample_known_links(share, seed)
        project = trace_set.to_project(known)
        hidden = ~project.candidates.has_source_in(known.sources)
        pairs = project.candidates[hidden]
        features = DocumentFeatureExtractor(project, FIRST_STAGE).candidate_features()
        samples.append(
            Sample(
                features={name: values[hidden] for name, values in features.items()},
                labels=pairs.is_in(trace_set.links).astype(float),
                sizes=np.unique(pairs.sources, return_counts=True)[1],
                has_no_known_links=not len(known),
            )
        )
    return samples


def train(samples: Sequence[Sample], trained_on: list[str]) -> EvidenceWeights:
    """Fit first the order of each source's candidates, then the scale and level of the logits."""
    names = list(samples[0].features)
    families = np.array(
        [_FAMILIES.get(n, "context" if n.startswith("context.") else n) for n in names]
    )
    ordering = [
        f for f in dict.fromkeys(families) if not f.startswith(("level.", *_LEFT_TO_PROJECTS))
    ]
    ties = (families[:, None] == ordering).astype(float)
    inputs = np.vstack([feature_matrix(sample.features, names) for sample in samples])
    labels = np.concatenate([sample.labels for sample in samples])
    sizes = np.concatenate([sample.sizes for sample in samples])
    order = ties @ _fit_order(inputs @ ties, labels, sizes, samples)

    is_level = np.array([name.startswith("level.") for name in names])
    # Where links are known they set the level themselves.
    weights = np.concatenate(
        [np.full(len(s.labels), s.has_no_known_links / s.labels.sum()) for s in samples]
    )
    levels = np.c_[inputs @ order, inputs[:, is_level], np.ones(len(inputs))]
    scale, *level, bias = _fit_logistic(levels, labels, weights / (weights @ labels))
    coefficients = scale * order
    coefficients[is_level] = level
    return EvidenceWeights(
        kind="documents",
        first=FIRST_STAGE,
        second=_linear(names, coefficients, bias),
        trained_on=trained_on,
    )


def _fit_order(inputs: Floats, labels: Floats, sizes: Indices, samples: Sequence[Sample]) -> Floats:
    """Fit weights under which each link beats its source's non-links. Samples count equally."""
    source = np.repeat(np.arange(len(sizes)), sizes)
    sample = np.repeat(np.arange(len(samples)), [len(s.labels) for s in samples])
    weights = labels / np.maximum(np.bincount(source, labels), 1)[source]
    weights /= np.bincount(sample, weights)[sample] * len(samples)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        odds = np.exp(np.minimum(inputs @ coefficients, 50))
        non_link_odds = np.bincount(source, odds * (1 - labels))[source] + 1e-30
        wins = odds / (odds + non_link_odds)
        misses = weights * (1 - wins)
        slopes = np.bincount(source, misses)[source] * odds * (1 - labels) / non_link_odds - misses
        return float(-weights @ np.log(wins + 1e-30)), inputs.T @ slopes

    return np.asarray(minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x)


def _fit_logistic(inputs: Floats, labels: Floats, weights: Floats) -> Floats:
    variances = inputs.var(axis=0)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits, penalty = inputs @ coefficients, RIDGE * variances * coefficients
        value = weights @ (np.logaddexp(0, logits) - labels * logits) + penalty @ coefficients
        return float(value), inputs.T @ (weights * (sigmoid(logits) - labels)) + 2 * penalty

    return np.asarray(minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="BFGS").x)
