"""What is known without a model: the declared links, as people's decisions leave them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, TIMESTAMP
from tracemend.decisions.matching import ArtifactMatcher
from tracemend.decisions.store import Decision, DecisionStore, PairIds
from tracemend.readers.project import LoadedInputs
from tracemend.references.commit_links import DeclaredLinks
from tracemend.references.extract import find_declared_links
from tracemend.references.requirement_ids import normalize_id

_COMMIT_RELATIONS = ("fixes", "mentions", "reverts")
_SIGNATURE_COLUMNS = {"by": pl.String(), "at": TIMESTAMP, "reason": pl.String()}
_LATEST_SCHEMA = pl.Schema(
    {name: pl.String() for name in ("source", "target", "verdict", "relation", "changed")}
    | _SIGNATURE_COLUMNS
)


def signature_text(verb: str) -> pl.Expr:
    """`rejected by dev-a on 2025-03-01`, or null if nobody decided."""
    return pl.format(verb + " by {} on {}", "by", pl.col("at").dt.date())


def signature_with_reason(verb: str) -> pl.Expr:
    """The signature, and the reason if there is one."""
    return signature_text(verb) + (": " + pl.col("reason")).fill_null("")


_CHANGE_NOTES = {
    "source": "; the source has changed since",
    "target": "; the target has changed since",
    "both": "; both ends have changed since",
}
# For a row of `Established.links`: who accepted it, and why it is suspect. Null if nobody did.
DECISION_TEXT = signature_with_reason("accepted") + pl.col("changed").replace_strict(
    _CHANGE_NOTES
).fill_null("")


@dataclass(frozen=True)
class KnownLinks:
    """Ids are today's. `by`, `at` and `reason` are those of the decision that counts."""

    # The columns of `DECLARED`; `status` (declared, accepted or suspect); `changed`, which for a
    # suspect link is source, target or both; and `by`, `at`, `reason`.
    links: pl.DataFrame
    rejected: pl.DataFrame  # source, target, by, at, reason
    waivers: pl.DataFrame  # side, id, is_suspect, by, at, reason
    declared: DeclaredLinks  # as written, before any decision

    def waived_ids(self, side: str) -> pl.Series:
        """The ids of one side whose waivers hold."""
        return self.waivers.filter(~pl.col("is_suspect"), side=side)["id"]


class MatchedDecision(NamedTuple):
    decision: Decision
    ends: PairIds  # as they are called today
    changed: str | None  # source, target or both


class DecisionApplier:
    """One reading, to which decisions are applied. It is kept by those who apply them often."""

    def __init__(self, reading: LoadedInputs) -> None:
        self.loaded = reading

    @cached_property
    def matchers(self) -> dict[str, ArtifactMatcher]:
        reading = self.loaded
        return {
            side: ArtifactMatcher(
                artifacts,
                [part for part in reading.inputs if part.option == f"{side}s"],
                reading.levels,
            )
            for side, artifacts in (("source", reading.sources), ("target", reading.targets))
        }

    def opposite_level(self, side: str) -> str | None:
        """The level across from one side."""
        if (relation := self.loaded.relation) is None:
            return None
        return relation.target if side == "source" else relation.source

    def known_links(self, decisions: Sequence[Decision] | None = None) -> KnownLinks:
        """By default, with the decisions in the reading's file."""
        if decisions is None:
            decisions = DecisionStore(path).read() if (path := self.loaded.decisions) else []
        standing = self.latest_decisions(decisions)
        side = pl.when(pl.col("target").is_null()).then(pl.lit("source"))
        waivers = standing.filter(verdict="waive").select(
            side.otherwise(pl.lit("target")).alias("side"),
            pl.coalesce("source", "target").alias("id"),
            pl.col("changed").is_not_null().alias("is_suspect"),
            *_SIGNATURE_COLUMNS,
        )
        rejected = standing.filter(verdict="reject").select("source", "target", *_SIGNATURE_COLUMNS)
        links = self._apply_to_links(standing.filter(verdict="accept"), rejected)
        return KnownLinks(links, rejected, waivers, self.declared)

    def latest_decisions(self, decisions: Sequence[Decision]) -> pl.DataFrame:
        """The latest decision on each link or artifact that is still there."""
        rows = [
            (*ends, d.verdict, d.relation, changed, d.by, d.at, d.reason)
            for d, ends, changed in self.match_decisions(decisions)
        ]
        # It holds for the copies of a commit too, unless they have a decision of their own.
        copies = self.matchers["target"].fingerprints.copies if rows else {}
        copied = [(row[0], copy, *row[2:]) for row in rows for copy in copies.get(row[1] or "", ())]
        table = pl.DataFrame(copied + rows, _LATEST_SCHEMA, orient="row")
        return table.unique(["source", "target"], keep="last").sort("source", "target")

    def match_decisions(self, decisions: Sequence[Decision]) -> list[MatchedDecision]:
        """Those whose artifacts are still there, oldest first."""
        # On a tie, any order will do that is the same on every branch.
        ordered = sorted(decisions, key=lambda d: (d.at, d.verdict, d.by, d.reason or ""))
        return list(filter(None, map(self._match, ordered)))

    def _match(self, decision: Decision) -> MatchedDecision | None:
        ids: list[str | None] = []
        changed = []
        for side, end in (("source", decision.source), ("target", decision.target)):
            if end is None:
                ids.append(None)
                continue
            across = self.opposite_level(side)
            if across and decision.towards not in (None, across):
                return None
            if (found := self.matchers[side].find(end)) is None:
                return None
            ids.append(found.id)
            changed += [side] * found.has_changed
        which = "both" if len(changed) == 2 else next(iter(changed), None)
        return MatchedDecision(decision, (ids[0], ids[1]), which)

    def _apply_to_links(self, accepted: pl.DataFrame, rejected: pl.DataFrame) -> pl.DataFrame:
        ends, is_decided = ["source", "target"], pl.col("verdict").is_not_null()
        # Between levels the config says what a link means, and not the look of a file.
        meaning = pl.when(~pl.col("relation").is_in(_COMMIT_RELATIONS).fill_null(False)).then(
            pl.lit(self.loaded.relation_name, pl.String)
        )
        status = (
            pl.when(~is_decided).then(pl.lit("declared"))
            .when(pl.col("changed").is_null()).then(pl.lit("accepted"))
            .otherwise(pl.lit("suspect"))
        )  # fmt: skip
        return (
            self.declared.links.join(rejected, ends, "anti")
            .join(accepted, ends, "full", coalesce=True, suffix="_accepted")
            .with_columns(
                relation=pl.coalesce("relation_accepted", meaning, "relation"),
                inherited=~is_decided & pl.col("inherited"),
                status=status,
            )
            .select(*DECLARED_SCHEMA, "status", "changed", *_SIGNATURE_COLUMNS)
            .sort(ends)
        )

    @cached_property
    def declared(self) -> DeclaredLinks:
        """An id that an input has set aside is not unknown, though it makes no link."""
        reading = self.loaded
        found = find_declared_links(reading.sources, reading.targets, reading.links)
        asides = {normalize_id(own) for part in reading.inputs for own in part.non_normative_ids}
        if not asides:
            return found
        is_aside = [normalize_id(key) in asides for key in found.dangling["key"]]
        return replace(found, dangling=found.dangling.remove(pl.Series(is_aside, dtype=pl.Boolean)))


def find_known_links(reading: LoadedInputs) -> KnownLinks:
    return DecisionApplier(reading).known_links()
