"""The chance that `link` puts a right target first, for a source that has one."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from tracemend.candidates import QUERY_TERMS
from tracemend.core.arrays import (
    Floats,
    Indices,
    Mask,
    centred_unit_rows,
    logit,
    rank_within,
    sigmoid,
    slices,
    xlog2x,
)
from tracemend.core.linalg import dense_pair_dots, keep_top_k, pair_dots, row_sums, top_k_entries
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.explanation.measures import MeasureColumns, PairMeasures
from tracemend.explanation.word_distributions import group_sum
from tracemend.models.base import Project, ProjectKind
from tracemend.models.evidence.commit_features import PeopleFeatures
from tracemend.text.embeddings import static_embeddings
from tracemend.text.fields import FieldVectors
from tracemend.text.term_matrix import BagsOfWords

# MERGED:
# From evidence to beliefs.


def _weighted_sum(columns: MeasureColumns, weights: dict[str, float]) -> Floats:
    return np.asarray(sum(w * columns[name].astype(float) for name, w in weights.items()))


def group_softmax(groups: Indices, values: Floats) -> Floats:
    """Shares of 1 within each group."""
    best = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, groups, values)
    odds = np.exp(values - best[groups])
    return np.asarray(odds / np.bincount(groups, odds)[groups])


def _group_entropy(groups: Indices, evidence: Floats, size: int) -> Floats:
    """The entropy of each group's beliefs."""
    return -group_sum(groups, xlog2x(group_softmax(groups, evidence)), size)


# MERGED:
# How clearly one target stands out for a document.

_TOP_TARGETS, _MAX_POSTINGS = 20, 300
_COMPARISONS, _MIN_COMPARED = 200_000, 16
_MAX_WORDS = 20_000


def document_features(project: Project, measures: PairMeasures) -> MeasureColumns:
    """By source. For each way of being alike: how well its best target fits, how few others come
    near, and how much more that target is like it than like other sources."""
    views, size = project.fields, len(project.sources)
    meanings = _embed_texts(measures.bags)

    def likenesses(pairs: Pairs) -> MeasureColumns:
        found = measures.compute(pairs)
        return {
            "cosine": pair_dots([views.vectors["source"]], views.vectors["target"], pairs)[0],
            "closeness": np.nan_to_num(1 - found["js_divergence"]),
            "pointwise bits": found["pointwise_bits"],
            "meaning": dense_pair_dots(meanings[0], meanings[1], pairs),
        }

    pairs = _nearest_targets(views) - project.self_pairs
    alike = likenesses(pairs)
    bests = {name: rank_within(pairs.sources, values) == 0 for name, values in alike.items()}
    favourites = np.unique(pairs.targets[np.any(list(bests.values()), axis=0)])
    compared = min(max(_COMPARISONS // len(favourites), _MIN_COMPARED), size)
    others = np.linspace(0, size - 1, compared).astype(int)
    usual = likenesses(Pairs.grid(favourites, others).flipped())

    signs = {"matched words": row_sums(views.vectors["text"] * views.vectors["text"])}
    for name, values in alike.items():
        best, spread = pairs[bests[name]], values.std() + 1e-9
        rows = usual[name].reshape(len(favourites), compared)
        at = np.searchsorted(favourites, best.targets)
        standing = (values[bests[name]] - rows.mean(1)[at]) / (rows.std(1)[at] + spread / 100)
        signs |= {
            f"best {name}": group_sum(best.sources, values[bests[name]], size),
            f"certainty by {name}": -_group_entropy(pairs.sources, 2 * values / spread, size),
            f"standing by {name}": group_sum(best.sources, standing, size),
        }
    best = pairs[bests["cosine"]]
    signs["shared words"] = group_sum(
        best.sources, np.log1p(measures.compute(best)["shared_terms"]), size
    )
    return signs


def _nearest_targets(views: FieldVectors) -> Pairs:
    """Each source's most alike targets, in time that grows with the sources alone."""
    queries = keep_top_k(views.vectors["source"], QUERY_TERMS)
    postings = keep_top_k(views.vectors["target"].T.tocsr(), _MAX_POSTINGS)

    def search(block: slice) -> Pairs:
        best, _ = top_k_entries(queries[block] @ postings, _TOP_TARGETS)
        return Pairs.grid(np.arange(block.start, block.stop), best)

    return Pairs.concat(*thread_map(search, slices(queries.shape[0], 128))).unique()


def _embed_texts(bags: BagsOfWords) -> list[Floats]:
    """A unit vector for each source and for each target, less what its side has in common."""
    uses = bags.sources.sum(axis=0) + bags.targets.sum(axis=0)
    commonest = np.argsort(-uses, kind="stable")[:_MAX_WORDS]
    vectors = static_embeddings(bags.words.gather(commonest).to_list())
    sides = (counts[:, commonest] @ vectors for counts in (bags.sources, bags.targets))
    return list(map(centred_unit_rows, sides))


# MERGED:
# How surely an issue's words, times and people point at one change.

_FIELDS = ("target", "subject", "message", "names", "diff")
_COMPETITION_WEIGHT = 0.3


def history_pair_features(project: Project) -> MeasureColumns:
    """By candidate pair: what its words, its times and its people say. 0 is for what is absent."""
    pairs, vectors, line = project.candidates, project.fields.vectors, project.timeline
    source, target = pairs.sources, pairs.targets
    created, closed = line.created[source], line.closed[source]
    committed, landed = line.committed[target], line.landed[target]
    people = PeopleFeatures(project.sources, project.targets)(pairs)

    def bits(seconds: Floats) -> Floats:
        """It takes these to say how long a gap is, to the minute."""
        return np.log2(1 + np.fmax(seconds, 0) / 60)

    cosines = thread_map(
        lambda field: pair_dots([vectors["source"]], vectors[field], pairs), _FIELDS
    )
    return {
        **{f"words in {field}": np.sqrt(c[0]) for field, c in zip(_FIELDS, cosines, strict=True)},
        "from closing": bits(np.fmin(np.abs(closed - landed), np.abs(closed - committed))),
        "after closing": bits(committed - closed),
        "from opening": bits(np.abs(line.authored[target] - created)),
        "before opening": bits(created - landed),
        "assignee": np.maximum(people["assignee_is_author"], people["assignee_is_committer"]),
        "reporter": people["reporter_is_author"],
        "merge": (project.targets["parents"].list.len() > 1).fill_null(False).to_numpy()[target]
        * 1.0,
    }


def history_source_features(
    project: Project, clues: MeasureColumns, weights: dict[str, float]
) -> MeasureColumns:
    """By source: how much doubt the clues leave about which change is its own."""
    pairs, size = project.candidates, len(project.sources)
    evidence = _weighted_sum(clues, weights)
    # A commit that fits another issue better is less likely to be this one's.
    evidence += _COMPETITION_WEIGHT * np.log(group_softmax(pairs.targets, evidence) + 1e-3)
    beliefs = group_softmax(pairs.sources, evidence)
    changes = Pairs(pairs.sources, _change_ids(project)[pairs.targets])
    distinct = changes.unique()
    in_changes = group_sum(changes.positions_in(distinct), beliefs, len(distinct))
    surest = np.zeros(size)
    np.maximum.at(surest, distinct.sources, in_changes)
    return {
        "doubt": np.log(0.02 + _group_entropy(pairs.sources, evidence / 2, size)),
        "surest change": logit(surest),
    }


def _change_ids(project: Project) -> Indices:
    """By commit: one number for a merge and its branch, and for the copies of a cherry-pick."""
    merges = project.timeline.merges
    copies = project.targets.table.select(pl.coalesce("change", "id").rank("dense")).to_series()
    return copies.to_numpy()[np.where(merges >= 0, merges, np.arange(len(merges)))].astype(int)


# MERGED:
# The chance that `link` puts a right target first, for a source that has one.

WEIGHTS_PATH = Path(__file__).with_suffix(".json")  # from `python -m benchmarks.diagnosis --save`


@dataclass(frozen=True)
class SuccessModel:
    clues: dict[str, float]  # only a history has them
    signs: dict[str, float]
    bias: float

    @classmethod
    def load_shipped(cls, kind: ProjectKind) -> Self:
        return cls(**json.loads(WEIGHTS_PATH.read_text())[kind])

    def predict_documents(self, project: Project, measures: PairMeasures) -> Floats:
        signs = document_features(project, measures)
        return self._predict_or_chance(signs, signs["best cosine"] > 0, project)

    def predict_history(self, project: Project) -> Floats:
        line = project.timeline
        has_time = ~np.isnan(np.fmax(line.created, line.closed)) & ~np.isnan(line.committed).all()
        has_words = np.diff(project.fields.vectors["source"].indptr) > 0
        signs = history_source_features(project, history_pair_features(project), self.clues)
        return self._predict_or_chance(signs, has_time | has_words, project)

    def predict(self, signs: MeasureColumns) -> Floats:
        return sigmoid(self.bias + _weighted_sum(signs, self.signs))

    def _predict_or_chance(
        self, signs: MeasureColumns, has_clues: Mask, project: Project
    ) -> Floats:
        """The fit saw hardly any source with nothing to go on."""
        return np.where(has_clues, self.predict(signs), 1 / len(project.targets))
