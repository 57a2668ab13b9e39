"""Evidence that needs a first opinion on all candidates: what is near a likely target is likely."""

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse, rank_within
from tracemend.core.linalg import (
    entries_at,
    keep_top_k,
    l1_normalise,
    l2_normalise,
    pair_dots,
    row_sums,
    with_float32_data,
)
from tracemend.core.pairs import Pairs
from tracemend.models.base import CANDIDATES_PER_SOURCE, Project
from tracemend.models.evidence.base import Features, Stage, with_prefix
from tracemend.models.evidence.document_features import (
    GroupScaler,
    SimilarityFeatures,
    neighbour_weights,
    usage_matrix,
)
from tracemend.models.evidence.reasons import explain_document_pairs
from tracemend.text.term_matrix import tf_idf

# MERGED:
# Evidence that needs a first opinion on all candidates: what is near a likely target is likely.

TOP_TARGETS = 20  # of each source


class DocumentContextFeatures:
    def __init__(self, project: Project, logits: Floats) -> None:
        candidates, views = project.candidates, project.fields
        shape = (len(project.sources), len(project.targets))
        self._of_source = GroupScaler(logits, candidates.sources, shape[0])
        self._of_target = GroupScaler(logits, candidates.targets, shape[1])
        standing = self._of_source.within(logits, candidates.sources)
        self._best = np.full(shape[0], -np.inf, np.float32)
        np.maximum.at(self._best, candidates.sources, standing)

        top = rank_within(candidates.sources, standing) < TOP_TARGETS
        strengths = np.exp(1.5 * (standing - self._best[candidates.sources]))
        favourites = candidates[top].to_matrix(strengths[top], shape)
        # Each source's likeliest targets, as shares of 1.
        self.favourites = l1_normalise(favourites)
        self._cubes, self._uses = (
            with_float32_data(favourites, favourites.data**3),
            usage_matrix(views),
        )
        self._used_by = self._uses.T.tocsr()

        self._content = views.vectors["content"]
        self._centres = keep_top_k(self.favourites @ self._content, 200)
        self._squares = row_sums(self._content * self._content)
        self._lengths = np.log1p(row_sums(views.counts["content"]))
        beside_source = neighbour_weights(project.sources, 2.5)
        self._beside_target = neighbour_weights(project.targets, 2.5)
        self._near_standings = beside_source @ candidates.to_matrix(standing, shape)
        self._near_favourites = beside_source @ self.favourites

    def __call__(self, pairs: Pairs, logits: Floats) -> dict[str, Floats]:
        def along(references: Sparse) -> Floats:
            """Nearly the strength of the likeliest target that the references reach."""
            return np.cbrt(np.minimum(pair_dots([self._cubes], references, pairs), 1)).ravel()

        own_part = entries_at(self.favourites, pairs) * self._squares[pairs.targets]
        return {
            "uses_likely": along(self._uses),
            "used_by_likely": along(self._used_by),
            "like_likely": pair_dots([self._centres], self._content, pairs)[0] - own_part,
            "likely_for_neighbours": entries_at(self._near_standings, pairs),
            "in_parallel": np.sqrt(
                pair_dots([self._near_favourites], self._beside_target, pairs)[0]
            ),
            "length": self._lengths[pairs.targets],
            "among_sources": self._of_target.within(logits, pairs.targets),
            "behind_best": self._of_source.within(logits, pairs.sources)
            - self._best[pairs.sources],
        }


# MERGED:
# Evidence from the known links of other sources.

MAX_SIMILAR_SOURCES = 30  # for each source

_PRIOR_LINKS = 10


class KnownLinkFeatures:
    """Like sources share targets in some projects, and in others each target serves one source.

    How often the known sources share a target tells which, and so how far to follow them. A
    source is never its own precedent, so a labelled pair looks as it would if it were missing.
    """

    def __init__(self, project: Project, favourites: Sparse) -> None:
        known = self._known = project.known
        sources, targets = len(project.sources), len(project.targets)
        links = known.to_matrix(np.ones(len(known), np.float32), (sources, targets))
        self._linkers = links.T.tocsr()
        self._takers = np.diff(self._linkers.indptr)
        sizes = np.diff(links.indptr)
        is_known = sparse.diags_array((sizes > 0).astype(np.float32))

        text, profiles = l2_normalise(project.fields.vectors["text"]), l2_normalise(favourites)
        likeness = (text @ (is_known @ text).T + profiles @ (is_known @ profiles).T) / 2
        self._weights = [
            _similar_source_weights(sparse.csr_array(likeness), power=3, doubt=0.05),
            sparse.csr_array(neighbour_weights(project.sources, 1.5) @ is_known),
            _similar_source_weights(
                sparse.csr_array(favourites @ l2_normalise(links).T), power=2, doubt=0.02
            ),
        ]
        self._trust = _sharing_weight(self._takers, int(np.count_nonzero(sizes)), sources)

    def __call__(self, pairs: Pairs) -> Features:
        alike, beside, together = (
            np.sqrt(pair_dots(self._weights, self._linkers, pairs)) * self._trust
        )
        return {
            "like_source": alike,
            "neighbour": beside,
            "with_likely": together,
            "taken": self._takers[pairs.targets] > pairs.is_in(self._known),
        }


def _similar_source_weights(likeness: Sparse, power: float, doubt: float) -> Sparse:
    """Weights on each source's precedents. They sum to less than 1 where all are weak."""
    others = keep_top_k(
        sparse.csr_array(likeness - sparse.diags_array(likeness.diagonal())), MAX_SIMILAR_SOURCES
    )
    return l1_normalise(with_float32_data(others, others.data**power), doubt)


def _sharing_weight(takers: Indices, known_sources: int, sources: int) -> float:
    """From 0 to 1, by how many other sources the target of a link is expected to have."""
    links, seen = takers.sum(), max(known_sources - 1, 0) / max(sources - 1, 1)
    # Few known sources overlap by luck or not at all. The estimate therefore starts from the
    # sharing that cannot be avoided when there are more links than targets.
    unavoidable = max(links / max(known_sources, 1) * sources / len(takers) - 1, 0)
    overlaps = (takers * (takers - 1)).sum()
    others = (overlaps + _PRIOR_LINKS * unavoidable) / (links * seen + _PRIOR_LINKS)
    return float(max(others - 1, 0) / (others + 2))


# MERGED:
# All the evidence about a project's documents.

# A linear model must not be taken beyond the projects that it was fitted to.
MIN_CANDIDATES = 20
MAX_SAMENESS = 0.15

_MIN_TERMS = 5  # stubs such as `__init__.py` are all alike, and tell nothing
_MIN_STD = 0.02  # of a cosine; the best of several faint likenesses is still faint
_MAX_UNSUPPORTED_LOGIT = -3.0  # the highest logit of a pair with no word and no precedent for it


class DocumentFeatureExtractor:
    """Every measure is a standard score among the project's candidates."""

    # A source has many links, few of them certain, so even odds would leave most unclaimed.
    threshold = 1 / 6
    learning_rate = 5e-3

    def __init__(self, project: Project, first: Stage) -> None:
        self._project, self._first = project, first
        self._similarities = SimilarityFeatures(project)
        candidates, sources = project.candidates, len(project.sources)
        similarities = self._similarities(candidates)
        # A few targets are filled up with imagined, unrelated ones, against which to stand out.
        blanks = np.repeat(np.arange(sources), max(MIN_CANDIDATES - len(project.targets), 0))
        groups = np.r_[candidates.sources, blanks]
        self._scales = {
            name: GroupScaler(np.pad(values, (0, len(blanks))), groups, sources, _MIN_STD)
            for name, values in similarities.items()
        }
        alike = self._first_stage_features(candidates, similarities)
        logits = first.logits(alike)
        self._context = DocumentContextFeatures(project, logits)
        context = self._context(candidates, logits)
        self._scales |= {n: GroupScaler(v, candidates.sources, sources) for n, v in context.items()}
        self._precedents = KnownLinkFeatures(project, self._context.favourites)
        self._level = _project_features(project)
        self._of_candidates = alike | self._second_stage_features(candidates, logits, context)
        precedent = sum(
            self._of_candidates[f"known.{name}"] for name in ("like_source", "neighbour")
        )
        self._unsupported = candidates[(similarities["words"] <= 0) & (precedent <= 0)]

    def candidate_features(self) -> Features:
        return self._of_candidates

    def extract(self, pairs: Pairs) -> Features:
        alike = self._first_stage_features(pairs, self._similarities(pairs))
        logits = self._first.logits(alike)
        return alike | self._second_stage_features(pairs, logits, self._context(pairs, logits))

    def adjust_logits(self, pairs: Pairs, logits: Floats) -> Floats:
        """Standard scores always have a winner, even where nothing matches. Its order is kept."""
        capped = -np.logaddexp(-logits, -_MAX_UNSUPPORTED_LOGIT)
        return np.where(pairs.is_in(self._unsupported), capped, logits)

    def explain(self, pairs: Pairs, inputs: Floats, second: Stage) -> list[str]:
        passages, cosines = self._similarities.best_passages(pairs)
        evidence = dict(zip(second.names, inputs.T, strict=True))
        return explain_document_pairs(
            self._project, pairs, evidence, np.where(cosines > 0, passages, -1)
        )

    def _first_stage_features(self, pairs: Pairs, similarities: dict[str, Floats]) -> Features:
        scores = {n: self._scales[n].blended(v, pairs.sources) for n, v in similarities.items()}
        return with_prefix("alike", scores)

    def _second_stage_features(
        self, pairs: Pairs, logits: Floats, context: dict[str, Floats]
    ) -> Features:
        return (
            with_prefix("first", {"logit": logits})
            | with_prefix("context", {n: self._scales[n].overall(v) for n, v in context.items()})
            | with_prefix("known", self._precedents(pairs))
            | with_prefix("level", {n: np.full(len(pairs), v) for n, v in self._level.items()})
        )


def _project_features(project: Project) -> dict[str, float]:
    """What tells how many of a source's candidates are links."""
    content = tf_idf(project.fields.counts["content"], project.fields.idf)
    content = content[np.diff(content.indptr) >= _MIN_TERMS]
    total, count = content.sum(axis=0), content.shape[0]
    return {
        "candidates": np.log(
            np.clip(len(project.targets), MIN_CANDIDATES, CANDIDATES_PER_SOURCE["documents"])
        ),
        # The mean cosine of two targets. Where it is high, a source tends to have many.
        "sameness": np.clip((total @ total - count) / max(count**2, 1), 0, MAX_SAMENESS),
    }
