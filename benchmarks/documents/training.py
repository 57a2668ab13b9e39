"""Fit the evidence model for documents.

Eight small sets cannot support a weight for each piece of evidence: fitted freely, the weights did
worse on the set left out than equal ones. So a family of evidence shares one weight. A project's
own links can still pull them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from benchmarks.documents.sets import TraceSet
from tracemend.core.arrays import Floats, sigmoid
from tracemend.models.evidence.columns import Evidence, as_matrix
from tracemend.models.evidence.documents.gatherer import DocumentEvidence
from tracemend.models.evidence.documents.similarities import MEASURES
from tracemend.models.evidence.weights import Pass, Weights
from tracemend.models.network import Network
from tracemend.models.project import Project
from tracemend.references.sides import masked

KNOWN_SHARES = (0, 0, 0.1, 0.2, 0.2, 0.3, 0.5)
RIDGE = 1e-3

_FAMILIES = {
    "context.first": "alike",
    **dict.fromkeys(("known.like_source", "known.neighbour", "known.with_likely"), "precedents"),
}


@dataclass(frozen=True)
class Sample:
    name: str
    evidence: Evidence
    labels: Floats
    weights: Floats


def _linear(names: list[str], weights: Floats, bias: float = 0) -> Pass:
    zeros = np.zeros(len(names), np.float32)
    layer = weights.astype(np.float32).reshape(1, -1, 1), np.full((1, 1, 1), bias, np.float32)
    return Pass(names, Network(zeros, zeros + 1, (layer[0],), (layer[1],)))


FIRST = _linear([f"alike.{name}" for name in MEASURES], np.full(len(MEASURES), 1 / len(MEASURES)))


def samples_of(traces: TraceSet) -> list[Sample]:
    samples = []
    for seed, share in enumerate(KNOWN_SHARES):
        known = traces.known_share(share, seed)
        no_citations = np.zeros(len(traces.targets), bool)
        project = Project(*masked(traces.sources, traces.targets), known, no_citations)
        labels = project.candidates.within(traces.links)
        hidden = ~project.candidates.of_sources(known.sources)
        evidence = DocumentEvidence(project, FIRST).of_candidates()
        # Every set counts the same, however many links it has.
        samples.append(
            Sample(traces.name, evidence, labels.astype(float), hidden / labels[hidden].sum())
        )
    return samples


def train(samples: Sequence[Sample], trained_on: list[str]) -> Weights:
    names = list(samples[0].evidence)
    families = [_FAMILIES.get(n, "context" if n.startswith("context.") else n) for n in names]
    distinct = [family for family in dict.fromkeys(families) if not family.startswith("alike.")]
    ties = np.array([[family == chosen for chosen in distinct] for family in families], float)
    inputs = np.vstack([as_matrix(sample.evidence, names) for sample in samples]) @ ties
    labels = np.concatenate([sample.labels for sample in samples])
    weights = np.concatenate([sample.weights for sample in samples]) / len(samples)

    # How many of a set's pairs are links must not bend the order of its pairs. So that is fitted
    # first, with an intercept for each set, and then only the level.
    sets = np.concatenate([[sample.name] * len(sample.labels) for sample in samples])
    intercepts = sets[:, None] == np.unique(sets)
    is_level = np.array(
        [n.startswith("project.") or n in ("known.any", "known.links_each") for n in distinct]
    )
    fitted = _logistic(np.hstack([inputs[:, ~is_level], intercepts]), labels, weights, 0)
    coefficients = np.zeros(len(distinct))
    coefficients[~is_level] = fitted[: (~is_level).sum()]
    levels = np.c_[inputs[:, is_level], np.ones(len(inputs))]
    *coefficients[is_level], bias = _logistic(levels, labels, weights, inputs @ coefficients)
    return Weights("documents", FIRST, _linear(names, ties @ coefficients, bias), trained_on)


def _logistic(inputs: Floats, labels: Floats, weights: Floats, offsets: Floats | float) -> Floats:
    spreads = inputs.std(axis=0)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits = inputs @ coefficients + offsets
        penalty = RIDGE * spreads**2 * coefficients
        value = weights @ (np.logaddexp(0, logits) - labels * logits) + penalty @ coefficients
        return float(value), inputs.T @ (weights * (sigmoid(logits) - labels)) + 2 * penalty

    return np.asarray(minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="BFGS").x)
