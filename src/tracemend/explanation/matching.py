"""Find the faults in how artifacts match the other side, from the best pairs of the model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, count_matrix
from tracemend.core.artifacts import IS_FIXED
from tracemend.core.linalg import binarise, document_frequency, row_sums, top_k_entries
from tracemend.core.options import OTHER_SIDE, Side
from tracemend.core.pairs import Pairs
from tracemend.explanation.content import make_cross_cutting
from tracemend.explanation.faults import (
    Fault,
    FoundFault,
    join_names,
    label_artifacts,
    quote_words,
)
from tracemend.explanation.terms import Examples, Offer, Origin, TermFinder, find_telling_words
from tracemend.explanation.word_distributions import group_sum
from tracemend.explanation.words import Vocabulary, top_words
from tracemend.linking.forecast import UNLIKELY_TARGET, Forecast

LIKELY_TO_FAIL = 0.5  # a source with a lower chance is foreseen to fail
NEEDS_TARGET = IS_FIXED | (pl.col("kind") == "document")  # an issue that was never fixed does not

# Shares of a text's words. Code has many that no requirement needs, so a target is allowed more.
_MAX_UNMATCHED: dict[Side, float] = {"source": 0.5, "target": 0.9}
# Of the weight of a text's words, if nothing fits it well.
_MAX_UNMATCHED_WEIGHT = 0.4

_RIVAL_SCORE = 0.6  # as a share of the best score
_MAX_RIVALS = 3
_MIN_SPREAD = 6  # so many rivals are no longer worth naming
_COPY_COSINE, _TWIN_COSINE = 0.9, 0.8

_UNDESCRIBED_SCORE = 0.05
_MIN_UNDESCRIBED_WORDS = 5


@dataclass(frozen=True, eq=False)
class MatchingFaultFinder:
    """Finds foreign vocabulary, rivals, and the artifacts that nothing on the other side fits."""

    forecast: Forecast
    vocabulary: Vocabulary

    def find(self, side: Side) -> Iterator[FoundFault]:
        if side == "source":
            yield from self._find_unmatched(side)
            yield from self._find_rivals()
            yield from self._find_spread()
            yield from self._find_without_target()
        elif self.forecast.project.kind == "documents":
            yield from self._find_unmatched(side)
            yield from self._find_undescribed()

    def _find_unmatched(self, side: Side) -> Iterator[FoundFault]:
        vocabulary, other = self.vocabulary, OTHER_SIDE[side]
        used, is_unmatched = vocabulary.used[side], (~vocabulary.is_shared).astype(np.float32)
        shares = row_sums(binarise(used, is_unmatched)) / np.maximum(np.diff(used.indptr), 1)
        is_foreign = shares >= _MAX_UNMATCHED[side]
        suspects = is_foreign
        if side == "source":
            is_foreign |= self._is_failing & ((used * used) @ is_unmatched >= _MAX_UNMATCHED_WEIGHT)
            suspects = is_foreign | self._is_failing
        offers = self._offer_terms(side, np.flatnonzero(suspects))
        rows = np.union1d(np.flatnonzero(is_foreign), list(offers)).astype(int)
        own = vocabulary.naming[side][rows]
        unmatched = top_words(own * binarise(own, is_unmatched), vocabulary.words)
        for index, words in zip(rows.tolist(), unmatched, strict=True):
            offered = offers.get(index, [])
            if is_foreign[index]:
                example = f", such as {quote_words(words)}" if words else ""
                evidence = f"{shares[index]:.0%} of its words are in no {other}{example}."
            else:
                words = [offer.word for offer in offered]
                evidence = f"The {other}s may have other words for {quote_words(words)}."
            remedy, action = _advise_on_terms(side, offered)
            yield FoundFault(
                index=index,
                fault=Fault.UNMATCHED,
                evidence=evidence,
                remedy=remedy,
                action=action,
                words=words,
                terms=[offer.term for offer in offered],
            )

    def _offer_terms(self, side: Side, rows: Indices) -> dict[int, list[Offer]]:
        forecast, vocabulary = self.forecast, self.vocabulary
        if side == "target":
            likely = forecast.sources.to_shares(len(forecast.project.sources))
            return TermFinder(vocabulary, side, likely, {}).offer(rows)
        known, size = forecast.project.known, len(forecast.project.targets)
        sources, groups = np.unique(known.sources, return_inverse=True)
        links = count_matrix(groups, known.targets, (len(sources), size))
        examples = {
            Origin.LINKS: Examples(vocabulary.used[side][sources], links @ vocabulary.target_names)
        }
        return TermFinder(vocabulary, side, forecast.targets.to_shares(size), examples).offer(rows)

    def _find_rivals(self) -> Iterator[FoundFault]:
        best, project = self.forecast.targets, self.forecast.project
        copy_cosines = self._compare_best(self.vocabulary.used["target"], 0, 1)
        are_copies = self._is_rival[:, 1] & (copy_cosines >= _COPY_COSINE)
        is_named = self._select_named_rivals()
        is_named[are_copies] = np.arange(is_named.shape[1]) < 2
        is_unclear = self._is_failing & self._is_rival[:, 1] & ~self._is_spread
        sources, places = np.nonzero((is_unclear | are_copies)[:, None] & is_named)
        rivals = Pairs(sources, best.partners[sources, places])
        telling = find_telling_words(self.vocabulary, rivals)
        names = [self._labels[target] for target in rivals.targets.tolist()]
        rows = zip(sources.tolist(), names, telling, strict=True)
        for index, own in groupby(rows, lambda row: row[0]):
            words = {name: found for _, name, found in own}
            more = self._rival_counts[index] - len(words)
            listed = join_names([*words, *([f"{more} more"] if more else [])])
            alike = (
                f", and are {copy_cosines[index]:.0%} alike"
                if are_copies[index] and not more
                else ""
            )
            remedy, action = _advise_on_rivals(words, is_history=project.kind == "history")
            yield FoundFault(
                index=index,
                fault=Fault.RIVALS,
                evidence=f"{listed} fit it about equally well{alike}.",
                remedy=remedy,
                action=action,
                words=[word for found in words.values() for word in found],
            )

    def _select_named_rivals(self) -> Mask:
        """Mark a few rivals of each source that differ, or else its first two.

        A class and its interface declare the same names, so one of them stands for both.
        """
        is_named, naming = self._is_rival.copy(), self.vocabulary.naming["target"]
        is_named[:, _MIN_SPREAD:] = False
        for earlier, later in combinations(range(_MIN_SPREAD), 2):
            is_twin = self._compare_best(naming, earlier, later) >= _TWIN_COSINE
            is_named[:, later] &= ~(is_named[:, earlier] & is_twin)
        is_named[is_named.sum(axis=1) == 1, 1] = True
        return np.asarray(is_named & (is_named.cumsum(axis=1) <= _MAX_RIVALS))

    def _compare_best(self, vectors: Sparse, first: int, second: int) -> Floats:
        """Return the cosine of each source's targets at two places, or 0 unless both are rivals."""
        rows = np.flatnonzero(self._is_rival[:, second])
        left, right = (vectors[self.forecast.targets.partners[rows, n]] for n in (first, second))
        return group_sum(rows, row_sums(left * right), len(self._is_rival))

    def _find_spread(self) -> Iterator[FoundFault]:
        rows = np.flatnonzero(self._is_failing & self._is_spread)
        used = self.vocabulary.used
        own, users = used["source"][rows], document_frequency(used["target"])
        matched = own * binarise(own, self.vocabulary.is_shared.astype(np.float32))
        if not len(rows):
            return
        columns, weights = top_k_entries(matched, 3)
        for at, index in enumerate(rows.tolist()):
            main = columns[at][np.argsort(-weights[at])][: np.count_nonzero(weights[at])]
            words = self.vocabulary.words.gather(main).to_list()
            uses = [f"'{word}' is in {users[n]:,}" for word, n in zip(words, main, strict=True)]
            count = self._rival_counts[index]
            at_least = "At least " if count == self._is_rival.shape[1] else ""
            evidence = (
                f"{at_least}{count} targets fit it about equally well, as its words are spread "
                f"over many: {join_names(uses)}."
            )
            yield make_cross_cutting(index, evidence, words)

    def _find_without_target(self) -> Iterator[FoundFault]:
        forecast, sources = self.forecast, self.forecast.project.sources
        is_expected = sources.table.select(NEEDS_TARGET).to_series()
        rows = np.flatnonzero((forecast.has_target < UNLIKELY_TARGET) & is_expected.to_numpy())
        is_history = forecast.project.kind == "history"
        for index in rows.tolist():
            target, score = forecast.targets.partners[index, 0], forecast.targets.scores[index, 0]
            nearest = f"; the best is {self._labels[target]}, with a score of {score:.2f}"
            yield FoundFault(
                index=index,
                fault=Fault.NO_TARGET,
                evidence=f"No target stands out for it{nearest if score >= 0.005 else ''}.",
                remedy="See whether it was fixed in another repository, or without a commit."
                if is_history
                else "See whether it is built. If so, link it by hand; if not, build or waive it.",
                action="Look elsewhere for the fixes that no commit here fits"
                if is_history
                else "See whether the sources that nothing fits are built at all",
            )

    def _find_undescribed(self) -> Iterator[FoundFault]:
        forecast, vocabulary = self.forecast, self.vocabulary
        is_undescribed = forecast.sources.scores[:, 0] < _UNDESCRIBED_SCORE
        naming, is_unmatched = vocabulary.naming["target"], 1.0 * ~vocabulary.is_shared
        is_undescribed &= np.diff(naming.indptr) >= _MIN_UNDESCRIBED_WORDS
        is_undescribed &= (naming * naming) @ is_unmatched >= _MAX_UNMATCHED_WEIGHT
        is_undescribed[forecast.linked.targets] = False
        is_undescribed[forecast.targets.partners[forecast.targets.scores[:, 0] > 0, 0]] = False
        rows = np.flatnonzero(is_undescribed)
        unmatched = naming[rows] * binarise(naming[rows], is_unmatched)
        for index, words in zip(
            rows.tolist(), top_words(unmatched, vocabulary.words, 3), strict=True
        ):
            yield FoundFault(
                index=index,
                fault=Fault.UNDESCRIBED,
                evidence=f"No source fits it, and none says {quote_words(words)}.",
                remedy="Write a source for it, say in a comment which one it serves, or waive it.",
                action="Write sources for the targets that nothing describes, or waive them",
                words=words,
            )

    @cached_property
    def _is_failing(self) -> Mask:
        return np.asarray(self.forecast.chance < LIKELY_TO_FAIL)

    @cached_property
    def _is_rival(self) -> Mask:
        """Mark those of each source's best targets that come near the first, which is one too."""
        forecast = self.forecast
        scores = forecast.targets.scores
        has_words = np.diff(forecast.project.fields.vectors["source"].indptr) > 0
        # Without a target, the candidates are only equally poor.
        can_tell = has_words & (forecast.has_target >= UNLIKELY_TARGET)
        return np.asarray((scores > _RIVAL_SCORE * scores[:, :1]) & can_tell[:, None])

    @cached_property
    def _rival_counts(self) -> Indices:
        return np.asarray(self._is_rival.sum(axis=1))

    @cached_property
    def _is_spread(self) -> Mask:
        """Mark the documents that fit too many targets to name, by words that many targets have."""
        used = self.vocabulary.used
        weights = used["source"] * used["source"]
        shares = document_frequency(used["target"]) / used["target"].shape[0]
        common: Floats = weights @ (shares >= 0.1)
        rare: Floats = weights @ ((shares > 0) & (shares < 0.1))
        is_document = self.forecast.project.kind == "documents"
        return np.asarray((self._rival_counts >= _MIN_SPREAD) & (common > rare) & is_document)

    @cached_property
    def _labels(self) -> list[str]:
        return label_artifacts(self.forecast.project.targets)


def _advise_on_terms(side: Side, offers: list[Offer]) -> tuple[str, str]:
    """Return the remedy and the action for a text whose words are not the other side's."""
    other = OTHER_SIDE[side]
    if not offers:
        return (
            f"Add the names that its {other} uses, or see whether it has one.",
            f"Use the {other}s' own names in the {side}s that have few of them",
        )
    listed = ", ".join(f"'{term}' for '{word}' ({origin.value})" for word, term, origin in offers)
    word, term, _ = offers[0]
    return (
        f"Add the {other}s' own terms, if they are right: {listed}.",
        f"Write '{term}', as the {other}s do, where {side}s say '{word}'",
    )


def _advise_on_rivals(words: dict[str, list[str]], *, is_history: bool) -> tuple[str, str]:
    """Return the remedy and the action for a source, given the telling words of each rival."""
    if is_history:
        return (
            "Choose in `tracemend review`; more than one may be right.",
            "Choose by hand where several commits fit an issue",
        )
    action = f"Say whether {join_names(sorted(list(words)[:2]), 'or')} is meant"
    telling = [f"{quote_words(found)} for {name}" for name, found in words.items() if found]
    if not telling:
        return (
            "No word tells them apart. Name the one that is meant, or link them together.",
            action,
        )
    return f"Name the one that is meant, or add its words: {'; '.join(telling)}.", action
