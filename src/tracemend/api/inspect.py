"""`tracemend.inspect`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import read_all
from tracemend.core.errors import printable
from tracemend.core.options import Inputs, Place
from tracemend.decisions.known_links import Ledger
from tracemend.linking.summary import input_text
from tracemend.output.tables import write_table
from tracemend.output.terminal import counted, tally_text
from tracemend.readers.input import Input
from tracemend.readers.project import SOURCES, TARGETS, Reading, distinct_inputs, inputs_of
from tracemend.references.commit_links import Declarations


@dataclass(frozen=True)
class Inspection:
    """How the input was understood."""

    artifacts: pl.DataFrame  # the sources, then the targets, as read
    declared: pl.DataFrame
    dangling: pl.DataFrame  # keys that are cited, and that no source has
    inputs: list[Input]

    def __str__(self) -> str:
        parts = [input_text(part) for part in self.inputs]
        options = {part.option for part in self.inputs}
        if not options.isdisjoint(SOURCES) and not options.isdisjoint(TARGETS):
            parts.append(
                f"{tally_text('declared link', self.declared['relation'])} between "
                f"{counted(self.declared['source'].n_unique(), 'source')} and "
                f"{counted(self.declared['target'].n_unique(), 'target')}."
            )
        if self.dangling.height:
            keys = self.dangling["key"].unique().sort()
            count = counted(len(keys), "key")
            parts.append(f"Also cited: {count} that no source has, such as {printable(keys[0])}.")
        return "\n\n".join(parts)


def inspect(*, out: Place | None = None, **inputs: Unpack[Inputs]) -> Inspection:
    """Read the input, of which one side is enough. `out` gets the artifacts as read."""
    readings = read_all(inputs, out, both_sides=False)
    found = [_declarations(reading) for reading in readings]
    artifacts = pl.concat(
        side for r in readings for side in (r.sources.table, r.targets.table.filter(r.reported()))
    )
    parts = inputs_of(readings)
    if readings[0].relation:  # a level may take part in several relations
        artifacts = artifacts.unique("id", maintain_order=True)
        parts = distinct_inputs(readings)
    if out is not None:
        write_table([artifacts], Path(out))
    return Inspection(
        artifacts, pl.concat(f.links for f in found), pl.concat(f.dangling for f in found), parts
    )


def _declarations(reading: Reading) -> Declarations:
    found = Ledger(reading).declarations
    is_reported = ~pl.col("target").is_in(
        reading.targets["id"].filter(~reading.reported()).implode()
    )
    return Declarations(found.links.filter(is_reported), found.dangling.filter(is_reported))
