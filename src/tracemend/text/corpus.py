"""Both sides' texts as term counts over one vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import Indices, Sparse, in_threads, incidence
from tracemend.core.cache import cached_rows
from tracemend.core.progress import progress
from tracemend.text.tokens import terms_of, tokens_of

_BYTES_AT_ONCE = 3_000_000  # as separate strings, tokens take ten times the room of their text


@dataclass(frozen=True, eq=False)
class Corpus:
    """Column `n` of every matrix counts the term `vocabulary[n]`."""

    vocabulary: pl.Series  # sorted
    words: pl.Series  # each term's commonest spelling
    counts: dict[str, Sparse]  # a row a text, by field

    @classmethod
    def of(cls, fields: Mapping[str, pl.Series], language: str, scope: str) -> Self:
        """Only texts and tokens that the cache has not seen are split."""
        blocks = {name: _token_blocks(texts, f"{name} {scope}") for name, texts in fields.items()}
        tokens = pl.concat(own for field in blocks.values() for own, _ in field).unique().sort()
        terms = _terms_by_token(tokens, language, scope)
        vocabulary = terms["term"].unique().sort()
        entries = terms["token"].to_numpy(), places_among(terms["term"], pl.Enum(vocabulary))
        to_terms = incidence(*entries, (len(tokens), len(vocabulary)))

        counts, uses, known_tokens = {}, np.zeros(len(tokens)), pl.Enum(tokens)
        for name in fields:
            parts = []
            for own, matrix in blocks.pop(name):
                places = places_among(own, known_tokens)
                uses[places] += np.bincount(matrix.indices, minlength=len(places))
                parts.append(matrix @ to_terms[places])
            counts[name] = sparse.vstack(parts, format="csr")
        in_threads(lambda matrix: matrix.sort_indices(), counts.values())

        by_use = terms[np.argsort(-uses[terms["token"].to_numpy()], kind="stable")]
        return cls(vocabulary, by_use.unique("term", keep="first").sort("term")["word"], counts)


def _token_blocks(texts: pl.Series, shelf: str) -> list[tuple[pl.Series, Sparse]]:
    """For runs of texts: their distinct tokens, and how often each text has each."""

    def count_new(new: pl.DataFrame) -> pl.DataFrame:
        with progress("Reading words", new.height) as advance:

            def count(block: pl.DataFrame) -> pl.DataFrame:
                advance(block.height)
                return _count_tokens(block)

            return pl.concat(in_threads(count, _blocks(new, "text")))

    texts = texts.fill_null("")
    wanted = pl.DataFrame({"key": texts.hash(), "text": texts})
    rows = cached_rows(f"tokens 2 {shelf}", wanted, count_new)
    return in_threads(_as_matrix, _blocks(rows, "tokens"))


def _blocks(table: pl.DataFrame, column: str) -> list[pl.DataFrame]:
    size = int(table[column].str.len_bytes().cast(pl.Int64).sum())
    return list(table.iter_slices(1 + _BYTES_AT_ONCE * table.height // (size + 1))) or [table]


def _count_tokens(texts: pl.DataFrame) -> pl.DataFrame:
    counted = (
        texts.lazy()
        .select("key", tokens=tokens_of(pl.col("text")))
        .explode("tokens", empty_as_null=False)
        .group_by("key", "tokens")
        .len("counts")
        .group_by("key")
        .agg(pl.col("tokens").str.join(" "), "counts")
        .collect()
    )
    return texts.select("key").join(counted, "key", "left")


def _as_matrix(rows: pl.DataFrame) -> tuple[pl.Series, Sparse]:
    tokens, counts = (
        lists.explode(empty_as_null=False, keep_nulls=False)
        for lists in (rows["tokens"].str.split(" "), rows["counts"])
    )
    distinct = tokens.unique()
    starts = np.r_[0, np.cumsum(rows["counts"].list.len().fill_null(0).to_numpy())].astype(np.int32)
    entries = (
        counts.to_numpy().astype(np.float32),
        places_among(tokens, pl.Enum(distinct)),
        starts,
    )
    return distinct, sparse.csr_array(entries, shape=(rows.height, len(distinct)))


def _terms_by_token(tokens: pl.Series, language: str, scope: str) -> pl.DataFrame:
    """A row for each term of each token, with the token as its index."""

    def split(new: pl.DataFrame) -> pl.DataFrame:
        lists = terms_of(new["key"], language).group_by(key="token").agg("term", "word")
        return new.join(lists, "key", "left")

    rows = cached_rows(f"terms 2 {language} {scope}", tokens.to_frame("key"), split)
    return rows.drop("key").with_row_index("token").explode("term", "word", keep_nulls=False)


def places_among(texts: pl.Series, among: pl.Enum) -> Indices:
    return texts.cast(among).to_physical().to_numpy().astype(np.int32)
