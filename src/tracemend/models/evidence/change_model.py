"""Score commits by their changes, so that evidence and learning see a branch as a whole."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, rank_within
from tracemend.core.linalg import pair_dots
from tracemend.core.options import Side
from tracemend.core.pairs import Pairs
from tracemend.models.base import Examples, Project, TrainingRound
from tracemend.models.evidence.base import Stage
from tracemend.models.evidence.model import EvidenceModel
from tracemend.references.changes import Housekeeping

CHANGES = "changes"  # the kind of the weights for it; those of the kind `history` score commits

# The part of its change's score that is left to a commit which cannot be the fix.
RULED_OUT_SHARE = 0.1

_MIN_HOUSEKEEPING_COSINE = 0.25
_TIE_BREAK = 1e-5  # enough to order the commits of a change, too little to change a probability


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
        shares = 1 - _TIE_BREAK * self._place_in_branch(pairs)
        return np.asarray(scores * np.where(self._is_ruled_out(pairs), RULED_OUT_SHARE, shares))

    def lift(self, pairs: Pairs) -> Pairs:
        return self.project.changes.lift(pairs)

    def find_candidates(self, count: int, per: Side) -> Pairs:
        return self.project.changes.expand(self.inner.find_candidates(count, per))

    def predict(self, pairs: Pairs, scores: Floats) -> Mask:
        return self.inner.predict(self.lift(pairs), scores)

    def explain(self, pairs: Pairs) -> list[str]:
        return self.inner.explain(self.lift(pairs))

    def stages_and_inputs(self, pairs: Pairs) -> tuple[Stage, Stage, Floats]:
        return self.inner.stages_and_inputs(self.lift(pairs))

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

    def _place_in_branch(self, pairs: Pairs) -> Indices:
        """Rank each commit, from 0, among the work of its change by its likeness to the issue."""
        changes, places = self.project.changes, np.zeros(len(pairs), int)
        if not (is_shared := changes.shares_work[pairs.targets]).any():
            return places
        work = changes.expand(self.lift(pairs[is_shared]).unique())
        work = work[changes.is_work[work.targets]]
        titles, summaries = self.project.branch_vectors
        (cosines,) = pair_dots([titles], summaries, work)
        lifted = self.lift(work)
        ranks = rank_within(lifted.positions_in(lifted), cosines - self._is_ruled_out(work))
        places[is_shared] = ranks[pairs[is_shared].positions_in(work)]
        return places

    def _is_ruled_out(self, pairs: Pairs) -> Mask:
        """Mark the commits that do no work, that are for another ticket, or that caused the bug."""
        project, changes, commits = self.project, self.project.changes, pairs.targets
        citations = np.bincount(project.known.targets, minlength=len(project.targets))
        cites_another = citations[commits] > pairs.is_in(project.known)
        return np.asarray(
            ~changes.is_work[commits]
            | project.cites_unknown[commits]
            | self.by_change.cites_unknown[changes.numbers[commits]]
            # A lone commit may fix two issues. One among others would only inherit their guess.
            | (cites_another & changes.shares_work[commits])
            | pairs.is_in(project.blamed)
            | self._is_unrelated_housekeeping(self.lift(pairs))
        )

    def _is_unrelated_housekeeping(self, pairs: Pairs) -> Mask:
        """Mark mere records of an issue, and other housekeeping unless it is like the title.

        Issues are often closed at a release, so time alone says nothing for such a change.
        """
        kinds, vectors = self.by_change.targets["type"], self.by_change.fields.vectors
        is_marked = kinds.is_not_null().to_numpy()[pairs.targets]
        (cosines,) = pair_dots([vectors["title"]], vectors["subject"], pairs[is_marked])
        is_marked[is_marked] = cosines < _MIN_HOUSEKEEPING_COSINE
        is_record = kinds.is_in([Housekeeping.CHANGELOG.value, Housekeeping.TRACKER.value])
        return np.asarray(is_marked | is_record.fill_null(False).to_numpy()[pairs.targets])
