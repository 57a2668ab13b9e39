"""`tracemend.inspect`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import load_all_inputs
from tracemend.core.errors import printable
from tracemend.core.options import InputOptions, StrPath
from tracemend.decisions.known_links import DecisionApplier
from tracemend.linking.summary import format_input
from tracemend.output.tables import write_table
from tracemend.output.terminal import format_count, format_tally
from tracemend.readers.input import Input
from tracemend.readers.project import (
    SOURCE_OPTIONS,
    TARGET_OPTIONS,
    LoadedInputs,
    all_inputs,
    distinct_inputs,
)
from tracemend.references.commit_links import DeclaredLinks


@dataclass(frozen=True)
class Inspection:
    """How the input was understood."""

    artifacts: pl.DataFrame  # the sources, then the targets, as read
    declared: pl.DataFrame
    dangling: pl.DataFrame  # keys that are cited, and that no source has
    inputs: list[Input]

    def __str__(self) -> str:
        parts = [format_input(part) for part in self.inputs]
        options = {part.option for part in self.inputs}
        if not options.isdisjoint(SOURCE_OPTIONS) and not options.isdisjoint(TARGET_OPTIONS):
            parts.append(
                f"{format_tally('declared link', self.declared['relation'])} between "
                f"{format_count(self.declared['source'].n_unique(), 'source')} and "
                f"{format_count(self.declared['target'].n_unique(), 'target')}."
            )
        if self.dangling.height:
            keys = self.dangling["key"].unique().sort()
            count = format_count(len(keys), "key")
            parts.append(f"Also cited: {count} that no source has, such as {printable(keys[0])}.")
        return "\n\n".join(parts)


def inspect(*, out: StrPath | None = None, **inputs: Unpack[InputOptions]) -> Inspection:
    """Read the input, of which one side is enough. `out` gets the artifacts as read."""
    readings = load_all_inputs(inputs, out, both_sides=False)
    found = [_declarations_in_range(reading) for reading in readings]
    artifacts = pl.concat(
        side
        for r in readings
        for side in (r.sources.table, r.targets.table.filter(r.in_range_mask()))
    )
    parts = all_inputs(readings)
    if readings[0].relation:  # a level may take part in several relations
        artifacts = artifacts.unique("id", maintain_order=True)
        parts = distinct_inputs(readings)
    if out is not None:
        write_table([artifacts], Path(out))
    return Inspection(
        artifacts, pl.concat(f.links for f in found), pl.concat(f.dangling for f in found), parts
    )


def _declarations_in_range(reading: LoadedInputs) -> DeclaredLinks:
    found = DecisionApplier(reading).declared
    is_reported = ~pl.col("target").is_in(
        reading.targets["id"].filter(~reading.in_range_mask()).implode()
    )
    return DeclaredLinks(found.links.filter(is_reported), found.dangling.filter(is_reported))
