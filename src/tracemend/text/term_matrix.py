"""Count the terms of texts in sparse matrices, and weight or reduce those matrices."""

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
from tracemend.core.parallel import release_freed_memory, thread_imap, thread_map
from tracemend.core.progress import progress
from tracemend.text.tokens import extract_terms, stemming_cache_key, tokenise

# Each distinct string is held once, under a code that only lasts while some column uses it.
_CATEGORICAL_LIST = pl.List(pl.Categorical(pl.Categories("words", "tracemend")))

_BYTES_AT_ONCE = 3_000_000  # as separate strings, tokens take ten times the room of their text
_TOKENS_AT_ONCE = 25_000
_ENTRIES_AT_ONCE = 200_000

_MAX_EXACT_SVD_ROWS = 1000
_SVD_ITERATIONS = 6


@dataclass(frozen=True, eq=False)
class Corpus:
    """Term counts by field. Column `n` of every matrix counts the term `vocabulary[n]`."""

    vocabulary: pl.Series  # sorted
    words: pl.Series  # each term's commonest spelling
    counts: dict[str, Sparse]  # by field, with a row for each text

    @classmethod
    def from_fields(cls, fields: Mapping[str, pl.Series], language: str, scope: str) -> Self:
        """Count each field's terms. Only texts and tokens that are not yet cached are split.

        `scope` is part of the cache's namespace. Pass that of the targets, since a repository stays
        where it is while exports come and go.
        """
        bags = _load_fields(fields, scope)
        tokens = _count_uses([_flatten(block["tokens"]) for bag in bags.values() for block in bag])
        terms = _terms_by_token(tokens, language, f"{list(fields)} {scope}")
        # The most used token wins, and of those the first in the alphabet.
        spellings = (
            terms.filter(pl.col("uses") == pl.col("uses").max().over("term"))
            .filter(pl.col("text") == pl.col("text").min().over("term"))
            .unique("term", keep="first")
            .sort(pl.col("term").cast(pl.String))
        )
        codes, term_codes = _codes(terms["token"]), _codes(terms["term"])
        columns = np.zeros(term_codes.max(initial=0) + 1, np.int32)
        columns[_codes(spellings["term"])] = np.arange(spellings.height)
        shape = (_codes(tokens["token"]).max(initial=0) + 1, spellings.height)
        to_terms = count_matrix(codes, columns[term_codes], shape)
        count_terms = partial(_count_terms, to_terms=to_terms)
        return cls(
            vocabulary=spellings["term"].cast(pl.String),
            words=spellings["word"].cast(pl.String),
            counts={name: stack_rows(thread_imap(count_terms, bags.pop(name))) for name in fields},
        )

    def counts_over(self, vocabulary: pl.Series) -> dict[str, Sparse]:
        """Return the counts with the columns of another vocabulary. Other terms are dropped."""
        columns = self.vocabulary.replace_strict(
            vocabulary, np.arange(len(vocabulary)), default=-1, return_dtype=pl.Int64
        ).to_numpy()
        known = np.flatnonzero(columns >= 0)
        move = count_matrix(known, columns[known], (len(columns), len(vocabulary)))
        return {name: counts @ move for name, counts in self.counts.items()}


@dataclass(frozen=True, eq=False)
class BagsOfWords:
    """Term counts of both sides. Column `n` of each matrix counts the term `vocabulary[n]`."""

    vocabulary: pl.Series  # sorted
    sources: Sparse
    targets: Sparse
    words: pl.Series  # how each term is usually spelt

    @classmethod
    def from_sequences(cls, sequences: pl.Series, sources: int) -> Self:
        """Count lists of terms, of which the first `sources` are sources and the rest targets."""
        terms = sequences.explode(empty_as_null=False)
        vocabulary = terms.unique().sort()
        rows = np.repeat(np.arange(len(sequences)), sequences.list.len().to_numpy())
        columns = terms.cast(pl.Enum(vocabulary)).to_physical().to_numpy()
        counts = count_matrix(rows, columns, (len(sequences), len(vocabulary)))
        return cls(
            vocabulary=vocabulary,
            sources=counts[:sources],
            targets=counts[sources:],
            words=vocabulary,
        )


def compute_idf(*matrices: Sparse) -> Floats:
    """Return each term's IDF over all the matrices: near 0 if all rows have it, 1 if one does."""
    rows = sum(matrix.shape[0] for matrix in matrices)
    frequency = sum(map(document_frequency, matrices))
    return np.asarray(np.log((rows + 2) / np.maximum(frequency, 1)) / np.log(rows + 2), np.float32)


def tf_idf(counts: Sparse, weights: Floats) -> Sparse:
    """Return TF-IDF rows of length 1, with sublinear counts."""
    values = (1 + np.log(counts.data)) * weights[counts.indices]
    return l2_normalise(with_float32_data(counts, values))


def term_distributions(counts: Sparse) -> Sparse:
    """Return each row's relative frequencies, in double precision."""
    precise = counts.astype(float)
    return divide_rows(precise, np.asarray(precise.sum(axis=1), float))


def sum_over_shared_terms(
    left: Sparse, right: Sparse, combine: Callable[[Floats, Floats], Floats]
) -> Floats:
    """Return `left @ right.T`, with `combine` of two entries in place of their product."""
    postings = right.T.tocsr()
    sums = np.zeros((left.shape[0], right.shape[0]))
    for row, span in enumerate(map(slice, left.indptr, left.indptr[1:])):
        matches = postings[left.indices[span]]
        values = np.repeat(left.data[span], np.diff(matches.indptr))
        sums[row] = np.bincount(matches.indices, combine(values, matches.data), right.shape[0])
    return sums


def truncated_svd(matrix: Sparse, count: int, seed: int = 0) -> Floats:
    """Project each row on the first `count` singular vectors, as latent semantic indexing does.

    scipy's `svds` is not used: on texts from one template it differs from run to run.
    """
    matrix = matrix.astype(float)
    if matrix.shape[0] <= _MAX_EXACT_SVD_ROWS:
        squares, left = np.linalg.eigh((matrix @ matrix.T).toarray())
    else:  # subspace iteration, from random directions
        basis = np.random.default_rng(seed).standard_normal((matrix.shape[0], 2 * count))
        for _ in range(_SVD_ITERATIONS):
            basis, _ = np.linalg.qr(matrix @ (matrix.T @ basis))
        squares, rotation = np.linalg.eigh(basis.T @ (matrix @ (matrix.T @ basis)))
        left = basis @ rotation
    # A row that lies outside all the topics must be zero, not rounding noise with a direction.
    return np.asarray(left[:, -count:] * np.sqrt(np.maximum(squares[-count:], 0))).round(7)


def _load_fields(fields: Mapping[str, pl.Series], scope: str) -> dict[str, list[pl.DataFrame]]:
    """Load the token bags of all the fields, several fields at a time."""
    release_freed_memory()  # a large project needs the most memory here
    with progress("Reading words", sum(map(len, fields.values()))) as advance:
        bags = thread_map(
            lambda name: _load_token_bags(fields[name], f"{name} {scope}", advance), fields
        )
    return dict(zip(fields, bags, strict=True))


def _load_token_bags(
    texts: pl.Series, namespace: str, advance: Callable[[int], None]
) -> list[pl.DataFrame]:
    """Return each text's distinct `tokens` and their `counts`, in blocks of texts."""

    def count_new(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        blocks = _split_blocks(new, new["text"].str.len_bytes(), _BYTES_AT_ONCE)
        for block in thread_imap(_count_tokens, blocks):
            advance(block.height)
            yield block

    wanted = pl.DataFrame({"key": texts.hash(), "text": texts})
    rows = cached_rows(f"tokens 4 {namespace}", wanted, count_new)
    return _split_blocks(rows, rows["counts"].list.len(), _ENTRIES_AT_ONCE)


def _split_blocks(table: pl.DataFrame, sizes: pl.Series, size: int) -> list[pl.DataFrame]:
    total = int(sizes.cast(pl.Int64).sum())
    return list(table.iter_slices(1 + size * table.height // (total + 1))) or [table]


def _count_tokens(texts: pl.DataFrame) -> pl.DataFrame:
    tokens = texts.select(
        tokenise(pl.col("text").fill_null("")).cast(_CATEGORICAL_LIST)
    ).to_series()
    rows = np.repeat(np.arange(texts.height), tokens.list.len().to_numpy())
    all_tokens = _flatten(tokens)
    keys, counts = np.unique(rows << 32 | _codes(all_tokens), return_counts=True)
    entries = pl.DataFrame(
        {
            "row": pl.Series(keys >> 32, dtype=pl.UInt32).set_sorted(),
            "tokens": pl.Series(keys.astype(np.uint32)).cat.to(all_tokens.dtype),
            "counts": counts.astype(np.uint32),
        }
    )
    keys_by_row = texts.select("key").with_row_index("row")
    counted = keys_by_row.join(entries.group_by("row").all(), "row", "left")
    return counted.select("key", pl.col("tokens", "counts").fill_null([]))


def _count_uses(blocks: list[pl.Series]) -> pl.DataFrame:
    """Return each `token` with the number of its `uses`."""
    codes = [block.to_physical().to_numpy() for block in blocks]
    uses = np.zeros(max(block_codes.max(initial=0) for block_codes in codes) + 1, np.int64)
    for block_codes in codes:
        np.add.at(uses, block_codes, 1)
    used = np.flatnonzero(uses)
    return pl.DataFrame(
        {"token": pl.Series(used, dtype=pl.UInt32).cat.to(blocks[0].dtype), "uses": uses[used]}
    )


def _terms_by_token(tokens: pl.DataFrame, language: str, namespace: str) -> pl.DataFrame:
    """Repeat each row for each `term` of its `token`, with the `word` and the token as `text`."""

    def split(new: pl.DataFrame) -> pl.DataFrame:
        lists = extract_terms(new["key"], language).group_by(key="token").agg("term", "word")
        return new.join(lists, "key", "left").cast(
            {"term": _CATEGORICAL_LIST, "word": _CATEGORICAL_LIST}
        )

    def split_new(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        return thread_imap(split, list(new.iter_slices(_TOKENS_AT_ONCE)) or [new])

    tokens = tokens.with_columns(text=pl.col("token").cast(pl.String))
    rows = cached_rows(
        f"terms 3 {stemming_cache_key(language)} {namespace}", tokens.select(key="text"), split_new
    )
    return tokens.hstack(rows.drop("key")).explode("term", "word", keep_nulls=False)


def _count_terms(bags: pl.DataFrame, to_terms: Sparse) -> Sparse:
    starts = np.r_[0, np.cumsum(bags["counts"].list.len().to_numpy())].astype(np.int32)
    counts, tokens = _flatten(bags["counts"]).to_numpy(), _codes(_flatten(bags["tokens"]))
    shape = (bags.height, to_terms.shape[0])
    terms: Sparse = (
        sparse.csr_array((counts.astype(np.float32), tokens, starts), shape=shape) @ to_terms
    )
    terms.sort_indices()
    return terms


def _flatten(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False)


def _codes(coded: pl.Series) -> Indices:
    return coded.to_physical().to_numpy().astype(np.int32)
