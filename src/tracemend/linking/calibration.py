"""The last step of scoring: what the model cannot see in one pair shifts its source's odds."""

from collections.abc import Callable

import numpy as np

from tracemend.core.arrays import Floats, Mask, logit, sigmoid
from tracemend.core.pairs import Pairs
from tracemend.core.resolutions import IS_FIXED
from tracemend.linking.feedback import with_feedback
from tracemend.models.project import Project
from tracemend.models.protocol import Scorer

# Authors who cite an issue at all cite it in most of its commits, and a requirement in most of its
# files. This share is assumed uncited.
UNCITED_SHARE = 0.25
# The mean best score of a fixed issue in the projects that the model was trained on.
USUAL_BEST_SCORE = 0.7

# Imagined beside the project's own, so that a few move little.
_USUAL_ISSUES, _USUAL_SOURCES = 20, 3
_WIDEST_SHIFT = 4


def calibrated(model: Scorer, project: Project, linked: Pairs) -> Callable[[Pairs], Floats]:
    if not model.is_calibrated:
        return model.score
    declared = linked - project.accepted
    is_linked = np.isin(np.arange(len(project.sources)), declared.sources)
    # The model scores a pair as if its source had no declared link. If it has one, that this
    # target does not cite it is evidence too.
    shifts = np.where(is_linked, np.log(UNCITED_SHARE), 0)
    if project.kind == "history":
        shifts[~is_linked] = _traceability(model, project, ~is_linked)
    else:
        shifts += _density(model, project)

    def shifted(pairs: Pairs) -> Floats:
        return sigmoid(logit(model.score(pairs).astype(float)) + shifts[pairs.sources])

    return with_feedback(shifted, project)


def _density(model: Scorer, project: Project) -> float:
    """Projects differ tenfold in links per source. Expect as many as the known sources have."""
    declared = project.known - project.accepted
    pairs = project.candidates[project.candidates.of_sources(declared.sources)]
    links, sources = pairs.within(project.known).sum(), len(np.unique(pairs.sources))
    if not 0 < links < len(pairs):
        return 0
    logits = logit(model.score(pairs).astype(float))
    shifts = np.linspace(-_WIDEST_SHIFT, _WIDEST_SHIFT, 41)
    expected = [sigmoid(logits + shift).sum() for shift in shifts]
    return float(np.interp(links, expected, shifts)) * sources / (sources + _USUAL_SOURCES)


def _traceability(model: Scorer, project: Project, unlinked: Mask) -> float:
    """Where few fixed issues seem to have a commit, each match is likelier to be chance."""
    is_fixed = project.sources.table.select(IS_FIXED).to_series().to_numpy() & unlinked
    pairs = project.candidates[is_fixed[project.candidates.sources]]
    best = np.zeros(len(is_fixed), np.float32)
    np.maximum.at(best, pairs.sources, model.score(pairs))
    mean = (best.sum() + _USUAL_ISSUES * USUAL_BEST_SCORE) / (is_fixed.sum() + _USUAL_ISSUES)
    here, usually = logit(np.array([mean, USUAL_BEST_SCORE]))
    # Only half is applied, as low scores may also mean that commits are hard to recognise.
    return float(here - usually) / 2
