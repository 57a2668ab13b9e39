"""One relation under review."""

from collections.abc import Sequence
from contextlib import ExitStack
from threading import Lock

from tracemend.audit.rules import Rule
from tracemend.core.options import Per, Settings
from tracemend.decisions.desk import Desk
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.linking.pipeline import pose
from tracemend.models.catalogue import Unbound
from tracemend.read.inputs import Reading
from tracemend.reviewing.diffs import Diffs
from tracemend.reviewing.exemptions import exemptions
from tracemend.reviewing.guesses import Guesses
from tracemend.reviewing.shelf import Shelf
from tracemend.reviewing.state import State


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
