"""`tracemend.inspect`: show how the input was understood."""

import textwrap
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import InputLoader
from tracemend.core.artifacts import unqualified_ids
from tracemend.core.errors import printable
from tracemend.core.options import InputOptions, StrPath
from tracemend.decisions.known_links import DecisionApplier
from tracemend.output.notebook import Result, ShownTable
from tracemend.output.tables import write_table
from tracemend.output.terminal import format_count, format_skipped, format_tally
from tracemend.readers.input import Input, join_name
from tracemend.readers.project import (
    SOURCE_OPTIONS,
    TARGET_OPTIONS,
    LoadedInputs,
    all_inputs,
    distinct_inputs,
)
from tracemend.references.commit_links import DeclaredLinks


@dataclass(frozen=True, repr=False)
class Inspection(Result):
    """The result of `inspect`.

    Attributes
    ----------
    artifacts : polars.DataFrame
        The sources and then the targets, as they were read.
    declared : polars.DataFrame
        The links that the input itself declares.
    dangling : polars.DataFrame
        References to keys that no source has.
    implausible : polars.DataFrame
        References that are no links because their dates do not fit, each with the `reason`.
    inputs : list
        A description of each file, folder, repository or tracker that was read. Its `unread`
        lists what may be a requirement but was not read as one, and the repeated ids.
    """

    artifacts: pl.DataFrame
    declared: pl.DataFrame
    dangling: pl.DataFrame
    inputs: list[Input]
    implausible: pl.DataFrame

    def __str__(self) -> str:
        paragraphs = [_format_input(input) for input in self.inputs]
        options = {input.option for input in self.inputs}
        if not options.isdisjoint(SOURCE_OPTIONS) and not options.isdisjoint(TARGET_OPTIONS):
            paragraphs.append(
                f"{format_tally('declared link', self.declared['relation'])} between "
                f"{format_count(self.declared['source'].n_unique(), 'source')} and "
                f"{format_count(self.declared['target'].n_unique(), 'target')}."
            )
        if self.dangling.height:
            keys = self.dangling["key"].unique().sort()
            count, example = format_count(len(keys), "key"), printable(keys[0])
            paragraphs.append(f"Also cited: {count} that no source has, such as {example}.")
        if self.implausible.height:
            paragraphs.append(_format_implausible(self.implausible))
        return "\n\n".join(paragraphs)

    def _headline(self) -> str:
        links = format_count(self.declared.height, "declared link")
        return ", ".join([*_count_kinds(self.artifacts["kind"]), links])

    def _display(self) -> list[str | ShownTable]:
        inputs = [
            {
                "input": _name_input(input),
                **_describe_input(input),
                "unread": len(input.unread) or None,
            }
            for input in self.inputs
        ]
        each_kind = self.artifacts.filter(pl.int_range(pl.len()).over("kind") < 3)
        columns = "id", "kind", "title", "type", "author", "created"
        return [
            ShownTable("Inputs", pl.DataFrame(inputs, infer_schema_length=None), "inputs"),
            ShownTable("The first artifacts of each kind", each_kind[columns], "artifacts"),
            ShownTable("Declared links", self.declared.drop("inherited"), "declared", max_rows=5),
            ShownTable("Keys that no source has", self.dangling, "dangling", max_rows=5),
        ]


def inspect(*, out: StrPath | None = None, **inputs: Unpack[InputOptions]) -> Inspection:
    """Read the input, and show how it was understood. One side is enough.

    Parameters
    ----------
    out : str or path, optional
        A `.csv`, `.jsonl`, `.parquet` or `.xlsx` file for the artifacts as they were read.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Inspection

    Raises
    ------
    InputError
        If the input cannot be read, or `out` cannot be written.

    Examples
    --------
    >>> tracemend.inspect(issues="jira.csv").artifacts.height
    9
    """
    relations = InputLoader(inputs).load_all(out, both_sides=False, warns_of_unread=False)
    declared = [_declared_in_range(loaded) for loaded in relations]
    artifacts = pl.concat(
        table
        for loaded in relations
        for table in (loaded.sources.table, loaded.targets.table.filter(loaded.in_range_mask()))
    )
    has_levels = relations[0].relation is not None
    dangling = pl.concat(found.dangling for found in declared)
    if has_levels:
        artifacts = artifacts.unique("id", maintain_order=True)  # a level may be in two relations
        # A key that one relation lacks may be on another level. A number is its tracker's own.
        keys = artifacts.select(unqualified_ids()).to_series()
        dangling = dangling.filter(
            ~pl.col("key").is_in(keys.filter(keys.str.contains(r"\D")).implode())
        )
    if out is not None:
        write_table([artifacts], Path(out))
    return Inspection(
        artifacts=artifacts,
        declared=pl.concat(found.links for found in declared),
        dangling=dangling,
        implausible=pl.concat(found.implausible for found in declared),
        inputs=distinct_inputs(relations) if has_levels else all_inputs(relations),
    )


def _declared_in_range(loaded: LoadedInputs) -> DeclaredLinks:
    found = DecisionApplier(loaded).declared
    out_of_range = loaded.targets["id"].filter(~loaded.in_range_mask())
    is_in_range = ~pl.col("target").is_in(out_of_range.implode())
    return DeclaredLinks(
        links=found.links.filter(is_in_range),
        dangling=found.dangling.filter(is_in_range),
        implausible=found.implausible.filter(is_in_range),
    )


def _format_implausible(references: pl.DataFrame, limit: int = 5) -> str:
    lines = [f"Not counted: {format_count(references.height, 'reference')} whose dates do not fit."]
    commit = pl.col("target").str.replace(r"([0-9a-f]{10})[0-9a-f]{30,}$", "$1")
    examples = references.head(limit).select(
        pl.format("  {} to {}: {}", commit, "source", "reason")
    )
    lines += [*examples.to_series(), *["  …"] * (references.height > limit)]
    return "\n".join(map(printable, lines))


def _format_input(input: Input) -> str:
    """Describe how one file or repository was understood."""
    lines = [f"--{_name_input(input)}"]
    lines += [f"  {label:10}{text}" for label, text in _describe_input(input).items() if text]
    for unread in input.unread:
        what = ": ".join(filter(None, (input.place_of(unread), unread.id, unread.reason)))
        lines.append(f"  {'repeated' if unread.is_repeat else 'unread':10}{what}")
    return "\n".join(map(printable, lines))


def _name_input(input: Input) -> str:
    return f"{input.option} {join_name(input.name, str(input.path))} ({input.format})"


def _count_kinds(kinds: pl.Series) -> list[str]:
    return [format_count(count, kind) for kind, count in sorted(kinds.value_counts().rows())]


def _describe_input(input: Input) -> dict[str, str]:
    rows = input.rows
    kinds = rows.get_column("kind", default=pl.Series(["link"] * rows.height, dtype=pl.String))
    # A requirement's further columns are kept, where an issue's are not.
    others = "also kept" if "document" in kinds else "ignored"
    return {
        "holds": ", ".join(_count_kinds(kinds)) or "nothing",
        "ids": _format_ids(rows["id"]) if "id" in rows.columns and "commit" not in kinds else "",
        "columns": ", ".join(
            ours if ours == theirs else f"{ours} ← {theirs}"
            for ours, theirs in input.columns.items()
        ),
        others: textwrap.shorten(", ".join(input.ignored), 200, placeholder=" …"),
        "skipped": format_skipped(input.skipped),
        **{
            column: _format_time_span(rows[column])
            for column in ("created", "closed", "committed")
            if column in rows.columns
        },
    }


def _format_ids(ids: pl.Series, limit: int = 3) -> str:
    return ", ".join(ids.head(limit)) + (", …" if len(ids) > limit else "")


def _format_time_span(times: pl.Series) -> str:
    first, last = times.min(), times.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime):
        return "absent"
    absent = f", absent for {times.null_count():,}" if times.null_count() else ""
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}{absent}"
