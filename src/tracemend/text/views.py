"""Ways of looking at the words of both sides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, rank_within
from tracemend.core.matrices import by_rows, holders, normalised, presence, row_sums
from tracemend.core.pairs import Pairs
from tracemend.text.corpus import Corpus
from tracemend.text.tokens import WHOLE
from tracemend.text.weights import inverse_frequencies, tf_idf

MOST_SHARED_WORDS = 3


@dataclass(frozen=True, eq=False)
class Views:
    """Term counts and unit TF-IDF vectors, by field.

    The fields `source` and `target` mix the others of their side, and are what retrieval compares.
    """

    words: pl.Series  # the spelling of each term in the vocabulary
    rarity: Floats  # likewise
    is_whole: Mask  # likewise
    counts: dict[str, Sparse]  # over that vocabulary
    lengths: dict[str, Floats]  # by field: the summed rarity of each text's words
    terms: Indices  # the part of it that both sides use
    vectors: dict[str, Sparse]  # over that part, but scaled as a whole, so cosines are exact

    @classmethod
    def of(cls, corpus: Corpus, mixes: Mapping[str, Mapping[str, float]]) -> Self:
        """The corpus has the fields and both sides. A side's vector is the sum of its fields'
        vectors, with the weights in `mixes`."""
        counts = corpus.counts
        sides = counts["source"], counts["target"]
        rarity, terms = (
            inverse_frequencies(*sides),
            np.flatnonzero(np.minimum(*map(holders, sides))),
        )

        def vectors(mix: Mapping[str, float]) -> Sparse:
            def of_rows(rows: slice) -> Sparse:
                first, *rest = (tf_idf(counts[f][rows], rarity) * w for f, w in mix.items())
                return (normalised(sum(rest, first)) if rest else first)[:, terms]

            return by_rows(of_rows, counts[next(iter(mix))].shape[0])

        is_whole = corpus.vocabulary.str.starts_with(WHOLE).to_numpy()
        lengths = {
            name: row_sums(presence(counts[name], rarity * ~is_whole))
            for name in counts.keys() - mixes.keys()
        }
        mixed = {name: vectors(mixes.get(name, {name: 1})) for name in counts}
        return cls(corpus.words, rarity, is_whole, counts, lengths, terms, mixed)

    def shared_words(self, field: str, pairs: Pairs) -> pl.Series:
        """For each pair the source's words that count most in a field of the target, or null."""
        shared = (
            self.vectors["source"][pairs.sources] * self.vectors[field][pairs.targets]
        ).tocoo()
        rows, columns = shared.coords
        ranks = rank_within(rows, shared.data)
        best = ranks < 3 * MOST_SHARED_WORDS
        words = self.words.gather(self.terms[columns[best]])
        table = pl.DataFrame({"pair": rows[best], "rank": ranks[best], "word": words})
        lists = table.sort("pair", "rank").group_by("pair", maintain_order=True).agg("word")
        quoted: list[str | None] = [None] * len(pairs)
        for pair, found in lists.iter_rows():
            # `parseHeaders` makes `parse` and `headers` redundant.
            everything = " ".join(found).lower()
            kept = [word for word in found if everything.count(word.lower()) == 1] or found
            quoted[pair] = ", ".join(f"'{word}'" for word in kept[:MOST_SHARED_WORDS])
        return pl.Series(quoted, dtype=pl.String)
