"""Run one person's review: keep each relation's state, store decisions and learn from them."""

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

_MAX_DIFF_LINES = 3000
_MAX_LINE_BYTES = 1000
_PATCH_OPTIONS = ("--stdin", "--patch", "--root", "--no-commit-id", "-M", "-l200", "-D")

_POLL_SECONDS = 1.0  # between looks for decisions to learn from


class RelationReview:
    """One relation under review. Its state follows the decisions file and the latest model."""

    def __init__(
        self,
        loaded: LoadedInputs,
        make_model: ModelFactory,
        settings: LinkSettings,
        by: str,
        resources: ExitStack,
        rules: Sequence[WaiverRule] = (),
    ) -> None:
        self.loaded, self.recorder = loaded, DecisionRecorder([loaded], by)
        self.applier = self.recorder.appliers[0]
        self._make_model, self._settings = make_model, settings
        self._decisions = self.recorder.store.read()
        known = self.applier.known_links(self._decisions)
        self.task, relation = prepare(loaded, known), loaded.relation
        exempt = find_exemptions(loaded, known, rules)
        self.indexes: dict[Side, ArtifactIndex] = {
            "source": ArtifactIndex(
                self.task.sources,
                side="source",
                level=relation.source if relation else None,
                exemptions=exempt["source"],
            ),
            "target": ArtifactIndex.from_targets(
                self.task.targets, relation.target if relation else None, exempt["target"]
            ),
        }
        guesses = Guesses.from_task(self.task, make_model, settings)
        self._state = ReviewState(indexes=self.indexes, known=known, guesses=guesses)
        self._lock = Lock()
        self.revision = 0  # goes up whenever the state changes
        self.diffs = _CommitDiffs(loaded.inputs, resources)
        self.diagnosis = Diagnosis(self.task.project)

    def warm_up(self) -> None:
        """Do the work that only the first decision or diagnosis would otherwise wait for."""
        for side, index in self.indexes.items():
            self.applier.matchers[side].fingerprints.fingerprint(index.artifacts["id"][0])
        for side in self.indexes:
            self.diagnosis.describe(side, 0)

    def diagnose(self, side: Side, identifier: str) -> list[str]:
        """Say why an artifact is hard to trace. Nothing is known of one that is not ranked."""
        row = self.indexes[side].row(identifier)
        return self.diagnosis.describe(side, row) if row < self.indexes[side].ranked else []

    def state(self) -> ReviewState:
        """Return the state with every decision that is in the file now, whoever put it there."""
        with self._lock:
            if (decisions := self.recorder.store.read()) != self._decisions:
                self._state = replace(self._state, known=self.applier.known_links(decisions))
                self._decisions = decisions
                self.revision += 1
            return self._state

    def needs_refit(self) -> bool:
        """Whether there are decisions that the model has yet to learn from."""
        state = self.state()
        now, then = state.known, state.guesses.task.known
        if not state.guesses.learns_quickly:
            return False
        return not (now.links.equals(then.links) and now.rejected.equals(then.rejected))

    def rerank(self) -> None:
        """Fit the model anew. The state stays usable, and decisions go on, while this runs."""
        task = self.task.with_decisions(self.state().known)
        guesses = Guesses.from_task(task, self._make_model, self._settings)
        with self._lock:
            self._state = replace(self._state, guesses=guesses)
            self.revision += 1


@dataclass(frozen=True)
class UndoStep:
    """What one key press stored."""

    review: RelationReview
    decisions: list[Decision]


class UndoStack:
    """Stores decisions and takes them back. A method waits for the disk, never for the model."""

    def __init__(self) -> None:
        self.stored: list[Decision] = []
        self._steps: list[UndoStep] = []
        self._lock = Lock()

    def decide_links(
        self,
        review: RelationReview,
        verdict: Verdict,
        pairs: Sequence[tuple[str, str]],
        reason: str,
    ) -> UndoStep:
        decisions = [review.recorder.decide_link(verdict, *pair, reason=reason) for pair in pairs]
        return self._push(review, decisions)

    def accept_in_bulk(
        self, review: RelationReview, pairs: Sequence[tuple[str, str]], min_score: float
    ) -> UndoStep:
        """Accept the pairs that a person was offered, but for those decided since."""
        verdicts = review.recorder.current_verdicts()
        undecided = [pair for pair in pairs if verdicts.get(pair, "withdraw") == "withdraw"]
        reason = f"in bulk, at a score from {min_score:g}"
        return self.decide_links(review, "accept", undecided, reason)

    def decide_artifact(
        self, review: RelationReview, verdict: Verdict, side: Side, identifier: str, reason: str
    ) -> UndoStep:
        decisions = review.recorder.decide_artifact(verdict, identifier, reason=reason, side=side)
        return self._push(review, decisions)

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

    def _push(self, review: RelationReview, decisions: list[Decision]) -> UndoStep:
        with self._lock:
            step = UndoStep(review, review.recorder.store.add(decisions))
            self.stored += step.decisions
            if decisions:
                self._steps.append(step)
        return step


@dataclass
class ReviewSession:
    """One person's review of all relations."""

    reviews: list[RelationReview]
    undo_stack: UndoStack = field(default_factory=UndoStack)
    error: str | None = None  # why the model has stopped learning

    def keep_learning(self, ended: Event) -> None:
        """Re-rank whenever there are new decisions, be they from the page or from elsewhere."""
        try:
            # polars passes Ctrl-C on to whichever thread is using it.
            with hide_progress(), suppress(KeyboardInterrupt):
                for review in self.reviews:
                    review.warm_up()
                while not ended.wait(_POLL_SECONDS):
                    # A damaged decisions file is the page's to report, and may be mended.
                    with suppress(InputError):
                        for review in filter(RelationReview.needs_refit, self.reviews):
                            review.rerank()
        except Exception as error:
            if not ended.is_set():
                self.error = f"Re-ranking failed ({error}). Decisions are still stored."
                log.exception("re-ranking failed")


@contextmanager
def open_session(
    loaded_inputs: Sequence[LoadedInputs],
    make_model: ModelFactory,
    settings: LinkSettings,
    by: str,
    rules: Sequence[WaiverRule] = (),
) -> Iterator[ReviewSession]:
    """Fit a model for each relation, and keep learning in a thread for the length of the block."""
    with ExitStack() as resources:
        session = ReviewSession(
            [
                RelationReview(loaded, make_model, settings, by, resources, rules)
                for loaded in loaded_inputs
            ]
        )
        ended = Event()
        resources.callback(ended.set)
        # It writes nothing that matters, so nobody need wait for it to finish.
        Thread(target=session.keep_learning, args=[ended], daemon=True).start()
        yield session


class _CommitDiffs:
    """Reads commits' diffs for a person. The model's own have no file names and no context."""

    def __init__(self, inputs: Sequence[Input], resources: ExitStack) -> None:
        self._repositories: list[tuple[Input, Repository]] = [
            (input, resources.enter_context(open_repository(input.path)))
            for input in inputs
            if input.is_repository
        ]

    def read(self, commit: dict[str, Any]) -> str | None:
        """Return git's diff if it has one, or else the lines that were read with the commit."""
        name = commit["collection"]
        commit_hash = commit["id"].removeprefix(f"{name}:") if name else commit["id"]
        for input, repository in self._repositories:
            if input.name == name and commit_hash in input.rows["id"]:
                with suppress(InputError):  # a partial clone lacks the contents
                    return _read_patch(
                        repository, input.rows.filter(id=commit_hash)["parents"][0], commit_hash
                    )
        return None if commit["diff"] is None else str(commit["diff"])


def _read_patch(repository: Repository, parents: Sequence[str], commit: str) -> str:
    # Only hashes that git itself gave reach it, and as its input, never as its arguments.
    against = " ".join([commit, *parents[:1]])
    records = repository.stream_git("diff-tree", *_PATCH_OPTIONS, lines=[against], separator=b"\n")
    lines = [
        line[:_MAX_LINE_BYTES].decode(errors="replace")
        + (" …" if len(line) > _MAX_LINE_BYTES else "")
        for line in islice(records, _MAX_DIFF_LINES + 1)
    ]
    if len(lines) > _MAX_DIFF_LINES:
        lines[-1] = f"@@ Only the first {_MAX_DIFF_LINES:,} lines are shown."
    return "\n".join(lines)


def _decisions_to_restore(step: UndoStep, ours: set[Decision]) -> list[Decision]:
    """Return what held before a step, with its old hashes, so a suspect link is suspect again."""
    histories, now = defaultdict(list), datetime.now(UTC)
    for earlier, ends, _ in step.review.applier.match_decisions(step.review.recorder.store.read()):
        histories[ends].append(earlier)
    restored = []
    for decision in step.decisions:
        history = histories[decision.ids]
        if decision in history and ours.issuperset(history[history.index(decision) :]):
            withdrawal = replace(decision, verdict="withdraw", reason=None)
            before = [withdrawal, *history][history.index(decision)]
            restored.append(replace(before, by=decision.by, at=now))
    return restored
