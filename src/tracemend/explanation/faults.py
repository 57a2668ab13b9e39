"""What makes one artifact hard to trace, with the words concerned and what to write."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, rank_within, slices, unit_rows
from tracemend.core.artifacts import TEXTS, Artifacts
from tracemend.core.linalg import dots, filled, holders, presence, row_sums, rows_of_entries
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import in_threads
from tracemend.explanation.word_distributions import by_blocks
from tracemend.text.embeddings import word_vectors
from tracemend.text.fields import WHOLE_TEXT
from tracemend.text.language import languages_used, prose_languages
from tracemend.text.term_matrix import inverse_frequencies, tf_idf

# MERGED:
# Repeated lines and near-duplicates within one side, without comparing each text with each.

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


# MERGED:
# Words as they are shown: the heaviest of a text, and the other side's word for one.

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


# MERGED:
# What makes one artifact hard to trace, with the words concerned and what to write.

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
