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
    centred,
    logit,
    rank_within,
    sigmoid,
    slices,
    times_log,
)
from tracemend.core.linalg import best_in_rows, dense_dots, dots, row_sums, strongest
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import in_threads
from tracemend.explanation.measures import Columns, Measures
from tracemend.explanation.word_distributions import sums
from tracemend.models.base import Kind, Project
from tracemend.models.evidence.commit_features import PeopleEvidence
from tracemend.text.embeddings import word_vectors
from tracemend.text.fields import Views
from tracemend.text.term_matrix import Bags

# MERGED:
# From evidence to beliefs.


def weighed(columns: Columns, weights: dict[str, float]) -> Floats:
    return np.asarray(sum(w * columns[name].astype(float) for name, w in weights.items()))


def softmax(groups: Indices, values: Floats) -> Floats:
    """Shares of 1 within each group."""
    best = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, groups, values)
    odds = np.exp(values - best[groups])
    return np.asarray(odds / np.bincount(groups, odds)[groups])


def doubt(groups: Indices, evidence: Floats, size: int) -> Floats:
    """The entropy of each group's beliefs."""
    return -sums(groups, times_log(softmax(groups, evidence)), size)


# MERGED:
# How clearly one target stands out for a document.

_RIVALS, _HOLDERS = 20, 300
_COMPARISONS, _FEWEST_COMPARED = 200_000, 16
_MOST_WORDS = 20_000


def document_signs(project: Project, measures: Measures) -> Columns:
    """By source. For each way of being alike: how well its best target fits, how few others come
    near, and how much more that target is like it than like other sources."""
    views, size = project.views, len(project.sources)
    meanings = _meanings(measures.bags)

    def likenesses(pairs: Pairs) -> Columns:
        found = measures.of(pairs)
        return {
            "cosine": dots([views.vectors["source"]], views.vectors["target"], pairs)[0],
            "closeness": np.nan_to_num(1 - found["js_divergence"]),
            "pointwise bits": found["pointwise_bits"],
            "meaning": dense_dots(meanings[0], meanings[1], pairs),
        }

    pairs = _rivals(views) - project.selves
    alike = likenesses(pairs)
    bests = {name: rank_within(pairs.sources, values) == 0 for name, values in alike.items()}
    favourites = np.unique(pairs.targets[np.any(list(bests.values()), axis=0)])
    compared = min(max(_COMPARISONS // len(favourites), _FEWEST_COMPARED), size)
    others = np.linspace(0, size - 1, compared).astype(int)
    usual = likenesses(Pairs.grid(favourites, others).flipped())

    signs = {"matched words": row_sums(views.vectors["text"] * views.vectors["text"])}
    for name, values in alike.items():
        best, spread = pairs[bests[name]], values.std() + 1e-9
        rows = usual[name].reshape(len(favourites), compared)
        at = np.searchsorted(favourites, best.targets)
        standing = (values[bests[name]] - rows.mean(1)[at]) / (rows.std(1)[at] + spread / 100)
        signs |= {
            f"best {name}": sums(best.sources, values[bests[name]], size),
            f"certainty by {name}": -doubt(pairs.sources, 2 * values / spread, size),
            f"standing by {name}": sums(best.sources, standing, size),
        }
    best = pairs[bests["cosine"]]
    signs["shared words"] = sums(best.sources, np.log1p(measures.of(best)["shared_terms"]), size)
    return signs


def _rivals(views: Views) -> Pairs:
    """Each source's most alike targets, in time that grows with the sources alone."""
    queries = strongest(views.vectors["source"], QUERY_TERMS)
    postings = strongest(views.vectors["target"].T.tocsr(), _HOLDERS)

    def search(block: slice) -> Pairs:
        best, _ = best_in_rows(queries[block] @ postings, _RIVALS)
        return Pairs.grid(np.arange(block.start, block.stop), best)

    return Pairs.concat(*in_threads(search, slices(queries.shape[0], 128))).unique()


def _meanings(bags: Bags) -> list[Floats]:
    """A unit vector for each source and for each target, less what its side has in common."""
    uses = bags.sources.sum(axis=0) + bags.targets.sum(axis=0)
    commonest = np.argsort(-uses, kind="stable")[:_MOST_WORDS]
    vectors = word_vectors(bags.words.gather(commonest).to_list())
    sides = (counts[:, commonest] @ vectors for counts in (bags.sources, bags.targets))
    return list(map(centred, sides))


# MERGED:
# How surely an issue's words, times and people point at one change.

_FIELDS = ("target", "subject", "message", "names", "diff")
_RIVALRY = 0.3


def history_clues(project: Project) -> Columns:
    """By candidate pair: what its words, its times and its people say. 0 is for what is absent."""
    pairs, vectors, line = project.candidates, project.views.vectors, project.timeline
    source, target = pairs.sources, pairs.targets
    created, closed = line.created[source], line.closed[source]
    committed, landed = line.committed[target], line.landed[target]
    people = PeopleEvidence(project.sources, project.targets)(pairs)

    def bits(seconds: Floats) -> Floats:
        """It takes these to say how long a gap is, to the minute."""
        return np.log2(1 + np.fmax(seconds, 0) / 60)

    cosines = in_threads(lambda field: dots([vectors["source"]], vectors[field], pairs), _FIELDS)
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


def history_signs(project: Project, clues: Columns, weights: dict[str, float]) -> Columns:
    """By source: how much doubt the clues leave about which change is its own."""
    pairs, size = project.candidates, len(project.sources)
    evidence = weighed(clues, weights)
    # A commit that fits another issue better is less likely to be this one's.
    evidence += _RIVALRY * np.log(softmax(pairs.targets, evidence) + 1e-3)
    beliefs = softmax(pairs.sources, evidence)
    changes = Pairs(pairs.sources, _changes(project)[pairs.targets])
    distinct = changes.unique()
    in_changes = sums(changes.positions(distinct), beliefs, len(distinct))
    surest = np.zeros(size)
    np.maximum.at(surest, distinct.sources, in_changes)
    return {
        "doubt": np.log(0.02 + doubt(pairs.sources, evidence / 2, size)),
        "surest change": logit(surest),
    }


def _changes(project: Project) -> Indices:
    """By commit: one number for a merge and its branch, and for the copies of a cherry-pick."""
    merges = project.timeline.merges
    copies = project.targets.table.select(pl.coalesce("change", "id").rank("dense")).to_series()
    return copies.to_numpy()[np.where(merges >= 0, merges, np.arange(len(merges)))].astype(int)


# MERGED:
# The chance that `link` puts a right target first, for a source that has one.

WEIGHTS = Path(__file__).with_suffix(".json")  # from `python -m benchmarks.diagnosis --save`


@dataclass(frozen=True)
class Outlook:
    clues: dict[str, float]  # only a history has them
    signs: dict[str, float]
    bias: float

    @classmethod
    def shipped(cls, kind: Kind) -> Self:
        return cls(**json.loads(WEIGHTS.read_text())[kind])

    def of_documents(self, project: Project, measures: Measures) -> Floats:
        signs = document_signs(project, measures)
        return self._unless_luck(signs, signs["best cosine"] > 0, project)

    def of_history(self, project: Project) -> Floats:
        line = project.timeline
        has_time = ~np.isnan(np.fmax(line.created, line.closed)) & ~np.isnan(line.committed).all()
        has_words = np.diff(project.views.vectors["source"].indptr) > 0
        signs = history_signs(project, history_clues(project), self.clues)
        return self._unless_luck(signs, has_time | has_words, project)

    def of(self, signs: Columns) -> Floats:
        return sigmoid(self.bias + weighed(signs, self.signs))

    def _unless_luck(self, signs: Columns, has_clues: Mask, project: Project) -> Floats:
        """The fit saw hardly any source with nothing to go on."""
        return np.where(has_clues, self.of(signs), 1 / len(project.targets))
