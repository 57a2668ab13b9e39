"""Both sides' texts as term counts over one vocabulary."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse, count_matrix
from tracemend.core.cache import cached_rows
from tracemend.core.linalg import (
    divide_rows,
    document_frequency,
    l2_normalise,
    stack_rows,
    with_float32_data,
)
from tracemend.core.parallel import thread_imap
from tracemend.core.progress import progress
from tracemend.text.tokens import extract_terms, stemming_cache_key, tokenise

# MERGED:
# Both sides' texts as term counts over one vocabulary.

# Each distinct string is held once, under a code that only lasts while some column uses it.
_CODED = pl.List(pl.Categorical(pl.Categories("words", "tracemend")))

_BYTES_AT_ONCE = 3_000_000  # as separate strings, tokens take ten times the room of their text
_TOKENS_AT_ONCE = 100_000
_ENTRIES_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Corpus:
    """Column `n` of every matrix counts the term `vocabulary[n]`."""

    vocabulary: pl.Series  # sorted
    words: pl.Series  # each term's commonest spelling
    counts: dict[str, Sparse]  # a row a text, by field

    @classmethod
    def from_fields(cls, fields: Mapping[str, pl.Series], language: str, scope: str) -> Self:
        """Only texts and tokens that the cache has not seen are split. `scope` picks their shelf.
        It is the targets', since a repository stays where it is while exports come and go."""
        bags = {name: _bags(texts, f"{name} {scope}") for name, texts in fields.items()}
        tokens = _uses([_flat(block["tokens"]) for field in bags.values() for block in field])
        terms = _terms_by_token(tokens, language, scope)
        # The most used token wins, and of those the first in the alphabet.
        spelt = (
            terms.filter(pl.col("uses") == pl.col("uses").max().over("term"))
            .filter(pl.col("text") == pl.col("text").min().over("term"))
            .unique("term", keep="first")
            .sort(pl.col("term").cast(pl.String))
        )
        codes, term_codes = _codes(terms["token"]), _codes(terms["term"])
        columns = np.zeros(term_codes.max(initial=0) + 1, np.int32)
        columns[_codes(spelt["term"])] = np.arange(spelt.height)
        shape = (_codes(tokens["token"]).max(initial=0) + 1, spelt.height)
        count_terms = partial(
            _term_counts, to_terms=count_matrix(codes, columns[term_codes], shape)
        )
        counts = {name: stack_rows(thread_imap(count_terms, bags.pop(name))) for name in fields}
        return cls(spelt["term"].cast(pl.String), spelt["word"].cast(pl.String), counts)


def _bags(texts: pl.Series, shelf: str) -> list[pl.DataFrame]:
    """For each text its distinct `tokens` and their `counts`, in blocks."""

    def count_new(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        blocks = _blocks(new, new["text"].str.len_bytes(), _BYTES_AT_ONCE)
        with progress("Reading words", new.height) as advance:
            for block in thread_imap(_count_tokens, blocks):
                advance(block.height)
                yield block

    wanted = pl.DataFrame({"key": texts.hash(), "text": texts})
    rows = cached_rows(f"tokens 3 {shelf}", wanted, count_new)
    return _blocks(rows, rows["counts"].list.len(), _ENTRIES_AT_ONCE)


def _blocks(table: pl.DataFrame, sizes: pl.Series, size: int) -> list[pl.DataFrame]:
    total = int(sizes.cast(pl.Int64).sum())
    return list(table.iter_slices(1 + size * table.height // (total + 1))) or [table]


def _count_tokens(texts: pl.DataFrame) -> pl.DataFrame:
    tokens = texts.select(tokenise(pl.col("text").fill_null("")).cast(_CODED)).to_series()
    rows = np.repeat(np.arange(texts.height), tokens.list.len().to_numpy())
    every = _flat(tokens)
    keys, counts = np.unique(rows << 32 | _codes(every), return_counts=True)
    entries = pl.DataFrame(
        {
            "row": pl.Series(keys >> 32, dtype=pl.UInt32).set_sorted(),
            "tokens": pl.Series(keys.astype(np.uint32)).cat.to(every.dtype),
            "counts": counts.astype(np.uint32),
        }
    )
    keys_by_row = texts.select("key").with_row_index("row")
    counted = keys_by_row.join(entries.group_by("row").all(), "row", "left")
    return counted.select("key", pl.col("tokens", "counts").fill_null([]))


def _uses(blocks: list[pl.Series]) -> pl.DataFrame:
    """Each `token` with the number of its `uses`."""
    codes = [block.to_physical().to_numpy() for block in blocks]
    uses = np.zeros(max(own.max(initial=0) for own in codes) + 1, np.int64)
    for own in codes:
        np.add.at(uses, own, 1)
    used = np.flatnonzero(uses)
    return pl.DataFrame(
        {"token": pl.Series(used, dtype=pl.UInt32).cat.to(blocks[0].dtype), "uses": uses[used]}
    )


def _terms_by_token(tokens: pl.DataFrame, language: str, scope: str) -> pl.DataFrame:
    """Each row once for each `term` of its `token`, with the `word` and the token as `text`."""

    def split(new: pl.DataFrame) -> pl.DataFrame:
        lists = extract_terms(new["key"], language).group_by(key="token").agg("term", "word")
        return new.join(lists, "key", "left").cast({"term": _CODED, "word": _CODED})

    def split_new(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        return thread_imap(split, list(new.iter_slices(_TOKENS_AT_ONCE)) or [new])

    tokens = tokens.with_columns(text=pl.col("token").cast(pl.String))
    rows = cached_rows(
        f"terms 3 {stemming_cache_key(language)} {scope}", tokens.select(key="text"), split_new
    )
    return tokens.hstack(rows.drop("key")).explode("term", "word", keep_nulls=False)


def _term_counts(bags: pl.DataFrame, to_terms: Sparse) -> Sparse:
    starts = np.r_[0, np.cumsum(bags["counts"].list.len().to_numpy())].astype(np.int32)
    counts, tokens = _flat(bags["counts"]).to_numpy(), _codes(_flat(bags["tokens"]))
    shape = (bags.height, to_terms.shape[0])
    terms: Sparse = (
        sparse.csr_array((counts.astype(np.float32), tokens, starts), shape=shape) @ to_terms
    )
    terms.sort_indices()
    return terms


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False)


def _codes(coded: pl.Series) -> Indices:
    return coded.to_physical().to_numpy().astype(np.int32)


# MERGED:
# Weights for term counts.


def compute_idf(*matrices: Sparse) -> Floats:
    """How rare each term is among the rows of all the matrices: near 0 in all, 1 in one alone."""
    rows, holding = (
        sum(matrix.shape[0] for matrix in matrices),
        sum(map(document_frequency, matrices)),
    )
    return np.asarray(np.log((rows + 2) / np.maximum(holding, 1)) / np.log(rows + 2), np.float32)


def tf_idf(counts: Sparse, weights: Floats) -> Sparse:
    """Rows of length 1, with sublinear counts."""
    return l2_normalise(
        with_float32_data(counts, (1 + np.log(counts.data)) * weights[counts.indices])
    )


# MERGED:
# Sequences of terms, as counts over one vocabulary.


@dataclass(frozen=True, eq=False)
class BagsOfWords:
    """Column `n` of both matrices counts the term `vocabulary[n]`."""

    vocabulary: pl.Series  # sorted
    sources: Sparse
    targets: Sparse
    words: pl.Series  # how each term is usually spelt

    @classmethod
    def from_sequences(cls, sequences: pl.Series, sources: int) -> Self:
        """From a list of terms for each source, and then one for each target."""
        terms = sequences.explode(empty_as_null=False)
        vocabulary = terms.unique().sort()
        rows = np.repeat(np.arange(len(sequences)), sequences.list.len().to_numpy())
        columns = terms.cast(pl.Enum(vocabulary)).to_physical().to_numpy()
        counts = count_matrix(rows, columns, (len(sequences), len(vocabulary)))
        return cls(vocabulary, counts[:sources], counts[sources:], vocabulary)


def term_distributions(counts: Sparse) -> Sparse:
    """Each row's relative frequencies, in double precision."""
    precise = counts.astype(float)
    return divide_rows(precise, np.asarray(precise.sum(axis=1), float))


def sum_over_shared_terms(
    left: Sparse, right: Sparse, combine: Callable[[Floats, Floats], Floats]
) -> Floats:
    """Like `left @ right.T`, with `share` of two entries in place of their product."""
    postings = right.T.tocsr()
    sums = np.zeros((left.shape[0], right.shape[0]))
    for row, span in enumerate(map(slice, left.indptr, left.indptr[1:])):
        holders = postings[left.indices[span]]
        own = np.repeat(left.data[span], np.diff(holders.indptr))
        sums[row] = np.bincount(holders.indices, combine(own, holders.data), right.shape[0])
    return sums


# MERGED:
# The main directions of a term matrix, as latent semantic indexing uses them.

_MOST_ROWS_EXACTLY = 1000
_REFINEMENTS = 6


def truncated_svd(matrix: Sparse, count: int, seed: int = 0) -> Floats:
    """Each row along the first `count` singular directions.

    scipy's `svds` is not used: on texts from one template it differs from run to run.
    """
    matrix = matrix.astype(float)
    if matrix.shape[0] <= _MOST_ROWS_EXACTLY:
        squares, left = np.linalg.eigh((matrix @ matrix.T).toarray())
    else:  # subspace iteration, from random directions
        basis = np.random.default_rng(seed).standard_normal((matrix.shape[0], 2 * count))
        for _ in range(_REFINEMENTS):
            basis, _ = np.linalg.qr(matrix @ (matrix.T @ basis))
        squares, turns = np.linalg.eigh(basis.T @ (matrix @ (matrix.T @ basis)))
        left = basis @ turns
    # A row that lies outside all the topics must be zero, not rounding noise with a direction.
    return np.asarray(left[:, -count:] * np.sqrt(np.maximum(squares[-count:], 0))).round(7)
