"""The words behind a pair's measures: shared, lost from the source, and extra in the target."""

import numpy as np
import polars as pl

from tracemend.core.artifacts import TEXTS
from tracemend.core.matrices import presence
from tracemend.core.pairs import Pairs
from tracemend.explanation.distributions import Side
from tracemend.explanation.measures import Measures
from tracemend.explanation.wording import heaviest


def telling_words(measures: Measures, pairs: Pairs) -> pl.DataFrame:
    """For each pair the few of each kind that weigh most: frequent here, and rare elsewhere."""
    left, right = (
        side.matrix(rows, lambda entries: entries.shares * entries.lifts)
        for side, rows in ((measures.sources, pairs.sources), (measures.targets, pairs.targets))
    )
    weights = {
        "shared_words": left * right,
        "lost_words": left - left * presence(right),
        "extra_words": right - right * presence(left),
    }
    words = measures.bags.words
    return pl.DataFrame([pl.Series(n, heaviest(w, words), TEXTS) for n, w in weights.items()])


def word_table(measures: Measures, source: int, target: int) -> pl.DataFrame:
    """Every word of one pair. `bits` is its part in the entropy of the source, or if it is extra
    of the target; so the lost words' add up to `lost_bits`, and the extra ones' to `extra_bits`."""
    left = _words_of(measures.sources, source, "in_source")
    right = _words_of(measures.targets, target, "in_target")
    kind = (
        pl.when(pl.col("in_target").is_null()).then(pl.lit("lost"))
        .when(pl.col("in_source").is_null()).then(pl.lit("extra"))
        .otherwise(pl.lit("shared"))
    )  # fmt: skip
    both = left.join(right, "term", "full", coalesce=True)
    return (
        both.select(
            word=measures.bags.words.gather(both["term"]),
            kind=kind.cast(pl.Enum(["shared", "lost", "extra"])),
            in_source=pl.col("in_source").fill_null(0),
            in_target=pl.col("in_target").fill_null(0),
            bits=pl.coalesce("bits", "bits_right"),
            rarity=pl.coalesce("rarity", "rarity_right"),
        )
        .sort("kind", -pl.col("bits"), -pl.col("rarity"), "word")
        .drop("rarity")
    )


def _words_of(side: Side, text: int, name: str) -> pl.DataFrame:
    row = slice(text, text + 1)
    counts = side.counts[row]
    entries = side.entries(row, counts)
    columns = {"term": counts.indices, name: counts.data.astype(np.int64)}
    return pl.DataFrame(columns | {"bits": entries.bits + 0.0, "rarity": entries.lifts})
