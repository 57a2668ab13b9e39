"""Calibrate a model's scores to one project, with what the model cannot see in a single pair."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, count_matrix, logit, sigmoid
from tracemend.core.artifacts import IS_FIXED
from tracemend.core.linalg import l2_normalise, pair_dots, row_sums
from tracemend.core.pairs import Pairs
from tracemend.metrics.ranking import log_losses
from tracemend.models.base import Project, Scorer
from tracemend.models.evidence.document_model import DocumentModel

# The variance of the model's error in log-odds, as far as pairs with a common end share it.
FEEDBACK_VARIANCE = 2.0

_SOLVER_STEPS = 200

# Authors who cite an issue at all cite it in most of its commits, and a requirement in most of its
# files. This share is assumed uncited.
UNCITED_SHARE = 0.25
# The mean best score of a fixed issue in the projects that the model was trained on.
USUAL_BEST_SCORE = 0.7

MAX_FROM_LINKS = 0.88  # the highest score that known links alone can give a pair of documents
MIN_THRESHOLD = 0.1  # where nothing matches well, nothing is suggested

# Pseudo-counts, so that a project with few issues or sources is shifted little.
_PRIOR_ISSUES, _PRIOR_SOURCES = 20, 3
_MAX_SHIFT = 4
_SLOPES = (1, 0.85, 0.7, 0.55, 0.4, 0.25)


def calibrate(model: Scorer, project: Project, linked: Pairs) -> Callable[[Pairs], Floats]:
    """Return a function that gives calibrated scores. A similarity's scores stay as they are."""
    if not model.is_calibrated:
        return model.score
    score = model.calibrated() if isinstance(model, DocumentModel) else model.score
    declared = linked - project.accepted
    is_linked = np.isin(np.arange(len(project.sources)), declared.sources)
    # The model scores a pair as if its source had no declared link. If it has one, that this
    # target does not cite it is evidence too.
    shifts = np.where(is_linked, np.log(UNCITED_SHARE), 0)
    slope = 1.0
    if project.kind == "history":
        shifts[~is_linked] = _traceability_shift(model, project, ~is_linked)
    else:
        has_stage = isinstance(model, DocumentModel) and model.has_calibration
        slope, shift = _fit_to_declared(score, project, _SLOPES if has_stage else [1])
        shifts += shift

    def shifted(pairs: Pairs) -> Floats:
        return sigmoid(slope * logit(score(pairs).astype(float)) + shifts[pairs.sources])

    corrected = _apply_feedback(shifted, project)
    if isinstance(model, DocumentModel) and model.has_calibration and len(project.known):
        return _limit_to_own_evidence(corrected, model.best_scores_without_links())
    return corrected


def _limit_to_own_evidence(
    score: Callable[[Pairs], Floats], best: Floats
) -> Callable[[Pairs], Floats]:
    """Return `score`, held below each source's `best` or `MAX_FROM_LINKS`, in the same order.

    Known links show which targets a source would have. They cannot show that it has any, as they
    all come from sources that do.
    """
    limits = np.maximum(best, MAX_FROM_LINKS)

    def limited(pairs: Pairs) -> Floats:
        scores = score(pairs)
        return np.asarray(np.minimum(scores, limits[pairs.sources] * scores**0.1))

    return limited


def choose_threshold(score: Callable[[Pairs], Floats], project: Project, linked: Pairs) -> float:
    """Return the score from which suggestions have the best expected F1.

    Known links count as found. The more there are, the surer a further one has to be.
    """
    scores = -np.sort(-score(project.candidates - linked - project.rejected))
    hits = len(linked) + np.cumsum(np.r_[0, scores])
    expected_f1 = 2 * hits / np.maximum(len(linked) + np.arange(len(hits)) + hits[-1], 1e-9)
    # A pair raises the expected F1 exactly if its probability is above half of that.
    return max(float(expected_f1.max()) / 2, MIN_THRESHOLD)


def _fit_to_declared(
    score: Callable[[Pairs], Floats], project: Project, slopes: Sequence[float]
) -> tuple[float, float]:
    """Return the slope and shift in log-odds that best predict the sources with declared links.

    The shift predicts as many links as they have, for projects differ tenfold in links per source.
    A slope below 1 holds back the top scores, where they were wrong too often.
    """
    declared = project.known - project.accepted
    pairs = project.candidates[project.candidates.has_source_in(declared.sources)]
    is_link, sources = pairs.is_in(project.known), len(np.unique(pairs.sources))
    if not 0 < is_link.sum() < len(pairs):
        return 1, 0
    logits, shifts = logit(score(pairs).astype(float)), np.linspace(-_MAX_SHIFT, _MAX_SHIFT, 41)

    def fit_shift(slope: float) -> tuple[float, float, float]:
        expected = [sigmoid(slope * logits + shift).sum() for shift in shifts]
        shift = float(np.interp(is_link.sum(), expected, shifts))
        return log_losses(sigmoid(slope * logits + shift), is_link).sum(), slope, shift

    _, slope, shift = min(map(fit_shift, slopes))
    trust = sources / (sources + _PRIOR_SOURCES)
    return 1 + trust * (slope - 1), trust * shift


def _traceability_shift(model: Scorer, project: Project, unlinked: Mask) -> float:
    """Return a shift in log-odds by how many fixed issues seem to have a commit.

    Where few do, each match is likelier to be chance.
    """
    is_fixed = project.sources.table.select(IS_FIXED).to_series().to_numpy() & unlinked
    pairs = project.candidates[is_fixed[project.candidates.sources]]
    best = np.zeros(len(is_fixed), np.float32)
    np.maximum.at(best, pairs.sources, model.score(pairs))
    mean = (best.sum() + _PRIOR_ISSUES * USUAL_BEST_SCORE) / (is_fixed.sum() + _PRIOR_ISSUES)
    here, usually = logit(np.array([mean, USUAL_BEST_SCORE]))
    # Only half is applied, as low scores may also mean that commits are hard to recognise.
    return float(here - usually) / 2


def _apply_feedback(
    score: Callable[[Pairs], Floats], project: Project
) -> Callable[[Pairs], Floats]:
    """Return `score`, corrected near the pairs that a person accepted or rejected.

    A rejected file counts against similar files for that source, and against similar sources for
    the file. This is a Gaussian process on the log-odds, with the model's score as its mean. It
    uses decided pairs alone, and so assumes nothing about those that nobody has looked at yet.
    """
    accepted = project.known[project.known.is_in(project.accepted)]
    decided = Pairs.concat(accepted, project.rejected)
    if not len(decided):
        return score
    sources, targets = (l2_normalise(project.fields.vectors[side]) for side in ("source", "target"))
    same_source = _kernel(decided.sources, decided.targets, targets)
    same_target = _kernel(decided.targets, decided.sources, sources)
    kernel = FEEDBACK_VARIANCE * (same_source + same_target)
    labels = np.repeat([1.0, 0.0], [len(accepted), len(project.rejected)])
    residuals = _residuals(kernel, logit(score(decided).astype(float)), labels)
    weights = decided.to_matrix(
        FEEDBACK_VARIANCE * residuals, (len(project.sources), len(project.targets))
    )
    # For each artifact, the words that decisions have shown to count for or against a link.
    source_terms, target_terms = weights @ targets, sparse.csr_array(weights.T @ sources)

    def corrected(pairs: Pairs) -> Floats:
        shifts = pair_dots([source_terms], targets, pairs) + pair_dots(
            [sources], target_terms, pairs
        )
        return sigmoid(logit(score(pairs).astype(float)) + shifts[0])

    return corrected


def _kernel(ends: Indices, others: Indices, vectors: Sparse) -> Sparse:
    """Return, for each two pairs that share an end, the cosine of their other ends."""
    members = count_matrix(np.arange(len(ends)), ends, (len(ends), ends.max() + 1))
    related = Pairs(*(members @ members.T).tocoo().coords)
    cosines = pair_dots(
        [vectors], vectors, Pairs(others[related.sources], others[related.targets])
    )[0]
    return related.to_matrix(cosines, (len(ends), len(ends)))


def _residuals(kernel: Sparse, logits: Floats, labels: Floats) -> Floats:
    """Return each label minus its corrected score, at the likeliest correction."""
    # A sigmoid's slope is at most a quarter, so steps of this size cannot overshoot.
    step_sizes = 1 / (1 + row_sums(kernel) / 4)
    residuals = np.zeros(len(labels))
    for _ in range(_SOLVER_STEPS):
        residuals += step_sizes * (labels - sigmoid(logits + kernel @ residuals) - residuals)
    return residuals
