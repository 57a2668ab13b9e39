"""Build the trace matrix.

A row is one chain through the levels that have links of their own, such as a risk and one of its
requirements. The last levels, such as code and tests, are lists within the row, so that files and
tests do not multiply each other. Chains still multiply with each level, so where there are far
more of them than links, only the first chain that reaches an artifact goes on from there.
"""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from tracemend.audit.attributes import attribute_key
from tracemend.audit.checks import AuditReport, RelationChecks
from tracemend.audit.coverage import Coverage, natural_sort_key
from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import quoted
from tracemend.core.options import OTHER_SIDE, SIDES, Side
from tracemend.readers.config import config_error

# The matrix is condensed if it would have so many more rows than there are artifacts and links.
MAX_REPEATED_ROWS = 50_000

_GAPS_COLUMN = "missing links"
_CONTINUED_COLUMN = "continued in the first row of"

_ISSUE_ATTRIBUTES = ("type", "resolution", "versions")


def build_matrix(report: AuditReport, brief: Collection[str] = ()) -> pl.DataFrame:
    """Return a row for each chain, with its titles, last links, verification and attributes.

    The `brief` levels have their titles below their ids, only a count of links, and no attributes.
    """
    by_level: dict[str, list[RelationChecks]] = {}
    for relation in report.relations:
        by_level.setdefault(relation.coverage.side_name("source"), []).append(relation)
    wanted = report.policy.attributes
    _refuse_unknown_attributes(
        wanted or (), [relations[0].coverage.artifacts("source") for relations in by_level.values()]
    )

    is_condensed = _count_repeated_rows(by_level) > MAX_REPEATED_ROWS
    rows = _build_chains(by_level, is_condensed)
    target_levels = [coverage.side_name("target") for coverage in report.coverages]
    columns, attributes, gaps = [], [], []
    for level, relations in by_level.items():
        artifacts = relations[0].coverage.artifacts("source")
        table = _describe_artifacts(level, artifacts, () if level in brief else wanted)
        attributes += table.columns[2:]
        for relation in relations:
            if (target := relation.coverage.side_name("target")) not in by_level:
                heading = f"{target} of {level}" if target_levels.count(target) > 1 else target
                table = _with_target_lists(table, relation, heading)
                if level in brief:
                    table = table.with_columns(pl.col(heading).list.len())
        table = _with_verification(table, level, relations)
        columns += [level, *(name for name in table.columns[1:] if name not in attributes)]
        gaps.append(f"{level} gaps")
        level_gaps = _find_gaps(level, report.relations).rename({"gaps": gaps[-1]})
        table = table.join(level_gaps, "id", "left")
        rows = rows.join(table, left_on=level, right_on="id", how="left")
    if is_condensed:
        columns.append(_CONTINUED_COLUMN)
    rows = rows.sort([natural_sort_key(level) for level in by_level], nulls_last=True).select(
        *(strip_level_prefix(name) if name in by_level else name for name in columns),
        pl.concat_list(pl.col(gaps).fill_null([])).alias(_GAPS_COLUMN),
        *attributes,  # last, as long ones would push the links off the screen
    )
    titles = {level: f"{level} title" for level in by_level if level in brief}
    return rows.with_columns(
        pl.concat_list(level, title).list.drop_nulls() for level, title in titles.items()
    ).drop(titles.values())


def strip_level_prefix(column: str, level: str | None = None) -> pl.Expr:
    """Take the level off the ids of a column whose heading names it already."""
    return pl.col(column).str.strip_prefix(f"{level or column}:")


def _build_chains(by_level: dict[str, list[RelationChecks]], condense: bool) -> pl.DataFrame:
    """Follow the links down the levels, from each artifact to which none leads."""
    arriving: dict[str, list[pl.DataFrame]] = {level: [] for level in by_level}
    complete = []
    for level, relations in by_level.items():
        starts = _find_starts(level, relations, arriving[level])
        chains = pl.concat([*arriving[level], starts], how="diagonal")
        onward = _links_onward(level, by_level)
        if condense:
            order = [natural_sort_key(name) for name in by_level if name in chains.columns]
            chains = chains.sort(order, nulls_last=True)
            linked = [id for links in onward.values() for id in links[level]]
            stops = ~pl.col(level).is_first_distinct() & pl.col(level).is_in(linked)
            complete.append(
                chains.filter(stops).with_columns(pl.col(level).alias(_CONTINUED_COLUMN))
            )
            chains = chains.remove(stops)
        ending = chains
        for target, links in onward.items():
            arriving[target].append(chains.join(links, level))
            ending = ending.join(links, level, "anti")
        complete.append(ending)
    return pl.concat(complete, how="diagonal")


def _count_repeated_rows(by_level: dict[str, list[RelationChecks]]) -> float:
    """Count the chains that only repeat a link, without building any."""
    arriving: dict[str, list[pl.DataFrame]] = {level: [] for level in by_level}
    repeated = 0.0
    for level, relations in by_level.items():
        starts = _find_starts(level, relations, arriving[level]).with_columns(chains=1.0)
        counts = pl.concat([*arriving[level], starts]).group_by(level).agg(pl.sum("chains"))
        for target, links in _links_onward(level, by_level).items():
            continued = links.join(counts, level).select(target, "chains")
            arriving[target].append(continued)
            repeated += float(continued["chains"].sum()) - continued.height
    return repeated


def _find_starts(
    level: str, relations: Sequence[RelationChecks], arriving: Sequence[pl.DataFrame]
) -> pl.DataFrame:
    """List the artifacts of a level that no chain has reached."""
    starts = pl.concat(relation.coverage.states("source")["id"] for relation in relations).unique()
    for incoming in arriving:
        starts = starts.filter(~starts.is_in(incoming[level].implode()))
    return starts.to_frame(level)


def _links_onward(level: str, by_level: dict[str, list[RelationChecks]]) -> dict[str, pl.DataFrame]:
    """Return a level's links to each level that has links of its own, in columns named so."""
    onward = {}
    for relation in by_level[level]:
        if (target := relation.coverage.side_name("target")) in by_level:
            links = relation.coverage.links.filter("covers")
            ends = pl.col("source").alias(level), pl.col("target_file").alias(target)
            onward[target] = links.select(ends).unique()
    return onward


def _describe_artifacts(
    level: str, artifacts: Artifacts, wanted: Sequence[str] | None
) -> pl.DataFrame:
    table = artifacts.table.select("id", pl.col("title").alias(f"{level} title"))
    for name, values in iter_attributes(artifacts, wanted):
        table = table.join(values.rename({"value": f"{level}: {name}"}), "id", "left")
    return table


def iter_attributes(
    artifacts: Artifacts, wanted: Sequence[str] | None = None
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield each wanted attribute's name, as it is first spelt, and its `value` by `id`."""
    table = artifacts.table.with_columns(pl.col("versions").list.join(", "))
    pairs = pl.concat(
        [
            *(table.select("id", name=pl.lit(name), value=name) for name in _ISSUE_ATTRIBUTES),
            table.select("id", "attributes")
            .explode("attributes", empty_as_null=False)
            .unnest("attributes"),
        ]
    ).filter(pl.col("value") != "")
    keys = {name: attribute_key(name) for name in pairs["name"].unique()}
    by_key = pairs.with_columns(key=pl.col("name").replace(keys))
    for group in by_key.partition_by("key", maintain_order=True):
        if wanted is None or group["key"][0] in map(attribute_key, wanted):
            yield group["name"][0], group.group_by("id").agg(pl.col("value").str.join(", "))


def _refuse_unknown_attributes(wanted: Sequence[str], sides: Sequence[Artifacts]) -> None:
    known = dict.fromkeys(name for side in sides if wanted for name, _ in iter_attributes(side))
    for name in wanted:
        if attribute_key(name) not in map(attribute_key, known):
            remedy = f"use {', '.join(known)}" if known else "leave it out"
            raise config_error("[check]", f"nothing has the attribute {quoted(name)}; {remedy}")


def _with_target_lists(table: pl.DataFrame, relation: RelationChecks, heading: str) -> pl.DataFrame:
    ends = relation.coverage.all_links.filter("covers").join(relation.test_links, SIDES, "left")
    result = pl.format("({})", "result") if relation.test_results.height else pl.lit(None)
    is_reported = pl.col("target").is_in(relation.coverage.links["target"].implode())
    remark = pl.when(is_reported).then(result).otherwise(pl.lit("(outside the range)"))
    end = strip_level_prefix("target", relation.coverage.side_name("target"))
    lists = (
        ends.sort(~is_reported, natural_sort_key("target"))
        .group_by(id="source")
        .agg(pl.concat_str(end, remark, separator=" ", ignore_nulls=True).alias(heading))
    )
    return table.join(lists, "id", "left")


def _with_verification(
    table: pl.DataFrame, level: str, relations: Sequence[RelationChecks]
) -> pl.DataFrame:
    verifying = [(r.coverage, r.verification) for r in relations if r.verification is not None]
    for coverage, verification in verifying:
        by = f" by {coverage.side_name('target')}" if len(verifying) > 1 else ""
        heading = f"{level} verification{by}"
        table = table.join(verification.select("id", pl.col("result").alias(heading)), "id", "left")
    return table


def _find_gaps(level: str, relations: Sequence[RelationChecks]) -> pl.DataFrame:
    """List the links that each artifact of a level lacks, with the cause or the waiver."""
    found = [
        _list_unlinked(coverage, side)
        for coverage in (relation.coverage for relation in relations)
        for side in SIDES
        if coverage.side_name(side) == level and (side == "source" or coverage.requires_links(side))
    ]
    return pl.concat(found).group_by("id").agg("gaps")


def _list_unlinked(coverage: Coverage, side: Side) -> pl.DataFrame:
    other = coverage.side_name(OTHER_SIDE[side])
    why = pl.when(state="waived").then("waived: " + pl.col("note")).otherwise("note")
    gap = pl.concat_str(pl.lit(f"no {other}"), "(" + why + ")", separator=" ", ignore_nulls=True)
    # An item that only its parent links has no chain above it, so its row says why.
    is_carried = (pl.col("state") == "linked") & pl.col("note").is_not_null()
    text = pl.when(is_carried).then(f"{other} only " + pl.col("note")).otherwise(gap)
    is_linked = pl.col("id").is_in(coverage.linked_ids(side).implode())
    return coverage.states(side).filter(~is_linked | is_carried).select("id", gaps=text)
