"""Apply people's decisions to the declared links, giving what is known without a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, TIMESTAMP, Artifacts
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
_CHANGE_NOTES = {
    "source": "; the source has changed since",
    "target": "; the target has changed since",
    "both": "; both ends have changed since",
}


def signature_text(verb: str) -> pl.Expr:
    """Return text like `rejected by dev-a on 2025-03-01`, or null if nobody decided."""
    return pl.format(verb + " by {} on {}", "by", pl.col("at").dt.date())


def signature_with_reason(verb: str) -> pl.Expr:
    """Return the signature, followed by the reason if there is one."""
    return signature_text(verb) + (": " + pl.col("reason")).fill_null("")


_CHANGE_NOTE = pl.col("changed").replace_strict(_CHANGE_NOTES).fill_null("")
# For a row of `KnownLinks.links`: who accepted it, and why it is suspect. Null if nobody did.
DECISION_TEXT = signature_with_reason("accepted") + _CHANGE_NOTE


def find_known_links(loaded: LoadedInputs) -> "KnownLinks":
    """Return the declared links of some inputs, with their decisions file applied."""
    return DecisionApplier(loaded).known_links()


@dataclass(frozen=True)
class KnownLinks:
    """The links, rejections and waivers that hold, under today's ids.

    `by`, `at` and `reason` are those of the latest decision.
    """

    # The columns of `DECLARED_SCHEMA`; `status` (declared, accepted or suspect); `changed`, which
    # for a suspect link is source, target or both; `by`, `at`, `reason`; `target_file`, which
    # differs from `target` only for a function; and that function's `target_lines`, as `12-30`.
    links: pl.DataFrame
    rejected: pl.DataFrame  # source, target, by, at, reason, target_file, target_lines
    waivers: pl.DataFrame  # side, id, is_suspect, by, at, reason
    declared: DeclaredLinks  # as written, before any decision
    targets: Artifacts  # those that were read, and the functions that links or decisions name

    def waived_ids(self, side: str) -> pl.Series:
        """Return the ids of one side whose waivers still hold."""
        return self.waivers.filter(~pl.col("is_suspect"), side=side)["id"]


class MatchedDecision(NamedTuple):
    """A decision whose artifacts were found among today's."""

    decision: Decision
    ids: PairIds  # today's
    changed: str | None  # source, target or both


class DecisionApplier:
    """Applies decisions to one set of inputs. Keep it to apply them again cheaply."""

    def __init__(self, loaded: LoadedInputs) -> None:
        self.loaded = loaded

    @cached_property
    def matchers(self) -> dict[str, ArtifactMatcher]:
        matchers = {}
        for side, artifacts in (("source", self.loaded.sources), ("target", self.loaded.targets)):
            inputs = [input for input in self.loaded.inputs if input.option == f"{side}s"]
            matchers[side] = ArtifactMatcher(artifacts, inputs, self.loaded.levels)
        return matchers

    def opposite_level(self, side: str) -> str | None:
        """Return the name of the other side's level, or None without levels."""
        if (relation := self.loaded.relation) is None:
            return None
        return relation.target if side == "source" else relation.source

    def known_links(self, decisions: Sequence[Decision] | None = None) -> KnownLinks:
        """Apply these decisions, or by default those in the inputs' decisions file."""
        if decisions is None:
            decisions = DecisionStore(path).read() if (path := self.loaded.decisions) else []
        latest = self.latest_decisions(decisions)
        side = pl.when(pl.col("target").is_null()).then(pl.lit("source"))
        waivers = latest.filter(verdict="waive").select(
            side.otherwise(pl.lit("target")).alias("side"),
            pl.coalesce("source", "target").alias("id"),
            pl.col("changed").is_not_null().alias("is_suspect"),
            *_SIGNATURE_COLUMNS,
        )
        rejected = latest.filter(verdict="reject").select("source", "target", *_SIGNATURE_COLUMNS)
        links = self._apply_to_links(latest.filter(verdict="accept"), rejected)
        places = {"target_file": pl.col("target"), "target_lines": pl.lit(None, pl.String)}
        return KnownLinks(
            links=links.with_columns(**places),
            rejected=rejected.with_columns(**places),
            waivers=waivers,
            declared=self.declared,
            targets=self.loaded.targets,
        )

    def latest_decisions(self, decisions: Sequence[Decision]) -> pl.DataFrame:
        """Return the latest decision on each link or artifact that still exists."""
        rows = [
            (*ids, d.verdict, d.relation, changed, d.by, d.at, d.reason)
            for d, ids, changed in self.match_decisions(decisions)
        ]
        # A decision holds for the copies of a commit too, unless they have one of their own.
        copies = self.matchers["target"].fingerprints.copies if rows else {}
        copied = [(row[0], copy, *row[2:]) for row in rows for copy in copies.get(row[1] or "", ())]
        table = pl.DataFrame(copied + rows, _LATEST_SCHEMA, orient="row")
        return table.unique(["source", "target"], keep="last").sort("source", "target")

    def match_decisions(self, decisions: Sequence[Decision]) -> list[MatchedDecision]:
        """Return the decisions whose artifacts still exist, oldest first."""
        # On a tie, any order will do that is the same on every branch.
        ordered = sorted(decisions, key=lambda d: (d.at, d.verdict, d.by, d.reason or ""))
        return list(filter(None, map(self._match, ordered)))

    def _match(self, decision: Decision) -> MatchedDecision | None:
        ids: list[str | None] = []
        changed = []
        for side, stored in (("source", decision.source), ("target", decision.target)):
            if stored is None:
                ids.append(None)
                continue
            level = self.opposite_level(side)
            if level and decision.towards not in (None, level):
                return None
            if (found := self.matchers[side].find(stored)) is None:
                return None
            ids.append(found.id)
            if found.has_changed:
                changed.append(side)
        which = "both" if len(changed) == 2 else next(iter(changed), None)
        return MatchedDecision(decision=decision, ids=(ids[0], ids[1]), changed=which)

    def _apply_to_links(self, accepted: pl.DataFrame, rejected: pl.DataFrame) -> pl.DataFrame:
        ends, is_decided = ["source", "target"], pl.col("verdict").is_not_null()
        # Between levels, the config's relation overrides the one inferred from the target.
        configured = pl.when(~pl.col("relation").is_in(_COMMIT_RELATIONS).fill_null(False)).then(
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
                relation=pl.coalesce("relation_accepted", configured, "relation"),
                inherited=~is_decided & pl.col("inherited"),
                status=status,
            )
            .select(*DECLARED_SCHEMA, "status", "changed", *_SIGNATURE_COLUMNS)
            .sort(ends)
        )

    @cached_property
    def declared(self) -> DeclaredLinks:
        """The declared links. A reference to a non-normative item is no link, but not dangling."""
        loaded = self.loaded
        found = find_declared_links(loaded.sources, loaded.targets, loaded.links)
        non_normative = {
            normalize_id(id) for input in loaded.inputs for id in input.non_normative_ids
        }
        if not non_normative:
            return found
        is_known = [normalize_id(key) in non_normative for key in found.dangling["key"]]
        return replace(found, dangling=found.dangling.remove(pl.Series(is_known, dtype=pl.Boolean)))
