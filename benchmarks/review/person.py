"""A person who never errs: they accept a pair if the answer set has it, and reject it if not."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import polars as pl

from benchmarks.documents.sets import SETS, load_set
from benchmarks.history.projects import ORIGINS, load_history
from benchmarks.history.tasks import Conditions, make_task
from benchmarks.scoring import precision_and_f1, print_table
from tracemend.core.arrays import Indices, Mask
from tracemend.core.artifacts import DECLARED_SCHEMA, TRUSTED_STATUSES, Artifacts
from tracemend.core.options import SIDES, LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.models.registry import load_model
from tracemend.readers.project import LoadedInputs
from tracemend.reviewing.session import RelationReview, UndoStack
from tracemend.reviewing.state import IS_OPEN
from tracemend.reviewing.views import QueueOrder, QueueQuery

NAMES = [*SETS, *ORIGINS]
RECALLS = (0.5, 0.8, 0.9)
# The page re-ranks every few seconds. To save time, here it is after so large a share of the
# decisions made so far, and after 10 at least.
GROWTH = 1 / 3
ROUNDS = 3


@dataclass(frozen=True)
class AnswerSet:
    name: str
    sources: Artifacts
    targets: Artifacts
    links: Pairs
    test_sources: Indices  # the sources whose links, or lack of them, are on record

    @classmethod
    def load(cls, name: str, clones: Path) -> "AnswerSet":
        if name in SETS:
            traces = load_set(name, clones)
            everyone = np.arange(len(traces.sources))
            return cls(name, traces.sources, traces.targets, traces.links, everyone)
        trial = make_task(load_history(name, clones), Conditions(), 0).fold
        return cls(
            name, trial.project.sources, trial.project.targets, trial.hidden, trial.test_sources
        )

    def is_link(self, pairs: pl.DataFrame) -> Mask:
        return Pairs(*(pairs[side].to_numpy() for side in SIDES)).is_in(self.links)


@dataclass(frozen=True)
class SimulatedReviewer:
    answers: AnswerSet
    review: RelationReview

    @property
    def pairs(self) -> pl.DataFrame:
        """Of the sources that the answers cover, likeliest first."""
        pairs = self.review.state().pairs.filter(pl.col("source").is_in(self.answers.test_sources))
        return pairs.sort(-pl.col("score"), *SIDES)

    def decide(self, pairs: pl.DataFrame) -> Mask:
        """Store the decisions, and let the model learn from them."""
        truths = self.answers.is_link(pairs)
        ids = pl.DataFrame({s: self.review.indexes[s].artifacts["id"][pairs[s]] for s in SIDES})
        UndoStack().decide_links(self.review, "accept", ids.filter(truths).rows(), "")
        UndoStack().decide_links(self.review, "reject", ids.filter(~truths).rows(), "")
        self.review.rerank()
        return truths

    def f1(self) -> float:
        """Of what `link` would now claim."""
        pairs = self.pairs
        claimed = pairs["status"].is_in([*TRUSTED_STATUSES, "suggested"]).to_numpy()
        return precision_and_f1(self.answers.is_link(pairs), claimed, len(self.answers.links))["F1"]


def report_recall(clones: Path, held_out: Path, names: Sequence[str]) -> None:
    """Decisions until a share of the links is accepted, taking the likeliest pair each time."""
    heads = [f"{recall:.0%} {way}" for recall in RECALLS for way in ("fixed", "re-ranked")]
    print(f"\n| Set | Links | Among the candidates | {' | '.join(heads)} |\n{'|---' * 9}|")
    for answers in (AnswerSet.load(name, clones) for name in names):
        links = len(answers.links)
        with _open_review(answers, held_out) as person:
            fixed, reranked = answers.is_link(person.pairs.filter(IS_OPEN)), np.empty(0, bool)
            reach = fixed.sum() / links
            while reranked.sum() < links * max(r for r in (0, *RECALLS) if r <= reach):
                count = max(10, int(GROWTH * len(reranked)))
                batch = person.pairs.filter(IS_OPEN).head(count)
                reranked = np.r_[reranked, person.decide(batch)]
        cells = [
            _decisions_needed(truths, r * links) for r in RECALLS for truths in (fixed, reranked)
        ]
        print(f"| {answers.name} | {links:,} | {reach:.1%} | {' | '.join(cells)} |", flush=True)


def report_queue_orders(clones: Path, held_out: Path, names: Sequence[str]) -> None:
    """F1 after a third as many decisions as there are links, made down the queue in each order."""
    rows: dict[str, dict[str, float]] = {}
    for answers in (AnswerSet.load(name, clones) for name in names):
        figures = rows[answers.name] = {}
        for order in get_args(QueueOrder):
            with _open_review(answers, held_out) as person:
                figures.setdefault("before", person.f1())
                for _ in range(ROUNDS):
                    person.decide(
                        _queued_pairs(person, order).head(len(answers.links) // 3 // ROUNDS)
                    )
                figures[order] = person.f1()
    print_table("F1", rows)


def _queued_pairs(person: SimulatedReviewer, order: QueueOrder) -> pl.DataFrame:
    """The pairs that the page leads to: each source's suggestions, or else its best candidate."""
    queue = QueueQuery(order=order).filter_and_sort(person.review.state().artifacts("source"))
    is_best = pl.col("source").is_first_distinct()
    pairs = person.pairs.filter(IS_OPEN).filter(is_best | (pl.col("status") == "suggested"))
    return queue.select(source="row").join(pairs, "source", maintain_order="left_right")


def _decisions_needed(truths: Mask, wanted: float) -> str:
    found = np.cumsum(truths)
    return f"{np.searchsorted(found, wanted) + 1:,}" if truths.sum() >= wanted else "never"


@contextmanager
def _open_review(answers: AnswerSet, held_out: Path) -> Iterator[SimulatedReviewer]:
    bind = load_model(held_out / f"without-{answers.name}", Representation(), 0)
    with ExitStack() as resources:
        decisions = Path(resources.enter_context(TemporaryDirectory()), "decisions.jsonl")
        reading = LoadedInputs(
            answers.sources, answers.targets, DECLARED_SCHEMA.to_frame(), None, [], decisions
        )
        person = SimulatedReviewer(
            answers, RelationReview(reading, bind, LinkSettings(), "benchmark", resources)
        )
        assert person.review.task.links.is_empty(), "the texts must not give links away"
        yield person
