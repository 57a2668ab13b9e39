"""A short branch and its merge are one piece of work. Custom decides which of them is linked.

Keys such as SHOP-31 go into branch names, and so into merges. Numbers go into commits and pull
requests. No evidence about a pair shows this, so it is applied to the network's result.
"""

import numpy as np

from tracemend.core.arrays import Floats, Indices, rank_within
from tracemend.core.artifacts import unqualified_ids
from tracemend.core.pairs import Pairs
from tracemend.models.project import Project

LONGEST_TOPIC = 10  # commits; a longer branch holds more than the work on one issue
AGAINST_CUSTOM = np.log(0.25)  # the change in log odds for the one that custom passes over

_ID_VOTES = 3  # how many issues' known links it takes to overrule the style of the ids
_AHEAD = 0.01  # enough to come first, too little to change a probability


class MergeCustom:
    def __init__(self, project: Project) -> None:
        merges = project.timeline.merges
        self._topic_merges = np.where(
            np.bincount(merges + 1)[merges + 1] <= LONGEST_TOPIC, merges, -1
        )
        numbered = project.sources.table.select(
            unqualified_ids().str.contains(r"^\d+$").all()
        ).item()

        known = project.known
        members, _ = self._members_of(known)
        by_commit = set(known.sources[members])
        by_merge = set(known.sources[np.isin(known.targets, self._topic_merges)])
        votes = len(by_merge - by_commit) - len(by_commit - by_merge)
        self.links_merges = votes + (-_ID_VOTES if numbered else _ID_VOTES) > 0

    def applied(self, pairs: Pairs, logits: Floats) -> Floats:
        """Of a merge and its likeliest commit, the customary one gets the higher logit."""
        members, their_merges = self._members_of(pairs)
        merges = their_merges.positions(pairs)
        members, merges = members[merges >= 0], merges[merges >= 0]
        likeliest = rank_within(merges, logits[members]) == 0
        first, second = merges[likeliest], members[likeliest]
        if not self.links_merges:
            first, second = second, first
        adjusted = logits.copy()
        adjusted[first] = np.maximum(logits[first], logits[second] + _AHEAD)
        adjusted[members if self.links_merges else second] += AGAINST_CUSTOM
        return adjusted

    def _members_of(self, pairs: Pairs) -> tuple[Indices, Pairs]:
        """Where the pairs on short branches are, and each one's source with that branch's merge."""
        members = np.flatnonzero(self._topic_merges[pairs.targets] >= 0)
        return members, Pairs(pairs.sources[members], self._topic_merges[pairs.targets[members]])
