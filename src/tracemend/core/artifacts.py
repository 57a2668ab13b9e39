"""Issues, commits and documents, in one column-wise shape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices

HOUR = 3600
DAY = 24 * HOUR
YEAR = 365 * DAY

SHORTEST_HASH = 7  # digits that may stand for a commit's id

MOMENT = pl.Datetime("ms", "UTC")
TEXTS = pl.List(pl.String)

# Only `id` and `kind` are always present.
SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "kind": pl.String(),  # issue, pull-request, commit or document
        "title": pl.String(),  # a commit's subject
        "body": pl.String(),
        "created": MOMENT,  # a commit's author time
        "closed": MOMENT,
        "committed": MOMENT,
        "date_only": pl.Boolean(),  # a date came without a time, and stands for the whole day
        "author": pl.String(),  # an issue's reporter
        "email": pl.String(),
        "assignee": pl.String(),
        "committer": pl.String(),
        "type": pl.String(),
        "resolution": pl.String(),
        "parents": TEXTS,
        "merged_by": pl.String(),  # the merge that brought this commit in
        "change": pl.String(),  # equal for the cherry-picked copies of one change
        "paths": TEXTS,  # those a commit changed, or the one that a document is in
        "line": pl.UInt32(),  # where in that file the body starts
        "diff": pl.String(),  # changed lines, capped; absent when they could not be read
        "collection": pl.String(),  # the name that the user gave to the input
        "projects": TEXTS,  # the `owner/repo` names under which others cite it
        "url": pl.String(),
        "status": pl.String(),  # as the tracker words it
        "versions": TEXTS,  # the releases or the milestone that an issue is fixed in
        "comments": TEXTS,
        "commits": TEXTS,  # the hashes that closed an issue, or that a pull request landed
        "branch": pl.String(),  # a pull request's own
        "merged": MOMENT,
        "approvers": TEXTS,
        # The links that a requirement tool holds for it, by the other end's id or path.
        "cites": pl.List(pl.Struct({"id": pl.String, "relation": pl.String})),
        "attributes": pl.List(pl.Struct({"name": pl.String, "value": pl.String})),
    }
)


@dataclass(frozen=True, eq=False)
class Artifacts:
    """One side of the problem. An artifact's index is its row in `table`."""

    table: pl.DataFrame
    scope: str = ""  # where they were read from; picks their shelf in the cache

    @classmethod
    def of(cls, columns: pl.DataFrame | Mapping[str, Sequence[Any]], scope: str = "") -> Self:
        """Artifacts from some of the columns of `SCHEMA`; the others are absent."""
        given = pl.DataFrame(columns, schema_overrides={c: SCHEMA[c] for c in _names(columns)})
        table = given.select(
            (pl.col(name) if name in given.columns else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in SCHEMA.items()
        )
        return cls(table.with_columns(pl.col("title", "body").fill_null("")), scope)

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, column: str) -> pl.Series:
        return self.table[column]

    def with_columns(self, *columns: pl.Expr | pl.Series, **named: pl.Expr | pl.Series) -> Self:
        return type(self)(self.table.with_columns(*columns, **named), self.scope)

    def filter(self, keep: pl.Expr | pl.Series) -> Self:
        return type(self)(self.table.filter(keep), self.scope)

    def seconds(self, column: str) -> Floats:
        """A time column as seconds since 1970, with NaN where it is absent."""
        return (self[column].dt.epoch("ms") / 1000).to_numpy()

    def indices(self, ids: pl.Series) -> Indices:
        """The row of each id, or -1."""
        rows = (
            ids.cast(pl.String).to_frame("id").join(self._rows, "id", "left", maintain_order="left")
        )
        return rows["index"].fill_null(-1).to_numpy()

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return self.table.select("id", index=np.arange(len(self)))


def _names(columns: pl.DataFrame | Mapping[str, Sequence[Any]]) -> list[str]:
    return columns.columns if isinstance(columns, pl.DataFrame) else list(columns)


def qualified(name: str | None, ids: pl.Expr) -> pl.Expr:
    """Ids as they are shown when their input has a name: `api:412`."""
    return pl.lit(f"{name}:") + ids if name else ids


def unqualified_ids() -> pl.Expr:
    """Ids as their own tracker or repository writes them."""
    return pl.col("id").str.slice((pl.col("collection").str.len_chars() + 1).fill_null(0))


def is_whole_file() -> pl.Expr:
    """Whether a document is a file, and not a heading or a row within one."""
    return unqualified_ids().eq_missing(pl.col("paths").list.first())
