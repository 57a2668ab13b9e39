"""Find the artifacts whose words say little: too few, the same as others', or foreign ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, slices
from tracemend.core.artifacts import Artifacts
from tracemend.core.linalg import (
    binarise,
    document_frequency,
    pair_dots,
    row_sums,
    with_data,
)
from tracemend.core.options import Side
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.explanation.faults import Fault, FoundFault, abbreviate_id, quote_words
from tracemend.explanation.word_distributions import map_blocks
from tracemend.explanation.words import top_words
from tracemend.text.fields import DOCUMENT_TEXT
from tracemend.text.language import detect_common_languages, detect_text_languages
from tracemend.text.term_matrix import compute_idf, tf_idf

_DUPLICATE_COSINE = 0.9
_MIN_COPIES = 3

_HASHES, _KEY_LENGTH = 12, 4
_PAIRS_AT_ONCE = 50_000
_OPENING_CHARACTERS, _SHOWN_CHARACTERS = 4000, 50

_MIN_WORDS = 4
_MAX_BOILERPLATE = 0.8

_TEXTS_AT_ONCE = 10_000

_WHAT_TO_WRITE = {
    "issue": "Name the component, the symptom, and any class, option or error message involved.",
    "commit": "In future messages, say what changed and why, and cite the issue.",
    "source": "Say who does what to which thing, and name the component.",
    "target": "Add a comment or a heading that says what it is for, in the sources' words.",
}
_FOR_DUPLICATES = {
    "commit": "Link them together.",
    "source": "Merge the two, or say how they differ.",
    "target": "Say in a comment or a heading what each of the two is for.",
}


@dataclass(frozen=True, eq=False)
class WordingFaultFinder:
    """Finds one side's texts that are too short, boilerplate, copies or in another language."""

    side: Side
    noun: str  # for one of its artifacts
    other_noun: str
    artifacts: Artifacts
    counts: Sparse
    others: Artifacts
    other_counts: Sparse
    words: pl.Series

    def find(self) -> Iterator[FoundFault]:
        yield from self._find_short()
        yield from self._find_boilerplate()
        yield from self._find_duplicates()
        yield from self._find_other_language()

    def _find_short(self) -> Iterator[FoundFault]:
        for index, words in self._with_top_words(self._word_counts < _MIN_WORDS):
            yield FoundFault(
                index=index,
                fault=Fault.TOO_SHORT,
                evidence=f"All it says is {quote_words(words)}."
                if words
                else "It has no word that says anything.",
                remedy=self._advise(_WHAT_TO_WRITE, index),
                action=f"Say more in the {self.noun}s that have only a few words",
                words=words,
            )

    def _find_boilerplate(self) -> Iterator[FoundFault]:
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
            yield FoundFault(
                index=index,
                fault=Fault.BOILERPLATE,
                evidence=f"{shares[index]:.0%} of its {what} is wording that other {self.noun}s "
                f"repeat, such as {example}.",
                remedy=self._advise(_WHAT_TO_WRITE, index),
                action=f"Add words of their own to the {self.noun}s that only repeat others",
                words=words,
            )

    def _find_duplicates(self) -> Iterator[FoundFault]:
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
            yield FoundFault(
                index=index,
                fault=Fault.NEAR_DUPLICATE,
                evidence=f"It is {cosines[index]:.0%} like {abbreviate_id(duplicate)}, "
                f"and {difference}.",
                remedy=self._advise(_FOR_DUPLICATES, index),
                action=f"Say how the {self.noun}s that are nearly the same differ",
                words=words,
            )

    def _find_other_language(self) -> Iterator[FoundFault]:
        languages = self._foreign_languages
        flagged = languages.is_not_null().to_numpy()
        for index, words in self._with_top_words(flagged, self._is_unmatched):
            expected = self._other_languages[0]
            yield FoundFault(
                index=index,
                fault=Fault.OTHER_LANGUAGE,
                evidence=f"It is written in {languages[index]} and the {self.other_noun}s "
                f"in {expected}, so {quote_words(words)} match nothing.",
                remedy=f"Add a summary in {expected}.",
                action=f"Summarise the {self.noun}s in {expected}",
                words=words,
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

    def _advise(self, remedies: dict[str, str], index: int) -> str:
        """Return the remedy for an artifact's kind, or else that for its side."""
        return remedies.get(self._kinds[index], remedies[self.side])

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
    def _is_unmatched(self) -> Mask:
        return np.asarray(document_frequency(self.other_counts) == 0)

    @cached_property
    def _other_languages(self) -> list[str]:
        return detect_common_languages(_text_without_diff(self.others))

    @cached_property
    def _foreign_languages(self) -> pl.Series:
        """Each artifact's language, or null if the other side uses it or has its words anyway."""
        found = pl.repeat(None, len(self.artifacts), dtype=pl.String, eager=True)
        suspects = np.flatnonzero(self._share_of_words(self._is_unmatched) >= 1 / 3)
        texts = _text_without_diff(self.artifacts)
        for block in slices(len(suspects), _TEXTS_AT_ONCE):
            languages = detect_text_languages(texts.gather(suspects[block]))
            found.scatter(suspects[block], languages.replace(dict.fromkeys(self._other_languages)))
        return found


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


def _text_without_diff(artifacts: Artifacts) -> pl.Series:
    return artifacts.table.select(text=DOCUMENT_TEXT).to_series()
