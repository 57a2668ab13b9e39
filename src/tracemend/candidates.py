"""The default pairing: the targets most like a source, and those nearest to it in time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, rank_within, slices, top_k_columns
from tracemend.core.artifacts import DAY, YEAR, Timeline
from tracemend.core.linalg import (
    document_frequency,
    keep_top_k,
    keep_within_budget,
    pair_dots,
    row_indices,
    top_k_entries,
)
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_imap
from tracemend.core.progress import progress
from tracemend.text.fields import FieldVectors

# MERGED:
# The pairs whose words are most alike, weighed by how plausible their times are.

PERIOD_SIZE = 4096  # targets that follow each other in time
MAX_POSTINGS = 4096  # how many targets, in all, a source's rare terms may lead to
QUERY_TERMS = 30  # the lighter ones are common: they cost much and decide little

_NO_WORDS = 0.01  # added to every cosine: with no word in common, time decides
_BLOCK_CELLS = 1 << 21
_TIME_STEPS = 256


class _Found(NamedTuple):
    pairs: Pairs
    scores: Floats

    @classmethod
    def concat(cls, parts: list["_Found"]) -> Self:
        return cls(Pairs.concat(*(p.pairs for p in parts)), np.hstack([p.scores for p in parts]))

    def best(self, per_source: int, per_target: int) -> "_Found":
        """Each pair at most once."""
        once = self.pairs.is_first_occurrence()
        pairs, scores = self.pairs[once], self.scores[once]
        kept = rank_within(pairs.sources, scores) < per_source
        kept |= rank_within(pairs.targets, scores) < per_target
        return _Found(pairs[kept], scores[kept])


class Search:
    """For the `per_source` best targets of each source, and the `per_target` best sources of each
    target."""

    def __init__(
        self, views: FieldVectors, timeline: Timeline, per_source: int, per_target: int
    ) -> None:
        self._queries = keep_top_k(views.vectors["source"], QUERY_TERMS)
        self._targets, self._line = views.vectors["target"], timeline
        self._per_source, self._per_target = per_source, per_target
        self._sources = np.arange(self._queries.shape[0])
        self._by_time = np.argsort(timeline.committed, kind="stable")

    def everywhere(self) -> Pairs:
        """Exact, in a time that grows with sources × targets."""
        return self._among(self._sources, self._by_time).pairs

    def selectively(self) -> Pairs:
        """A fixed amount of work for each source. All its words are sought in the eras in which it
        was opened and closed, and only its rare ones in the rest of history."""
        count = max(1, len(self._by_time) // max(PERIOD_SIZE, self._per_source))
        eras = np.array_split(self._by_time, count)
        found = []
        with progress("Searching history", count + 1) as advance:
            for era, sources in zip(eras, self._contemporaries(eras), strict=True):
                found.append(self._among(sources, era))
                advance(1)
            found.append(self._by_rare_terms())
        return _Found.concat(found).best(self._per_source, self._per_target).pairs

    def _contemporaries(self, eras: Sequence[Indices]) -> list[Indices]:
        """For each era the sources to search it for. Every source has an era, and every era has
        enough sources. What has no time could belong anywhere, so it is searched in full."""
        line, times = self._line, self._line.committed[self._by_time]
        opened = np.searchsorted(times, np.fmin(line.created, line.closed))
        closed = np.searchsorted(times, np.fmax(line.created, line.closed))
        is_undated = np.isnan(line.created) & np.isnan(line.closed)
        found, start = [], 0
        for era in eras:
            # How many targets lie between the era and the work that follows an opening, or that
            # precedes a closing.
            middles = np.array([opened + PERIOD_SIZE // 4, closed - PERIOD_SIZE // 4])
            gaps = np.maximum(start - middles, middles - start - len(era)).min(axis=0)
            nearest = top_k_columns(-gaps[None], self._per_target)[0]
            is_near = (gaps <= PERIOD_SIZE // 2) | is_undated | np.isnan(line.committed[era[-1]])
            found.append(np.union1d(np.flatnonzero(is_near), nearest))
            start += len(era)
        return found

    def _among(self, sources: Indices, targets: Indices) -> _Found:
        """`targets` are in order of time, so that neighbours can share one weight."""
        postings = self._targets[targets].T.tocsr()
        step, everything = -(-len(targets) // _TIME_STEPS), np.arange(len(targets))[:, None]

        def search(block: slice) -> tuple[_Found, Indices, Floats]:
            own = sources[block]
            scores = (self._queries[own] @ postings).toarray()
            scores += _NO_WORDS
            scores *= np.repeat(self._weights(own, targets, step), step, axis=1)[:, : len(targets)]
            best, leaders = (
                top_k_columns(scores, self._per_source),
                top_k_columns(scores.T, self._per_target),
            )
            found = _Found(
                Pairs.grid(own, targets[best]), np.take_along_axis(scores, best, 1).ravel()
            )
            return found, own[leaders], scores[leaders, everything]

        parts = []
        leaders, scores = np.empty((len(targets), 0), int), np.empty((len(targets), 0), np.float32)
        blocks = slices(len(sources), max(1, _BLOCK_CELLS // len(targets)))
        with progress("Finding candidates", len(blocks)) as advance:
            for found, new_leaders, new_scores in thread_imap(search, blocks):
                parts.append(found)
                leaders, scores = np.hstack([leaders, new_leaders]), np.hstack([scores, new_scores])
                if scores.shape[1] > 32 * self._per_target or len(parts) == len(blocks):
                    kept = everything, top_k_columns(scores, self._per_target)
                    leaders, scores = leaders[kept], scores[kept]
                advance(1)
        return _Found.concat(
            [*parts, _Found(Pairs.grid(targets, leaders).flipped(), scores.ravel())]
        )

    def _by_rare_terms(self) -> _Found:
        """The targets that lead on a source's rare terms alone, scored on all its terms."""
        by_time, line = self._by_time, self._line
        queries = keep_within_budget(self._queries, document_frequency(self._targets), MAX_POSTINGS)
        rare = np.flatnonzero(document_frequency(queries))
        queries, postings = queries[:, rare], self._targets[:, rare][by_time].T.tocsr()
        step = -(-len(by_time) // _TIME_STEPS)

        def search(block: slice) -> _Found:
            own, hits = self._sources[block], queries[block] @ postings
            weights = self._weights(own, by_time, step)
            hits.data *= weights[row_indices(hits), hits.indices // step]
            columns, rough = top_k_entries(hits, 2 * self._per_source)
            pairs = Pairs.grid(own, by_time[columns])[rough.ravel() > 0]
            (cosines,) = pair_dots([self._queries], self._targets, pairs)
            times = line.committed[pairs.targets]
            weights = _plausibility(
                line.created[pairs.sources], line.closed[pairs.sources], times, times
            )
            return _Found(pairs, (cosines + _NO_WORDS) * weights)

        blocks = slices(len(self._sources), _BLOCK_CELLS // MAX_POSTINGS)
        return _Found.concat(list(thread_imap(search, blocks)))

    def _weights(self, sources: Indices, targets: Indices, step: int) -> Floats:
        """For each source and each run of `step` targets."""
        line, starts = self._line, np.arange(0, len(targets), step)
        first, last = line.committed[targets[[starts, np.minimum(starts + step, len(targets)) - 1]]]
        return _plausibility(line.created[sources, None], line.closed[sources, None], first, last)


def _plausibility(created: Floats, closed: Floats, first: Floats, last: Floats) -> Floats:
    """For a source and a stretch of history: 1 in the source's lifetime, less outside it."""
    early = np.fmax(created - last, 0) / (10 * DAY)
    late = np.fmax(first - closed, 0) / (30 * DAY)
    wait = np.fmax(np.fmin(first - created, closed - last), 0) / YEAR
    weights = 0.15 + 0.85 / ((1 + early) * (1 + late) * np.sqrt(1 + 4 * wait))
    return np.asarray(weights, np.float32)


# MERGED:
# The default pairing: the targets most like a source, and those nearest to it in time.


def retrieve_candidates(
    fields: FieldVectors, timeline: Timeline, per_source: int, per_target: int, *, exhaustive: bool
) -> Pairs:
    """At least `per_source` pairs for each source and `per_target` for each target.

    Time only weighs the text. It excludes nothing, so open issues and late commits stay in reach.
    """
    search = Search(fields, timeline, per_source, per_target)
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
        return Pairs.empty()
    targets = targets[np.argsort(times[targets], kind="stable")]
    at = np.searchsorted(times[targets], moments[sources], "right")
    return Pairs.grid(
        sources, targets[np.clip(at[:, None] + np.arange(-before, after), 0, len(targets) - 1)]
    )


# MERGED:
# The pairing rules of the DSSLink paper, and all pairs.

MAX_WINDOW_COMMITS = 100
PAIRS_AT_ONCE = 100_000


def window_pairs(timeline: Timeline) -> Pairs:
    """Each closed issue with the commits between its creation and its closing, both included.

    As in the authors' code, an issue with more than `FULLEST_WINDOW` of them gets none.
    """
    by_time = np.argsort(timeline.committed, kind="stable")  # unknown times come last
    times = timeline.committed[by_time]
    starts = np.searchsorted(times, timeline.created, "left")
    sizes = np.searchsorted(times, timeline.closed, "right") - starts
    sizes[
        np.isnan(timeline.created + timeline.closed) | (sizes < 0) | (sizes > MAX_WINDOW_COMMITS)
    ] = 0
    sources = np.repeat(np.arange(len(sizes)), sizes)
    offsets = np.arange(len(sources)) - (np.cumsum(sizes) - sizes)[sources]
    return Pairs(sources, by_time[starts[sources] + offsets]).unique()


def random_pairs(count: int, sources: int, targets: int, rng: np.random.Generator) -> Pairs:
    """`count` different pairs, all equally likely: the paper's control for its window."""
    cells = rng.choice(sources * targets, min(count, sources * targets), replace=False)
    return Pairs(cells // targets, cells % targets).unique()


def all_pairs(sources: Indices, targets: Indices) -> Iterator[Pairs]:
    """Every pair, in blocks of whole sources."""
    for block in slices(len(sources), max(1, PAIRS_AT_ONCE // max(len(targets), 1))):
        yield Pairs.grid(sources[block], targets)
