"""Both sides' texts as term counts over one vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import Indices, Sparse, in_threads, incidence, slices
from tracemend.core.cache import cached_rows
from tracemend.core.progress import progress
from tracemend.text.tokens import terms_of, tokens_of

_BYTES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Corpus:
    """Column `n` of every matrix counts the term `vocabulary[n]`."""

    vocabulary: pl.Series  # sorted
    words: pl.Series  # each term's commonest spelling
    counts: Mapping[str, Sparse]  # a row a text, by field

    @classmethod
    def of(cls, fields: Mapping[str, pl.Series], language: str, scope: str) -> Self:
        """Only texts and tokens that the cache has not seen are split."""
        with progress("Reading words", len(fields)) as advance:

            def read(field: str) -> tuple[pl.Series, Sparse]:
                texts = fields[field].fill_null("")
                wanted = pl.DataFrame({"key": texts.hash(), "text": texts})
                rows = cached_rows(f"tokens 1 {field} {scope}", wanted, _count_tokens)
                advance(1)
                return _as_matrix(rows)

            tokens, by_token = zip(*in_threads(read, fields), strict=True)
        distinct = pl.concat(tokens).unique().sort()
        terms = (
            cached_rows(
                f"terms 1 {language} {scope}",
                distinct.to_frame("key"),
                lambda new: _split_tokens(new, language),
            )
            .with_row_index("token")
            .explode("term", "word", empty_as_null=False)
        )
        vocabulary = terms["term"].unique().sort()
        shape = (len(distinct), len(vocabulary))
        to_terms = incidence(terms["token"].to_numpy(), _places(terms["term"], vocabulary), shape)
        places = [_places(own, distinct) for own in tokens]
        counts = in_threads(lambda n: by_token[n] @ to_terms[places[n]], range(len(fields)))
        for matrix in counts:
            matrix.sort_indices()

        uses = np.zeros(len(distinct))
        for at, matrix in zip(places, by_token, strict=True):
            uses[at] += np.bincount(matrix.indices, minlength=len(at))
        spellings = terms.with_columns(uses=uses[terms["token"].to_numpy()])
        commonest = spellings.sort("uses", descending=True, maintain_order=True).unique(
            "term", keep="first"
        )
        return cls(
            vocabulary, commonest.sort("term")["word"], dict(zip(fields, counts, strict=True))
        )


def _count_tokens(new: pl.DataFrame) -> pl.DataFrame:
    size = 1 + _BYTES_AT_ONCE * new.height // (int(new["text"].str.len_bytes().sum()) + 1)
    parts = []
    for rows in slices(new.height, size) or [slice(0, 0)]:
        counts = (
            new[rows]
            .lazy()
            .select("key", token=tokens_of(pl.col("text")))
            .explode("token", empty_as_null=False)
            .group_by("key", "token")
            .len("count")
            .group_by("key")
            .agg("token", "count")
            .collect()
        )
        parts.append(_with_every_key(new[rows], counts))
    return pl.concat(parts)


def _split_tokens(new: pl.DataFrame, language: str) -> pl.DataFrame:
    return _with_every_key(
        new, terms_of(new["key"], language).group_by(key="token").agg("term", "word")
    )


def _with_every_key(wanted: pl.DataFrame, lists: pl.DataFrame) -> pl.DataFrame:
    return (
        wanted.select("key")
        .join(lists, "key", "left")
        .with_columns(pl.exclude("key").fill_null([]))
    )


def _as_matrix(rows: pl.DataFrame) -> tuple[pl.Series, Sparse]:
    """The field's distinct tokens, and how often each text has each."""
    tokens, counts = (rows[name].explode(empty_as_null=False) for name in ("token", "count"))
    distinct = tokens.unique()
    starts = np.r_[0, np.cumsum(rows["token"].list.len().to_numpy())].astype(np.int32)
    entries = (counts.to_numpy().astype(np.float32), _places(tokens, distinct), starts)
    return distinct, sparse.csr_array(entries, shape=(rows.height, len(distinct)))


def _places(texts: pl.Series, distinct: pl.Series) -> Indices:
    return texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
