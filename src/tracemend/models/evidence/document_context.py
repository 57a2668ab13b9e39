"""Features of how a pair of documents stands among the likely pairs around it."""

import numpy as np

from tracemend.core.arrays import Floats, Sparse, count_matrix, max_within, rank_within
from tracemend.core.linalg import (
    entries_at,
    keep_top_k,
    l1_normalise,
    pair_dots,
    row_sums,
    with_float32_data,
)
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.evidence.document_features import (
    GroupScaler,
    neighbour_weights,
    order_as_read,
    order_by_id,
    section_numbers,
    usage_matrix,
)

TOP_TARGETS = 20  # of each source


class DocumentContextFeatures:
    """Features of how close a target is to the source's likeliest targets."""

    def __init__(self, project: Project, logits: Floats) -> None:
        candidates, fields = project.candidates, project.fields
        shape = (len(project.sources), len(project.targets))
        self._source_scaler = GroupScaler(logits, candidates.sources, shape[0])
        self._target_scaler = GroupScaler(logits, candidates.targets, shape[1])
        z_scores = self._source_scaler.within(logits, candidates.sources)
        self._best = max_within(candidates.sources, z_scores, shape[0])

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
        source_neighbours = neighbour_weights(order_by_id(project.sources), 2.5)
        self._target_neighbours = neighbour_weights(order_by_id(project.targets), 2.5)
        scores = candidates.to_matrix(z_scores, shape)
        self._neighbour_scores = source_neighbours @ scores
        self._neighbour_targets = source_neighbours @ self.top_targets
        adjacent_sources = neighbour_weights(order_as_read(project.sources), 2.5)
        self._adjacent_targets = neighbour_weights(order_as_read(project.targets), 2.5)
        self._adjacent_scores = adjacent_sources @ scores
        self._adjacent_likely = adjacent_sources @ self.top_targets

        self._sections = section_numbers(project.sources)
        self._section_sizes = np.bincount(self._sections)
        members = count_matrix(self._sections, np.arange(shape[0]), (shape[0], shape[0]))
        self._section_targets = members @ self.top_targets
        self._best_for_target = max_within(candidates.targets, logits, shape[1])

    def __call__(self, pairs: Pairs, logits: Floats) -> dict[str, Floats]:
        def along(references: Sparse) -> Floats:
            """Approximate the strength of the likeliest target that the references reach."""
            return np.cbrt(np.minimum(pair_dots([self._cubes], references, pairs), 1)).ravel()

        own_share, sections = entries_at(self.top_targets, pairs), self._sections[pairs.sources]
        own_part = own_share * self._squares[pairs.targets]
        in_section = entries_at(self._section_targets, Pairs(sections, pairs.targets)) - own_share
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
            "behind_best_source": logits - self._best_for_target[pairs.targets],
            "likely_for_adjacent": entries_at(self._adjacent_scores, pairs),
            "in_step": np.sqrt(
                pair_dots([self._adjacent_likely], self._adjacent_targets, pairs)[0]
            ),
            "likely_for_section": np.sqrt(
                np.maximum(in_section, 0) / (self._section_sizes[sections] - 0.5)
            ),
            "uses_many": np.log1p(np.diff(self._uses.indptr))[pairs.targets],
        }
