"""What is known without a model: the declared links, as people's decisions leave them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import DECLARED, MOMENT
from tracemend.decisions.matching import Side
from tracemend.decisions.store import Decision, Ends, Journal
from tracemend.readers.project import Reading
from tracemend.references.commit_links import Declarations
from tracemend.references.extract import declarations_between
from tracemend.references.requirement_ids import unpadded

_OF_COMMITS = ("fixes", "mentions", "reverts")
_SIGNED = {"by": pl.String(), "at": MOMENT, "reason": pl.String()}
_STANDING = pl.Schema(
    {name: pl.String() for name in ("source", "target", "verdict", "relation", "changed")} | _SIGNED
)


def signature(done: str) -> pl.Expr:
    """`rejected by dev-a on 2025-03-01`, or null if nobody decided."""
    return pl.format(done + " by {} on {}", "by", pl.col("at").dt.date())


def signed(done: str) -> pl.Expr:
    """The signature, and the reason if there is one."""
    return signature(done) + (": " + pl.col("reason")).fill_null("")


_CHANGES = {
    "source": "; the source has changed since",
    "target": "; the target has changed since",
    "both": "; both ends have changed since",
}
# For a row of `Established.links`: who accepted it, and why it is suspect. Null if nobody did.
DECISION_TEXT = signed("accepted") + pl.col("changed").replace_strict(_CHANGES).fill_null("")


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


class Applied(NamedTuple):
    decision: Decision
    ends: Ends  # as they are called today
    changed: str | None  # source, target or both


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
        rows = [
            (*ends, d.verdict, d.relation, changed, d.by, d.at, d.reason)
            for d, ends, changed in self.history(decisions)
        ]
        # It holds for the copies of a commit too, unless they have a decision of their own.
        copies = self.sides["target"].prints.copies if rows else {}
        copied = [(row[0], copy, *row[2:]) for row in rows for copy in copies.get(row[1] or "", ())]
        table = pl.DataFrame(copied + rows, _STANDING, orient="row")
        return table.unique(["source", "target"], keep="last").sort("source", "target")

    def history(self, decisions: Sequence[Decision]) -> list[Applied]:
        """Those whose artifacts are still there, oldest first."""
        # On a tie, any order will do that is the same on every branch.
        ordered = sorted(decisions, key=lambda d: (d.at, d.verdict, d.by, d.reason or ""))
        return list(filter(None, map(self._today, ordered)))

    def _today(self, decision: Decision) -> Applied | None:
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
        return Applied(decision, (ids[0], ids[1]), which)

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
        if not asides:
            return found
        is_aside = [unpadded(key) in asides for key in found.dangling["key"]]
        return replace(found, dangling=found.dangling.remove(pl.Series(is_aside, dtype=pl.Boolean)))


def establish(reading: Reading) -> Established:
    return Ledger(reading).establish()
