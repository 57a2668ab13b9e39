"""The merge of a short branch stands for its commits, so it is no less likely than they are."""

from collections.abc import Callable

import numpy as np

from tracemend.core.arrays import Floats
from tracemend.core.pairs import Pairs
from tracemend.models.project import Project

LONGEST_TOPIC = 10  # commits; a longer branch holds more than the work on one issue

_AHEAD = 0.01  # in logits: enough to come first, too little to change a probability


class MergesFirst:
    def __init__(self, project: Project) -> None:
        merges = project.timeline.merges
        is_topic = (merges >= 0) & (np.bincount(merges + 1)[merges + 1] <= LONGEST_TOPIC)
        known = project.known[is_topic[project.known.targets]]
        cited = Pairs(known.sources, merges[known.targets]).unique().within(project.known)
        # Where known links show that authors link the commits and not their merge, so do we.
        is_custom = 2 * cited.sum() + 1 >= len(cited)
        self._members = project.candidates[is_topic[project.candidates.targets] & is_custom]
        self._merges = Pairs(self._members.sources, merges[self._members.targets])

    def raised(self, pairs: Pairs, logits_of: Callable[[Pairs], Floats]) -> Floats:
        distinct = self._merges[self._merges.within(pairs)].unique()
        at = self._merges.positions(distinct)
        floors = np.full(len(distinct) + 1, -np.inf, np.float32)
        np.maximum.at(floors, at[at >= 0], logits_of(self._members[at >= 0]) + _AHEAD)
        return np.maximum(logits_of(pairs), floors[pairs.positions(distinct)])
