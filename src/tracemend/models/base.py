"""All that the learner and the pipeline know of a model."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, Self, TypeAlias, TypedDict, Unpack, runtime_checkable

import numpy as np
import polars as pl

from tracemend.candidates import retrieve
from tracemend.core.arrays import Floats, Indices, Mask, Sparse
from tracemend.core.artifacts import Artifacts, Timeline, unqualified_ids
from tracemend.core.options import SIDES, Per
from tracemend.core.pairs import Pairs
from tracemend.text.fields import (
    WHOLE_TEXT,
    Passages,
    Views,
    commit_corpus,
    commit_views,
    document_views,
)
from tracemend.text.language import detect_language
from tracemend.text.term_matrix import tf_idf

# MERGED:
# All that the learner and the pipeline know of a model.


@dataclass(frozen=True, eq=False)
class Examples:
    pairs: Pairs
    labels: Floats  # 1 for a link
    weights: Floats

    @classmethod
    def of(cls, links: Pairs, non_links: Pairs, link_weights: Floats | None = None) -> Self:
        labels = np.repeat(np.array([1, 0], np.float32), [len(links), len(non_links)])
        weights = np.ones_like(labels)
        if link_weights is not None:
            weights[: len(links)] = link_weights
        return cls(Pairs.concat(links, non_links), labels, weights)

    def __len__(self) -> int:
        return len(self.pairs)

    def __add__(self, other: "Examples") -> Self:
        labels, weights = np.r_[self.labels, other.labels], np.r_[self.weights, other.weights]
        return type(self)(Pairs.concat(self.pairs, other.pairs), labels, weights)


@dataclass(frozen=True, eq=False)
class Lesson:
    """One round's examples, with DSSLink's joint loss: `labelled + λ · pseudo-labelled`."""

    labelled: Examples
    pseudo: Examples
    unlabelled_weight: float
    batch_ratio: int
    rng: np.random.Generator
    spared: Pairs = field(default_factory=Pairs.none)  # not to be taken for non-links

    @property
    def examples(self) -> Examples:
        return self.labelled + self.pseudo

    def batches(self, size: int) -> Iterator[tuple[Indices, Floats]]:
        """Without end: rows of `examples`, and each row's factor in the batch's summed loss.

        Each kind of example is averaged on its own, so the ratio changes the noise of the two
        terms and not their balance.
        """
        share = max(1, size // (1 + self.batch_ratio)) if len(self.pseudo) else size
        kinds = [
            (self.labelled, 0, share, 1.0),
            (self.pseudo, len(self.labelled), share * self.batch_ratio, self.unlabelled_weight),
        ]
        while True:
            rows, factors = [], []
            for examples, offset, count, weight in kinds:
                if len(examples):
                    drawn = self.rng.integers(len(examples), size=count)
                    rows.append(offset + drawn)
                    factors.append(examples.weights[drawn] * (weight / count))
            yield np.concatenate(rows), np.concatenate(factors)


class Scorer(Protocol):
    """A model is bound to one project, so a pair is all that it needs."""

    @property
    def is_calibrated(self) -> bool:
        """Whether scores are probabilities, and not mere similarities."""

    def shortlist(self, count: int, per: Per) -> Pairs:
        """Pairs that include the `count` best of each source, or of each target."""

    def score(self, pairs: Pairs) -> Floats: ...

    def claims(self, pairs: Pairs, scores: Floats) -> Mask:
        """Which pairs to suggest. It must not depend on which others are asked about."""

    def reasons(self, pairs: Pairs) -> list[str]:
        """What speaks most for each pair, in plain words."""


@runtime_checkable
class Model(Scorer, Protocol):
    """A scorer that can learn. Its scores are probabilities."""

    def describe(self, pairs: Pairs) -> Floats:
        """A row for each pair, such that pairs with like rows should get like labels."""

    def update(self, lesson: Lesson) -> Self:
        """A model trained on from this one, which stays as it is."""


@dataclass(frozen=True)
class Work:
    """What a run will ask of a model, roughly."""

    warm_start: bool
    lessons: int
    examples: int  # in a lesson
    pairs: int  # that are scored, counted anew after each lesson
    artifacts: int  # in those pairs, likewise


@runtime_checkable
class Savable(Protocol):
    def save(self, path: Path, **about: Any) -> None:
        """Write a file for `--model`, with `about` added to its description."""


@runtime_checkable
class Tunable(Model, Savable, Protocol):
    """A model that starts with no notion of a link, and takes minutes or hours to train."""

    name: str
    is_trained: bool
    wants_warm_start: bool

    def prepared(self, sources: Indices, targets: Indices, rng: np.random.Generator) -> Self:
        """A model ready for its first lesson, from these artifacts, with any warm start."""

    def seconds(self, work: Work) -> float:
        """An estimate for this machine. Raises `InputError` if the work will not fit in memory."""

    def identity(self) -> str:
        """Equal for models that the same lessons would train alike."""

    def restored(self, path: Path) -> Self:
        """This model, as it was when it was saved there."""


# MERGED:
# What a model is allowed to see.

Kind: TypeAlias = Literal["history", "documents"]

# Candidates by text for each source. A requirement has many links, and no time to narrow them.
DEPTHS: dict[Kind, int] = {"history": 20, "documents": 250}
MOST_PAIRS_SEARCHED = 100_000_000  # a larger history is searched selectively


class Knowledge(TypedDict, total=False):
    """The fields of a project that change with what is known of its links."""

    cites_unknown: Mask
    rejected: Pairs
    accepted: Pairs


@dataclass(frozen=True, eq=False)
class Project:
    """Both sides, with references already masked, and what is derived from them once."""

    sources: Artifacts
    targets: Artifacts
    known: Pairs
    cites_unknown: Mask  # targets that cite an issue which is not among the sources
    rejected: Pairs = field(default_factory=Pairs.none)  # by a person: certain non-links
    # Links that a person made and nobody declared. They come one by one, so unlike declared links
    # they say nothing against their source's other candidates.
    accepted: Pairs = field(default_factory=Pairs.none)
    leads: Pairs = field(default_factory=Pairs.none)  # that a discussion points at

    def knowing(self, known: Pairs, **more: Unpack[Knowledge]) -> Self:
        """This project with other labels. Nothing derived depends on them, so it is shared."""
        other = copy(self)
        vars(other).update(known=known, **more)
        return other

    @property
    def kind(self) -> Kind:
        return "history" if self.targets["kind"][0] == "commit" else "documents"

    @cached_property
    def language(self) -> str:
        return detect_language(self.sources.table.select(WHOLE_TEXT).to_series())

    @property
    def passages(self) -> Passages:
        return self._documents[1]

    @cached_property
    def views(self) -> Views:
        if self.kind == "history":
            return commit_views(self.sources, self.targets, self.language)
        return self._documents[0]

    @cached_property
    def whole_vectors(self) -> list[Sparse]:
        """The sources' and the targets', also over the terms that only their own side uses."""
        counts = self.views.counts
        if self.kind == "history":
            counts = commit_corpus(self.sources, self.targets, self.language).counts
        return [tf_idf(counts[side], self.views.rarity) for side in SIDES]

    @cached_property
    def _documents(self) -> tuple[Views, Passages]:
        return document_views(self.sources, self.targets, self.language)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.sources, self.targets)

    @cached_property
    def candidates(self) -> Pairs:
        """Found without the known links, so that hiding a link does not change them."""
        return (self._retrieved(DEPTHS[self.kind], 1) | self.leads) - self.selves

    @cached_property
    def selves(self) -> Pairs:
        """Each document with itself or with the file that holds it, where both sides have it."""
        text = pl.when(pl.col("body") != "").then("body").otherwise("title")
        left, right = (
            side.table.with_row_index()
            .filter(pl.col("kind") == "document", text != "")
            .select("index", text=text, id=unqualified_ids(), path=pl.col("paths").list.first())
            for side in (self.sources, self.targets)
        )
        same = pl.concat(
            left.join(right, left_on=key, right_on="id")
            .filter(pl.col("text_right").str.contains(pl.col("text"), literal=True))
            .select("index", "index_right")
            for key in ("id", "path")
        )
        return Pairs(same["index"].to_numpy(), same["index_right"].to_numpy()).unique()

    def shortlist(self, count: int, per: Per) -> Pairs:
        """The candidates, and more if it takes more to give each of one side `count`."""
        if count <= (DEPTHS[self.kind] if per == "source" else 1):
            return self.candidates
        depths = (count, 1) if per == "source" else (1, count)
        return self.candidates | self._retrieved(*depths)

    def _retrieved(self, per_source: int, per_target: int) -> Pairs:
        # Documents have no times to narrow a search by.
        is_small = len(self.sources) * len(self.targets) <= MOST_PAIRS_SEARCHED
        exhaustive = is_small or self.kind == "documents"
        return retrieve(self.views, self.timeline, per_source, per_target, exhaustive=exhaustive)
