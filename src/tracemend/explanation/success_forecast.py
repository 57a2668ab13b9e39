"""Predict the probability that `link` ranks a right target first, for a source that has one."""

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

_TOP_TARGETS, _MAX_POSTINGS = 20, 300
_COMPARISONS, _MIN_COMPARED = 200_000, 16
_MAX_WORDS = 20_000

_FIELDS = ("target", "subject", "message", "names", "diff")
_COMPETITION_WEIGHT = 0.3

# Written by `python -m benchmarks.diagnosis --save`.
WEIGHTS_PATH = Path(__file__).with_suffix(".json")


@dataclass(frozen=True)
class SuccessModel:
    """A logistic model of whether a source's first suggestion is right."""

    pair_weights: dict[str, float]  # only a history has them
    source_weights: dict[str, float]
    bias: float

    @classmethod
    def load_shipped(cls, kind: ProjectKind) -> Self:
        return cls(**json.loads(WEIGHTS_PATH.read_text())[kind])

    def predict_documents(self, project: Project, measures: PairMeasures) -> Floats:
        features = document_features(project, measures)
        return self._predict_or_chance(features, features["best cosine"] > 0, project)

    def predict_history(self, project: Project) -> Floats:
        timeline = project.timeline
        has_time = (
            ~np.isnan(np.fmax(timeline.created, timeline.closed))
            & ~np.isnan(timeline.committed).all()
        )
        has_words = np.diff(project.fields.vectors["source"].indptr) > 0
        features = history_source_features(
            project, history_pair_features(project), self.pair_weights
        )
        return self._predict_or_chance(features, has_time | has_words, project)

    def predict(self, features: MeasureColumns) -> Floats:
        """Return each source's probability, given its features."""
        return sigmoid(self.bias + _weighted_sum(features, self.source_weights))

    def _predict_or_chance(
        self, features: MeasureColumns, has_evidence: Mask, project: Project
    ) -> Floats:
        """Give a source without evidence a random guess's chance: training had hardly any such."""
        return np.where(has_evidence, self.predict(features), 1 / len(project.targets))


def document_features(project: Project, measures: PairMeasures) -> MeasureColumns:
    """Return features of each source that say how clearly one target stands out.

    Each similarity gives three: how well the best target fits, how few others come near, and how
    much more that target is like this source than like other sources.
    """
    fields, size = project.fields, len(project.sources)
    embeddings = _embed_texts(measures.bags)

    def similarities(pairs: Pairs) -> MeasureColumns:
        found = measures.compute(pairs)
        return {
            "cosine": pair_dots([fields.vectors["source"]], fields.vectors["target"], pairs)[0],
            "closeness": np.nan_to_num(1 - found["js_divergence"]),
            "pointwise bits": found["pointwise_bits"],
            "meaning": dense_pair_dots(embeddings[0], embeddings[1], pairs),
        }

    pairs = _nearest_targets(fields) - project.self_pairs
    by_measure = similarities(pairs)
    is_best = {name: rank_within(pairs.sources, values) == 0 for name, values in by_measure.items()}
    best_targets = np.unique(pairs.targets[np.any(list(is_best.values()), axis=0)])
    compared = min(max(_COMPARISONS // len(best_targets), _MIN_COMPARED), size)
    others = np.linspace(0, size - 1, compared).astype(int)
    usual = similarities(Pairs.grid(best_targets, others).flipped())

    features = {"matched words": row_sums(fields.vectors["text"] * fields.vectors["text"])}
    for name, values in by_measure.items():
        best, spread = pairs[is_best[name]], values.std() + 1e-9
        rows = usual[name].reshape(len(best_targets), compared)
        at = np.searchsorted(best_targets, best.targets)
        z_scores = (values[is_best[name]] - rows.mean(1)[at]) / (rows.std(1)[at] + spread / 100)
        features |= {
            f"best {name}": group_sum(best.sources, values[is_best[name]], size),
            f"certainty by {name}": -_group_entropy(pairs.sources, 2 * values / spread, size),
            f"standing by {name}": group_sum(best.sources, z_scores, size),
        }
    best = pairs[is_best["cosine"]]
    features["shared words"] = group_sum(
        best.sources, np.log1p(measures.compute(best)["shared_terms"]), size
    )
    return features


def _nearest_targets(fields: FieldVectors) -> Pairs:
    """Find each source's most similar targets, in time that grows with the sources alone."""
    queries = keep_top_k(fields.vectors["source"], QUERY_TERMS)
    postings = keep_top_k(fields.vectors["target"].T.tocsr(), _MAX_POSTINGS)

    def search(block: slice) -> Pairs:
        best, _ = top_k_entries(queries[block] @ postings, _TOP_TARGETS)
        return Pairs.grid(np.arange(block.start, block.stop), best)

    return Pairs.concat(*thread_map(search, slices(queries.shape[0], 128))).unique()


def _embed_texts(bags: BagsOfWords) -> list[Floats]:
    """Return a unit vector for each source and each target, centred on its side's mean."""
    totals = bags.sources.sum(axis=0) + bags.targets.sum(axis=0)
    commonest = np.argsort(-totals, kind="stable")[:_MAX_WORDS]
    vectors = static_embeddings(bags.words.gather(commonest).to_list())
    sides = (counts[:, commonest] @ vectors for counts in (bags.sources, bags.targets))
    return list(map(centred_unit_rows, sides))


def history_pair_features(project: Project) -> MeasureColumns:
    """Return features of each candidate pair's words, times and people. What is absent is 0."""
    pairs, vectors, timeline = project.candidates, project.fields.vectors, project.timeline
    source, target = pairs.sources, pairs.targets
    created, closed = timeline.created[source], timeline.closed[source]
    committed, landed = timeline.committed[target], timeline.landed[target]
    people = PeopleFeatures(project.sources, project.targets)(pairs)
    is_merge = (project.targets["parents"].list.len() > 1).fill_null(False).to_numpy()

    def log_minutes(seconds: Floats) -> Floats:

        return np.log2(1 + np.fmax(seconds, 0) / 60)

    cosines = thread_map(
        lambda field: pair_dots([vectors["source"]], vectors[field], pairs), _FIELDS
    )
    return {
        **{f"words in {field}": np.sqrt(c[0]) for field, c in zip(_FIELDS, cosines, strict=True)},
        "from closing": log_minutes(np.fmin(np.abs(closed - landed), np.abs(closed - committed))),
        "after closing": log_minutes(committed - closed),
        "from opening": log_minutes(np.abs(timeline.authored[target] - created)),
        "before opening": log_minutes(created - landed),
        "assignee": np.maximum(people["assignee_is_author"], people["assignee_is_committer"]),
        "reporter": people["reporter_is_author"],
        "merge": is_merge[target].astype(float),
    }


def history_source_features(
    project: Project, pair_features: MeasureColumns, weights: dict[str, float]
) -> MeasureColumns:
    """Return features of each issue that say how surely its candidates point at one change."""
    pairs, size = project.candidates, len(project.sources)
    logits = _weighted_sum(pair_features, weights)
    # A commit that fits another issue better is less likely to be this one's.
    logits += _COMPETITION_WEIGHT * np.log(group_softmax(pairs.targets, logits) + 1e-3)
    probabilities = group_softmax(pairs.sources, logits)
    changes = Pairs(pairs.sources, _change_ids(project)[pairs.targets])
    distinct = changes.unique()
    in_changes = group_sum(changes.positions_in(distinct), probabilities, len(distinct))
    likeliest = np.zeros(size)
    np.maximum.at(likeliest, distinct.sources, in_changes)
    return {
        "doubt": np.log(0.02 + _group_entropy(pairs.sources, logits / 2, size)),
        "surest change": logit(likeliest),
    }


def _change_ids(project: Project) -> Indices:
    """Number the commits so that a merge and its branch, or a cherry-pick's copies, share one."""
    merges = project.timeline.merges
    copies = project.targets.table.select(pl.coalesce("change", "id").rank("dense")).to_series()
    return copies.to_numpy()[np.where(merges >= 0, merges, np.arange(len(merges)))].astype(int)


def group_softmax(groups: Indices, values: Floats) -> Floats:
    """Return the softmax of the values within each group."""
    best = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, groups, values)
    odds = np.exp(values - best[groups])
    return np.asarray(odds / np.bincount(groups, odds)[groups])


def _weighted_sum(columns: MeasureColumns, weights: dict[str, float]) -> Floats:
    return np.asarray(sum(w * columns[name].astype(float) for name, w in weights.items()))


def _group_entropy(groups: Indices, logits: Floats, size: int) -> Floats:
    """Return the entropy of each group's softmax, in bits."""
    return -group_sum(groups, xlog2x(group_softmax(groups, logits)), size)
