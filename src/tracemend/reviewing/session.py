"""One person's review: a board for each relation, and the work that goes on behind them."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import islice
from threading import Event, Lock, Thread
from typing import Any

from tracemend.audit.policy import WaiverRule
from tracemend.core.errors import InputError
from tracemend.core.options import LinkSettings, Side
from tracemend.core.progress import hide_progress
from tracemend.decisions.recorder import DecisionRecorder
from tracemend.decisions.store import Decision, Verdict
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.linking.pipeline import prepare
from tracemend.models.registry import ModelFactory
from tracemend.readers.git.repository import Repository, open_repository
from tracemend.readers.input import Input
from tracemend.readers.project import LoadedInputs
from tracemend.reviewing.state import ArtifactIndex, Guesses, ReviewState, find_exemptions

log = logging.getLogger(__name__)


# MERGED:
# A commit's diff for a person to read. The model's own has no file names and no context.

MAX_DIFF_LINES = 3000
_MAX_LINE_BYTES = 1000  # bytes
_PATCH_COMMAND = (
    "diff-tree",
    "--stdin",
    "--patch",
    "--root",
    "--no-commit-id",
    "-M",
    "-l200",
    "-D",
)


class CommitDiffs:
    def __init__(self, inputs: Sequence[Input], resources: ExitStack) -> None:
        self._repositories: list[tuple[Input, Repository]] = [
            (part, resources.enter_context(open_repository(part.path)))
            for part in inputs
            if part.is_repository
        ]

    def read(self, commit: dict[str, Any]) -> str | None:
        """From git if it can tell, or else the lines that were read with the commit."""
        name = commit["collection"]
        own = commit["id"].removeprefix(f"{name}:") if name else commit["id"]
        for part, repository in self._repositories:
            if part.name == name and own in part.rows["id"]:
                with suppress(InputError):  # a partial clone lacks the contents
                    return _read_patch(repository, part.rows.filter(id=own)["parents"][0], own)
        return commit["diff"] and str(commit["diff"])


def _read_patch(repository: Repository, parents: Sequence[str], commit: str) -> str:
    # Only hashes that git itself gave reach it, and as its input, never as its arguments.
    against = " ".join([commit, *parents[:1]])
    records = repository.stream_git(*_PATCH_COMMAND, lines=[against], separator=b"\n")
    lines = [
        line[:_MAX_LINE_BYTES].decode(errors="replace") + " …" * (len(line) > _MAX_LINE_BYTES)
        for line in islice(records, MAX_DIFF_LINES + 1)
    ]
    if len(lines) > MAX_DIFF_LINES:
        lines[-1] = f"@@ Only the first {MAX_DIFF_LINES:,} lines are shown."
    return "\n".join(lines)


# MERGED:
# One relation under review.


class RelationReview:
    def __init__(
        self,
        reading: LoadedInputs,
        bind: ModelFactory,
        settings: LinkSettings,
        by: str,
        resources: ExitStack,
        rules: Sequence[WaiverRule] = (),
    ) -> None:
        self.loaded, self.recorder = reading, DecisionRecorder([reading], by)
        self.ledger, self._make_model, self._settings = self.recorder.appliers[0], bind, settings
        self._decisions = self.recorder.store.read()
        established = self.ledger.known_links(self._decisions)
        self.task, relation = prepare(reading, established), reading.relation
        upper, lower = (relation.source, relation.target) if relation else (None, None)
        exempt = find_exemptions(reading, established, rules)
        self.indexes: dict[Side, ArtifactIndex] = {
            "source": ArtifactIndex(self.task.sources, "source", upper, exempt["source"]),
            "target": ArtifactIndex(
                reading.targets, "target", lower, exempt["target"], reading.in_range_mask()
            ),
        }
        self._state = ReviewState(
            self.indexes, established, Guesses.from_task(self.task, bind, settings)
        )
        self._lock = Lock()
        self.revision = 0  # goes up whenever the state changes
        self.diffs = CommitDiffs(reading.inputs, resources)
        self.diagnosis = Diagnosis(self.task.project)

    def warm_up(self) -> None:
        """Do the work that only the first decision or diagnosis would otherwise wait for."""
        for side, shelf in self.indexes.items():
            self.ledger.matchers[side].fingerprints.fingerprint(shelf.artifacts["id"][0])
        for side in self.indexes:
            self.diagnosis.describe(side, 0)

    def state(self) -> ReviewState:
        """With every decision that is in the file now, whoever put it there."""
        with self._lock:
            if (decisions := self.recorder.store.read()) != self._decisions:
                established = self.ledger.known_links(decisions)
                self._state = ReviewState(self.indexes, established, self._state.guesses)
                self._decisions = decisions
                self.revision += 1
            return self._state

    def needs_refit(self) -> bool:
        """Whether there are decisions that the model has yet to learn from."""
        state = self.state()
        now, then = state.known, state.guesses.task.known
        return state.guesses.learns_quickly and not (
            now.links.equals(then.links) and now.rejected.equals(then.rejected)
        )

    def rerank(self) -> None:
        """Fit the model anew. The state stays usable, and decisions go on, while this runs."""
        problem = self.task.with_decisions(self.state().known)
        guesses = Guesses.from_task(problem, self._make_model, self._settings)
        with self._lock:
            self._state = ReviewState(self.indexes, self._state.known, guesses)
            self.revision += 1


# MERGED:
# Store a person's decisions, and take them back.


@dataclass(frozen=True)
class UndoStep:
    """What one key press stored."""

    review: RelationReview
    decisions: list[Decision]


class UndoStack:
    """When a method returns, the decisions are on the disk. None of them waits for the model."""

    def __init__(self) -> None:
        self.stored: list[Decision] = []
        self._steps: list[UndoStep] = []
        self._lock = Lock()

    def decide_links(
        self, board: RelationReview, verdict: Verdict, pairs: Sequence[tuple[str, str]], reason: str
    ) -> UndoStep:
        return self._push(
            board, [board.recorder.decide_link(verdict, *p, reason=reason) for p in pairs]
        )

    def accept_in_bulk(
        self, board: RelationReview, pairs: Sequence[tuple[str, str]], least: float
    ) -> UndoStep:
        """Accept the pairs that a person was offered, but for those decided since."""
        standing = board.recorder.current_verdicts()
        undecided = [pair for pair in pairs if standing.get(pair, "withdraw") == "withdraw"]
        return self.decide_links(board, "accept", undecided, f"in bulk, at a score from {least:g}")

    def decide_artifact(
        self, board: RelationReview, verdict: Verdict, side: Side, identifier: str, reason: str
    ) -> UndoStep:
        decisions = board.recorder.decide_artifact(verdict, identifier, reason=reason, side=side)
        return self._push(board, decisions)

    def undo(self) -> UndoStep | None:
        """Put back what held before the last step. The file keeps every line."""
        with self._lock:
            if not self._steps:
                return None
            step = self._steps[-1]
            restored = _decisions_to_restore(step, set(self.stored))
            self.stored += step.review.recorder.store.add(restored)
            self._steps.pop()
        if not restored:
            raise InputError("this has been decided again elsewhere, so it was left as it is")
        return step

    def _push(self, board: RelationReview, decisions: list[Decision]) -> UndoStep:
        with self._lock:
            step = UndoStep(board, board.recorder.store.add(decisions))
            self.stored += step.decisions
            self._steps += [step] * bool(decisions)
        return step


def _decisions_to_restore(step: UndoStep, ours: set[Decision]) -> list[Decision]:
    """An earlier decision returns with its old hashes, so that a suspect link is suspect again."""
    histories, now = defaultdict(list), datetime.now(UTC)
    for earlier, ends, _ in step.review.ledger.match_decisions(step.review.recorder.store.read()):
        histories[ends].append(earlier)
    restored = []
    for decision in step.decisions:
        history = histories[decision.ids]
        if decision in history and ours.issuperset(history[history.index(decision) :]):
            nothing = replace(decision, verdict="withdraw", reason=None)
            before = [nothing, *history][history.index(decision)]
            restored.append(replace(before, by=decision.by, at=now))
    return restored


# MERGED:
# One person's review: a board for each relation, and the work that goes on behind them.

POLL_SECONDS = 1.0  # seconds between looks for decisions to learn from


@dataclass
class ReviewSession:
    reviews: list[RelationReview]
    undo_stack: UndoStack = field(default_factory=UndoStack)
    error: str | None = None  # why the model has stopped learning

    def keep_learning(self, ended: Event) -> None:
        """Re-rank whenever there are new decisions, be they from the page or from elsewhere."""
        try:
            # polars passes Ctrl-C on to whichever thread is using it.
            with hide_progress(), suppress(KeyboardInterrupt):
                for board in self.reviews:
                    board.warm_up()
                while not ended.wait(POLL_SECONDS):
                    # A damaged decisions file is the page's to report, and may be mended.
                    with suppress(InputError):
                        for board in filter(RelationReview.needs_refit, self.reviews):
                            board.rerank()
        except Exception as error:
            if not ended.is_set():
                self.error = f"Re-ranking failed ({error}). Decisions are still stored."
                log.exception("re-ranking failed")


@contextmanager
def open_session(
    readings: Sequence[LoadedInputs],
    bind: ModelFactory,
    settings: LinkSettings,
    by: str,
    rules: Sequence[WaiverRule] = (),
) -> Iterator[ReviewSession]:
    with ExitStack() as resources:
        session = ReviewSession(
            [RelationReview(each, bind, settings, by, resources, rules) for each in readings]
        )
        ended = Event()
        resources.callback(ended.set)
        # It writes nothing that matters, so nobody need wait for it to finish.
        Thread(target=session.keep_learning, args=[ended], daemon=True).start()
        yield session
