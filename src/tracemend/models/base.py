"""The project that a model sees, and the protocols that models implement."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import (
    Any,
    Literal,
    Protocol,
    Self,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    cast,
    runtime_checkable,
)

import numpy as np
import polars as pl

from tracemend.candidates import pairs_after_opening, retrieve_candidates
from tracemend.core.arrays import Floats, Indices, Mask, Sparse
from tracemend.core.artifacts import Artifacts, Timeline, unqualified_ids
from tracemend.core.options import SIDES, Side
from tracemend.core.pairs import Pairs
from tracemend.models.changes import Changes
from tracemend.readers.git.document_history import DocumentHistory
from tracemend.text.fields import (
    DOCUMENT_TEXT,
    FieldVectors,
    Passages,
    build_commit_corpus,
    vectorise_commits,
    vectorise_documents,
    vectorise_summaries,
)
from tracemend.text.language import detect_language
from tracemend.text.term_matrix import Corpus, tf_idf

T = TypeVar("T")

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
    known: Pairs  # the links to train on
    cites_unknown: Mask  # targets that cite an issue which is not among the sources
    rejected: Pairs = field(default_factory=Pairs.empty)  # by a person: certain non-links
    # Links that a person made and nobody declared. They come one by one, so unlike declared links
    # they say nothing against their source's other candidates.
    accepted: Pairs = field(default_factory=Pairs.empty)
    hinted_links: Pairs = field(default_factory=Pairs.empty)  # that a discussion points at
    blamed: Pairs = field(default_factory=Pairs.empty)  # commits that an issue names as its cause
    # Masking can hide what kind of merge a commit is, so a caller may group the commits before it.
    unmasked_changes: Changes | None = None
    is_by_change: bool = False  # each target is a whole change
    # For documents, evidence from outside the two sides. It is read only if a model asks for it.
    read_history: Callable[[], DocumentHistory | None] = lambda: None
    # For each source, the names of what it is linked to on other levels.
    read_linked_names: Callable[[], pl.Series | None] = lambda: None

    def with_labels(self, known: Pairs, **more: Unpack[ProjectLabels]) -> Self:
        """Return a copy with other labels. It shares what is derived, as none depends on them."""
        other = copy(self)
        vars(other).update(known=known, _shared=self._shared, **more)
        return other

    def share(self, key: str, compute: Callable[[], T]) -> T:
        """Compute something that depends on no label once, for this project and all its copies."""
        if key not in self._shared:
            self._shared[key] = compute()
        return cast(T, self._shared[key])

    @cached_property
    def _shared(self) -> dict[str, object]:
        return {}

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
        """The sources' and the targets' vectors, including terms that only one side uses."""
        counts = self.fields.counts
        if self.kind == "history":
            counts = build_commit_corpus(self.sources, self.targets, self.language).counts
        return [tf_idf(counts[side], self.fields.idf) for side in SIDES]

    def count_terms(self, texts: Mapping[str, pl.Series]) -> dict[str, Sparse]:
        """Count the terms of further texts, by field, as far as the two sides have them too."""
        # As one field, since each field costs a look-up in the cache.
        together = {" ".join(texts): pl.concat(texts.values())}
        corpus = Corpus.from_fields(together, self.language, self.targets.scope)
        (counts,) = corpus.counts_over(self.fields.vocabulary).values()
        edges = pairwise(np.cumsum([0, *map(len, texts.values())]))
        return {name: counts[start:end] for name, (start, end) in zip(texts, edges, strict=True)}

    @cached_property
    def _document_fields(self) -> tuple[FieldVectors, Passages]:
        return vectorise_documents(self.sources, self.targets, self.language)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.from_artifacts(self.sources, self.targets)

    @cached_property
    def changes(self) -> Changes:
        return self.unmasked_changes or Changes.from_commits(self.targets)

    @cached_property
    def branch_vectors(self) -> list[Sparse]:
        """Vectors of the issues' titles, and of the commits that share their change's work."""
        return vectorise_summaries(
            self.sources, self.targets, self.changes.shares_work, self.language
        )

    def by_change(self) -> "Project":
        """Return this history with a target for each change, and with its labels moved to those."""
        lift = self.changes.lift
        known = lift(self.known).unique()
        return self._unlabelled_by_change.with_labels(
            known,
            cites_unknown=self.changes.holds_for_all_work(self.cites_unknown),
            rejected=lift(self.rejected).unique() - known,
            accepted=lift(self.accepted).unique() - lift(self.known - self.accepted),
        )

    @cached_property
    def _unlabelled_by_change(self) -> "Project":
        targets = self.changes.combine(self.targets)
        project = Project(
            sources=self.sources,
            targets=targets,
            known=Pairs.empty(),
            cites_unknown=np.zeros(len(targets), bool),
            hinted_links=self.changes.lift(self.hinted_links).unique(),
            is_by_change=True,
        )
        _ = project.candidates  # computed here, so that the copies with labels share them
        return project

    @cached_property
    def candidates(self) -> Pairs:
        """The pairs worth scoring. They do not depend on known links, which may be hidden."""
        retrieved = self._retrieve(CANDIDATES_PER_SOURCE[self.kind], 1)
        if self.is_by_change:
            retrieved |= pairs_after_opening(self.timeline)
        return (retrieved | self.hinted_links) - self.self_pairs

    @cached_property
    def self_pairs(self) -> Pairs:
        """Each document with itself, the file that holds it or its own functions."""
        if self.kind == "history":
            return Pairs.empty()
        text = pl.when(pl.col("body") != "").then("body").otherwise("title")
        path = pl.col("paths").list.first()
        left, right = (
            side.table.with_row_index()
            .filter(pl.col("kind") == "document", text != "")
            .select("index", "file", text=text, id=unqualified_ids(), path=path)
            for side in (self.sources, self.targets)
        )

        def find(joined: pl.DataFrame, whole: str, part: str) -> pl.DataFrame:
            is_inside = pl.col(whole).str.contains(pl.col(part), literal=True)
            return joined.filter(is_inside).select("index", "index_right")

        functions = left.join(right.drop_nulls("file"), left_on="id", right_on="path")
        holders = (left.join(right, left_on=key, right_on="id") for key in ("id", "path"))
        same = pl.concat(
            [
                find(functions, "text", "text_right"),
                *(find(h, "text_right", "text") for h in holders),
            ]
        )
        return Pairs(same["index"].to_numpy(), same["index_right"].to_numpy()).unique()

    def find_candidates(self, count: int, per: Side) -> Pairs:
        """Return the candidates, and more if needed to give each source or target `count`."""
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


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled, weighted pairs to train on."""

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

    @classmethod
    def empty(cls) -> Self:
        return cls.from_pairs(Pairs.empty(), Pairs.empty())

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
    excluded_from_negatives: Pairs = field(default_factory=Pairs.empty)

    @property
    def examples(self) -> Examples:
        return self.labelled + self.pseudo

    def iter_batches(self, size: int) -> Iterator[tuple[Indices, Floats]]:
        """Yield batches without end: rows of `examples`, and each row's weight in the loss.

        Each kind of example is averaged on its own, so the ratio changes the noise of the two terms
        and not their balance.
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
    """Scores the pairs of the one project that it was made for."""

    @property
    def is_calibrated(self) -> bool:
        """Whether scores are probabilities, and not mere similarities."""

    def find_candidates(self, count: int, per: Side) -> Pairs:
        """Return pairs that include the `count` best of each source, or of each target."""

    def score(self, pairs: Pairs) -> Floats: ...

    def predict(self, pairs: Pairs, scores: Floats) -> Mask:
        """Mark the pairs to suggest. A pair's result must not depend on the other pairs given."""

    def explain(self, pairs: Pairs) -> list[str]:
        """Return the main reasons for each pair, in plain words."""


@runtime_checkable
class Model(Scorer, Protocol):
    """A scorer that can learn. Its scores are probabilities."""

    def embed(self, pairs: Pairs) -> Floats:
        """Return a vector for each pair. Pairs with similar vectors should get the same label."""

    def partial_fit(self, training_round: TrainingRound) -> Self:
        """Return a copy that is trained for one more round. This model stays as it is."""


@dataclass(frozen=True)
class Workload:
    """The rough size of a run, from which a model estimates its time and memory."""

    warm_start: bool
    rounds: int
    examples: int  # in a round
    pairs: int  # that are scored, counted anew after each round
    artifacts: int  # in those pairs, likewise


@runtime_checkable
class Savable(Protocol):
    """A model that `train` can save."""

    def save(self, path: Path, **about: Any) -> None:
        """Write a file for `--model`, with `about` added to its description."""


@runtime_checkable
class Tunable(Model, Savable, Protocol):
    """A model that starts with no notion of a link, and takes minutes or hours to train."""

    name: str
    is_trained: bool
    wants_warm_start: bool

    def prepare(self, sources: Indices, targets: Indices, rng: np.random.Generator) -> Self:
        """Return a copy that is ready for its first round, after any warm start on these rows."""

    def estimate_seconds(self, workload: Workload) -> float:
        """Estimate the time on this machine. Raise `InputError` if memory would not suffice."""

    def fingerprint(self) -> str:
        """Return a string that is equal for models that the same rounds would train alike."""

    def restore(self, path: Path) -> Self:
        """Return this model with the weights that were saved to `path`."""
