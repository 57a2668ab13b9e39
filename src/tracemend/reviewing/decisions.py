"""Store the decisions of the review page, and undo them.

The file has other writers: other tabs, the shell and git. So a write says what the person saw, and
an undo names the records that it is about. Each waits for the disk, never for the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tracemend.core.errors import InputError
from tracemend.core.options import SIDES, Side
from tracemend.decisions.store import Decision, PairIds, Verdict
from tracemend.reviewing.bulk import accept_in_bulk
from tracemend.reviewing.relation import RelationReview
from tracemend.reviewing.state import ReviewState


class ConflictError(InputError):
    """What a person decided on has changed since the page showed it."""


@dataclass(frozen=True)
class Seen:
    """What the page showed of a pair, or of an artifact that is to be waived."""

    decided: Sequence[str]  # from `ReviewState.describe_decisions`
    hashes: Sequence[str]  # from `ArtifactIndex.hash_text`, for each end that was read

    def require_unchanged(self, state: ReviewState, ids: PairIds) -> None:
        ends = zip(SIDES, ids, strict=True)
        hashes = (state.indexes[side].hash_text(id) for side, id in ends if id)
        if self.hashes and set(self.hashes) != set(hashes):
            raise ConflictError("The text has changed since you opened it.")
        if (decided := state.describe_decisions(*ids)) != list(self.decided):
            news = [each for each in decided if each not in self.decided]
            change = "; ".join(news) or "the earlier decision was taken back"
            raise ConflictError(f"This has changed since you opened it: {change}")


class PageDecisions:
    """What one run has stored. A write returns the `line_id` of each record, for `undo`."""

    def __init__(self) -> None:
        self._stored: dict[str, Decision] = {}

    def list_net_result(self) -> list[Decision]:
        """Return the last decision on each pair or artifact, of those that were not undone."""
        return list({decision.key: decision for decision in self._stored.values()}.values())

    def decide_links(
        self,
        review: RelationReview,
        verdict: Verdict,
        pairs: Sequence[tuple[str, str]],
        reason: str,
        seen: Seen,
    ) -> list[str]:
        decisions = [review.recorder.decide_link(verdict, *pair, reason=reason) for pair in pairs]
        return self._add_if_unchanged(review, decisions, seen)

    def decide_artifact(
        self,
        review: RelationReview,
        verdict: Verdict,
        side: Side,
        identifier: str,
        reason: str,
        seen: Seen,
    ) -> list[str]:
        decisions = review.recorder.decide_artifact(verdict, identifier, reason=reason, side=side)
        return self._add_if_unchanged(review, decisions, seen)

    def accept_in_bulk(
        self, review: RelationReview, pairs: Sequence[tuple[str, str]], min_score: float
    ) -> list[str]:
        return self._remember(accept_in_bulk(review, pairs, min_score))

    def undo(self, review: RelationReview, records: Sequence[str]) -> dict[str, int]:
        """Cancel some of this run's records. The file keeps every line.

        Return how many pairs or artifacts are `restored` to what they were, and how many `stay`
        as they are, because they have been decided again since.
        """
        store = review.recorder.store
        with store.lock():
            decisions = store.read()
            # Some may be gone, by an undo in a duplicated tab or by a change of branch.
            present = set(decisions)
            own = [self._stored[id] for id in records if self._stored.get(id) in present]
            matches = review.applier.match_decisions(decisions)
            latest = {ids: decision for decision, ids, _ in matches}
            overruled = {decision for decision, *_ in matches} - set(latest.values())
            store.add([decision.build_undo(review.recorder.by) for decision in own])
            for decision in own:
                del self._stored[decision.line_id]
        stay = len(overruled.intersection(own))
        return {"restored": len(own) - stay, "stay": stay}

    def _add_if_unchanged(
        self, review: RelationReview, decisions: Sequence[Decision], seen: Seen
    ) -> list[str]:
        with review.recorder.store.lock():
            state = review.state()
            for decision in decisions:
                seen.require_unchanged(state, decision.ids)
            return self._remember(review.recorder.store.add(decisions))

    def _remember(self, decisions: Sequence[Decision]) -> list[str]:
        stored = {decision.line_id: decision for decision in decisions}
        self._stored |= stored
        return list(stored)
