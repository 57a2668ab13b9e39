"""Where a person's decisions surprise the model, the pairs that resemble them follow.

A rejected file speaks against files like it for that source, and against sources like that one
for the file. This is a Gaussian process on the log-odds, with the model's score as its mean. It
uses decided pairs alone, and so assumes nothing about those that nobody has looked at yet.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse, incidence, logit, sigmoid
from tracemend.core.matrices import normalised, row_sums
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.models.project import Project

VARIANCE = 2.0  # of the model's error in log-odds, as far as pairs with a common end share it

_STEPS = 200


def with_feedback(score: Callable[[Pairs], Floats], project: Project) -> Callable[[Pairs], Floats]:
    accepted = project.known[project.known.within(project.accepted)]
    decided = Pairs.concat(accepted, project.rejected)
    if not len(decided):
        return score
    sources, targets = (normalised(project.views.vectors[side]) for side in ("source", "target"))
    same_source = _kinship(decided.sources, decided.targets, targets)
    same_target = _kinship(decided.targets, decided.sources, sources)
    kernel = VARIANCE * (same_source + same_target)
    labels = np.repeat([1.0, 0.0], [len(accepted), len(project.rejected)])
    surprises = _surprises(kernel, logit(score(decided).astype(float)), labels)
    pulls = decided.matrix(VARIANCE * surprises, (len(project.sources), len(project.targets)))
    # For each artifact, the words that decisions have shown to speak for or against a partner.
    of_sources, of_targets = pulls @ targets, sparse.csr_array(pulls.T @ sources)

    def corrected(pairs: Pairs) -> Floats:
        shifts = dots([of_sources], targets, pairs) + dots([sources], of_targets, pairs)
        return sigmoid(logit(score(pairs).astype(float)) + shifts[0])

    return corrected


def _kinship(ends: Indices, others: Indices, vectors: Sparse) -> Sparse:
    """For each two pairs that have the same end: how alike their other ends are."""
    members = incidence(np.arange(len(ends)), ends, (len(ends), ends.max() + 1))
    kin = Pairs(*(members @ members.T).tocoo().coords)
    cosines = dots([vectors], vectors, Pairs(others[kin.sources], others[kin.targets]))[0]
    return kin.matrix(cosines, (len(ends), len(ends)))


def _surprises(kernel: Sparse, logits: Floats, labels: Floats) -> Floats:
    """At the likeliest correction, each label less its corrected score."""
    # A sigmoid's slope is at most a quarter, so steps of this size cannot overshoot.
    sizes = 1 / (1 + row_sums(kernel) / 4)
    surprises = np.zeros(len(labels))
    for _ in range(_STEPS):
        surprises += sizes * (labels - sigmoid(logits + kernel @ surprises) - surprises)
    return surprises
