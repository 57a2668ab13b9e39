"""Score commits by their changes, so that evidence and learning see a branch as a whole."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tracemend.core.arrays import Floats, Mask
from tracemend.core.options import Side
from tracemend.core.pairs import Pairs
from tracemend.models.base import Examples, Project, TrainingRound
from tracemend.models.evidence.model import EvidenceModel

CHANGES = "changes"  # the kind of the weights for it; those of the kind `history` score commits

# The part of its change's score that is left to a commit which cannot be the fix.
RULED_OUT_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class ChangeModel:
    """Gives the score of each change to the commits that do its work."""

    project: Project  # of commits
    by_change: Project
    inner: EvidenceModel  # for `by_change`

    is_calibrated = True

    def score(self, pairs: Pairs) -> Floats:
        return self.score_by(self.inner.score, pairs)

    def score_by(self, score_changes: Callable[[Pairs], Floats], pairs: Pairs) -> Floats:
        """Score pairs with commits by a function that scores pairs with changes."""
        lifted = self.lift(pairs)
        distinct = lifted.unique()
        scores = score_changes(distinct)[lifted.positions_in(distinct)]
        return np.where(self._is_ruled_out(pairs), RULED_OUT_SHARE * scores, scores)

    def lift(self, pairs: Pairs) -> Pairs:
        return self.project.changes.lift(pairs)

    def find_candidates(self, count: int, per: Side) -> Pairs:
        return self.project.changes.expand(self.inner.find_candidates(count, per))

    def predict(self, pairs: Pairs, scores: Floats) -> Mask:
        return self.inner.predict(self.lift(pairs), scores)

    def explain(self, pairs: Pairs) -> list[str]:
        return self.inner.explain(self.lift(pairs))

    def embed(self, pairs: Pairs) -> Floats:
        return self.inner.embed(self.lift(pairs))

    def partial_fit(self, training_round: TrainingRound) -> Self:
        def lift(examples: Examples) -> Examples:
            return replace(examples, pairs=self.lift(examples.pairs))

        labelled, pseudo = lift(training_round.labelled), lift(training_round.pseudo)
        lifted = replace(training_round, labelled=labelled, pseudo=pseudo)
        return replace(self, inner=self.inner.partial_fit(lifted))

    def save(self, path: Path, **about: Any) -> None:
        self.inner.save(path, **about)

    def _is_ruled_out(self, pairs: Pairs) -> Mask:
        """Mark the commits that do no work, that are for another ticket, or that caused the bug."""
        project, changes, commits = self.project, self.project.changes, pairs.targets
        citations = np.bincount(project.known.targets, minlength=len(project.targets))
        cites_another = citations[commits] > pairs.is_in(project.known)
        # A lone commit may fix two issues, and the model weighs that. One on a branch would only
        # inherit the guess for the others.
        has_siblings = np.bincount(changes.numbers, changes.is_work)[changes.numbers[commits]] > 1
        return np.asarray(
            ~changes.is_work[commits]
            | project.cites_unknown[commits]
            | self.by_change.cites_unknown[changes.numbers[commits]]
            | (cites_another & has_siblings)
            | pairs.is_in(project.blamed)
        )
