"""A project's habits, learnt from its known and its likely links.

Who commits for an assignee, how long after the fix an issue is closed, and whether subjects echo
titles differ from project to project. A few labels cannot show them; thousands of likely links can.
"""

from collections.abc import Iterator

import numpy as np

from tracemend.core.arrays import Floats, Indices, places_in
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import Evidence
from tracemend.models.evidence.history.direct import DirectEvidence


class Habits:
    """For each circumstance of a pair: how much likelier links are in it, among other sources."""

    def __init__(self, direct: DirectEvidence, belief: Floats) -> None:
        """`belief` has the probability of a link for each candidate."""
        self._direct, candidates = direct, direct.project.candidates
        self._rate = (belief.sum() + 1) / (len(belief) + 30)
        self._tallies = {
            name: (_Tally(cases, belief), _Tally(_own(candidates, cases), belief))
            for name, cases in self._circumstances(candidates, direct.of_candidates)
        }

    def __call__(self, pairs: Pairs, evidence: Evidence) -> Evidence:
        found = {}
        for name, cases in self._circumstances(pairs, evidence):
            everyone, own = self._tallies[name]
            links, chances = everyone.of(cases) - own.of(_own(pairs, cases))
            lift = (np.maximum(links, 0) + 0.5) / (chances * self._rate + 0.5)
            found[name] = np.where(cases >= 0, np.log(lift), 0)
        return found

    def _circumstances(self, pairs: Pairs, evidence: Evidence) -> Iterator[tuple[str, Indices]]:
        """Each pair's circumstances as whole numbers, -1 where they are unknown."""
        people, line = self._direct.people, self._direct.project.timeline
        source, target = pairs.sources, pairs.targets

        def together(left: Indices, right: Indices) -> Indices:
            known = (left != people.nobody) & (right != people.nobody)
            return np.where(known, left * people.nobody + right, -1)

        yield "assignee_author", together(people.assignee[source], people.author[target])
        yield "assignee_committer", together(people.assignee[source], people.committer[target])
        yield "reporter_author", together(people.reporter[source], people.author[target])
        yield "author", people.author[target]
        yield "closing_lag", _lag(line.closed[source] - line.landed[target])
        yield "opening_lag", _lag(line.authored[target] - line.created[source])
        yield "place", (evidence["traits.merge"] + 2 * evidence["traits.on_branch"]).astype(int)
        yield "echo", (evidence["words.title_in_message"] * 5).astype(int)
        yield "likeness", (evidence["words.overall"] * 10).astype(int)


class _Tally:
    """The links and the candidates that have each key."""

    def __init__(self, keys: Indices, belief: Floats) -> None:
        self._keys, groups = np.unique(keys, return_inverse=True)
        sums = [np.bincount(groups, belief, len(self._keys) + 1), np.r_[np.bincount(groups), 0]]
        self._sums = np.array(sums, np.float32)  # the last column is for other keys

    def of(self, keys: Indices) -> Floats:
        return self._sums[:, places_in(self._keys, keys)]


def _own(pairs: Pairs, cases: Indices) -> Indices:
    """A key for each source's share of a case."""
    return (pairs.sources.astype(np.int64) << 40) + cases


def _lag(seconds: Floats) -> Indices:
    """Bins that double in width, from a minute up."""
    steps = np.sign(seconds) * np.ceil(np.log2(1 + np.abs(seconds) / 60))
    return np.asarray(np.nan_to_num(steps + 64, nan=-1), np.int64)
