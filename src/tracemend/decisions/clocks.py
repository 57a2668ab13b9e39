"""Find opposed verdicts of which the later one may only be later because its clock was fast."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from tracemend.decisions.store import TICK, Decision
from tracemend.readers.git.repository import find_work_tree, run_git

_USUAL_DRIFT = timedelta(minutes=1)


class ClockCheck:
    """Tells a decision that was dated ahead, by today's clock or by a commit that holds it."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._committed: dict[str, bytes] = {}

    def find_opponent(
        self, history: Sequence[Decision], replaced: Collection[str]
    ) -> Decision | None:
        """Return the verdict that loses to the last one only by that one's doubtful date."""
        *earlier, latest = history
        # Format 1 has no `replaces`, but dates an answer to a future decision one tick after it.
        answered = {decision.at - TICK for decision in history}
        for other in reversed(earlier):
            is_settled = other.line_id in replaced or other.at in answered
            if other.verdict != latest.verdict and not is_settled:
                return other if self._was_dated_ahead(latest, since=other.at) else None
        return None

    def _was_dated_ahead(self, decision: Decision, since: datetime) -> bool:
        limit = decision.at - _USUAL_DRIFT
        if limit > datetime.now(UTC):
            return True
        at = bisect_right(self._commits, limit.timestamp(), key=lambda commit: commit[0])
        if not at or self._commits[at - 1][0] < int(since.timestamp()):
            return False
        return decision.written_time.encode() in self._read_at(self._commits[at - 1][1])

    @cached_property
    def _commits(self) -> list[tuple[int, str]]:
        """The time and hash of each commit of this branch, oldest first."""
        if self._path is None or find_work_tree(self._path.parent) is None:
            return []
        arguments = ("rev-list", "--timestamp", "--first-parent", "HEAD", "--")
        lines = run_git(self._path.parent, *arguments).stdout.decode().splitlines()
        return sorted((int(seconds), commit) for seconds, commit in map(str.split, lines))

    def _read_at(self, commit: str) -> bytes:
        if self._path and commit not in self._committed:
            name = f"{commit}:./{self._path.name}"
            self._committed[commit] = run_git(self._path.parent, "cat-file", "blob", name).stdout
        return self._committed[commit]
