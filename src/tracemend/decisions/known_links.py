"""Apply people's decisions to the declared links, giving what is known without a model."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, TIMESTAMP, Artifacts
from tracemend.core.options import SIDES
from tracemend.decisions.changes import extend_to_changes, list_members
from tracemend.decisions.clocks import ClockCheck
from tracemend.decisions.matching import ArtifactMatcher
from tracemend.decisions.store import (
    Decision,
    DecisionStore,
    Fingerprint,
    PairIds,
    replaced_line_ids,
    without_replaced,
)
from tracemend.readers.code.index import SEPARATOR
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
_DELETED_SCHEMA = pl.Schema(dict.fromkeys((*SIDES, "side"), pl.String()) | _SIGNATURE_COLUMNS)
_DISPUTED_SCHEMA = pl.Schema(
    dict.fromkeys((*SIDES, "verdict", "by"), pl.String())
    | {
        "at": TIMESTAMP,
        "other_verdict": pl.String(),
        "other_by": pl.String(),
        "other_at": TIMESTAMP,
    }
)
_NO_TEXT = pl.lit(None, pl.String)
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
    # Accepted links that lost an end: source, target, by, at, reason, and the `side` that was
    # deleted (source, target or both). That end has the id which the decision stored.
    deleted: pl.DataFrame
    # Verdicts that hold only by a date from the future: source, target, verdict, by, at, and the
    # opposed `other_verdict`, `other_by` and `other_at`. A waiver has only one of the ends.
    disputed: pl.DataFrame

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
        self._clocks = ClockCheck(loaded.decisions)

    @cached_property
    def matchers(self) -> dict[str, ArtifactMatcher]:
        return {side: ArtifactMatcher(self.loaded, side) for side in SIDES}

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
        targets = self._with_functions(pl.concat([links["target"], latest["target"]]))
        links, rejected = _with_places(links, targets), _with_places(rejected, targets)
        return KnownLinks(
            links=links,
            rejected=rejected,
            waivers=_without_needless(waivers, links),
            declared=self.declared,
            targets=targets,
            deleted=self._find_deleted(decisions),
            disputed=self._find_disputed(decisions),
        )

    def latest_decisions(self, decisions: Sequence[Decision]) -> pl.DataFrame:
        """Return the latest decision on each link or artifact that still exists.

        Where it was made on another commit of the same change, `through` names that commit.
        """
        rows, copied = [], []
        for d, (source, target), changed in self.match_decisions(without_replaced(decisions)):
            signature = (d.by, d.at, d.reason)
            rows.append((source, target, d.verdict, d.relation, changed, *signature))
            # A decision holds for the copies of a commit too, unless they have one of their own.
            fingerprints = self.matchers["target"].fingerprints
            for copy in fingerprints.copies.get(target or "", ()):
                differs = d.target and d.target.blobs and fingerprints.has_changed(copy, d.target)
                its_change = (changed or "target") if differs else changed
                copied.append((source, copy, d.verdict, d.relation, its_change, *signature))
        table, copies = (
            pl.DataFrame(part, _LATEST_SCHEMA, orient="row").with_columns(through=_NO_TEXT)
            for part in (rows, copied)
        )
        if table["target"].count() and "commit" in self.loaded.targets["kind"]:
            table = extend_to_changes(table, self._change_members, self.declared)
        table = pl.concat([copies, table]).sort(pl.col("through").is_null(), maintain_order=True)
        table = table.unique(SIDES, keep="last").sort(SIDES)
        # The rejection of a file or class overrules what was accepted within it before.
        rejected = table.filter(verdict="reject").select("source", whole="target", since="at")
        overruled = self._within(table.filter(verdict="accept"), rejected).filter(
            pl.col("since") >= pl.col("at")
        )
        return table.join(overruled, SIDES, "anti", maintain_order="left")

    def match_decisions(self, decisions: Sequence[Decision]) -> list[MatchedDecision]:
        """Return the decisions whose artifacts still exist, oldest first."""
        if decisions:
            self.matchers["target"].load_functions(d.target for d in decisions if d.target)
        return list(filter(None, map(self._match, _oldest_first(decisions))))

    def copies_that_ignore_tags(self, files: Collection[str]) -> list[Decision]:
        """Copy each decision in format 1 that holds on these files, adding the hash without tags.

        The copy is about the same text, but a new tag does not make it suspect.
        """
        decisions = DecisionStore(path).read() if (path := self.loaded.decisions) else []
        latest = {match.ids: match for match in self.match_decisions(without_replaced(decisions))}
        copies = []
        for decision, (_, file), changed in latest.values():
            stored = decision.target
            may_lapse = decision.verdict in ("accept", "waive") and not changed
            if may_lapse and file and file in files and stored and not stored.untagged:
                untagged = self.matchers["target"].fingerprint(file).untagged
                copies.append(replace(decision, target=replace(stored, untagged=untagged)))
        return copies

    def current_ids(self, decision: Decision) -> PairIds:
        """Return today's id of each end, or the stored one if it is not found."""

        def current_id(side: str, stored: Fingerprint | None) -> str | None:
            return (self.matchers[side].find(stored) or stored).id if stored else None

        return current_id("source", decision.source), current_id("target", decision.target)

    def _find_deleted(self, decisions: Sequence[Decision]) -> pl.DataFrame:
        on_links = (d for d in _oldest_first(without_replaced(decisions)) if all(d.ids))
        rows = []
        for ids, d in {self.current_ids(d): d for d in on_links}.items():
            if d.verdict == "accept" and (side := self._deleted_side(d)):
                rows.append((*ids, side, d.by, d.at, d.reason))
        return pl.DataFrame(rows, _DELETED_SCHEMA, orient="row").sort(SIDES)

    def _deleted_side(self, decision: Decision) -> str | None:
        ends = zip(SIDES, (decision.source, decision.target), strict=True)
        gone = [(side, end) for side, end in ends if end and not self.matchers[side].find(end)]
        if len(gone) == 1:
            side, end = gone[0]
            return side if self.matchers[side].deletions.is_likely(end) else None
        are_deleted = [self.matchers[side].deletions.is_proven(end) for side, end in gone]
        return "both" if gone and all(are_deleted) else None

    def _find_disputed(self, decisions: Sequence[Decision]) -> pl.DataFrame:
        histories, replaced = defaultdict(list), replaced_line_ids(decisions)
        for decision, ids, _ in self.match_decisions(decisions):
            histories[ids].append(decision)
        rows = []
        for ids, history in histories.items():
            if len(history) > 1 and (other := self._clocks.find_opponent(history, replaced)):
                verdicts = [(d.verdict, d.by, d.at) for d in (history[-1], other)]
                rows.append((*ids, *verdicts[0], *verdicts[1]))
        return pl.DataFrame(rows, _DISPUTED_SCHEMA, orient="row").sort(SIDES)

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
            self._declared_that_stand(accepted, rejected)
            .join(accepted, ends, "full", coalesce=True, suffix="_accepted")
            .with_columns(
                relation=pl.coalesce("relation_accepted", configured, "relation"),
                origin=pl.coalesce("origin", "decision on " + pl.col("through")),
                inherited=(~is_decided & pl.col("inherited")) | pl.col("through").is_not_null(),
                status=status,
            )
            .select(*DECLARED_SCHEMA, "status", "changed", *_SIGNATURE_COLUMNS)
            .sort(ends)
        )

    def _declared_that_stand(self, accepted: pl.DataFrame, rejected: pl.DataFrame) -> pl.DataFrame:
        """Apply the decisions on files and classes to the tags in their functions.

        Such a tag counts no more than the link of the whole: not if that is rejected or suspect.
        """
        declared = self.declared.links.join(rejected, SIDES, "anti")
        undecided = declared.join(accepted, SIDES, "anti")
        doubted = pl.concat([rejected.select(SIDES), accepted.drop_nulls("changed").select(SIDES)])
        dropped = self._within(undecided, doubted.rename({"target": "whole"}))
        # An accepted file still shows where its link is written, and what it means.
        lifted = self._within(declared, accepted.select("source", whole="target"))
        lifted = lifted.sort(pl.col("relation").eq_missing("mentions"), maintain_order=True)
        lifted = lifted.with_columns(target="whole").select(declared.columns)
        standing = pl.concat([declared.join(dropped, SIDES, "anti"), lifted])
        return standing.unique(SIDES, keep="first")

    def _within(self, links: pl.DataFrame, wholes: pl.DataFrame) -> pl.DataFrame:
        """Join links to functions with their source's rows whose `whole` is their file or class."""
        links = links.filter(pl.col("target").str.contains(SEPARATOR, literal=True))
        links = links.join(wholes, "source", maintain_order="left")
        files = self.loaded.functions.files_of(links["target"])
        is_member = pl.col("target").str.starts_with(pl.col("whole") + ".")
        return links.filter((files != pl.col("target")) & ((files == pl.col("whole")) | is_member))

    def _with_functions(self, ids: pl.Series) -> Artifacts:
        """Return the targets, with those of the ids that are functions."""
        targets = self.loaded.targets
        ids = ids.filter(ids.str.contains(SEPARATOR, literal=True)).unique()
        if ids.is_empty():
            return targets
        table = pl.concat([targets.table, self.loaded.functions.artifacts(ids).table])
        return Artifacts(table.sort("id"), targets.scope)

    @cached_property
    def _change_members(self) -> pl.DataFrame:
        return list_members(self.loaded.targets, self.declared.pull_requests)

    @cached_property
    def declared(self) -> DeclaredLinks:
        """The declared links. A reference to a non-normative item is no link, but not dangling."""
        loaded = self.loaded
        found = find_declared_links(
            loaded.sources, loaded.targets, loaded.links, loaded.functions, loaded.inputs
        )
        non_normative = {
            normalize_id(id) for input in loaded.inputs for id in input.non_normative_ids
        }
        if not non_normative:
            return found
        is_known = [normalize_id(key) in non_normative for key in found.dangling["key"]]
        return replace(found, dangling=found.dangling.remove(pl.Series(is_known, dtype=pl.Boolean)))


def _oldest_first(decisions: Sequence[Decision]) -> list[Decision]:
    def order(d: Decision) -> tuple[object, ...]:
        # On a tie, any order will do that is the same on every branch. But a patch's copy of a
        # decision, which adds the hash without tags, must come after its original.
        return d.at, d.verdict, d.by, d.reason or "", bool(d.target and d.target.untagged)

    return sorted(decisions, key=order)


def _with_places(pairs: pl.DataFrame, targets: Artifacts) -> pl.DataFrame:
    """Add the columns `target_file` and `target_lines`."""
    functions = targets.table.select(
        target="id", target_file="file", target_lines=pl.format("{}-{}", "first_line", "last_line")
    ).drop_nulls("target_file")
    placed = pairs.join(functions, "target", "left", maintain_order="left")
    return placed.with_columns(target_file=pl.coalesce("target_file", "target"))


def _without_needless(waivers: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """Drop the lapsed waivers of artifacts that have a link by now."""
    is_work = ~pl.col("relation").is_in(["mentions", "reverts"]).fill_null(False)
    links = links.filter(
        (pl.col("status") == "accepted") | ((pl.col("status") == "declared") & is_work)
    )
    linked = pl.concat(
        links.select(side=pl.lit(column.partition("_")[0]), id=column, is_suspect=True)
        for column in ("source", "target", "target_file")
    )
    return waivers.join(linked, linked.columns, "anti", maintain_order="left")
