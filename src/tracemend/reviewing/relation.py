"""Keep one relation's state in step with the decisions file, and let its model learn."""

from contextlib import ExitStack
from dataclasses import replace
from threading import Lock

from tracemend.audit.impact.report import Impact
from tracemend.audit.policy import Policy
from tracemend.core.options import SIDES, LinkSettings, Side
from tracemend.decisions.recorder import DecisionRecorder
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.linking.pipeline import prepare
from tracemend.models.registry import ModelFactory
from tracemend.readers.project import LoadedInputs
from tracemend.reviewing.artifact_index import ArtifactIndex
from tracemend.reviewing.diffs import CommitDiffs
from tracemend.reviewing.ranges import RelationRange
from tracemend.reviewing.state import Guesses, ReviewState, find_exemptions


class RelationReview:
    """One relation under review. Its state follows the decisions file and the latest model."""

    def __init__(
        self,
        loaded: LoadedInputs,
        make_model: ModelFactory,
        settings: LinkSettings,
        by: str,
        resources: ExitStack,
        policy: Policy,
        impact: Impact | None = None,
    ) -> None:
        self.loaded, self.recorder = loaded, DecisionRecorder([loaded], by)
        self.applier = self.recorder.appliers[0]
        self._make_model, self._settings = make_model, settings
        decisions = self.recorder.store.read()
        known = self.applier.known_links(decisions)
        self.task, relation = prepare(loaded, known), loaded.relation
        exempt = find_exemptions(loaded, known, policy)
        self.range = RelationRange.from_impact(impact, loaded) if impact else None
        touched = {
            side: self.range.describe_touched(side) if self.range else None for side in SIDES
        }
        self.indexes: dict[Side, ArtifactIndex] = {
            "source": ArtifactIndex(
                self.task.sources,
                side="source",
                level=relation.source if relation else None,
                exemptions=exempt["source"],
                touched=touched["source"],
            ),
            "target": ArtifactIndex.from_targets(
                self.task,
                relation.target if relation else None,
                exempt["target"],
                touched["target"],
            ),
        }
        guesses = Guesses.from_task(self.task, make_model, settings)
        outdated = self.range.outdated if self.range else ()
        self._state = ReviewState(self.indexes, decisions, known, guesses, outdated)
        self._lock = Lock()
        self.revision = 0  # goes up whenever the state changes
        self.diffs = CommitDiffs(loaded.inputs, resources)
        self._diagnosed: Guesses | None = None  # those from which the state's diagnosis was made

    @property
    def has_range(self) -> bool:
        return self.range is not None or self.loaded.in_range is not None

    @property
    def first_side(self) -> Side:
        """The side that the queue starts with: the commits of a range, or else the sources."""
        return "source" if self.loaded.in_range is None else "target"

    def warm_up(self) -> None:
        """Do the work that only the first decision would otherwise wait for."""
        for side, index in self.indexes.items():
            self.applier.matchers[side].fingerprints.fingerprint(index.artifacts["id"][0])

    def state(self) -> ReviewState:
        """Return the state with every decision that is in the file now, whoever put it there."""
        with self._lock:
            if (decisions := self.recorder.store.read()) != self._state.decisions:
                known = self.applier.known_links(decisions)
                self._state = replace(self._state, decisions=decisions, known=known)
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

    def update_diagnosis(self) -> None:
        """Diagnose all artifacts for the latest model. It takes seconds, so no request waits."""
        state = self.state()
        if (guesses := state.guesses) is self._diagnosed:
            return
        earlier = state.diagnosis or Diagnosis(self.task.project)
        diagnosis = earlier.with_model(guesses.task, guesses.fitted)
        for side in SIDES:
            diagnosis.describe(side, 0)  # which does the work for all
        with self._lock:
            self._state, self._diagnosed = replace(self._state, diagnosis=diagnosis), guesses
            self.revision += 1
