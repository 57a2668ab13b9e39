"""What is known without a model: the declared links, as people's decisions leave them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from tracemend.core.artifacts import MOMENT
from tracemend.core.links import DECLARED
from tracemend.decisions.following import Side
from tracemend.decisions.journal import Journal
from tracemend.decisions.records import Decision
from tracemend.read.inputs import Reading
from tracemend.references.declared import Declarations
from tracemend.references.names import unpadded
from tracemend.references.sides import declarations_between

_OF_COMMITS = ("fixes", "mentions", "reverts")
_SIGNED = {"by": pl.String(), "at": MOMENT, "reason": pl.String()}
_STANDING = pl.Schema(
    {name: pl.String() for name in ("source", "target", "verdict", "relation", "changed")} | _SIGNED
)

# For a row of `Established.links`: who accepted it, and why it is suspect. Null if nobody did.
DECISION_TEXT = pl.format("accepted by {} on {}", "by", pl.col("at").dt.date()) + pl.concat_str(
    pl.lit(""),
    ": " + pl.col("reason"),
    pl.col("changed").replace_strict(
        {
            "source": "; the source has changed since",
            "target": "; the target has changed since",
            "both": "; both ends have changed since",
        }
    ),
    ignore_nulls=True,
)


@dataclass(frozen=True)
class Established:
    """Ids are today's. `by`, `at` and `reason` are those of the decision that counts."""

    # The columns of `DECLARED`; `status` (declared, accepted or suspect); `changed`, which for a
    # suspect link is source, target or both; and `by`, `at`, `reason`.
    links: pl.DataFrame
    rejected: pl.DataFrame  # source, target, by, at, reason
    waivers: pl.DataFrame  # side, id, is_suspect, by, at, reason
    declarations: Declarations  # as written, before any decision

    def waived(self, side: str) -> pl.Series:
        """The ids of one side whose waivers hold."""
        return self.waivers.filter(~pl.col("is_suspect"), side=side)["id"]


class Ledger:
    """One reading, to which decisions are applied. It is kept by those who apply them often."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    @cached_property
    def sides(self) -> dict[str, Side]:
        reading = self.reading
        return {
            side: Side(
                artifacts,
                [part for part in reading.inputs if part.option == f"{side}s"],
                reading.levels,
            )
            for side, artifacts in (("source", reading.sources), ("target", reading.targets))
        }

    def towards(self, side: str) -> str | None:
        """The level across from one side."""
        if (relation := self.reading.relation) is None:
            return None
        return relation.target if side == "source" else relation.source

    def establish(self, decisions: Sequence[Decision] | None = None) -> Established:
        """By default, with the decisions in the reading's file."""
        if decisions is None:
            decisions = Journal(path).read() if (path := self.reading.decisions) else []
        standing = self.standing(decisions)
        side = pl.when(pl.col("target").is_null()).then(pl.lit("source"))
        waivers = standing.filter(verdict="waive").select(
            side.otherwise(pl.lit("target")).alias("side"),
            pl.coalesce("source", "target").alias("id"),
            pl.col("changed").is_not_null().alias("is_suspect"),
            *_SIGNED,
        )
        rejected = standing.filter(verdict="reject").select("source", "target", *_SIGNED)
        links = self._links(standing.filter(verdict="accept"), rejected)
        return Established(links, rejected, waivers, self.declarations)

    def standing(self, decisions: Sequence[Decision]) -> pl.DataFrame:
        """The latest decision on each link or artifact that is still there."""
        # On a tie, any order will do that is the same on every branch.
        ordered = sorted(decisions, key=lambda d: (d.at, d.verdict, d.by, d.reason or ""))
        rows = [row for decision in ordered if (row := self._today(decision))]
        # It holds for the copies of a commit too, unless they have a decision of their own.
        copies = self.sides["target"].prints.copies if rows else {}
        copied = [(row[0], copy, *row[2:]) for row in rows for copy in copies.get(row[1], ())]
        table = pl.DataFrame(copied + rows, _STANDING, orient="row")
        return table.unique(["source", "target"], keep="last").sort("source", "target")

    def _today(self, decision: Decision) -> tuple[Any, ...] | None:
        ids: list[str | None] = []
        changed = []
        for side, end in (("source", decision.source), ("target", decision.target)):
            if end is None:
                ids.append(None)
                continue
            across = self.towards(side)
            if across and decision.towards not in (None, across):
                return None
            if (found := self.sides[side].find(end)) is None:
                return None
            ids.append(found.id)
            changed += [side] * found.has_changed
        which = "both" if len(changed) == 2 else next(iter(changed), None)
        signed = decision.by, decision.at, decision.reason
        return *ids, decision.verdict, decision.relation, which, *signed

    def _links(self, accepted: pl.DataFrame, rejected: pl.DataFrame) -> pl.DataFrame:
        ends, is_decided = ["source", "target"], pl.col("verdict").is_not_null()
        # Between levels the config says what a link means, and not the look of a file.
        meaning = pl.when(~pl.col("relation").is_in(_OF_COMMITS).fill_null(False)).then(
            pl.lit(self.reading.meaning, pl.String)
        )
        status = (
            pl.when(~is_decided).then(pl.lit("declared"))
            .when(pl.col("changed").is_null()).then(pl.lit("accepted"))
            .otherwise(pl.lit("suspect"))
        )  # fmt: skip
        return (
            self.declarations.links.join(rejected, ends, "anti")
            .join(accepted, ends, "full", coalesce=True, suffix="_accepted")
            .with_columns(
                relation=pl.coalesce("relation_accepted", meaning, "relation"),
                inherited=~is_decided & pl.col("inherited"),
                status=status,
            )
            .select(*DECLARED, "status", "changed", *_SIGNED)
            .sort(ends)
        )

    @cached_property
    def declarations(self) -> Declarations:
        """An id that an input has set aside is not unknown, though it makes no link."""
        reading = self.reading
        found = declarations_between(reading.sources, reading.targets, reading.links)
        asides = {unpadded(own) for part in reading.inputs for own in part.asides}
        is_aside = pl.Series([unpadded(key) in asides for key in found.dangling["key"]], dtype=bool)
        return replace(found, dangling=found.dangling.filter(~is_aside))


def establish(reading: Reading) -> Established:
    return Ledger(reading).establish()
