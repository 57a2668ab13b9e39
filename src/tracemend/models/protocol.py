"""All that the learner and the pipeline know of a model."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask
from tracemend.core.options import Per
from tracemend.core.pairs import Pairs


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
