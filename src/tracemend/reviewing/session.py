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

from tracemend.audit.policy import Rule
from tracemend.core.errors import InputError
from tracemend.core.options import Per, Settings
from tracemend.core.progress import unwatched
from tracemend.decisions.recorder import Desk
from tracemend.decisions.store import Decision, Verdict
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.linking.pipeline import pose
from tracemend.models.registry import Unbound
from tracemend.readers.git.repository import Repository, open_repository
from tracemend.readers.input import Input
from tracemend.readers.project import Reading
from tracemend.reviewing.state import Guesses, Shelf, State, exemptions

log = logging.getLogger(__name__)


# MERGED:
# A commit's diff for a person to read. The model's own has no file names and no context.

MOST_LINES = 3000
_LONGEST_LINE = 1000  # bytes
_PATCH = ("diff-tree", "--stdin", "--patch", "--root", "--no-commit-id", "-M", "-l200", "-D")


class Diffs:
    def __init__(self, inputs: Sequence[Input], resources: ExitStack) -> None:
        self._repositories: list[tuple[Input, Repository]] = [
            (part, resources.enter_context(open_repository(part.path)))
            for part in inputs
            if part.is_repository
        ]

    def of(self, commit: dict[str, Any]) -> str | None:
        """From git if it can tell, or else the lines that were read with the commit."""
        name = commit["collection"]
        own = commit["id"].removeprefix(f"{name}:") if name else commit["id"]
        for part, repository in self._repositories:
            if part.name == name and own in part.rows["id"]:
                with suppress(InputError):  # a partial clone lacks the contents
                    return _patch(repository, part.rows.filter(id=own)["parents"][0], own)
        return commit["diff"] and str(commit["diff"])


def _patch(repository: Repository, parents: Sequence[str], commit: str) -> str:
    # Only hashes that git itself gave reach it, and as its input, never as its arguments.
    against = " ".join([commit, *parents[:1]])
    records = repository.records(*_PATCH, lines=[against], separator=b"\n")
    lines = [
        line[:_LONGEST_LINE].decode(errors="replace") + " …" * (len(line) > _LONGEST_LINE)
        for line in islice(records, MOST_LINES + 1)
    ]
    if len(lines) > MOST_LINES:
        lines[-1] = f"@@ Only the first {MOST_LINES:,} lines are shown."
    return "\n".join(lines)


# MERGED:
# One relation under review.


class Board:
    def __init__(
        self,
        reading: Reading,
        bind: Unbound,
        settings: Settings,
        by: str,
        resources: ExitStack,
        rules: Sequence[Rule] = (),
    ) -> None:
        self.reading, self.desk = reading, Desk([reading], by)
        self.ledger, self._bind, self._settings = self.desk.ledgers[0], bind, settings
        self._decisions = self.desk.journal.read()
        established = self.ledger.establish(self._decisions)
        self.problem, relation = pose(reading, established), reading.relation
        upper, lower = (relation.source, relation.target) if relation else (None, None)
        exempt = exemptions(reading, established, rules)
        self.shelves: dict[Per, Shelf] = {
            "source": Shelf(self.problem.sources, "source", upper, exempt["source"]),
            "target": Shelf(reading.targets, "target", lower, exempt["target"], reading.reported()),
        }
        self._state = State(self.shelves, established, Guesses.of(self.problem, bind, settings))
        self._lock = Lock()
        self.revision = 0  # goes up whenever the state changes
        self.diffs = Diffs(reading.inputs, resources)
        self.diagnosis = Diagnosis(self.problem.project)

    def warm_up(self) -> None:
        """Do the work that only the first decision or diagnosis would otherwise wait for."""
        for side, shelf in self.shelves.items():
            self.ledger.sides[side].prints.end(shelf.artifacts["id"][0])
        for side in self.shelves:
            self.diagnosis.sentences(side, 0)

    def state(self) -> State:
        """With every decision that is in the file now, whoever put it there."""
        with self._lock:
            if (decisions := self.desk.journal.read()) != self._decisions:
                established = self.ledger.establish(decisions)
                self._state = State(self.shelves, established, self._state.guesses)
                self._decisions = decisions
                self.revision += 1
            return self._state

    def is_behind(self) -> bool:
        """Whether there are decisions that the model has yet to learn from."""
        state = self.state()
        now, then = state.established, state.guesses.problem.established
        return state.guesses.learns_quickly and not (
            now.links.equals(then.links) and now.rejected.equals(then.rejected)
        )

    def rerank(self) -> None:
        """Fit the model anew. The state stays usable, and decisions go on, while this runs."""
        problem = self.problem.given(self.state().established)
        guesses = Guesses.of(problem, self._bind, self._settings)
        with self._lock:
            self._state = State(self.shelves, self._state.established, guesses)
            self.revision += 1


# MERGED:
# Store a person's decisions, and take them back.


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


# MERGED:
# One person's review: a board for each relation, and the work that goes on behind them.

PAUSE = 1.0  # seconds between looks for decisions to learn from


@dataclass
class Session:
    boards: list[Board]
    clerk: Clerk = field(default_factory=Clerk)
    fault: str | None = None  # why the model has stopped learning

    def keep_learning(self, ended: Event) -> None:
        """Re-rank whenever there are new decisions, be they from the page or from elsewhere."""
        try:
            # polars passes Ctrl-C on to whichever thread is using it.
            with unwatched(), suppress(KeyboardInterrupt):
                for board in self.boards:
                    board.warm_up()
                while not ended.wait(PAUSE):
                    # A damaged decisions file is the page's to report, and may be mended.
                    with suppress(InputError):
                        for board in filter(Board.is_behind, self.boards):
                            board.rerank()
        except Exception as error:
            if not ended.is_set():
                self.fault = f"Re-ranking failed ({error}). Decisions are still stored."
                log.exception("re-ranking failed")


@contextmanager
def open_session(
    readings: Sequence[Reading],
    bind: Unbound,
    settings: Settings,
    by: str,
    rules: Sequence[Rule] = (),
) -> Iterator[Session]:
    with ExitStack() as resources:
        session = Session([Board(each, bind, settings, by, resources, rules) for each in readings])
        ended = Event()
        resources.callback(ended.set)
        # It writes nothing that matters, so nobody need wait for it to finish.
        Thread(target=session.keep_learning, args=[ended], daemon=True).start()
        yield session
