"""Find the sources that several targets fit about equally well, and what tells those apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, count_matrix
from tracemend.core.linalg import binarise, document_frequency, pair_dots, row_sums, top_k_entries
from tracemend.core.pairs import Pairs
from tracemend.explanation.content import make_cross_cutting
from tracemend.explanation.faults import (
    Fault,
    FoundFault,
    join_names,
    label_artifacts,
    quote_words,
)
from tracemend.explanation.word_distributions import group_sum
from tracemend.explanation.words import Vocabulary, top_words
from tracemend.linking.forecast import Forecast, name_artifacts

_RIVAL_SCORE = 0.5  # as a share of the best score
_MIN_BEST_SCORE, _MIN_HAS_TARGET = 0.1, 1 / 3  # below these, candidates are only equally poor
_MAX_NAMED, _SHOWN_WORDS = 3, 3
_MIN_SPREAD = 6  # so many rivals are no longer worth naming
_COMMON_WORD = 0.15  # the share of the targets that have it
_COPY_COSINE, _CLOSE_COPY_COSINE = 0.9, 0.98  # of all their words
_TWIN_COSINE = 0.8  # of the names that they declare
_MIN_LEAD = 0.15  # of a word's weight in a target, over twice that in its rivals


@dataclass(frozen=True, eq=False)
class RivalFinder:
    """Finds the sources with a few rival targets, and those that are spread over many."""

    forecast: Forecast
    vocabulary: Vocabulary

    def find(self) -> Iterator[FoundFault]:
        yield from self._find_few()
        yield from self._find_spread()

    def _find_few(self) -> Iterator[FoundFault]:
        forecast, project = self.forecast, self.forecast.project
        copies, likeness = self._find_copies()
        are_copies, is_named = copies > 0, self._select_named()
        order = np.arange(is_named.shape[1])
        is_named[are_copies] = (order == 0) | (order == copies[are_copies, None])
        is_unclear = forecast.is_failing & self._is_rival[:, 1] & ~self._is_spread
        sources, places = np.nonzero((is_unclear | are_copies)[:, None] & is_named)
        rivals = Pairs(sources, forecast.targets.partners[sources, places])
        names = label_artifacts(project.targets, rivals.targets)
        telling = self._find_telling_words(rivals, are_copies[sources])
        rows = zip(sources.tolist(), names, telling, strict=True)
        for index, own in groupby(rows, lambda row: row[0]):
            words = {name: found for _, name, found in own}
            if are_copies[index]:
                evidence = (
                    f"{join_names(list(words))} both fit it, and are {likeness[index]:.0%} alike."
                )
            else:
                more = self._rival_counts[index] - len(words)
                listed = join_names([*words, *([f"{more} more"] if more else [])])
                evidence = f"{listed} fit it about equally well."
            remedy, action = _advise(words, is_history=project.kind == "history")
            yield FoundFault(
                index=index,
                fault=Fault.RIVALS,
                evidence=evidence,
                remedy=remedy,
                action=action,
                words=[word for found in words.values() for word in found],
            )

    def _find_copies(self) -> tuple[Indices, Floats]:
        """Return the place of a copy of each source's first target, or 0, and their cosine.

        A close copy counts even if it scores lower, as then only its name or its age tells.
        """
        forecast, vectors = self.forecast, self.vocabulary.used["target"]
        best, cosines = forecast.targets, np.zeros(self._is_rival.shape)
        if forecast.project.kind == "documents":
            firsts = Pairs.grid(best.partners[:, 0], best.partners[:, 1:])
            cosines[:, 1:] = pair_dots([vectors], vectors, firsts).reshape(len(cosines), -1)
        needed = np.where(self._is_rival, _COPY_COSINE, _CLOSE_COPY_COSINE)
        cosines *= (cosines >= needed) & (best.scores > 0) & self._is_rival[:, :1]
        return cosines.argmax(axis=1), cosines.max(axis=1)

    def _select_named(self) -> Mask:
        """Mark a few rivals of each source that differ, or else its first two.

        A class and its interface declare the same names, so one of them stands for both.
        """
        is_named, naming = self._is_rival.copy(), self.vocabulary.naming["target"]
        is_named[:, _MIN_SPREAD:] = False
        for earlier, later in combinations(range(_MIN_SPREAD), 2):
            is_twin = self._compare_best(naming, earlier, later) >= _TWIN_COSINE
            is_named[:, later] &= ~(is_named[:, earlier] & is_twin)
        is_named[is_named.sum(axis=1) == 1, 1] = True
        return np.asarray(is_named & (is_named.cumsum(axis=1) <= _MAX_NAMED))

    def _compare_best(self, vectors: Sparse, first: int, second: int) -> Floats:
        """Return the cosine of each source's targets at two places, or 0 unless both are rivals."""
        rows = np.flatnonzero(self._is_rival[:, second])
        left, right = (vectors[self.forecast.targets.partners[rows, n]] for n in (first, second))
        return group_sum(rows, row_sums(left * right), len(self._is_rival))

    def _find_telling_words(self, rivals: Pairs, are_copies: Mask) -> list[list[str]]:
        """Return each target's words that the source and its other rivals lack.

        They are from its name if possible, and else those that it declares and other sources use.
        Copies differ in so little that any word will do.
        """
        vocabulary = self.vocabulary
        sources, groups = np.unique(rivals.sources, return_inverse=True)
        members = count_matrix(groups, np.arange(len(rivals)), (len(sources), len(rivals)))
        is_said = binarise(vocabulary.used["source"][rivals.sources])

        def find_leads(vectors: Sparse, floor: float) -> list[list[str]]:
            own = vectors[rivals.targets]
            in_others = (members @ own)[groups] - own
            leads = own - 2 * in_others * binarise(own) - floor * binarise(own)
            unsaid = sparse.csr_array(leads - leads * is_said)
            return top_words(unsaid, vocabulary.words, _SHOWN_WORDS)

        naming = vocabulary.naming["target"]
        named = find_leads(binarise(vocabulary.target_names, vocabulary.idf), 0)
        declared = find_leads(naming * binarise(naming, 1.0 * vocabulary.is_shared), _MIN_LEAD)
        choices = zip(named, declared, find_leads(naming, 0), are_copies, strict=True)
        return [
            first or second or (last if is_copy else []) for first, second, last, is_copy in choices
        ]

    def _find_spread(self) -> Iterator[FoundFault]:
        if not len(rows := np.flatnonzero(self.forecast.is_failing & self._is_spread)):
            return
        used, noun = self.vocabulary.used, name_artifacts(self.forecast.project, "target")
        own, users = used["source"][rows], document_frequency(used["target"])
        is_common = users >= _COMMON_WORD * used["target"].shape[0]
        columns, weights = top_k_entries(own * binarise(own, 1.0 * is_common), _SHOWN_WORDS)
        for at, index in enumerate(rows.tolist()):
            main = columns[at][np.argsort(-weights[at])][: np.count_nonzero(weights[at])]
            words = self.vocabulary.words.gather(main).to_list()
            uses = [f"'{word}' is in {users[n]:,}" for word, n in zip(words, main, strict=True)]
            evidence = (
                f"At least {self._rival_counts[index]} {noun}s fit it about equally well, as its "
                f"words are common: {join_names(uses)}."
            )
            yield make_cross_cutting(index, evidence, words)

    @cached_property
    def _is_rival(self) -> Mask:
        """Mark those of each source's best targets that come near the first, which is one too."""
        forecast, scores = self.forecast, self.forecast.targets.scores
        can_tell = forecast.has_evidence & (scores[:, 0] >= _MIN_BEST_SCORE)
        can_tell &= forecast.has_target >= _MIN_HAS_TARGET
        return np.asarray((scores > _RIVAL_SCORE * scores[:, :1]) & can_tell[:, None])

    @cached_property
    def _rival_counts(self) -> Indices:
        return np.asarray(self._is_rival.sum(axis=1))

    @cached_property
    def _is_spread(self) -> Mask:
        """Mark the documents that fit too many targets to name, mostly by words that many have."""
        used = self.vocabulary.used
        weights = used["source"] * used["source"]
        shares = document_frequency(used["target"]) / used["target"].shape[0]
        common, rare = (
            weights @ m for m in (shares >= _COMMON_WORD, (shares > 0) & (shares < _COMMON_WORD))
        )
        is_document = self.forecast.project.kind == "documents"
        return np.asarray((self._rival_counts >= _MIN_SPREAD) & (common > rare) & is_document)


def _advise(words: dict[str, list[str]], *, is_history: bool) -> tuple[str, str]:
    """Return the remedy and the action for a source, given the telling words of each rival."""
    if is_history:
        return (
            "Choose in `tracemend review`; more than one may be right.",
            "Choose by hand where several commits fit an issue",
        )
    action = f"Say whether {join_names(sorted(list(words)[:2]), 'or')} is meant"
    telling = [f"{quote_words(found)} for {name}" for name, found in words.items() if found]
    if not telling:
        return "No word tells them apart. Name the one that is meant, or link them all.", action
    return f"Name the one that is meant, or add its words: {'; '.join(telling)}.", action
