"""The default pairing: the targets most like a source, and those nearest to it in time."""

import numpy as np

from tracemend.core.arrays import Floats
from tracemend.core.pairs import Pairs
from tracemend.core.timeline import Timeline
from tracemend.pairing.search import Search
from tracemend.text.views import Views


def retrieve(
    views: Views, timeline: Timeline, per_source: int, per_target: int, *, exhaustive: bool
) -> Pairs:
    """At least `per_source` pairs for each source and `per_target` for each target.

    Time only weighs the text. It excludes nothing, so open issues and late commits stay in reach.
    """
    search = Search(views, timeline, per_source, per_target)
    return Pairs.concat(
        search.everywhere() if exhaustive else search.selectively(),
        _around(timeline.closed, timeline.committed, before=6, after=2),
        _around(timeline.closed, timeline.landed, before=5, after=2),
        _around(timeline.created, timeline.authored, before=1, after=3),
    ).unique()


def _around(moments: Floats, times: Floats, before: int, after: int) -> Pairs:
    """For each source with a moment, the targets just before and just after it."""
    sources, targets = np.flatnonzero(~np.isnan(moments)), np.flatnonzero(~np.isnan(times))
    if not len(targets):
        return Pairs.none()
    targets = targets[np.argsort(times[targets], kind="stable")]
    at = np.searchsorted(times[targets], moments[sources], "right")
    return Pairs.grid(
        sources, targets[np.clip(at[:, None] + np.arange(-before, after), 0, len(targets) - 1)]
    )
