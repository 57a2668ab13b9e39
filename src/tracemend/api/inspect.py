"""`tracemend.inspect`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import read
from tracemend.core.errors import printable
from tracemend.core.options import Inputs, Place
from tracemend.read.parts import Input
from tracemend.references.sides import declarations_between
from tracemend.write.tables import write_table
from tracemend.write.terminal import counted, input_text, tally_text


@dataclass(frozen=True)
class Inspection:
    """How the input was understood."""

    artifacts: pl.DataFrame  # the sources, then the targets, as read
    declared: pl.DataFrame
    dangling: pl.DataFrame  # keys that commits cite and the tracker lacks
    inputs: list[Input]

    def __str__(self) -> str:
        parts = [input_text(part) for part in self.inputs]
        options = {part.option for part in self.inputs}
        if options & {"issues", "sources"} and options & {"commits", "targets"}:
            parts.append(
                f"{tally_text('declared link', self.declared['relation'])} between "
                f"{counted(self.declared['source'].n_unique(), 'source')} and "
                f"{counted(self.declared['target'].n_unique(), 'target')}."
            )
        if self.dangling.height:
            keys = self.dangling["key"].unique().sort()
            example = printable(keys[0])
            count = counted(len(keys), "key")
            parts.append(f"Commits also cite {count} that no issue has, such as {example}.")
        return "\n\n".join(parts)


def inspect(*, out: Place | None = None, **inputs: Unpack[Inputs]) -> Inspection:
    """Read the input, of which one side is enough. `out` gets the artifacts as read."""
    reading = read(inputs, out, both_sides=False)
    found = declarations_between(reading.sources, reading.targets, reading.links)
    targets = reading.targets.table.filter(reading.reported())
    is_reported = pl.col("target").is_in(targets["id"].implode())
    artifacts = pl.concat([reading.sources.table, targets])
    if out is not None:
        write_table([artifacts], Path(out))
    return Inspection(
        artifacts,
        found.links.filter(is_reported),
        found.dangling.filter(is_reported),
        reading.inputs,
    )
