"""Build the findings on what could not be accounted for, and apply waiver rules to findings."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tracemend.audit import counts
from tracemend.audit.counts import CountedCheck
from tracemend.audit.coverage import Coverage
from tracemend.audit.policy import WaiverRule, first_waiver_reason
from tracemend.audit.scope import Touched
from tracemend.core.artifacts import STRING_LIST
from tracemend.core.options import SIDES
from tracemend.core.paths import relative_path
from tracemend.decisions.known_links import signature_text
from tracemend.readers.code.index import SEPARATOR
from tracemend.readers.input import Input

# Most findings have only one of the two ids. `place` is a file, perhaps with a line or a row.
FINDINGS_SCHEMA = dict.fromkeys(("source", "target", "title", "note", "place"), pl.String)

_RULE_SCHEMA = pl.Schema({"paths": STRING_LIST, "must_count": pl.Boolean()})
_DELETED_ENDS = {
    "source": "the source is gone",
    "target": "the target is gone",
    "both": "both ends are gone",
}
# Of `code:pump.py::stop`, it is `pump.py`.
_FILE_IN_ID = pl.col("id").str.split(SEPARATOR).list.first().str.replace(r"^[^:/]*:", "")
_MINUTES = "%Y-%m-%d %H:%M UTC"
_UNREAD_SCHEMA = dict.fromkeys(("id", "note", "place"), pl.String()) | {
    "paths": STRING_LIST,
    "is_repeat": pl.Boolean(),
    "side": pl.String(),
}


def as_findings(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the columns of `FINDINGS_SCHEMA`, with nulls for those that the rows lack."""
    return _with_all_columns(rows).select(*FINDINGS_SCHEMA)


def apply_rules(
    rules: Sequence[WaiverRule], counted: CountedCheck, rows: pl.DataFrame, coverage: Coverage
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Divide a check's rows into the findings that count, and those waived, with their `reason`.

    A rule may fit either end. Rows about files may have `paths`: the ways to write the file's path.
    No rule waives a row that has `must_count`.
    """
    rows = _with_all_columns(rows).select(*FINDINGS_SCHEMA, *_RULE_SCHEMA).with_row_index("row")
    reasons = pl.DataFrame(schema={"row": rows["row"].dtype, "reason": pl.String})
    if own := [rule for rule in rules if rule.on == counted.name]:
        waivable = rows.remove(pl.col("must_count"))
        ends = pl.concat(waivable.select("row", id=side, path="paths") for side in SIDES)
        is_gone = pl.col("kind").is_null() & (counted is counts.DELETED_END)
        reasons = (
            ends.drop_nulls("id")
            .explode("path", empty_as_null=True)
            .join(coverage.both_sides, "id", "left", maintain_order="left")
            .with_columns(path=pl.coalesce("path", pl.when(is_gone).then(_FILE_IN_ID)))
            .with_columns(
                paths=pl.when(pl.col("path").is_null())
                .then("paths")
                .otherwise(pl.concat_list("path"))
            )
            .select("row", reason=first_waiver_reason(own, [counted.name]))
            .drop_nulls()
            .unique("row", keep="first")
        )
    rows = rows.join(reasons, "row", "left", maintain_order="left").drop("row", *_RULE_SCHEMA)
    is_waived = pl.col("reason").is_not_null()
    return rows.filter(~is_waived).drop("reason"), rows.filter(is_waived)


def find_shared(
    coverages: Sequence[Coverage], config_folder: Path
) -> list[dict[CountedCheck, pl.DataFrame]]:
    """Return each relation's share of the findings that are about a level or a decision."""
    kinds = (
        _find_unread(coverages, config_folder),
        _find_open_needs(coverages),
        _find_broken_decisions(coverages),
    )
    return [unread | needs | decisions for unread, needs, decisions in zip(*kinds, strict=True)]


def describe_stale(touched: Touched) -> pl.DataFrame:
    """List the references to ids that a range took away, each with a `note`."""
    rows = [
        (*link, f"its id is now {new_id}" if new_id else "it was removed")
        for link, new_id in touched.stale.items()
    ]
    return pl.DataFrame(rows, dict.fromkeys((*SIDES, "note"), pl.String), orient="row")


def _find_unread(
    coverages: Sequence[Coverage], config_folder: Path
) -> list[dict[CountedCheck, pl.DataFrame]]:
    """List for each relation what was not read of its requirements, and their repeated ids.

    A level may take part in several relations. The first of them reports on it.
    """
    found = []
    reported: set[tuple[str | None, Path]] = set()
    for coverage in coverages:
        parts = [pl.DataFrame(schema=_UNREAD_SCHEMA)]
        for input in coverage.loaded.inputs:
            if input.holds_requirements and (input.name, input.path) not in reported:
                reported.add((input.name, input.path))
                parts.append(_list_unread(input, config_folder))
        ends = {side: pl.when(pl.col("side") == side).then("id") for side in SIDES}
        rows = pl.concat(parts).with_columns(**ends)
        found.append(
            {
                counts.UNREAD: rows.filter(is_repeat=False),
                counts.REPEATED_ID: rows.filter(is_repeat=True),
            }
        )
    return found


def _find_open_needs(coverages: Sequence[Coverage]) -> list[dict[CountedCheck, pl.DataFrame]]:
    """List the needs that are not met, each under the first relation of its item.

    An item that is waived, or fails as an orphan, is accounted for already.
    """
    needs = coverages[0].needs
    if needs.is_empty():
        return [{} for _ in coverages]
    reported = pl.concat(
        coverage.states("source").filter(
            pl.col("state").is_in(
                ["waived", "orphan"] if coverage.requires_links("source") else ["waived"]
            )
        )["id"]
        for coverage in coverages
    )
    found = []
    for coverage in coverages:
        own = coverage.states("source").filter(~pl.col("id").is_in(reported.implode()))
        reported = pl.concat([reported, own["id"]])
        rows = (
            own.select("id", "title")
            .join(needs, "id", maintain_order="left_right")
            .group_by("id", "title", "state", maintain_order=True)
            .agg(note="needs " + pl.col("type").str.join(", "))
            .rename({"id": "source"})
        )
        found.append(
            {
                counts.UNMET_NEED: rows.filter(state="unmet"),
                counts.UNCHECKED_NEED: rows.filter(state="not given"),
            }
        )
    return found


def _find_broken_decisions(coverages: Sequence[Coverage]) -> list[dict[CountedCheck, pl.DataFrame]]:
    """List the accepted links whose end was deleted, and the verdicts that a future date decides.

    A decision that several relations could mean is reported by the first.
    """
    disputed = pl.format(
        "{} by {} is dated {}, and overrules {} by {} of {}",
        "verdict",
        "by",
        pl.col("at").dt.to_string(_MINUTES),
        "other_verdict",
        "other_by",
        pl.col("other_at").dt.to_string(_MINUTES),
    )
    found, reported = [], pl.DataFrame(schema=FINDINGS_SCHEMA)
    for coverage in coverages:
        path = coverage.loaded.decisions
        place = pl.lit(path and path.as_posix(), pl.String)
        tables = {
            counts.DELETED_END: _describe_deleted(coverage).with_columns(place=place),
            counts.DISPUTED: coverage.known.disputed.with_columns(note=disputed, place=place),
        }
        own = {
            counted: as_findings(rows).join(reported, [*SIDES, "note"], "anti", nulls_equal=True)
            for counted, rows in tables.items()
        }
        reported = pl.concat([reported, *own.values()])
        found.append(own)
    return found


def _describe_deleted(coverage: Coverage) -> pl.DataFrame:
    """Add a `note` to each link with a deleted end.

    A function whose file still has its name may only be hidden by a syntax error or a macro.
    """
    rows, loaded = coverage.known.deleted, coverage.loaded
    rows = rows.with_columns(file=loaded.functions.files_of(rows["target"]))
    files = loaded.targets.table.select("body", file="id")
    files = files.filter(pl.col("file").is_in(rows["file"].implode()))
    rows = rows.join(files, "file", "left", maintain_order="left")
    name = pl.col("target").str.extract(rf"{SEPARATOR}(?:\w+\.)*(\w+)")
    is_named = (pl.col("side") == "target") & pl.col("body").str.contains(name, literal=True)
    doubt = pl.when(is_named).then(pl.lit(", or no longer parses as a function")).fill_null("")
    gone = pl.col("side").replace_strict(_DELETED_ENDS, return_dtype=pl.String)
    return rows.with_columns(note=pl.format("{}; {}{}", signature_text("accepted"), gone, doubt))


def _list_unread(input: Input, config_folder: Path) -> pl.DataFrame:
    rows = []
    for unread in input.unread:
        path = input.path_of(unread.path)
        from_config = relative_path(path, config_folder)
        paths = [unread.path, from_config + ("/" if path.endswith("/") else "")]
        identifier = input.prefix + unread.id if unread.id else path
        side = input.option.removesuffix("s")
        rows.append(
            (identifier, unread.reason, input.place_of(unread), paths, unread.is_repeat, side)
        )
    return pl.DataFrame(rows, _UNREAD_SCHEMA, orient="row")


def _with_all_columns(rows: pl.DataFrame) -> pl.DataFrame:
    empty = pl.DataFrame(schema={**FINDINGS_SCHEMA, **_RULE_SCHEMA})
    return pl.concat([empty, rows], how="diagonal")
