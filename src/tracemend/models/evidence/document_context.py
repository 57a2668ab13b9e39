"""Extract all features of documents, with those that need the first stage's scores."""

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

TOP_TARGETS = 20  # of each source
MAX_SIMILAR_SOURCES = 30  # for each source

# A linear model must not be taken beyond the projects that it was fitted to.
MIN_CANDIDATES = 20
MAX_SAMENESS = 0.15

_PRIOR_LINKS = 10
_MIN_TERMS = 5  # stubs such as `__init__.py` are all alike, and tell nothing
_MIN_STD = 0.02  # of a cosine; the best of several low similarities is still low
_MAX_UNSUPPORTED_LOGIT = -3.0  # for a pair that no shared word and no known link supports


class DocumentFeatureExtractor:
    """The `FeatureExtractor` for documents. Similarities become standard scores."""

    # A source has many links, few of them certain, so even odds would leave most unsuggested.
    threshold = 1 / 6
    learning_rate = 5e-3

    def __init__(self, project: Project, first: Stage) -> None:
        self._project, self._first = project, first
        self._similarities = SimilarityFeatures(project)
        candidates, sources = project.candidates, len(project.sources)
        similarities = self._similarities(candidates)
        # Where targets are few, zeros stand in for unrelated ones, so that a match stands out.
        padding = np.repeat(np.arange(sources), max(MIN_CANDIDATES - len(project.targets), 0))
        groups = np.r_[candidates.sources, padding]
        self._scalers = {
            name: GroupScaler(np.pad(values, (0, len(padding))), groups, sources, _MIN_STD)
            for name, values in similarities.items()
        }
        alike = self._first_stage_features(candidates, similarities)
        logits = first.logits(alike)
        self._context = DocumentContextFeatures(project, logits)
        context = self._context(candidates, logits)
        self._scalers |= {
            n: GroupScaler(v, candidates.sources, sources) for n, v in context.items()
        }
        self._known_links = KnownLinkFeatures(project, self._context.top_targets)
        self._project_level = _project_features(project)
        self._candidate_features = alike | self._second_stage_features(candidates, logits, context)
        known_support = sum(
            self._candidate_features[f"known.{name}"] for name in ("like_source", "neighbour")
        )
        self._unsupported = candidates[(similarities["words"] <= 0) & (known_support <= 0)]

    def candidate_features(self) -> Features:
        return self._candidate_features

    def extract(self, pairs: Pairs) -> Features:
        alike = self._first_stage_features(pairs, self._similarities(pairs))
        logits = self._first.logits(alike)
        return alike | self._second_stage_features(pairs, logits, self._context(pairs, logits))

    def adjust_logits(self, pairs: Pairs, logits: Floats) -> Floats:
        """Cap unsupported pairs, in their order, since standard scores always have a winner."""
        capped = -np.logaddexp(-logits, -_MAX_UNSUPPORTED_LOGIT)
        return np.where(pairs.is_in(self._unsupported), capped, logits)

    def explain(self, pairs: Pairs, inputs: Floats, second: Stage) -> list[str]:
        passages, cosines = self._similarities.best_passages(pairs)
        features = dict(zip(second.names, inputs.T, strict=True))
        return explain_document_pairs(
            self._project, pairs, features, np.where(cosines > 0, passages, -1)
        )

    def _first_stage_features(self, pairs: Pairs, similarities: dict[str, Floats]) -> Features:
        scores = {n: self._scalers[n].blended(v, pairs.sources) for n, v in similarities.items()}
        return with_prefix("alike", scores)

    def _second_stage_features(
        self, pairs: Pairs, logits: Floats, context: dict[str, Floats]
    ) -> Features:
        return (
            with_prefix("first", {"logit": logits})
            | with_prefix("context", {n: self._scalers[n].overall(v) for n, v in context.items()})
            | with_prefix("known", self._known_links(pairs))
            | with_prefix(
                "level", {n: np.full(len(pairs), v) for n, v in self._project_level.items()}
            )
        )


def _project_features(project: Project) -> dict[str, float]:
    """Return the features that tell how many of a source's candidates are links."""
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


class DocumentContextFeatures:
    """Features of how close a target is to the source's likeliest targets."""

    def __init__(self, project: Project, logits: Floats) -> None:
        candidates, fields = project.candidates, project.fields
        shape = (len(project.sources), len(project.targets))
        self._source_scaler = GroupScaler(logits, candidates.sources, shape[0])
        self._target_scaler = GroupScaler(logits, candidates.targets, shape[1])
        z_scores = self._source_scaler.within(logits, candidates.sources)
        self._best = np.full(shape[0], -np.inf, np.float32)
        np.maximum.at(self._best, candidates.sources, z_scores)

        top = rank_within(candidates.sources, z_scores) < TOP_TARGETS
        strengths = np.exp(1.5 * (z_scores - self._best[candidates.sources]))
        top_targets = candidates[top].to_matrix(strengths[top], shape)
        # Each source's likeliest targets, as shares of 1.
        self.top_targets = l1_normalise(top_targets)
        self._cubes = with_float32_data(top_targets, top_targets.data**3)
        self._uses = usage_matrix(fields)
        self._used_by = self._uses.T.tocsr()

        self._content = fields.vectors["content"]
        self._centres = keep_top_k(self.top_targets @ self._content, 200)
        self._squares = row_sums(self._content * self._content)
        self._lengths = np.log1p(row_sums(fields.counts["content"]))
        source_neighbours = neighbour_weights(project.sources, 2.5)
        self._target_neighbours = neighbour_weights(project.targets, 2.5)
        self._neighbour_scores = source_neighbours @ candidates.to_matrix(z_scores, shape)
        self._neighbour_targets = source_neighbours @ self.top_targets

    def __call__(self, pairs: Pairs, logits: Floats) -> dict[str, Floats]:
        def along(references: Sparse) -> Floats:
            """Approximate the strength of the likeliest target that the references reach."""
            return np.cbrt(np.minimum(pair_dots([self._cubes], references, pairs), 1)).ravel()

        own_part = entries_at(self.top_targets, pairs) * self._squares[pairs.targets]
        return {
            "uses_likely": along(self._uses),
            "used_by_likely": along(self._used_by),
            "like_likely": pair_dots([self._centres], self._content, pairs)[0] - own_part,
            "likely_for_neighbours": entries_at(self._neighbour_scores, pairs),
            "in_parallel": np.sqrt(
                pair_dots([self._neighbour_targets], self._target_neighbours, pairs)[0]
            ),
            "length": self._lengths[pairs.targets],
            "among_sources": self._target_scaler.within(logits, pairs.targets),
            "behind_best": self._source_scaler.within(logits, pairs.sources)
            - self._best[pairs.sources],
        }


class KnownLinkFeatures:
    """Features from the known links of similar sources.

    Similar sources share targets in some projects, and in others each target serves one source. How
    often the known sources share a target tells which, and so how far to follow them. A source's
    own links are left out, so a labelled pair looks as it would if it were missing.
    """

    def __init__(self, project: Project, top_targets: Sparse) -> None:
        known = self._known = project.known
        sources, targets = len(project.sources), len(project.targets)
        links = known.to_matrix(np.ones(len(known), np.float32), (sources, targets))
        self._links_by_target = links.T.tocsr()
        self._link_counts = np.diff(self._links_by_target.indptr)
        sizes = np.diff(links.indptr)
        is_known = sparse.diags_array((sizes > 0).astype(np.float32))

        text, profiles = l2_normalise(project.fields.vectors["text"]), l2_normalise(top_targets)
        similarity = (text @ (is_known @ text).T + profiles @ (is_known @ profiles).T) / 2
        self._weights = [
            _similar_source_weights(sparse.csr_array(similarity), power=3, smoothing=0.05),
            sparse.csr_array(neighbour_weights(project.sources, 1.5) @ is_known),
            _similar_source_weights(
                sparse.csr_array(top_targets @ l2_normalise(links).T), power=2, smoothing=0.02
            ),
        ]
        self._sharing = _sharing_weight(self._link_counts, int(np.count_nonzero(sizes)), sources)

    def __call__(self, pairs: Pairs) -> Features:
        alike, beside, together = (
            np.sqrt(pair_dots(self._weights, self._links_by_target, pairs)) * self._sharing
        )
        return {
            "like_source": alike,
            "neighbour": beside,
            "with_likely": together,
            "taken": self._link_counts[pairs.targets] > pairs.is_in(self._known),
        }


def _similar_source_weights(similarity: Sparse, power: float, smoothing: float) -> Sparse:
    """Return weights on each source's most similar others. Weak ones sum to less than 1."""
    others = keep_top_k(
        sparse.csr_array(similarity - sparse.diags_array(similarity.diagonal())),
        MAX_SIMILAR_SOURCES,
    )
    return l1_normalise(with_float32_data(others, others.data**power), smoothing)


def _sharing_weight(link_counts: Indices, known_sources: int, sources: int) -> float:
    """Return a weight from 0 to 1, by how many other sources a link's target is likely to have."""
    links, seen = link_counts.sum(), max(known_sources - 1, 0) / max(sources - 1, 1)
    # Few known sources overlap by luck or not at all. The estimate therefore starts from the
    # sharing that cannot be avoided when there are more links than targets.
    unavoidable = max(links / max(known_sources, 1) * sources / len(link_counts) - 1, 0)
    overlaps = (link_counts * (link_counts - 1)).sum()
    others = (overlaps + _PRIOR_LINKS * unavoidable) / (links * seen + _PRIOR_LINKS)
    return float(max(others - 1, 0) / (others + 2))
