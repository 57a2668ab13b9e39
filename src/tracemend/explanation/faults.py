"""Find faults in the wording of artifacts, with the words concerned and advice on what to write."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, rank_within, slices, unit_rows
from tracemend.core.artifacts import STRING_LIST, Artifacts
from tracemend.core.linalg import (
    binarise,
    document_frequency,
    pair_dots,
    row_indices,
    row_sums,
    with_data,
)
from tracemend.core.options import OTHER_SIDE, Side
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.explanation.word_distributions import map_blocks
from tracemend.text.embeddings import static_embeddings
from tracemend.text.fields import DOCUMENT_TEXT
from tracemend.text.language import detect_common_languages, detect_text_languages
from tracemend.text.term_matrix import compute_idf, tf_idf

_DUPLICATE_COSINE = 0.9
_MIN_COPIES = 3

_HASHES, _KEY_LENGTH = 12, 4
_PAIRS_AT_ONCE = 50_000
_OPENING_CHARACTERS, _SHOWN_CHARACTERS = 4000, 50

_SHOWN_WORDS = 5

_MAX_WORDS = 10_000
_SYNONYM_COSINE = 0.55
_PLAIN_WORD = "[a-z]{0,3}[aeiou][a-z]{1,15}"  # not an abbreviation or a piece of base64

_FAULTS = ("too short", "boilerplate", "near-duplicate", "other language", "unmatched vocabulary")
_FAULT_SCHEMA = pl.Schema(
    {"index": pl.Int64(), "fault": pl.Enum(_FAULTS), "words": STRING_LIST, "advice": pl.String()}
)

_MIN_WORDS = 4
# Shares of a text's words. Code has many that no requirement needs, so a target is allowed more.
_MAX_UNMATCHED = {"source": 0.5, "target": 0.9}
_MAX_BOILERPLATE = 0.8

_TEXTS_AT_ONCE = 10_000

_WHAT_TO_WRITE = {
    "issue": "name the component, the symptom, and any class, option or error message involved",
    "commit": "in future messages, say what changed and why, and cite the issue",
    "source": "say who does what to which thing, and name the component",
    "target": "add a comment or a heading that says what it is for, in the sources' words",
}

_FaultRows: TypeAlias = Iterator[tuple[int, list[str], str]]  # an artifact, its words, the advice


@dataclass(frozen=True, eq=False)
class FaultFinder:
    """Finds the faults of one side's artifacts, by comparing them with each other and the other
    side.
    """

    side: Side
    artifacts: Artifacts
    counts: Sparse
    others: Artifacts
    other_counts: Sparse
    words: pl.Series

    @cached_property
    def faults(self) -> pl.DataFrame:
        finders = (
            self._find_short,
            self._find_boilerplate,
            self._find_duplicates,
            self._find_other_language,
            self._find_unmatched,
        )
        rows = [
            (index, fault, words, advice)
            for fault, find in zip(_FAULTS, finders, strict=True)
            for index, words, advice in find()
        ]
        return pl.DataFrame(rows, _FAULT_SCHEMA, orient="row").sort("index", "fault")

    def unmatched_words(self, index: int) -> list[str]:
        """Return an artifact's words that the other side lacks, the highest TF-IDF first."""
        is_chosen = np.arange(len(self.artifacts)) == index
        _, words = next(self._with_top_words(is_chosen, self._is_unmatched))
        return words

    def _find_short(self) -> _FaultRows:
        for index, words in self._with_top_words(self._word_counts < _MIN_WORDS):
            has = (
                f"All it says is {quote_words(words)}"
                if words
                else "It has no word that says anything"
            )
            yield index, words, f"{has}: {self._what_to_write(index)}."

    def _find_boilerplate(self) -> _FaultRows:
        frequencies = document_frequency(self.counts)
        common = self._share_of_words(frequencies >= max(_MIN_COPIES, len(self.artifacts) / 2))
        common[(1 - common) * self._word_counts >= _MIN_WORDS] = 0  # it has enough words of its own
        copied, lines = _find_repeated_lines(_text_without_diff(self.artifacts))
        shares = np.maximum(common, copied)
        flagged = (shares >= _MAX_BOILERPLATE) & (self._word_counts >= _MIN_WORDS)
        chosen = np.flatnonzero(flagged)
        commonest = self._iter_top_words(
            chosen, lambda rows: binarise(self.counts[rows], frequencies * 1.0)
        )
        for index, words in zip(chosen.tolist(), commonest, strict=True):
            what = "message" if self._kinds[index] == "commit" else "text"
            example = quote_words([lines[index]] if copied[index] >= _MAX_BOILERPLATE else words)
            yield (
                index,
                words,
                f"{shares[index]:.0%} of its {what} is wording that other {self.side}s repeat, "
                f"such as {example}: {self._what_to_write(index)}.",
            )

    def _find_duplicates(self) -> _FaultRows:
        # A merge is meant to repeat its branch.
        is_merge = (self.artifacts["parents"].list.len() > 1).fill_null(False).to_numpy()
        duplicates, cosines = find_near_duplicates(self.counts, self._idf, ~is_merge)
        chosen = np.flatnonzero((duplicates >= 0) & (self._word_counts >= _MIN_WORDS))

        def own_words(rows: Indices) -> Sparse:
            own = tf_idf(self.counts[rows], self._idf)
            return own - own * binarise(self.counts[duplicates[rows]])

        distinct_words = self._iter_top_words(chosen, own_words)
        ids = self.artifacts["id"].gather(duplicates[chosen])
        for index, duplicate, words in zip(chosen.tolist(), ids, distinct_words, strict=True):
            difference = (
                f"little but {quote_words(words)} sets it apart"
                if words
                else "it has no word of its own"
            )
            remedy = "link them together" if self._kinds[index] == "commit" else "merge the two"
            yield (
                index,
                words,
                f"It is {cosines[index]:.0%} like {duplicate}, and {difference}: {remedy}, "
                "or say how they differ.",
            )

    def _find_other_language(self) -> _FaultRows:
        languages = self._foreign_languages
        flagged = languages.is_not_null().to_numpy()
        for index, words in self._with_top_words(flagged, self._is_unmatched):
            expected = self._other_languages[0]
            yield (
                index,
                words,
                f"It is written in {languages[index]} and the {self.other_side}s in {expected}, so "
                f"{quote_words(words)} match nothing: add a summary in {expected}.",
            )

    def _find_unmatched(self) -> _FaultRows:
        shares = self._unmatched_shares
        is_foreign = self._foreign_languages.is_not_null().to_numpy()
        flagged = (shares >= _MAX_UNMATCHED[self.side]) & ~is_foreign
        found = list(self._with_top_words(flagged, self._is_unmatched))
        wanted = [word for _, words in found for word in words]
        synonyms = _find_synonyms(wanted, self.words, self._other_document_frequency)
        for index, words in found:
            replacements = ", ".join(f"'{synonyms[w]}' for '{w}'" for w in words if w in synonyms)
            yield (
                index,
                words,
                f"{shares[index]:.0%} of its words are in no {self.other_side}, such as "
                f"{quote_words(words)}: use the {self.other_side}s' own terms"
                + (f" (perhaps {replacements})" if replacements else "")
                + f", or check that its {self.other_side} exists.",
            )

    def _with_top_words(
        self, flagged: Mask, wanted: Mask | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield each flagged artifact with those of its `wanted` words that have the highest
        TF-IDF.
        """
        chosen = np.flatnonzero(flagged)
        idf = self._idf if wanted is None else self._idf * wanted
        found = self._iter_top_words(chosen, lambda rows: tf_idf(self.counts[rows], idf))
        return zip(chosen.tolist(), found, strict=True)

    def _iter_top_words(
        self, chosen: Indices, weigh: Callable[[Indices], Sparse]
    ) -> Iterator[list[str]]:
        for block in slices(len(chosen), _TEXTS_AT_ONCE):
            yield from top_words(weigh(chosen[block]), self.words)

    def _share_of_words(self, is_counted: Mask) -> Floats:
        found = row_sums(binarise(self.counts, is_counted.astype(np.float32)))
        return found / np.maximum(self._word_counts, 1)

    def _what_to_write(self, index: int) -> str:
        return _WHAT_TO_WRITE.get(self._kinds[index], _WHAT_TO_WRITE[self.side])

    @property
    def other_side(self) -> Side:
        return OTHER_SIDE[self.side]

    @cached_property
    def _kinds(self) -> list[str]:
        return self.artifacts["kind"].to_list()

    @cached_property
    def _word_counts(self) -> Indices:
        return np.diff(self.counts.indptr)

    @cached_property
    def _idf(self) -> Floats:
        return compute_idf(self.counts)

    @cached_property
    def _other_document_frequency(self) -> Indices:
        return document_frequency(self.other_counts)

    @cached_property
    def _is_unmatched(self) -> Mask:
        return np.asarray(self._other_document_frequency == 0)

    @cached_property
    def _unmatched_shares(self) -> Floats:
        return self._share_of_words(self._is_unmatched)

    @cached_property
    def _other_languages(self) -> list[str]:
        return detect_common_languages(_text_without_diff(self.others))

    @cached_property
    def _foreign_languages(self) -> pl.Series:
        """Each artifact's language, or null if the other side uses it or has its words anyway."""
        found = pl.repeat(None, len(self.artifacts), dtype=pl.String, eager=True)
        suspects = np.flatnonzero(self._unmatched_shares >= 1 / 3)
        texts = _text_without_diff(self.artifacts)
        for block in slices(len(suspects), _TEXTS_AT_ONCE):
            languages = detect_text_languages(texts.gather(suspects[block]))
            found.scatter(suspects[block], languages.replace(dict.fromkeys(self._other_languages)))
        return found


def top_words(weights: Sparse, words: pl.Series, count: int = _SHOWN_WORDS) -> list[list[str]]:
    """Return each row's words of the greatest positive weight, the greatest first."""
    rows = row_indices(weights)
    ranks = rank_within(rows, weights.data)
    kept = np.flatnonzero((ranks < count) & (weights.data > 0))
    kept = kept[np.lexsort((ranks[kept], rows[kept]))]
    found = words.gather(weights.indices[kept]).to_list()
    starts = np.searchsorted(rows[kept], np.arange(weights.shape[0] + 1)).tolist()
    return [found[span] for span in map(slice, starts, starts[1:])]


def quote_words(words: Sequence[str]) -> str:
    return ", ".join(f"'{word}'" for word in words)


def find_near_duplicates(counts: Sparse, idf: Floats, among: Mask) -> tuple[Indices, Floats]:
    """Return for each text another that is nearly the same, or -1, and their TF-IDF cosine."""
    pairs = _minhash_candidates(counts, idf, among)
    weights = map_blocks(lambda block: tf_idf(counts[block], idf).data, counts.shape[0])
    vectors = with_data(counts, weights)
    blocks = slices(len(pairs), _PAIRS_AT_ONCE) or [slice(0)]
    cosines = np.hstack(
        thread_map(lambda span: pair_dots([vectors], vectors, pairs[span])[0], blocks)
    )
    near = np.flatnonzero(cosines >= _DUPLICATE_COSINE)
    both = Pairs.concat(pairs[near], pairs[near].flipped())
    cosines = np.minimum(np.tile(cosines[near], 2), 1)
    order = np.lexsort((both.targets, -cosines))
    texts, firsts = np.unique(both.sources[order], return_index=True)
    duplicates, similarities = np.full(counts.shape[0], -1), np.zeros(counts.shape[0])
    duplicates[texts], similarities[texts] = both.targets[order[firsts]], cosines[order[firsts]]
    return duplicates, similarities


def _minhash_candidates(counts: Sparse, idf: Floats, among: Mask) -> Pairs:
    """Pair the texts that are adjacent when sorted by min-hashes, to avoid comparing all pairs."""
    rng, texts = np.random.default_rng(0), np.flatnonzero(among & (np.diff(counts.indptr) > 0))
    if len(texts) < 2:
        return Pairs.empty()
    draws = rng.exponential(size=(_HASHES, len(idf))) / idf**2

    def min_hashes(block: slice) -> Floats:
        own = counts[texts[block]]
        return np.transpose([np.minimum.reduceat(d[own.indices], own.indptr[:-1]) for d in draws])

    def adjacent(rotation: int) -> Pairs:
        order = texts[np.lexsort(hashes[(np.arange(_KEY_LENGTH) - rotation) % _HASHES])]
        return Pairs(np.minimum(order[:-1], order[1:]), np.maximum(order[:-1], order[1:]))

    hashes = map_blocks(min_hashes, len(texts)).T
    return Pairs.concat(*thread_map(adjacent, range(_HASHES))).unique()


def _find_repeated_lines(texts: pl.Series) -> tuple[Floats, dict[int, str]]:
    """Return the share of each text that is in lines which many texts have, such as a licence.

    The second result has the start of the longest such line, for each text that has one.
    """
    line, size = pl.col("line"), pl.col("size")
    is_copied = pl.col("index").n_unique().over(line) >= max(_MIN_COPIES, len(texts) / 100)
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


def _find_synonyms(wanted: Sequence[str], words: pl.Series, frequencies: Indices) -> dict[str, str]:
    """Map each wanted word to the nearest in meaning that the other side uses, if one is near."""
    wanted = [word for word in dict.fromkeys(wanted) if re.fullmatch(_PLAIN_WORD, word)]
    wanted = wanted[:_MAX_WORDS]
    frequencies = frequencies * words.str.contains(f"^{_PLAIN_WORD}$").to_numpy()
    commonest = np.argsort(-frequencies, kind="stable")[
        : min(np.count_nonzero(frequencies), _MAX_WORDS)
    ]
    if not wanted or not len(commonest):
        return {}
    candidates = words.gather(commonest).to_list()
    ours, theirs = np.split(unit_rows(static_embeddings(wanted + candidates)), [len(wanted)])
    found = {}
    for block in slices(len(wanted), 1000):
        cosines: Floats = ours[block] @ theirs.T
        for word, at, cosine in zip(wanted[block], cosines.argmax(1), cosines.max(1), strict=True):
            if cosine >= _SYNONYM_COSINE:
                found[word] = candidates[at]
    return found


def _text_without_diff(artifacts: Artifacts) -> pl.Series:

    return artifacts.table.select(text=DOCUMENT_TEXT).to_series()
