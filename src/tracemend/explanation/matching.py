"""Find the artifacts that nothing on the other side fits, or whose words it does not use."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tracemend.core.arrays import Indices, Mask, Sparse
from tracemend.core.artifacts import IS_FIXED
from tracemend.core.linalg import binarise, row_sums
from tracemend.core.options import OTHER_SIDE, SIDES, Side
from tracemend.explanation.faults import Fault, FoundFault, label_artifacts, quote_words
from tracemend.explanation.terms import Offer, TermFinder, collect_examples
from tracemend.explanation.words import Vocabulary, top_words
from tracemend.linking.forecast import UNLIKELY_TARGET, Forecast, name_artifacts

NEEDS_TARGET = IS_FIXED | (pl.col("kind") == "document")  # an issue that was never fixed does not

# Shares of a text's words. Code has many that no requirement needs, so a target is allowed more.
_MAX_UNMATCHED: dict[Side, float] = {"source": 0.5, "target": 0.9}
_MAX_UNMATCHED_WEIGHT = 0.4  # of a text's vector, if nothing fits it well
_SHOWN_UNMATCHED = 3

_UNDESCRIBED_SCORE = 0.05
_MIN_UNDESCRIBED_WORDS = 5


@dataclass(frozen=True, eq=False)
class MatchingFaultFinder:
    """Finds the faults that show in the model's best pairs and in the words of both sides."""

    forecast: Forecast
    vocabulary: Vocabulary

    def find(self, side: Side) -> Iterator[FoundFault]:
        if side == "source":
            yield from self._find_unmatched(side)
            yield from self._find_without_target()
        elif self.forecast.project.kind == "documents":
            yield from self._find_unmatched(side)
            yield from self._find_undescribed()

    def _find_unmatched(self, side: Side) -> Iterator[FoundFault]:
        used, words = self.vocabulary.used[side], self.vocabulary.words
        own, other = self._nouns[side], self._nouns[OTHER_SIDE[side]]
        shares = row_sums(binarise(self._keep_unmatched(used))) / np.diff(used.indptr).clip(1)
        is_foreign = shares >= _MAX_UNMATCHED[side]
        is_failing = self.forecast.is_failing if side == "source" else np.zeros(len(shares), bool)
        lacks_main_words = is_failing & self._lacks_main_words(side)
        offers = self._offer_terms(side, np.flatnonzero(is_foreign | is_failing))
        rows = np.union1d(np.flatnonzero(is_foreign | lacks_main_words), list(offers)).astype(int)
        unmatched = self._keep_unmatched(self.vocabulary.naming[side][rows])
        for index, shown in zip(rows.tolist(), top_words(unmatched, words), strict=True):
            offered = offers.get(index, [])
            if is_foreign[index]:
                example = f", such as {quote_words(shown)}" if shown else ""
                evidence = f"{shares[index]:.0%} of its words are in no {other}{example}."
            elif lacks_main_words[index]:
                shown = shown[:_SHOWN_UNMATCHED]
                evidence = (
                    f"Some of its most telling words are in no {other}: {quote_words(shown)}."
                )
            else:
                shown = [offer.word for offer in offered]
                evidence = f"The {other}s may have other words for {quote_words(shown)}."
            remedy, action = _advise_on_terms(own, other, offered)
            yield FoundFault(
                index=index,
                fault=Fault.UNMATCHED,
                evidence=evidence,
                remedy=remedy,
                action=action,
                words=shown,
                terms=[offer.term for offer in offered],
            )

    def _offer_terms(self, side: Side, rows: Indices) -> dict[int, list[Offer]]:
        forecast, vocabulary = self.forecast, self.vocabulary
        if side == "target":
            likely = forecast.sources.to_shares(len(forecast.project.sources))
            return TermFinder(vocabulary, side, likely, {}).offer(rows)
        likely = forecast.targets.to_shares(len(forecast.project.targets))
        examples = collect_examples(forecast.project, vocabulary)
        return TermFinder(vocabulary, side, likely, examples).offer(rows)

    def _find_without_target(self) -> Iterator[FoundFault]:
        forecast, project = self.forecast, self.forecast.project
        is_expected = project.sources.table.select(NEEDS_TARGET).to_series().to_numpy()
        is_unlikely = (forecast.has_target < UNLIKELY_TARGET) & forecast.is_failing
        has_likely_target = forecast.targets.scores[:, 0] >= 0.5  # as from history alone
        rows = np.flatnonzero(is_unlikely & is_expected & ~has_likely_target)
        nearest = label_artifacts(project.targets, forecast.targets.partners[rows, 0])
        if project.kind == "history":
            remedy = "See whether it was fixed in another repository, or without a commit."
            action = "Look elsewhere for the fixes that no commit here fits"
        else:
            remedy = "See whether it is built. If so, link it by hand; if not, build or waive it."
            action = f"See whether the {self._nouns['source']}s that nothing fits are built at all"
        for index, name in zip(rows.tolist(), nearest, strict=True):
            hint = f"; the nearest is {name}" if forecast.has_evidence[index] else ""
            yield FoundFault(
                index=index,
                fault=Fault.NO_TARGET,
                evidence=f"No {self._nouns['target']} clearly fits it{hint}.",
                remedy=remedy,
                action=action,
            )

    def _find_undescribed(self) -> Iterator[FoundFault]:
        forecast, naming = self.forecast, self.vocabulary.naming["target"]
        is_undescribed = (
            (forecast.sources.scores[:, 0] < _UNDESCRIBED_SCORE)
            & (np.diff(naming.indptr) >= _MIN_UNDESCRIBED_WORDS)
            & self._lacks_main_words("target")
        )
        is_undescribed[forecast.linked.targets] = False
        is_undescribed[forecast.targets.partners[forecast.has_evidence, 0]] = False
        rows, source = np.flatnonzero(is_undescribed), self._nouns["source"]
        unmatched = self._keep_unmatched(naming[rows])
        shown = top_words(unmatched, self.vocabulary.words, _SHOWN_UNMATCHED)
        for index, words in zip(rows.tolist(), shown, strict=True):
            yield FoundFault(
                index=index,
                fault=Fault.UNDESCRIBED,
                evidence=f"No {source} fits it, and none says {quote_words(words)}.",
                remedy=f"Describe it, say in a comment which {source} it serves, or waive it.",
                action=f"Describe or waive the {self._nouns['target']}s that no {source} is about",
                words=words,
            )

    def _lacks_main_words(self, side: Side) -> Mask:
        unmatched = self._keep_unmatched(self.vocabulary.naming[side])
        return np.asarray(row_sums(unmatched * unmatched) >= _MAX_UNMATCHED_WEIGHT)

    def _keep_unmatched(self, vectors: Sparse) -> Sparse:
        """Keep only the entries of the words that one side alone uses."""
        return vectors * binarise(vectors, 1.0 * ~self.vocabulary.is_shared)

    @cached_property
    def _nouns(self) -> dict[Side, str]:
        return {side: name_artifacts(self.forecast.project, side) for side in SIDES}


def _advise_on_terms(own: str, other: str, offers: list[Offer]) -> tuple[str, str]:
    """Return the remedy and the action for a text whose words are not the other side's."""
    if not offers:
        return (
            f"Add the names that its {other} uses, or see whether it has one.",
            f"Use the {other}s' own names in the {own}s that have few of them",
        )
    listed = ", ".join(f"'{term}' for '{word}' ({origin.value})" for word, term, origin in offers)
    word, term, _ = offers[0]
    return (
        f"Add the {other}s' own terms, if they are right: {listed}.",
        f"Write '{term}', as the {other}s do, where {own}s say '{word}'",
    )
