"""Repeated lines and near-duplicates within one side, without comparing each text with each."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, slices
from tracemend.core.matrices import filled
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.core.threads import in_threads
from tracemend.explanation.distributions import by_blocks
from tracemend.text.weights import tf_idf

LEAST_COSINE = 0.9
FEWEST_COPIES = 3

_HASHES, _KEY_LENGTH = 12, 4
_PAIRS_AT_ONCE = 50_000
_OPENING_CHARACTERS, _SHOWN_CHARACTERS = 4000, 50


def copied_lines(texts: pl.Series) -> tuple[Floats, dict[int, str]]:
    """How much of each text is in lines that many have, such as a licence or an unfilled form;
    and the start of the longest such line of those that have one."""
    line, size = pl.col("line"), pl.col("size")
    is_copied = pl.col("index").n_unique().over(line) >= max(FEWEST_COPIES, len(texts) / 100)
    copied = (
        texts.to_frame("line")
        .lazy()
        .with_row_index()
        .with_columns(line.str.head(_OPENING_CHARACTERS).str.split("\n"))
        .explode("line")
        .select("index", line.str.strip_chars(), size=line.str.len_bytes() + 1)
        .filter(is_copied)
        .group_by("index")
        .agg(size.sum(), line.get(size.arg_max()).str.head(_SHOWN_CHARACTERS))
        .collect()
    )
    sizes = np.zeros(len(texts))
    sizes[copied["index"].to_numpy()] = copied["size"].to_numpy()
    lines = dict(copied.select("index", "line").iter_rows())
    return np.asarray(sizes / (texts.str.len_bytes().to_numpy() + 1)), lines


def twins_of(counts: Sparse, rarity: Floats, among: Mask) -> tuple[Indices, Floats]:
    """For each text another that is nearly the same, or -1; and the cosine of their TF-IDF."""
    pairs = _neighbours(counts, rarity, among)
    weights = by_blocks(lambda block: tf_idf(counts[block], rarity).data, counts.shape[0])
    vectors = filled(counts, weights)
    blocks = slices(len(pairs), _PAIRS_AT_ONCE) or [slice(0)]
    cosines = np.hstack(in_threads(lambda span: dots([vectors], vectors, pairs[span])[0], blocks))
    near = np.flatnonzero(cosines >= LEAST_COSINE)
    both = Pairs.concat(pairs[near], pairs[near].flipped())
    cosines = np.minimum(np.tile(cosines[near], 2), 1)
    order = np.lexsort((both.targets, -cosines))
    texts, firsts = np.unique(both.sources[order], return_index=True)
    twins, likeness = np.full(counts.shape[0], -1), np.zeros(counts.shape[0])
    twins[texts], likeness[texts] = both.targets[order[firsts]], cosines[order[firsts]]
    return twins, likeness


def _neighbours(counts: Sparse, rarity: Floats, among: Mask) -> Pairs:
    """Texts that come next to each other when sorted by min-hashes of their rarer words."""
    rng, texts = np.random.default_rng(0), np.flatnonzero(among & (np.diff(counts.indptr) > 0))
    if len(texts) < 2:
        return Pairs.none()
    draws = rng.exponential(size=(_HASHES, len(rarity))) / rarity**2

    def min_hashes(block: slice) -> Floats:
        own = counts[texts[block]]
        return np.transpose([np.minimum.reduceat(d[own.indices], own.indptr[:-1]) for d in draws])

    def adjacent(turn: int) -> Pairs:
        order = texts[np.lexsort(hashes[(np.arange(_KEY_LENGTH) - turn) % _HASHES])]
        return Pairs(*np.sort([order[:-1], order[1:]], axis=0))

    hashes = by_blocks(min_hashes, len(texts)).T
    return Pairs.concat(*in_threads(adjacent, range(_HASHES))).unique()
