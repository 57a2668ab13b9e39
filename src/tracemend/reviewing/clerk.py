"""Store a person's decisions, and take them back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from threading import Lock

from tracemend.core.errors import InputError
from tracemend.core.options import Per
from tracemend.decisions.records import Decision, Verdict
from tracemend.reviewing.board import Board


@dataclass(frozen=True)
class Step:
    """What one key press stored."""

    board: Board
    decisions: list[Decision]


class Clerk:
    """When a method returns, the decisions are on the disk. None of them waits for the model."""

    def __init__(self) -> None:
        self.stored: list[Decision] = []
        self._steps: list[Step] = []
        self._lock = Lock()

    def on_links(
        self, board: Board, verdict: Verdict, pairs: Sequence[tuple[str, str]], reason: str
    ) -> Step:
        return self._take(board, [board.desk.on_link(verdict, *p, reason=reason) for p in pairs])

    def in_bulk(self, board: Board, pairs: Sequence[tuple[str, str]], least: float) -> Step:
        """Accept the pairs that a person was offered, but for those decided since."""
        standing = board.desk.standing()
        undecided = [pair for pair in pairs if standing.get(pair, "withdraw") == "withdraw"]
        return self.on_links(board, "accept", undecided, f"in bulk, at a score from {least:g}")

    def on_artifact(
        self, board: Board, verdict: Verdict, side: Per, identifier: str, reason: str
    ) -> Step:
        decisions = board.desk.on_artifact(verdict, identifier, reason=reason, side=side)
        return self._take(board, decisions)

    def undo(self) -> Step | None:
        """Put back what held before the last step. The file keeps every line."""
        with self._lock:
            if not self._steps:
                return None
            step = self._steps[-1]
            restored = _restoring(step, set(self.stored))
            self.stored += step.board.desk.journal.add(restored)
            self._steps.pop()
        if not restored:
            raise InputError("this has been decided again elsewhere, so it was left as it is")
        return step

    def _take(self, board: Board, decisions: list[Decision]) -> Step:
        with self._lock:
            step = Step(board, board.desk.journal.add(decisions))
            self.stored += step.decisions
            self._steps += [step] * bool(decisions)
        return step


def _restoring(step: Step, ours: set[Decision]) -> list[Decision]:
    """An earlier decision returns with its old hashes, so that a suspect link is suspect again."""
    histories, now = defaultdict(list), datetime.now(UTC)
    for earlier, ends, _ in step.board.ledger.history(step.board.desk.journal.read()):
        histories[ends].append(earlier)
    restored = []
    for decision in step.decisions:
        history = histories[decision.ends]
        if decision in history and ours.issuperset(history[history.index(decision) :]):
            nothing = replace(decision, verdict="withdraw", reason=None)
            before = [nothing, *history][history.index(decision)]
            restored.append(replace(before, by=decision.by, at=now))
    return restored
