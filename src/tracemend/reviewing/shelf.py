"""One side's artifacts, as the page lists and finds them."""

from functools import cached_property

import numpy as np
import polars as pl

from tracemend.audit.reverts import undone
from tracemend.audit.trace import natural
from tracemend.core.arrays import Mask
from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Per
from tracemend.write.terminal import short_id

_LONGEST_TITLE = 300
_PROSE_FILE = r"(?i)\.(md|markdown|rst|txt|adoc|docx?)$|(^|/)[^.]*$"
# A file's title is only its name again.
_TITLE = pl.when(
    ~(is_whole_file() & pl.col("id").str.contains(pl.col("title"), literal=True))
).then("title")
_IS_CODE = (
    is_whole_file() & (pl.col("kind") == "document") & ~pl.col("id").str.contains(_PROSE_FILE)
)


class Shelf:
    def __init__(
        self,
        artifacts: Artifacts,
        side: Per,
        level: str | None,
        exemptions: pl.DataFrame,
        reported: Mask | None = None,
    ) -> None:
        self.artifacts, self.side = artifacts, side
        kind = artifacts["kind"][0]
        self.name = level or f"{side if kind == 'document' else kind}s"
        self._rows = {identifier: row for row, identifier in enumerate(artifacts["id"])}
        short = pl.Series([short_id(identifier) for identifier in artifacts["id"]])
        opening = pl.when(~_IS_CODE).then(pl.col("body").str.extract(r"(\S.*)"))
        self.table = artifacts.table.select(
            "id",
            heading=_TITLE,
            title=pl.coalesce(_TITLE, opening).str.head(_LONGEST_TITLE),
            is_code=_IS_CODE,
            is_merge=(pl.col("parents").list.len() > 1).fill_null(False),
            label=short.str.strip_prefix(f"{level}:") if level else short,
            row=np.arange(len(artifacts)),
            place=pl.arg_sort_by(
                -pl.coalesce("committed", "created").dt.epoch(), natural("id")
            ).arg_sort(),
            reported=True if reported is None else reported,
        ).join(exemptions, "id", "left", maintain_order="left")

    @cached_property
    def reverts(self) -> pl.DataFrame:
        return undone(self.artifacts)

    def row(self, identifier: str) -> int:
        if identifier not in self._rows:
            raise InputError(f"{quoted(identifier)} is not among the {self.name}; reload the page")
        return self._rows[identifier]

    def matches(self, search: str) -> pl.Series:
        """For each artifact: 3 if its id has all the words, 2 if it takes the title, 1 if it takes
        the text, paths or author, and otherwise 0."""
        words = [f"(?i){pl.escape_regex(word[:_LONGEST_TITLE])}" for word in search.split()]
        if not words:
            return pl.repeat(1, len(self.artifacts), eager=True)
        fields = [pl.col(name) for name in ("id", "title", "body", "author")]
        fields.append(pl.col("paths").list.join(" "))

        def within(count: int) -> pl.Expr:
            return pl.all_horizontal(
                pl.any_horizontal(field.str.contains(word) for field in fields[:count])
                for word in words
            )

        return self.artifacts.table.select(
            pl.sum_horizontal(within(1), within(2), within(len(fields)))
        ).to_series()
