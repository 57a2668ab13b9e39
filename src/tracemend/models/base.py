"""All that the learner and the pipeline know of a model."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, Self, TypeAlias, TypedDict, Unpack, runtime_checkable

import numpy as np
import polars as pl

from tracemend.candidates import retrieve_candidates
from tracemend.core.arrays import Floats, Indices, Mask, Sparse
from tracemend.core.artifacts import Artifacts, Timeline, unqualified_ids
from tracemend.core.options import SIDES, Side
from tracemend.core.pairs import Pairs
from tracemend.text.fields import (
    DOCUMENT_TEXT,
    FieldVectors,
    Passages,
    build_commit_corpus,
    vectorise_commits,
    vectorise_documents,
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
    def from_pairs(cls, links: Pairs, non_links: Pairs, link_weights: Floats | None = None) -> Self:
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
class TrainingRound:
    """One round's examples, with DSSLink's joint loss: `labelled + λ · pseudo-labelled`."""

    labelled: Examples
    pseudo: Examples
    unlabelled_weight: float
    batch_ratio: int
    rng: np.random.Generator
    excluded_from_negatives: Pairs = field(
        default_factory=Pairs.empty
    )  # not to be taken for non-links

    @property
    def examples(self) -> Examples:
        return self.labelled + self.pseudo

    def iter_batches(self, size: int) -> Iterator[tuple[Indices, Floats]]:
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

    def find_candidates(self, count: int, per: Side) -> Pairs:
        """Pairs that include the `count` best of each source, or of each target."""

    def score(self, pairs: Pairs) -> Floats: ...

    def predict(self, pairs: Pairs, scores: Floats) -> Mask:
        """Which pairs to suggest. It must not depend on which others are asked about."""

    def explain(self, pairs: Pairs) -> list[str]:
        """What speaks most for each pair, in plain words."""


@runtime_checkable
class Model(Scorer, Protocol):
    """A scorer that can learn. Its scores are probabilities."""

    def embed(self, pairs: Pairs) -> Floats:
        """A row for each pair, such that pairs with like rows should get like labels."""

    def partial_fit(self, training_round: TrainingRound) -> Self:
        """A model trained on from this one, which stays as it is."""


@dataclass(frozen=True)
class Workload:
    """What a run will ask of a model, roughly."""

    warm_start: bool
    rounds: int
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

    def prepare(self, sources: Indices, targets: Indices, rng: np.random.Generator) -> Self:
        """A model ready for its first lesson, from these artifacts, with any warm start."""

    def estimate_seconds(self, work: Workload) -> float:
        """An estimate for this machine. Raises `InputError` if the work will not fit in memory."""

    def fingerprint(self) -> str:
        """Equal for models that the same lessons would train alike."""

    def restore(self, path: Path) -> Self:
        """This model, as it was when it was saved there."""


# MERGED:
# What a model is allowed to see.

ProjectKind: TypeAlias = Literal["history", "documents"]

# Candidates by text for each source. A requirement has many links, and no time to narrow them.
CANDIDATES_PER_SOURCE: dict[ProjectKind, int] = {"history": 20, "documents": 250}
MAX_EXHAUSTIVE_PAIRS = 100_000_000  # a larger history is searched selectively


class ProjectLabels(TypedDict, total=False):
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
    rejected: Pairs = field(default_factory=Pairs.empty)  # by a person: certain non-links
    # Links that a person made and nobody declared. They come one by one, so unlike declared links
    # they say nothing against their source's other candidates.
    accepted: Pairs = field(default_factory=Pairs.empty)
    hinted_links: Pairs = field(default_factory=Pairs.empty)  # that a discussion points at

    def with_labels(self, known: Pairs, **more: Unpack[ProjectLabels]) -> Self:
        """This project with other labels. Nothing derived depends on them, so it is shared."""
        other = copy(self)
        vars(other).update(known=known, **more)
        return other

    @property
    def kind(self) -> ProjectKind:
        return "history" if self.targets["kind"][0] == "commit" else "documents"

    @cached_property
    def language(self) -> str:
        return detect_language(self.sources.table.select(DOCUMENT_TEXT).to_series())

    @property
    def passages(self) -> Passages:
        return self._document_fields[1]

    @cached_property
    def fields(self) -> FieldVectors:
        if self.kind == "history":
            return vectorise_commits(self.sources, self.targets, self.language)
        return self._document_fields[0]

    @cached_property
    def tfidf_vectors(self) -> list[Sparse]:
        """The sources' and the targets', also over the terms that only their own side uses."""
        counts = self.fields.counts
        if self.kind == "history":
            counts = build_commit_corpus(self.sources, self.targets, self.language).counts
        return [tf_idf(counts[side], self.fields.idf) for side in SIDES]

    @cached_property
    def _document_fields(self) -> tuple[FieldVectors, Passages]:
        return vectorise_documents(self.sources, self.targets, self.language)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.from_artifacts(self.sources, self.targets)

    @cached_property
    def candidates(self) -> Pairs:
        """Found without the known links, so that hiding a link does not change them."""
        return (
            self._retrieve(CANDIDATES_PER_SOURCE[self.kind], 1) | self.hinted_links
        ) - self.self_pairs

    @cached_property
    def self_pairs(self) -> Pairs:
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

    def find_candidates(self, count: int, per: Side) -> Pairs:
        """The candidates, and more if it takes more to give each of one side `count`."""
        if count <= (CANDIDATES_PER_SOURCE[self.kind] if per == "source" else 1):
            return self.candidates
        depths = (count, 1) if per == "source" else (1, count)
        return self.candidates | self._retrieve(*depths)

    def _retrieve(self, per_source: int, per_target: int) -> Pairs:
        # Documents have no times to narrow a search by.
        is_small = len(self.sources) * len(self.targets) <= MAX_EXHAUSTIVE_PAIRS
        exhaustive = is_small or self.kind == "documents"
        return retrieve_candidates(
            self.fields, self.timeline, per_source, per_target, exhaustive=exhaustive
        )
