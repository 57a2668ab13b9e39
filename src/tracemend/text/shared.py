"""The words that a pair has in common, as its source writes them."""

import polars as pl

from tracemend.core.arrays import rank_within
from tracemend.core.pairs import Pairs
from tracemend.text.views import Views

MOST_WORDS = 3


def shared_words(views: Views, field: str, pairs: Pairs) -> pl.Series:
    """For each pair the words that count most in a field of the target, quoted, or null."""
    shared = (views.vectors["text"][pairs.sources] * views.vectors[field][pairs.targets]).tocoo()
    rows, columns = shared.coords
    ranks = rank_within(rows, shared.data)
    best = ranks < 3 * MOST_WORDS
    wanted = Pairs(pairs.sources[rows[best]], views.terms[columns[best]])
    words = pl.DataFrame({"pair": rows[best], "rank": ranks[best], "word": views.spellings(wanted)})
    lists = words.sort("pair", "rank").group_by("pair", maintain_order=True).agg("word")
    quoted: list[str | None] = [None] * len(pairs)
    for pair, found in lists.iter_rows():
        # `parseHeaders` makes `parse` and `headers` redundant.
        everything = " ".join(found).lower()
        kept = [word for word in found if everything.count(word.lower()) == 1] or found
        quoted[pair] = ", ".join(f"'{word}'" for word in kept[:MOST_WORDS])
    return pl.Series(quoted, dtype=pl.String)
