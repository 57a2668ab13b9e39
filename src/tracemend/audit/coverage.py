"""Find whether each artifact of a relation is linked, waived, exempt or an orphan.

A state is found from the whole input. The scope then only selects rows, so a range's report is the
whole report, filtered.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from tracemend.audit.attributes import AttributeCondition
from tracemend.audit.indirect import carry_upwards, list_owners
from tracemend.audit.policy import WaiverRule, first_waiver_reason
from tracemend.audit.scope import IS_ISSUE, IssueFilters, Touched, exemption_reasons, find_reverted
from tracemend.core.artifacts import (
    STRING_LIST,
    TRUSTED_STATUSES,
    Artifacts,
    display_title,
    unqualified_ids,
)
from tracemend.core.options import SIDES, Side
from tracemend.decisions.accepted_text import ChangedEnds, LinkIds
from tracemend.decisions.known_links import KnownLinks
from tracemend.readers.config import CONFIG_FILE
from tracemend.readers.git.merges import find_own_changes
from tracemend.readers.project import LoadedInputs
from tracemend.references.citations import find_parent_links
from tracemend.references.needs import NEEDS_SCHEMA

IS_TRUSTED = pl.col("status").is_in(TRUSTED_STATUSES)
IS_GUESS = pl.col("status").is_in(["suggested", "candidate"])
# A commit that only mentions or reverts an issue does no work on it.
IS_WORK = ~pl.col("relation").is_in(["mentions", "reverts"]).fill_null(False)

BY_RULE = f"a rule in {CONFIG_FILE}"

_MAX_CAUSES = 4  # in an orphan's note
# Polars fails on a large table if a filter joins several constants, so this names a column.
_EVERY_ROW = pl.col("id").is_not_null()
_NO_PARENTS = pl.DataFrame(schema={"id": pl.String, "parent": pl.String})


@dataclass(frozen=True)
class Coverage:
    """The links of one relation, and the state that they give each of its artifacts."""

    loaded: LoadedInputs
    known: KnownLinks
    filters: IssueFilters
    rules: Sequence[WaiverRule] = ()
    required_where: AttributeCondition = field(default_factory=AttributeCondition)
    other_level_keys: Collection[str] = ()  # keys that other levels have, in capitals
    linked_elsewhere: Collection[str] = ()  # sources whose tests lie within a level of code
    needs: pl.DataFrame = field(default_factory=NEEDS_SCHEMA.to_frame)  # from `find_needs`
    # Given suspect links, it returns their changed ends. See `compare_accepted`.
    compare_accepted: Callable[[list[LinkIds]], ChangedEnds] = lambda _: {}
    touched: Touched | None = None  # with a range over documents, all that is in scope

    @cached_property
    def targets_are_commits(self) -> bool:
        return "commit" in self._kinds["target"]

    @property
    def title(self) -> str:
        return " → ".join(map(self.side_name, SIDES))

    def side_name(self, side: Side) -> str:
        """Return the side's level, or else `issues`, `commits`, `sources` or `targets`."""
        if relation := self.loaded.relation:
            return relation.source if side == "source" else relation.target
        kinds = self._kinds[side]
        return f"{min(kinds)}s" if kinds in ({"issue"}, {"commit"}) else f"{side}s"

    def artifacts(self, side: Side) -> Artifacts:
        """Return what has a state. With `--unit function`, functions stand for their files."""
        return self._sources if side == "source" else self._targets

    @property
    def both_sides(self) -> pl.DataFrame:
        """The sources and the targets as they were read, with the functions that links name."""
        return pl.concat([self._sources.table, self.known.targets.table])

    def states(self, side: Side) -> pl.DataFrame:
        """Return `id`, `title`, `state`, `note`, and a waiver's `by` and `at`, within the scope."""
        return self._states[side].drop("committed")

    def requires_links(self, side: Side) -> bool:
        """Whether the side's artifacts need links. Without levels, commits and requirements do."""
        if relation := self.loaded.relation:
            return relation.required in ("both", side)
        if side == "target":
            return self.targets_are_commits
        has_issues = self.side_name("source") == "issues"
        return not (has_issues and self.targets_are_commits)

    def linked_ids(self, side: Side) -> pl.Series:
        """Return the ids of `artifacts` that have a link, if only through a parent of theirs."""
        linked = self._directly_linked_ids(side)
        elsewhere = pl.Series(list(self.linked_elsewhere), dtype=pl.String)
        return pl.concat([linked, self._carried["id"] if side == "target" else elsewhere])

    def orphans(self, side: Side) -> pl.DataFrame:
        """Return the orphans in scope: commits from the newest, and anything else by id."""
        rows = self._states[side].filter(state="orphan")
        if side == "target" and self.targets_are_commits:  # those of one second stay sorted by id
            return rows.sort("committed", descending=True, nulls_last=True, maintain_order=True)
        return rows.drop("committed").sort(natural_sort_key("id"), "id")

    @cached_property
    def all_links(self) -> pl.DataFrame:
        """The links in scope or not, with `reverted_by`, and whether each `covers` its source."""
        links = self.known.links.filter(_is_in("source", self._sources["id"]))
        return with_covers_column(links, find_reverted(self.loaded.targets))

    @cached_property
    def links(self) -> pl.DataFrame:
        return self.within_scope(self.all_links)

    @cached_property
    def suspect_ends(self) -> ChangedEnds:
        """For each suspect link in scope, the accepted and the present text of what changed."""
        return self.compare_accepted(self.links.filter(status="suspect").select(SIDES).rows())

    def within_scope(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Select the pairs in scope. A function is in scope whenever its file is."""
        ends = self.loaded.targets.table.filter(_is_in("id", pairs["target"]))
        outside = ends.filter(~self._is_target_in_scope)["id"]
        return pairs.filter(_is_in("source", self._filtered_source_ids), ~_is_in("target", outside))

    @cached_property
    def dangling(self) -> pl.DataFrame:
        """References to an unknown `key`, by artifacts in scope that are not waived."""
        is_citing = _is_in("id", self._all_dangling["id"]) | (self.loaded.unit == "function")
        citing = pl.concat(
            self.states(side)
            .filter(is_citing, pl.col("state") != "waived")
            .select("id", "title", side=pl.lit(side))
            for side in reversed(SIDES)
        )
        if self.loaded.unit == "function":  # a reference is known only by its file
            functions = self._targets.table.filter(_is_in("id", citing["id"]))
            files = functions.select(id="file", title=pl.lit(""), side=pl.lit("target"))
            citing = pl.concat([citing, files])
        return self._all_dangling.join(
            citing.unique("id", keep="first"), "id", maintain_order="left"
        )

    @cached_property
    def _sources(self) -> Artifacts:
        return self.loaded.linkable_sources().with_columns(title=display_title())

    @cached_property
    def _targets(self) -> Artifacts:
        loaded = self.loaded
        return loaded.functions.units() if loaded.unit == "function" else loaded.targets

    @cached_property
    def _kinds(self) -> dict[Side, set[str]]:
        sides = zip(SIDES, (self._sources, self.loaded.targets), strict=True)
        return {side: set(artifacts["kind"].unique()) for side, artifacts in sides}

    @cached_property
    def _merges(self) -> pl.DataFrame:
        """The rows of the merges that bring in commits which are checked themselves."""
        targets = self.loaded.targets.table
        merges = targets.filter(pl.col("parents").list.len() > 1)
        merged = pl.col("parents").list.get(1)
        return merges.join(targets.select("id"), left_on=merged, right_on="id", how="semi")

    @cached_property
    def _owners(self) -> pl.DataFrame:
        return list_owners(self.loaded.functions, self.loaded.targets["id"])

    @cached_property
    def _parents(self) -> pl.DataFrame:
        """The `child` and `parent` of each link within the targets' own level."""
        parents = find_parent_links(self.loaded.targets)
        return parents.filter(~_is_in("child", self._directly_linked_ids("target")))

    @cached_property
    def _changing_merges(self) -> pl.DataFrame:
        """The `id` of each merge in scope without a ticket that changes `paths` itself."""
        found: dict[str, list[str]] = {}
        for input in (input for input in self.loaded.inputs if input.is_repository):
            merges = self._merges.filter(
                self._is_target_in_scope,
                ~_is_in("id", self.linked_ids("target")),
                pl.col("collection").eq_missing(input.name),
            )
            if merges.height:  # inputs without a name share a collection
                merges = merges.filter(unqualified_ids().is_in(input.rows["id"].implode()))
            hashes = merges.select(unqualified_ids()).to_series().to_list()
            found |= {
                input.prefix + id: paths
                for id, paths in find_own_changes(input.path, hashes).items()
            }
        return pl.DataFrame(
            {"id": list(found), "paths": list(found.values())},
            {"id": pl.String, "paths": STRING_LIST},
        )

    @cached_property
    def _carried(self) -> pl.DataFrame:
        return carry_upwards(self._parents, self._directly_linked_ids("target"))

    @cached_property
    def _filtered_source_ids(self) -> pl.Series:
        return self._sources.table.filter(self.filters.passes(), self._is_touched("source"))["id"]

    @cached_property
    def _is_target_in_scope(self) -> pl.Expr:
        in_range = self.loaded.in_range
        is_in_range = _EVERY_ROW if in_range is None else _is_in("id", in_range)
        return is_in_range & self.filters.where.may_hold()

    @cached_property
    def _all_dangling(self) -> pl.DataFrame:
        is_known = pl.col("key").str.to_uppercase().is_in(list(self.other_level_keys))
        return self.known.declared.dangling.filter(~is_known).select("key", id="target")

    @cached_property
    def _states(self) -> dict[Side, pl.DataFrame]:
        sources = self._filtered_source_ids
        # A range says nothing of the sources that it does not touch, unless a version names them.
        has_version = (
            bool(self.filters.version) and self._sources.table.select(IS_ISSUE.any()).item()
        )
        if self.loaded.in_range is not None and not has_version:
            sources = self.links["source"]
        targets = self._targets.filter(self._is_target_in_scope & self._is_touched("target"))
        source_states = self._compute_states("source", self._sources.table)
        return {
            "source": source_states.filter(_is_in("id", sources)),
            "target": self._compute_states("target", targets.table),
        }

    def _is_touched(self, side: Side) -> pl.Expr:
        if self.touched is None:
            return _EVERY_ROW
        ids = self.touched.sources if side == "source" else self.touched.targets
        return _is_in("id", pl.Series(list(ids), dtype=pl.String))

    def _directly_linked_ids(self, side: Side) -> pl.Series:
        links = self.all_links.filter(counts_as_link(side, self.targets_are_commits))
        return self._to_listed(side, links.select(id=side))["id"]

    def _to_listed(self, side: Side, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace the `id` of a link's end by those of the `artifacts` that it stands for.

        A function stands for its file, or with `--unit function` a file for its functions.
        """
        if side == "source":
            return rows
        if self.loaded.unit == "file":
            return rows.with_columns(id=self.loaded.functions.files_of(rows["id"]))
        owned = rows.rename({"id": "owner"}).join(self._owners, "owner", maintain_order="left")
        return owned.select(rows.columns)

    def _compute_states(self, side: Side, table: pl.DataFrame) -> pl.DataFrame:
        is_linked = _is_in("id", self.linked_ids(side))
        if side == "target" and self._changing_merges.height:
            table = table.update(self._changing_merges, on="id")  # a rule judges just those paths
        rows = (
            table.select(
                "id",
                "title",
                "committed",
                exemption=self._exemption(side, is_linked),
                rule=first_waiver_reason(self.rules, (f"{side}s", self.side_name(side))),
            )
            .join(self._waivers(side), "id", "left", maintain_order="left")
            .join(self._orphan_causes(side), "id", "left", maintain_order="left")
        )
        state = (
            pl.when(pl.col("exemption").is_not_null()).then(pl.lit("exempt"))
            .when(is_linked).then(pl.lit("linked"))
            .when(pl.coalesce("by", "rule").is_not_null()).then(pl.lit("waived"))
            .otherwise(pl.lit("orphan"))
        )  # fmt: skip
        carried = self._carried if side == "target" else _NO_PARENTS
        rows = rows.join(carried, "id", "left", maintain_order="left").with_columns(state=state)
        is_waived = pl.col("state") == "waived"
        return rows.select(
            "id",
            "title",
            "state",
            note=pl.when(state="linked")
            .then("through " + pl.col("parent"))
            .otherwise(pl.coalesce("exemption", "reason", "rule", "cause")),
            by=pl.when(is_waived).then(pl.col("by").fill_null(BY_RULE)),
            at=pl.when(is_waived).then("at"),
            committed="committed",
        )

    def _exemption(self, side: Side, is_linked: pl.Expr) -> pl.Expr:
        """Give each artifact the reason why it needs no link, or null."""
        if side == "target":
            is_plain = ~_is_in("id", self._changing_merges["id"])
            merge = pl.when(_is_in("id", self._merges["id"]) & is_plain).then(pl.lit("merge"))
            return pl.when(~is_linked).then(pl.coalesce(merge, self.required_where.failing_value()))
        unmet = self.needs.filter(state="unmet")["id"]
        has_needs_met = _is_in("id", self.needs["id"]) & ~_is_in("id", unmet)
        return pl.coalesce(
            pl.lit(exemption_reasons(self._sources, self.targets_are_commits)),
            pl.when(~is_linked).then(self.required_where.failing_value()),
            pl.when(~is_linked & has_needs_met).then(pl.lit("its needs are met elsewhere")),
        )

    def _waivers(self, side: Side) -> pl.DataFrame:
        """List the `id`, `by`, `at` and `reason` of each waiver that holds."""
        waivers = self.known.waivers.filter(~pl.col("is_suspect"), side=side).drop(
            "side", "is_suspect"
        )
        if side == "target":
            exclusions = self.known.declared.exclusions.select(
                "reason", id="target", by=pl.lit("a tag in the code")
            )
            waivers = pl.concat([waivers, exclusions], how="diagonal")
        # A function's waiver says nothing of the rest of its file.
        if self.loaded.unit == "function":
            waivers = self._to_listed(side, waivers)
        return waivers.unique("id", keep="first")

    def _orphan_causes(self, side: Side) -> pl.DataFrame:
        """Say why an artifact that seems to have a link, or a waiver, is still an orphan."""
        cause = (
            pl.when(~IS_TRUSTED).then(pl.lit("its link is suspect"))
            .when(pl.col("relation").eq_missing("mentions")).then(_mention_note(side))
            .otherwise(pl.lit("reverted"))
        )  # fmt: skip
        causes = [
            self._to_listed(side, self.all_links.select(id=side, cause=cause)),
            self.known.waivers.filter("is_suspect", side=side).select(
                "id", cause=pl.lit("changed since it was waived")
            ),
            self._to_listed(
                side, self.known.rejected.select(id=side, cause=pl.lit("a link was rejected"))
            ),
            self._all_dangling.select("id", cause=pl.format("cites the unknown {}", "key")),
            self.known.declared.implausible.select(id=side, cause=_implausible_note(side)),
        ]
        if side == "source":
            unmet = (
                self.needs.filter(state="unmet").group_by("id").agg(pl.col("type").str.join(", "))
            )
            causes.append(unmet.select("id", cause="needs " + pl.col("type")))
        else:
            unlinked = pl.format("its parent {} is not linked either", "parent")
            causes.append(self._parents.select(id="child", cause=unlinked))
            changed = "the merge itself changes " + pl.col("paths").list.head(
                _MAX_CAUSES
            ).list.join(", ")
            causes.append(self._changing_merges.select("id", cause=changed))
        distinct = pl.col("cause").unique().sort()
        more = pl.when(distinct.len() > _MAX_CAUSES).then(pl.lit("; …")).otherwise(pl.lit(""))
        return (
            pl.concat(causes).group_by("id").agg(distinct.head(_MAX_CAUSES).str.join("; ") + more)
        )


def with_covers_column(links: pl.DataFrame, reverts: pl.DataFrame) -> pl.DataFrame:
    """Add `reverted_by`, from `find_reverted`, and whether each link `covers` its source."""
    is_accepted_mention = (pl.col("status") == "accepted") & (pl.col("relation") == "mentions")
    is_work = IS_WORK | is_accepted_mention
    return links.join(reverts, "target", "left", maintain_order="left").with_columns(
        covers=IS_TRUSTED & is_work & pl.col("reverted_by").is_null()
    )


def counts_as_link(side: Side, targets_are_commits: bool) -> pl.Expr:
    """Whether a link makes its end on this side linked. For a commit, even a mention does."""
    return IS_TRUSTED if side == "target" and targets_are_commits else pl.col("covers")


def natural_sort_key(column: str) -> pl.Expr:
    """Return a key by which REQ-2 comes before REQ-10."""
    padded = pl.col(column).str.replace_all(r"\d+", "000000000$0")
    return padded.str.replace_all(r"0*(\d{10})", "$1")


def _mention_note(side: Side) -> pl.Expr:
    """Say where a mention stands, as in `only mentioned in todo.py, line 3`."""
    line = pl.when(pl.col("origin").str.starts_with("line ")).then("origin")
    if side == "source":
        return pl.concat_str(
            "only mentioned in " + pl.col("target_file"), line, separator=", ", ignore_nulls=True
        )
    return pl.concat_str(
        "only mentions " + pl.col("source"), line, separator=", ", ignore_nulls=True
    )


def _implausible_note(side: Side) -> pl.Expr:
    if side == "source":
        return pl.format("the reference in {} does not count: {}", "target", "reason")
    return pl.format("the reference to {} does not count: {}", "source", "reason")


def _is_in(column: str, ids: pl.Series) -> pl.Expr:
    return pl.col(column).is_in(ids.implode())
