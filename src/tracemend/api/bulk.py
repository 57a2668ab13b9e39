"""`accept` with `min_score`: find the pairs that the review page's bulk accept would offer."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from tracemend.api.impact import find_impact
from tracemend.api.inputs import InputLoader
from tracemend.audit.policy import Policy
from tracemend.core.options import LinkSettings, StrPath, require
from tracemend.decisions.recorder import resolve_author
from tracemend.decisions.store import Decision
from tracemend.models.registry import load_model
from tracemend.output.terminal import format_count, screen_width, short_id
from tracemend.reviewing.bulk import BulkOffer, accept_in_bulk
from tracemend.reviewing.relation import RelationReview
from tracemend.reviewing.views import QueueQuery


@dataclass(frozen=True)
class BulkPreview:
    """The pairs of each relation that would be accepted. Nothing is stored before `record`."""

    offers: Sequence[tuple[RelationReview, BulkOffer]]
    min_score: float
    note: str

    @classmethod
    def from_inputs(
        cls,
        loader: InputLoader,
        min_score: float,
        *,
        note: str | None,
        by: str | None,
        model: StrPath,
        settings: LinkSettings,
    ) -> Self:
        """Score the pairs, and take those of the queue that the review page would open with."""
        require("min-score", min_score, 0 < min_score <= 1, "above 0 and at most 1")
        make_model = load_model(model, loader.resolve_representation(), settings.seed)
        by, policy = resolve_author(by), Policy.from_config(loader.config)
        relations = loader.load_all(None, both_sides=True, compares=True)
        impact, offers = find_impact(loader), []
        with ExitStack() as resources:
            for loaded in relations:
                review = RelationReview(loaded, make_model, settings, by, resources, policy, impact)
                queue = QueueQuery(side=review.first_side)
                offers.append((review, queue.find_offer(review.state(), min_score)))
        return cls(offers, min_score, (note or "").strip())

    @cached_property
    def table(self) -> pl.DataFrame:
        """The rows of all offers, the weakest first."""
        return pl.concat(offer.table for _, offer in self.offers).sort("score", maintain_order=True)

    def record(self) -> list[Decision]:
        """Accept the pairs, and return the decisions that were stored."""
        return [
            decision
            for review, offer in self.offers
            if offer.pairs.height
            for decision in accept_in_bulk(review, offer.ids, self.min_score, self.note)
        ]

    def summarize(self) -> str:
        if self.table.is_empty():
            return f"no undecided pair scores {self.min_score:g} or more"
        pairs = format_count(self.table.height, "pair")
        return f"{pairs} would be accepted, at a score from {self.min_score:g}"

    def describe_risk(self) -> str:
        estimates = [offer.estimate_errors() for _, offer in self.offers]
        if None in estimates:
            return "These scores are not probabilities, so nobody can say how many are wrong."
        fewest, most = map(sum, zip(*filter(None, estimates), strict=True))
        return f"Expect {fewest:,} to {most:,} to be wrong, going by other projects."

    def format_pairs(self) -> list[str]:
        """List all pairs for a terminal. The weakest come last, where the reader's eye is."""
        lines, width = [], screen_width()
        for source, target, score, *titles in self.table.reverse().iter_rows():
            ids = short_id(source), short_id(target)
            for start, id, title in zip((f"{min(score, 0.99):.2f}", ""), ids, titles, strict=True):
                line = f"{start:4}  {id:{max(map(len, ids))}}  "
                lines.append((line + title[: max(width - len(line), 0)]).rstrip())
        return lines
