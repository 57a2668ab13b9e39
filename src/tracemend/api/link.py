"""`tracemend.link`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from tracemend.api.inputs import load_all_inputs, resolve_representation
from tracemend.core.options import (
    InputOptions,
    Learner,
    Learning,
    LinkSettings,
    Pairing,
    Representation,
    Side,
    StrPath,
)
from tracemend.decisions.sheets import add_decision_columns, refuse_overwriting_decisions
from tracemend.linking.pipeline import LinkingResult, find_links
from tracemend.linking.ranking import LINK_SCHEMA
from tracemend.linking.summary import format_result, format_suggestions
from tracemend.models.registry import load_model
from tracemend.output.tables import check_destination, write_table
from tracemend.readers.project import all_inputs


class Links:
    """The result of `link`. Rows are scored on demand, so all pairs need not fit in memory."""

    def __init__(self, outcomes: Sequence[LinkingResult], per: Side) -> None:
        self._outcomes, self._per = outcomes, per  # one for each pair of levels
        self._claims: list[pl.DataFrame] = []

    @cached_property
    def table(self) -> pl.DataFrame:
        """All rows, with the columns that `write` gives."""
        return pl.concat(self._iter_blocks())

    @property
    def claims(self) -> pl.DataFrame:
        """The rows that are more than candidates."""
        return pl.concat(self._claims_by_relation())

    @property
    def learner(self) -> str | None:
        """The learner that was used, or `pre-trained` if the model was left as it came.

        It is None for a model that cannot learn. With levels, it is that of the first relation.
        """
        return choice.learner if (choice := self._outcomes[0].fitted.choice) else None

    def write(self, path: StrPath) -> None:
        """Write all rows to a `.csv`, `.jsonl`, `.parquet` or `.xlsx` file."""
        path, readings = Path(path), [outcome.task.loaded for outcome in self._outcomes]
        check_destination(path, (part.path for part in all_inputs(readings)))
        refuse_overwriting_decisions(path, readings)
        blocks: Iterable[pl.DataFrame] = (
            [self.table] if "table" in vars(self) else self._iter_blocks()
        )
        write_table(
            map(add_decision_columns, blocks) if path.suffix.lower() == ".xlsx" else blocks, path
        )

    def summary(self) -> str:
        """The counts, and what was learnt."""
        parts = zip(self._outcomes, self._claims_by_relation(), strict=True)
        return "\n".join(format_result(outcome, claims, self._per) for outcome, claims in parts)

    def __str__(self) -> str:
        suggested = self.claims.filter(pl.col("status") == "suggested")
        return f"{format_suggestions(suggested, self._per)}\n{self.summary()}".lstrip("\n")

    def _claims_by_relation(self) -> list[pl.DataFrame]:
        if not self._claims:
            for _ in self._iter_blocks():
                pass
        return self._claims

    def _iter_blocks(self) -> Iterator[pl.DataFrame]:
        yield LINK_SCHEMA.to_frame()
        claims = [[LINK_SCHEMA.to_frame()] for _ in self._outcomes]
        for outcome, own in zip(self._outcomes, claims, strict=True):
            for block in outcome.blocks():
                own.append(block.filter(pl.col("status") != "candidate"))
                yield block
        self._claims = [pl.concat(own) for own in claims]


def link(
    *,
    top: int | Literal["all"] = 10,
    per: Side = "source",
    out: StrPath | None = None,
    model: StrPath = "evidence",
    representation: Representation | None = None,
    pairing: Pairing = "retrieval",
    learner: Learner = "auto",
    learning: Learning | None = None,
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Links:
    """Rank the targets for each source, or with `per="target"` the sources for each target.

    Raises `InputError` for input or settings that cannot be used.
    """
    settings = LinkSettings(top, per, pairing, learner, learning or Learning(), seed)
    bind = load_model(model, resolve_representation(inputs, representation), settings.seed)
    readings = load_all_inputs(inputs, out, both_sides=True)
    links = Links([find_links(reading, bind, settings) for reading in readings], per)
    if out is not None:
        links.write(out)
    return links
