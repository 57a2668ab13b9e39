"""Measure how much work the review page saves, with a simulated reviewer."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does

import numpy as np
import polars as pl

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.documents import SETS, load_set
from benchmarks.datasets.histories import MEASURED, Conditions, load_history, make_task
from benchmarks.scoring import precision_and_f1, print_table
from tracemend.audit.policy import Policy
from tracemend.core.arrays import Indices, Mask
from tracemend.core.artifacts import DECLARED_SCHEMA, TRUSTED_STATUSES, Artifacts
from tracemend.core.options import SIDES, LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.models.registry import load_model
from tracemend.readers.input import Input
from tracemend.readers.project import LoadedInputs
from tracemend.reviewing.relation import RelationReview
from tracemend.reviewing.state import IS_OPEN
from tracemend.reviewing.views import QueueOrder, QueueQuery

NAMES = [*SETS, *MEASURED]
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
            trace_set = load_set(name, clones)
            everyone = np.arange(len(trace_set.sources))
            return cls(
                name=name,
                sources=trace_set.sources,
                targets=trace_set.targets,
                links=trace_set.links,
                test_sources=everyone,
            )
        fold = make_task(load_history(name, clones), Conditions(), 0).by_change().fold
        return cls(
            name=name,
            sources=fold.project.sources,
            targets=fold.project.targets,
            links=fold.hidden,
            test_sources=fold.test_sources,
        )

    def is_link(self, pairs: pl.DataFrame) -> Mask:
        return Pairs(pairs["source"].to_numpy(), pairs["target"].to_numpy()).is_in(self.links)


@dataclass(frozen=True)
class SimulatedReviewer:
    """A reviewer who accepts a pair if the answer set has it, and otherwise rejects it."""

    answers: AnswerSet
    review: RelationReview

    @property
    def pairs(self) -> pl.DataFrame:
        """The pairs of the sources that the answers cover, the likeliest first."""
        pairs = self.review.state().pairs.filter(pl.col("source").is_in(self.answers.test_sources))
        return pairs.sort(-pl.col("score"), *SIDES)

    def decide(self, pairs: pl.DataFrame) -> Mask:
        """Store the decisions, and let the model learn from them."""
        truths = self.answers.is_link(pairs)
        ids = pl.DataFrame({s: self.review.indexes[s].artifacts["id"][pairs[s]] for s in SIDES})
        recorder = self.review.recorder
        accepted = [recorder.decide_link("accept", *pair) for pair in ids.filter(truths).rows()]
        rejected = [recorder.decide_link("reject", *pair) for pair in ids.filter(~truths).rows()]
        recorder.store.add(accepted + rejected)
        self.review.rerank()
        return truths

    def f1(self) -> float:
        """Return the F1 of what `link` would now report."""
        pairs = self.pairs
        predicted = pairs["status"].is_in([*TRUSTED_STATUSES, "suggested"]).to_numpy()
        return precision_and_f1(self.answers.is_link(pairs), predicted, len(self.answers.links))[
            "F1"
        ]


def report_recall(clones: Path, held_out: Path, names: Sequence[str]) -> None:
    """Print how many decisions find a share of the links, taking the likeliest pair first."""
    headings = [f"{recall:.0%} {way}" for recall in RECALLS for way in ("fixed", "re-ranked")]
    print(f"\n| Set | Links | Among the candidates | {' | '.join(headings)} |\n{'|---' * 9}|")
    for answers in (AnswerSet.load(name, clones) for name in names):
        links = len(answers.links)
        with _open_review(answers, held_out) as reviewer:
            fixed, reranked = answers.is_link(reviewer.pairs.filter(IS_OPEN)), np.empty(0, bool)
            reachable = fixed.sum() / links
            while reranked.sum() < links * max(r for r in (0, *RECALLS) if r <= reachable):
                count = max(10, int(GROWTH * len(reranked)))
                batch = reviewer.pairs.filter(IS_OPEN).head(count)
                reranked = np.r_[reranked, reviewer.decide(batch)]
        cells = [
            _decisions_needed(truths, r * links) for r in RECALLS for truths in (fixed, reranked)
        ]
        print(f"| {answers.name} | {links:,} | {reachable:.1%} | {' | '.join(cells)} |", flush=True)


def report_queue_orders(clones: Path, held_out: Path, names: Sequence[str]) -> None:
    """Print F1 after a third as many decisions as there are links, for each queue order."""
    rows: dict[str, dict[str, float]] = {}
    for answers in (AnswerSet.load(name, clones) for name in names):
        metrics = rows[answers.name] = {}
        for order in get_args(QueueOrder):
            with _open_review(answers, held_out) as reviewer:
                metrics.setdefault("before", reviewer.f1())
                for _ in range(ROUNDS):
                    reviewer.decide(
                        _queued_pairs(reviewer, order).head(len(answers.links) // 3 // ROUNDS)
                    )
                metrics[order] = reviewer.f1()
    print_table("F1", rows)


def _queued_pairs(reviewer: SimulatedReviewer, order: QueueOrder) -> pl.DataFrame:
    """Return the pairs that the page leads to: each source's suggestions, or its best candidate."""
    query, state = QueueQuery(order=order), reviewer.review.state()
    queue = query.filter_and_sort(query.apply_search(state, state.artifacts("source")))
    is_best = pl.col("source").is_first_distinct()
    pairs = reviewer.pairs.filter(IS_OPEN).filter(is_best | (pl.col("status") == "suggested"))
    return queue.select(source="row").join(pairs, "source", maintain_order="left_right")


def _decisions_needed(truths: Mask, wanted: float) -> str:
    found = np.cumsum(truths)
    return f"{np.searchsorted(found, wanted) + 1:,}" if truths.sum() >= wanted else "never"


@contextmanager
def _open_review(answers: AnswerSet, held_out: Path) -> Iterator[SimulatedReviewer]:
    make_model = load_model(held_out / f"without-{answers.name}", Representation(), 0)
    with ExitStack() as resources:
        decisions = Path(resources.enter_context(TemporaryDirectory()), "decisions.jsonl")
        loaded = LoadedInputs(
            sources=answers.sources,
            targets=answers.targets,
            links=DECLARED_SCHEMA.to_frame(),
            in_range=None,
            inputs=[
                Input(option=option, name=None, path=decisions.parent, format="", rows=side.table)
                for option, side in (("sources", answers.sources), ("targets", answers.targets))
            ],
            decisions=decisions,
        )
        policy = Policy.from_config({})
        review = RelationReview(loaded, make_model, LinkSettings(), "benchmark", resources, policy)
        reviewer = SimulatedReviewer(answers, review)
        assert reviewer.review.task.links.table.is_empty(), "the texts must not give links away"
        yield reviewer


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="the models without-SET")
    parser.add_argument("--only", choices=["recall", "teaching"])
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    options = parser.parse_args()
    if options.only in (None, "recall"):
        report_recall(options.clones, options.held_out, options.sets)
    if options.only in (None, "teaching"):
        report_queue_orders(options.clones, options.held_out, options.sets)


if __name__ == "__main__":
    main()
