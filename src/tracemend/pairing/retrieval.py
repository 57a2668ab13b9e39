"""The default pairing: the targets most like a source, and those nearest to it in time."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, in_threads, largest, slices
from tracemend.core.artifacts import DAY, YEAR
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.core.timeline import Timeline
from tracemend.text.vectors import strongest
from tracemend.text.views import Views

_QUERY_TERMS = 30  # the lighter ones are common: they cost much and decide little
_BLOCK_CELLS = 1 << 21
_TIME_STEPS = 256


def retrieve(views: Views, timeline: Timeline, per_source: int, per_target: int) -> Pairs:
    """At least `per_source` pairs for each source and `per_target` for each target.

    Time only weighs the text. It excludes nothing, so open issues and late commits stay in reach.
    """
    return Pairs.concat(
        _most_alike(views, timeline, per_source, per_target),
        _around(timeline.closed, timeline.committed, before=6, after=2),
        _around(timeline.closed, timeline.landed, before=5, after=2),
        _around(timeline.created, timeline.authored, before=1, after=3),
    ).unique()


def _most_alike(views: Views, timeline: Timeline, per_source: int, per_target: int) -> Pairs:
    # Targets are put in order of time, so that neighbours can share one weight.
    by_time = np.argsort(timeline.committed, kind="stable")
    queries, postings = (
        strongest(views.vectors["source"], _QUERY_TERMS),
        views.vectors["target"][by_time].T.tocsr(),
    )
    steps = slices(len(by_time), -(-len(by_time) // _TIME_STEPS))
    first = timeline.committed[by_time[[step.start for step in steps]]]
    last = timeline.committed[by_time[[step.stop - 1 for step in steps]]]
    lengths = [step.stop - step.start for step in steps]
    everything = np.arange(len(by_time))

    def search(block: slice) -> tuple[Pairs, Indices, Floats]:
        scores = (queries[block] @ postings).toarray()
        scores += 0.01  # with no word in common, time decides
        weights = _plausibility(timeline.created[block], timeline.closed[block], first, last)
        scores *= np.repeat(weights, lengths, axis=1)
        best = Pairs.grid(np.arange(block.start, block.stop), by_time[largest(scores, per_source)])
        leaders = largest(scores.T, per_target)
        advance(len(scores))
        return best, leaders + block.start, scores[leaders, everything[:, None]]

    found: list[Pairs] = []
    leaders, scores = np.empty((len(by_time), 0), int), np.empty((len(by_time), 0))
    blocks = slices(queries.shape[0], max(1, _BLOCK_CELLS // len(by_time)))
    with progress("Finding candidates", queries.shape[0]) as advance:
        for wave in slices(len(blocks), 32):
            best, new_leaders, new_scores = zip(*in_threads(search, blocks[wave]), strict=True)
            found += best
            leaders, scores = np.hstack([leaders, *new_leaders]), np.hstack([scores, *new_scores])
            keep = everything[:, None], largest(scores, per_target)
            leaders, scores = leaders[keep], scores[keep]
    return Pairs.concat(*found, Pairs.grid(by_time, leaders).flipped())


def _plausibility(created: Floats, closed: Floats, first: Floats, last: Floats) -> Floats:
    """For each source and each stretch of history: 1 in the source's lifetime, less outside it."""
    early = np.fmax(created[:, None] - last, 0) / (10 * DAY)
    late = np.fmax(first - closed[:, None], 0) / (30 * DAY)
    wait = np.fmax(np.fmin(first - created[:, None], closed[:, None] - last), 0) / YEAR
    weights = 0.15 + 0.85 / ((1 + early) * (1 + late) * np.sqrt(1 + 4 * wait))
    return np.asarray(weights, np.float32)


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
