"""Both sides' texts as term counts over one vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import Sparse, in_threads, slices
from tracemend.core.cache import cached_rows
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.text.tokens import count_terms

_TEXTS_AT_ONCE = 2000
_SCHEMA = pl.Schema(
    {
        "key": pl.UInt64(),
        "term": pl.List(pl.String),
        "count": pl.List(pl.UInt32),
        "word": pl.List(pl.String),
    }
)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Column `n` of every matrix counts the term `vocabulary[n]`."""

    vocabulary: pl.Series  # sorted
    counts: Mapping[str, Sparse]  # a row an artifact, by field
    _rows: Mapping[str, pl.DataFrame]

    @classmethod
    def of(cls, fields: Mapping[str, pl.Series], scope: str) -> Self:
        """Count each field's terms. Only texts that the cache has not seen are tokenised."""
        with progress("Reading words", len(fields)) as advance:

            def read(field: str) -> pl.DataFrame:
                texts = fields[field].fill_null("")
                wanted = pl.DataFrame({"key": texts.hash(), "text": texts})
                rows = cached_rows(f"terms 1 {field} {scope}", wanted, _tokenise)
                advance(1)
                return rows

            rows = dict(zip(fields, in_threads(read, fields), strict=True))
        terms = {field: _flat(table["term"]) for field, table in rows.items()}
        vocabulary = pl.concat(in_threads(pl.Series.unique, terms.values())).unique().sort()
        columns = pl.Enum(vocabulary)

        def matrix(field: str) -> Sparse:
            lengths = rows[field]["term"].list.len().to_numpy()
            return sparse.csr_array(
                (
                    _flat(rows[field]["count"]).cast(pl.Float32).to_numpy(writable=True),
                    terms[field].cast(columns).to_physical().to_numpy().astype(np.int32),
                    np.r_[0, np.cumsum(lengths)].astype(np.int32),
                ),
                shape=(len(lengths), len(vocabulary)),
            )

        return cls(vocabulary, dict(zip(fields, in_threads(matrix, fields), strict=True)), rows)

    def entries(self, field: str) -> tuple[Pairs, pl.Series]:
        """The row and term of each count in a field, and the word as it is written there."""
        rows, terms = self.counts[field].tocoo().coords
        return Pairs(rows, terms), _flat(self._rows[field]["word"])


def _tokenise(new: pl.DataFrame) -> pl.DataFrame:
    parts = [_SCHEMA.to_frame()]
    for rows in slices(new.height, _TEXTS_AT_ONCE):
        counts = count_terms(new["text"][rows]).sort("row", "term")
        lists = counts.group_by("row", maintain_order=True).agg("term", "count", "word")
        keys = new[rows].select("key").with_row_index("row")
        part = keys.join(lists, "row", "left").drop("row")
        parts.append(part.with_columns(pl.exclude("key").fill_null([])))
    return pl.concat(parts)


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False)
