"""Features of documents from the links that are already known."""

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, count_matrix
from tracemend.core.linalg import (
    entries_at,
    keep_top_k,
    l1_normalise,
    l2_normalise,
    pair_dots,
    with_float32_data,
)
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.evidence.base import Features, with_prefix
from tracemend.models.evidence.document_features import (
    neighbour_weights,
    order_as_read,
    order_by_id,
    section_numbers,
)

MAX_SIMILAR_SOURCES = 30  # for each source

_PRIOR_LINKS, _PRIOR_SOURCES = 10, 5
_PRIOR_LIFT = 1.5  # how much likelier a related source's target is, before any link shows it


class KnownLinkFeatures:
    """Features from the known links of related sources.

    Related sources share targets in some projects, and in others each target serves one source.
    The known links tell which, and so how far to follow them. A source's own links are left out,
    so a labelled pair looks as it would if it were missing.
    """

    def __init__(self, project: Project, top_targets: Sparse) -> None:
        known = self._known = project.known
        sources, targets = len(project.sources), len(project.targets)
        links = known.to_matrix(np.ones(len(known), np.float32), (sources, targets))
        self._links_by_target = links.T.tocsr()
        self._link_counts = np.diff(self._links_by_target.indptr)
        sizes = np.diff(links.indptr)
        self._known_sources = int(np.count_nonzero(sizes))
        is_known = sparse.diags_array((sizes > 0).astype(np.float32))

        text, profiles = l2_normalise(project.fields.vectors["text"]), l2_normalise(top_targets)
        by_text, by_targets = (sparse.csr_array(v @ (is_known @ v).T) for v in (text, profiles))
        parents = _parent_matrix(project)
        self._weights = [
            _similar_source_weights((by_text + by_targets) / 2, power=3, smoothing=0.05),
            sparse.csr_array(neighbour_weights(order_by_id(project.sources), 1.5) @ is_known),
            _similar_source_weights(
                sparse.csr_array(top_targets @ l2_normalise(links).T), power=2, smoothing=0.02
            ),
        ]
        self._sharing = _sharing_weight(self._link_counts, self._known_sources, sources)

        beside = neighbour_weights(order_as_read(project.sources), 2) @ is_known
        self._relations = {
            "by_text": _similar_source_weights(by_text, power=2, smoothing=0.05),
            "by_targets": _similar_source_weights(by_targets, power=2, smoothing=0.3),
            "by_place": l1_normalise(sparse.csr_array(beside), 0.1),
            "by_parent": _similar_source_weights(
                sparse.csr_array(parents @ (is_known @ parents).T), power=1, smoothing=1
            ),
        }
        self._lifts = self._measure_lifts(project.candidates, top_targets, sizes)
        self._files = section_numbers(project.targets)
        self._file_links = Pairs(known.sources, self._files[known.targets]).unique()
        self._file_counts = np.bincount(self._file_links.targets, minlength=targets)

    def __call__(self, pairs: Pairs, is_prose: Mask) -> Features:
        alike, beside, together = (
            np.sqrt(pair_dots(self._weights, self._links_by_target, pairs)) * self._sharing
        )
        files = Pairs(pairs.sources, self._files[pairs.targets])
        known = {
            "like_source": alike,
            "neighbour": beside,
            "with_likely": together,
            "taken": self._link_counts[pairs.targets] > pairs.is_in(self._known),
        }
        precedents = known | {
            "file_taken": self._file_counts[files.targets] > files.is_in(self._file_links),
            # A lower-level requirement seldom has two parents, while a file serves many.
            "taken_prose": known["taken"] & is_prose,
            **{name: votes * self._lifts[name] for name, votes in self._votes(pairs).items()},
        }
        # The links of one or two sources say more about those sources than about the project.
        trust = self._known_sources / (self._known_sources + _PRIOR_SOURCES)
        weighted = {name: trust * values for name, values in precedents.items()}
        weighted["trust"] = np.full(len(pairs), trust)
        return with_prefix("known", known) | with_prefix("precedent", weighted)

    def _votes(self, pairs: Pairs) -> dict[str, Floats]:
        """Return, for each relation, how far the related sources are linked to the target."""
        shares = pair_dots([*self._relations.values()], self._links_by_target, pairs)
        others = self._link_counts[pairs.targets] - pairs.is_in(self._known)
        votes = dict(zip(self._relations, np.sqrt(shares), strict=True))
        return votes | {"by_any": np.sqrt(others / (self._known_sources + 1))}

    def _measure_lifts(self, candidates: Pairs, likely: Sparse, sizes: Indices) -> dict[str, float]:
        """Return the log of how much more often votes were right than the text made likely."""
        pairs = candidates[candidates.has_source_in(self._known.sources)]
        is_link = pairs.is_in(self._known)
        expected = np.minimum(entries_at(likely, pairs) * sizes[pairs.sources], 1)
        return {
            name: float(np.log((votes @ is_link + _PRIOR_LIFT) / (votes @ expected + 1)))
            for name, votes in self._votes(pairs).items()
        }


def _parent_matrix(project: Project) -> Sparse:
    """Mark each source's section, and the items on other levels that it cites."""
    sources = project.sources
    cited = sources.table.select("cites").with_row_index().explode("cites").drop_nulls()
    rows = cited.unnest("cites").filter(pl.col("relation").fill_null("implements") == "implements")
    # A cited target is a known link, and must not lead back to itself.
    rows = rows.filter(pl.Series(project.targets.indices(rows["id"]) < 0))
    owners = np.r_[np.arange(len(sources)), rows["index"].to_numpy()]
    parents = np.r_[section_numbers(sources), len(sources) + rows["id"].rank("dense").to_numpy()]
    return count_matrix(owners, parents, (len(sources), int(parents.max()) + 1))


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
