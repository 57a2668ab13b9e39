"""`tracemend.link`."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from tracemend.api.inputs import read
from tracemend.core.options import (
    Inputs,
    Learner,
    Learning,
    Pairing,
    Per,
    Place,
    Representation,
    Settings,
)
from tracemend.linking.pipeline import Outcome, find_links
from tracemend.linking.ranking import COLUMNS
from tracemend.models.catalogue import find_model
from tracemend.read.parts import Input
from tracemend.write.tables import check_destination, write_table
from tracemend.write.terminal import choice_text, counted, skipped_text, suggestions_text


class Links:
    """The result of `link`. Rows are scored on demand, so all pairs need not fit in memory."""

    def __init__(self, outcome: Outcome, per: Per, inputs: list[Input]) -> None:
        self._outcome, self._per, self._inputs = outcome, per, inputs
        self._claims: pl.DataFrame | None = None

    @cached_property
    def table(self) -> pl.DataFrame:
        """All rows, with the columns that `write` gives."""
        return pl.concat(self._blocks())

    @property
    def claims(self) -> pl.DataFrame:
        """The rows that are declared or suggested."""
        if self._claims is None:
            for _ in self._blocks():
                pass
        assert self._claims is not None
        return self._claims

    @property
    def learner(self) -> str | None:
        """The learner that was used, or `pre-trained` if the model was left as it came.

        It is None for a model that cannot learn.
        """
        return choice.learner if (choice := self._outcome.fitted.choice) else None

    def write(self, path: Place) -> None:
        """Write all rows to a `.csv` or `.jsonl` file."""
        check_destination(Path(path), (part.path for part in self._inputs))
        write_table([self.table] if "table" in vars(self) else self._blocks(), Path(path))

    def summary(self) -> str:
        """The counts, and what was learnt."""
        outcome, statuses = self._outcome, Counter(self.claims["status"])
        reading, sources = outcome.problem.reading, outcome.problem.sources
        targets = reading.targets.filter(pl.Series(reading.reported()))
        side = sources if self._per == "source" else targets
        unlinked = len(side) - self.claims[self._per].n_unique()
        is_tracker = "document" not in sources["kind"]
        nouns = {
            "source": "issue" if is_tracker else "source",
            "target": "target" if "document" in targets["kind"] else "commit",
        }
        lines = [
            f"{counted(len(sources), nouns['source'])}, "
            f"{counted(len(targets), nouns['target'])}: "
            f"{counted(statuses['declared'], 'link')} declared, "
            f"{statuses['suggested']:,} suggested, "
            f"{counted(unlinked, nouns[self._per])} with neither"
            + (" in this range." if reading.in_range is not None else ".")
        ]
        if skipped := sum((Counter(part.skipped) for part in self._inputs), Counter[str]()):
            lines.append(f"Skipped {skipped_text(skipped)}.")
        if outcome.fitted.choice is None:
            lines.append("Scores are uncalibrated similarities, not probabilities.")
        else:
            lines.append(choice_text(outcome.fitted.choice, outcome.fitted.pseudo_links))
        return "\n".join(lines)

    def __str__(self) -> str:
        suggested = self.claims.filter(pl.col("status") == "suggested")
        return f"{suggestions_text(suggested, self._per)}\n{self.summary()}".lstrip("\n")

    def _blocks(self) -> Iterator[pl.DataFrame]:
        claims = [COLUMNS.to_frame()]
        yield claims[0]
        for block in self._outcome.blocks():
            claims.append(block.filter(pl.col("status") != "candidate"))
            yield block
        self._claims = pl.concat(claims)


def link(
    *,
    top: int | Literal["all"] = 10,
    per: Per = "source",
    out: Place | None = None,
    model: Place = "evidence",
    representation: Representation | None = None,
    pairing: Pairing = "retrieval",
    learner: Learner = "auto",
    learning: Learning | None = None,
    seed: int = 0,
    **inputs: Unpack[Inputs],
) -> Links:
    """Rank the targets for each source, or with `per="target"` the sources for each target.

    Raises `InputError` for input or settings that cannot be used.
    """
    settings = Settings(top, per, pairing, learner, learning or Learning(), seed)
    bind = find_model(model, representation or Representation(), settings.seed)
    reading = read(inputs, out, both_sides=True)
    links = Links(find_links(reading, bind, settings), per, reading.inputs)
    if out is not None:
        links.write(out)
    return links
