"""What makes one artifact hard to trace, with the words concerned and what to write."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, slices
from tracemend.core.artifacts import TEXTS, Artifacts
from tracemend.core.matrices import holders, presence, row_sums
from tracemend.explanation.repeats import FEWEST_COPIES, copied_lines, twins_of
from tracemend.explanation.wording import counterparts, heaviest, listed
from tracemend.text.documents import WHOLE_TEXT
from tracemend.text.tongues import languages_used, prose_languages
from tracemend.text.weights import inverse_frequencies, tf_idf

FAULTS = ("too short", "boilerplate", "near-duplicate", "other language", "unmatched vocabulary")
COLUMNS = pl.Schema(
    {"index": pl.Int64(), "fault": pl.Enum(FAULTS), "words": TEXTS, "advice": pl.String()}
)

FEWEST_WORDS = 4
# Of a text's words. Code has many that no requirement needs, so a target is allowed more.
MOST_UNMATCHED = {"source": 0.5, "target": 0.9}
MOST_BOILERPLATE = 0.8

_TEXTS_AT_ONCE = 10_000

_WHAT_TO_WRITE = {
    "issue": "name the component, the symptom, and any class, option or error message involved",
    "commit": "in future messages, say what changed and why, and cite the issue",
    "source": "say who does what to which thing, and name the component",
    "target": "add a comment or a heading that says what it is for, in the sources' words",
}

Found: TypeAlias = Iterator[tuple[int, list[str], str]]  # an artifact, its words, the advice


@dataclass(frozen=True, eq=False)
class Examination:
    """One side, against the other."""

    side: str
    artifacts: Artifacts
    counts: Sparse
    others: Artifacts
    other_counts: Sparse
    words: pl.Series

    @cached_property
    def faults(self) -> pl.DataFrame:
        finders = self._short, self._boilerplate, self._twins, self._foreign, self._unmatched
        rows = [
            (index, fault, words, advice)
            for fault, find in zip(FAULTS, finders, strict=True)
            for index, words, advice in find()
        ]
        return pl.DataFrame(rows, COLUMNS, orient="row").sort("index", "fault")

    def unmatched_words(self, index: int) -> list[str]:
        """The most telling of an artifact's words that the other side lacks."""
        return next(self._each(np.arange(len(self.artifacts)) == index, self._is_unmatched))[1]

    def _short(self) -> Found:
        for index, words in self._each(self._sizes < FEWEST_WORDS):
            has = (
                f"All it says is {listed(words)}" if words else "It has no word that says anything"
            )
            yield index, words, f"{has}: {self._remedy(index)}."

    def _boilerplate(self) -> Found:
        uses = holders(self.counts)
        stock = self._share(uses >= max(FEWEST_COPIES, len(self.artifacts) / 2))
        stock[(1 - stock) * self._sizes >= FEWEST_WORDS] = 0  # it has enough words of its own
        copied, lines = copied_lines(_prose(self.artifacts))
        shares = np.maximum(stock, copied)
        flagged = (shares >= MOST_BOILERPLATE) & (self._sizes >= FEWEST_WORDS)
        chosen = np.flatnonzero(flagged)
        commonest = self._heaviest(chosen, lambda rows: presence(self.counts[rows], uses * 1.0))
        for index, words in zip(chosen.tolist(), commonest, strict=True):
            what = "message" if self._kinds[index] == "commit" else "text"
            example = listed([lines[index]] if copied[index] >= MOST_BOILERPLATE else words)
            yield (
                index,
                words,
                f"{shares[index]:.0%} of its {what} is wording that other {self.side}s repeat, "
                f"such as {example}: {self._remedy(index)}.",
            )

    def _twins(self) -> Found:
        # A merge is meant to repeat its branch.
        is_merge = (self.artifacts["parents"].list.len() > 1).fill_null(False).to_numpy()
        twins, cosines = twins_of(self.counts, self._rarity, ~is_merge)
        chosen = np.flatnonzero((twins >= 0) & (self._sizes >= FEWEST_WORDS))

        def own_words(rows: Indices) -> Sparse:
            own = tf_idf(self.counts[rows], self._rarity)
            return own - own * presence(self.counts[twins[rows]])

        apart = self._heaviest(chosen, own_words)
        ids = self.artifacts["id"].gather(twins[chosen])
        for index, twin, words in zip(chosen.tolist(), ids, apart, strict=True):
            sets = (
                f"little but {listed(words)} sets it apart"
                if words
                else "it has no word of its own"
            )
            remedy = "link them together" if self._kinds[index] == "commit" else "merge the two"
            yield (
                index,
                words,
                f"It is {cosines[index]:.0%} like {twin}, and {sets}: {remedy}, "
                "or say how they differ.",
            )

    def _foreign(self) -> Found:
        languages = self._foreign_languages
        for index, words in self._each(languages.is_not_null().to_numpy(), self._is_unmatched):
            theirs = self._other_languages[0]
            yield (
                index,
                words,
                f"It is written in {languages[index]} and the {self.other_side}s in {theirs}, so "
                f"{listed(words)} match nothing: add a summary in {theirs}.",
            )

    def _unmatched(self) -> Found:
        shares = self._unmatched_shares
        flagged = (
            shares >= MOST_UNMATCHED[self.side]
        ) & self._foreign_languages.is_null().to_numpy()
        found = list(self._each(flagged, self._is_unmatched))
        wanted = [word for _, words in found for word in words]
        theirs = counterparts(wanted, self.words, self._other_holders)
        for index, words in found:
            swaps = ", ".join(f"'{theirs[w]}' for '{w}'" for w in words if w in theirs)
            yield (
                index,
                words,
                f"{shares[index]:.0%} of its words are in no {self.other_side}, such as "
                f"{listed(words)}: use the {self.other_side}s' own terms"
                + (f" (perhaps {swaps})" if swaps else "")
                + f", or check that its {self.other_side} exists.",
            )

    def _each(self, flagged: Mask, wanted: Mask | None = None) -> Iterator[tuple[int, list[str]]]:
        """The flagged artifacts, each with the most telling of its words that are wanted."""
        chosen = np.flatnonzero(flagged)
        rarity = self._rarity if wanted is None else self._rarity * wanted
        found = self._heaviest(chosen, lambda rows: tf_idf(self.counts[rows], rarity))
        return zip(chosen.tolist(), found, strict=True)

    def _heaviest(self, chosen: Indices, weigh: Callable[[Indices], Sparse]) -> Iterator[list[str]]:
        for block in slices(len(chosen), _TEXTS_AT_ONCE):
            yield from heaviest(weigh(chosen[block]), self.words)

    def _share(self, of_words: Mask) -> Floats:
        found = row_sums(presence(self.counts, of_words.astype(np.float32)))
        return found / np.maximum(self._sizes, 1)

    def _remedy(self, index: int) -> str:
        return _WHAT_TO_WRITE.get(self._kinds[index], _WHAT_TO_WRITE[self.side])

    @property
    def other_side(self) -> str:
        return "target" if self.side == "source" else "source"

    @cached_property
    def _kinds(self) -> list[str]:
        return self.artifacts["kind"].to_list()

    @cached_property
    def _sizes(self) -> Indices:
        return np.diff(self.counts.indptr)

    @cached_property
    def _rarity(self) -> Floats:
        return inverse_frequencies(self.counts)

    @cached_property
    def _other_holders(self) -> Indices:
        return holders(self.other_counts)

    @cached_property
    def _is_unmatched(self) -> Mask:
        return np.asarray(self._other_holders == 0)

    @cached_property
    def _unmatched_shares(self) -> Floats:
        return self._share(self._is_unmatched)

    @cached_property
    def _other_languages(self) -> list[str]:
        return languages_used(_prose(self.others))

    @cached_property
    def _foreign_languages(self) -> pl.Series:
        """Null where the language does no harm: the other side uses it, or has the words anyway."""
        found = pl.repeat(None, len(self.artifacts), dtype=pl.String, eager=True)
        doubtful, texts = np.flatnonzero(self._unmatched_shares >= 1 / 3), _prose(self.artifacts)
        for block in slices(len(doubtful), _TEXTS_AT_ONCE):
            languages = prose_languages(texts.gather(doubtful[block]))
            found.scatter(doubtful[block], languages.replace(dict.fromkeys(self._other_languages)))
        return found


def _prose(artifacts: Artifacts) -> pl.Series:
    """Without a commit's diff."""
    return artifacts.table.select(text=WHOLE_TEXT).to_series()
