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
from benchmarks.history.tasks import Conditions, lay_out
from benchmarks.scoring import decision_figures, print_table
from tracemend.core.arrays import Indices, Mask
from tracemend.core.artifacts import DECLARED, TRUSTED, Artifacts
from tracemend.core.options import SIDES, Representation, Settings
from tracemend.core.pairs import Pairs
from tracemend.models.registry import find_model
from tracemend.readers.project import Reading
from tracemend.reviewing.session import Board, Clerk
from tracemend.reviewing.state import IS_OPEN
from tracemend.reviewing.views import Order, Query

NAMES = [*SETS, *ORIGINS]
RECALLS = (0.5, 0.8, 0.9)
# The page re-ranks every few seconds. To save time, here it is after so large a share of the
# decisions made so far, and after 10 at least.
GROWTH = 1 / 3
ROUNDS = 3


@dataclass(frozen=True)
class Answers:
    name: str
    sources: Artifacts
    targets: Artifacts
    links: Pairs
    asked: Indices  # the sources whose links, or lack of them, are on record

    @classmethod
    def of(cls, name: str, clones: Path) -> "Answers":
        if name in SETS:
            traces = load_set(name, clones)
            everyone = np.arange(len(traces.sources))
            return cls(name, traces.sources, traces.targets, traces.links, everyone)
        trial = lay_out(load_history(name, clones), Conditions(), 0).trial
        return cls(name, trial.project.sources, trial.project.targets, trial.hidden, trial.asked)

    def truths(self, pairs: pl.DataFrame) -> Mask:
        return Pairs(*(pairs[side].to_numpy() for side in SIDES)).within(self.links)


@dataclass(frozen=True)
class Person:
    answers: Answers
    board: Board

    @property
    def pairs(self) -> pl.DataFrame:
        """Of the sources that the answers cover, likeliest first."""
        pairs = self.board.state().pairs.filter(pl.col("source").is_in(self.answers.asked))
        return pairs.sort(-pl.col("score"), *SIDES)

    def decide(self, pairs: pl.DataFrame) -> Mask:
        """Store the decisions, and let the model learn from them."""
        truths = self.answers.truths(pairs)
        ids = pl.DataFrame({s: self.board.shelves[s].artifacts["id"][pairs[s]] for s in SIDES})
        Clerk().on_links(self.board, "accept", ids.filter(truths).rows(), "")
        Clerk().on_links(self.board, "reject", ids.filter(~truths).rows(), "")
        self.board.rerank()
        return truths

    def f1(self) -> float:
        """Of what `link` would now claim."""
        pairs = self.pairs
        claimed = pairs["status"].is_in([*TRUSTED, "suggested"]).to_numpy()
        return decision_figures(self.answers.truths(pairs), claimed, len(self.answers.links))["F1"]


def report_recall(clones: Path, held_out: Path, names: Sequence[str]) -> None:
    """Decisions until a share of the links is accepted, taking the likeliest pair each time."""
    heads = [f"{recall:.0%} {way}" for recall in RECALLS for way in ("fixed", "re-ranked")]
    print(f"\n| Set | Links | Among the candidates | {' | '.join(heads)} |\n{'|---' * 9}|")
    for answers in (Answers.of(name, clones) for name in names):
        links = len(answers.links)
        with _person(answers, held_out) as person:
            fixed, reranked = answers.truths(person.pairs.filter(IS_OPEN)), np.empty(0, bool)
            reach = fixed.sum() / links
            while reranked.sum() < links * max(r for r in (0, *RECALLS) if r <= reach):
                count = max(10, int(GROWTH * len(reranked)))
                batch = person.pairs.filter(IS_OPEN).head(count)
                reranked = np.r_[reranked, person.decide(batch)]
        cells = [_until(truths, r * links) for r in RECALLS for truths in (fixed, reranked)]
        print(f"| {answers.name} | {links:,} | {reach:.1%} | {' | '.join(cells)} |", flush=True)


def report_teaching(clones: Path, held_out: Path, names: Sequence[str]) -> None:
    """F1 after a third as many decisions as there are links, made down the queue in each order."""
    rows: dict[str, dict[str, float]] = {}
    for answers in (Answers.of(name, clones) for name in names):
        figures = rows[answers.name] = {}
        for order in get_args(Order):
            with _person(answers, held_out) as person:
                figures.setdefault("before", person.f1())
                for _ in range(ROUNDS):
                    person.decide(_waiting(person, order).head(len(answers.links) // 3 // ROUNDS))
                figures[order] = person.f1()
    print_table("F1", rows)


def _waiting(person: Person, order: Order) -> pl.DataFrame:
    """The pairs that the page leads to: each source's suggestions, or else its best candidate."""
    queue = Query(order=order).chosen(person.board.state().artifacts("source"))
    is_best = pl.col("source").is_first_distinct()
    pairs = person.pairs.filter(IS_OPEN).filter(is_best | (pl.col("status") == "suggested"))
    return queue.select(source="row").join(pairs, "source", maintain_order="left_right")


def _until(truths: Mask, wanted: float) -> str:
    found = np.cumsum(truths)
    return f"{np.searchsorted(found, wanted) + 1:,}" if truths.sum() >= wanted else "never"


@contextmanager
def _person(answers: Answers, held_out: Path) -> Iterator[Person]:
    bind = find_model(held_out / f"without-{answers.name}", Representation(), 0)
    with ExitStack() as resources:
        decisions = Path(resources.enter_context(TemporaryDirectory()), "decisions.jsonl")
        reading = Reading(
            answers.sources, answers.targets, DECLARED.to_frame(), None, [], decisions
        )
        person = Person(answers, Board(reading, bind, Settings(), "benchmark", resources))
        assert person.board.problem.links.is_empty(), "the texts must not give links away"
        yield person
