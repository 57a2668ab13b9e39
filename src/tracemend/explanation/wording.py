"""Words as they are shown: the heaviest of a text, and the other side's word for one."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Sparse, rank_within, slices, unit_rows
from tracemend.core.matrices import rows_of_entries
from tracemend.text.meanings import word_vectors

SHOWN_WORDS = 5

_MOST_WORDS = 10_000
_LEAST_LIKENESS = 0.55
_PLAIN = "[a-z]{0,3}[aeiou][a-z]{1,15}"  # a word, and no abbreviation or scrap of base64


def heaviest(weights: Sparse, words: pl.Series, count: int = SHOWN_WORDS) -> list[list[str]]:
    """Each row's words of the greatest positive weight, in that order."""
    rows = rows_of_entries(weights)
    ranks = rank_within(rows, weights.data)
    kept = np.flatnonzero((ranks < count) & (weights.data > 0))
    kept = kept[np.lexsort((ranks[kept], rows[kept]))]
    found = words.gather(weights.indices[kept]).to_list()
    starts = np.searchsorted(rows[kept], np.arange(weights.shape[0] + 1)).tolist()
    return [found[span] for span in map(slice, starts, starts[1:])]


def counterparts(wanted: Sequence[str], words: pl.Series, holders: Indices) -> dict[str, str]:
    """The word nearest in meaning, among those that have holders, for those that have one near."""
    wanted = [word for word in dict.fromkeys(wanted) if re.fullmatch(_PLAIN, word)][:_MOST_WORDS]
    holders = holders * words.str.contains(f"^{_PLAIN}$").to_numpy()
    commonest = np.argsort(-holders, kind="stable")[: min(np.count_nonzero(holders), _MOST_WORDS)]
    if not wanted or not len(commonest):
        return {}
    offered = words.gather(commonest).to_list()
    ours, theirs = np.split(unit_rows(word_vectors(wanted + offered)), [len(wanted)])
    found = {}
    for block in slices(len(wanted), 1000):
        cosines: Floats = ours[block] @ theirs.T
        for word, at, cosine in zip(wanted[block], cosines.argmax(1), cosines.max(1), strict=True):
            if cosine >= _LEAST_LIKENESS:
                found[word] = offered[at]
    return found


def listed(words: Sequence[str]) -> str:
    return ", ".join(f"'{word}'" for word in words)
