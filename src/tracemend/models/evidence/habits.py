"""A project's habits, learnt from its known and its likely links.

Who commits for an assignee, and how long after the fix an issue is closed, differ from project to
project. A few labels cannot show them, but thousands of likely links can.
"""

import numpy as np

from tracemend.core.arrays import Floats, Indices
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import Evidence
from tracemend.models.evidence.direct import DirectEvidence


class _Tally:
    """Weights summed by circumstance, to be read without the part of one source."""

    def __init__(self, sources: Indices, circumstances: Indices, weights: Floats) -> None:
        self._kinds, columns = np.unique(
            np.r_[circumstances, np.iinfo(np.int64).max], return_inverse=True
        )
        own = Pairs(sources, columns[:-1])
        self._own = own.unique()
        self._own_weights = np.r_[np.bincount(own.positions(self._own), weights), 0]
        self._totals = np.bincount(columns[:-1], weights, len(self._kinds))

    def of_others(self, sources: Indices, circumstances: Indices) -> Floats:
        columns = np.searchsorted(self._kinds, circumstances)
        own = self._own_weights[Pairs(sources, columns).positions(self._own)]
        return np.where(
            self._kinds[columns] == circumstances, np.fmax(self._totals[columns] - own, 0), 0
        )


class Habits:
    def __init__(self, direct: DirectEvidence, believed: Pairs, belief: Floats) -> None:
        self._direct = direct
        candidates = direct.project.candidates
        self._rate = (belief.sum() + 1) / (len(candidates) + 30)
        seen, linked = self._circumstances(candidates), self._circumstances(believed)
        self._tallies = {
            name: (
                _Tally(believed.sources, linked[name], belief),
                _Tally(candidates.sources, seen[name], np.ones(len(candidates))),
            )
            for name in seen
        }

    def __call__(self, pairs: Pairs) -> Evidence:
        found = {}
        for name, circumstances in self._circumstances(pairs).items():
            links, chances = (
                tally.of_others(pairs.sources, circumstances) for tally in self._tallies[name]
            )
            lift = np.log((links + 0.5) / (chances * self._rate + 0.5))
            found[f"habits.{name}"] = np.where(circumstances >= 0, lift, 0)
        return found

    def _circumstances(self, pairs: Pairs) -> dict[str, Indices]:
        """Each pair's circumstances as whole numbers, negative where they are unknown."""
        people, line = self._direct.people, self._direct.project.timeline
        source, target = pairs.sources, pairs.targets
        is_merge = np.bincount(line.merges + 1, minlength=len(line.merges) + 1)[1:] > 0

        def together(left: Indices, right: Indices) -> Indices:
            known = (left != people.nobody) & (right != people.nobody)
            return np.where(known, left * people.nobody + right, -1)

        return {
            "assignee_author": together(people.assignee[source], people.author[target]),
            "assignee_committer": together(people.assignee[source], people.committer[target]),
            "reporter_author": together(people.reporter[source], people.author[target]),
            "author": people.author[target],
            "closing_lag": _lag(line.closed[source] - line.landed[target]),
            "opening_lag": _lag(line.authored[target] - line.created[source]),
            "place": is_merge[target] + 2 * (line.merges[target] >= 0),
        }


def _lag(seconds: Floats) -> Indices:
    """Bins that double in width, from a minute up."""
    steps = np.sign(seconds) * np.ceil(np.log2(1 + np.abs(seconds) / 60))
    return np.nan_to_num(steps + 64, nan=-1).astype(np.int64)
