"""Choose the candidate pairs to score: by words and time, by a time window, at random, or all."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, rank_within, slices, top_k_columns
from tracemend.core.artifacts import DAY, YEAR, Timeline
from tracemend.core.linalg import (
    Postings,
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

QUERY_TERMS = 30  # terms of lower weight are common: they cost much and decide little
PAIRS_AT_ONCE = 100_000

_PERIOD_SIZE = 4096  # how many targets, consecutive in time, form a period
_MAX_POSTINGS = 4096  # how many targets, in all, a source's rare terms may lead to
_COSINE_FLOOR = 0.01  # added to every cosine: with no word in common, time decides
_BLOCK_CELLS = 1 << 21
_TIME_STEPS = 256
_MAX_WINDOW_COMMITS = 100


def retrieve_candidates(
    fields: FieldVectors, timeline: Timeline, per_source: int, per_target: int, *, exhaustive: bool
) -> Pairs:
    """Return the pairs whose words are most alike, and those that are nearest in time.

    Each source gets at least `per_source` pairs, and each target `per_target`. Time weights the
    similarity but excludes nothing, so open issues and late commits can still be found.
    """
    search = _CandidateSearch(fields, timeline, per_source, per_target)
    return Pairs.concat(
        search.search_all() if exhaustive else search.search_by_period(),
        _nearest_in_time(timeline.closed, timeline.committed, before=6, after=2),
        _nearest_in_time(timeline.closed, timeline.landed, before=5, after=2),
        _nearest_in_time(timeline.created, timeline.authored, before=1, after=3),
    ).unique()


def pairs_after_opening(timeline: Timeline) -> Pairs:
    """Pair each open issue with the targets that follow its opening, as it has no closing time."""
    opened = np.where(np.isnan(timeline.closed), timeline.created, np.nan)
    return _nearest_in_time(opened, timeline.authored, before=2, after=10)


def window_pairs(timeline: Timeline) -> Pairs:
    """Pair each closed issue with the commits from its creation to its closing, as DSSLink does.

    As in the authors' code, an issue with more than `_MAX_WINDOW_COMMITS` of them gets none.
    """
    by_time = np.argsort(timeline.committed, kind="stable")  # unknown times come last
    times = timeline.committed[by_time]
    starts = np.searchsorted(times, timeline.created, "left")
    sizes = np.searchsorted(times, timeline.closed, "right") - starts
    is_undated = np.isnan(timeline.created + timeline.closed)
    sizes[is_undated | (sizes < 0) | (sizes > _MAX_WINDOW_COMMITS)] = 0
    sources = np.repeat(np.arange(len(sizes)), sizes)
    offsets = np.arange(len(sources)) - (np.cumsum(sizes) - sizes)[sources]
    return Pairs(sources, by_time[starts[sources] + offsets]).unique()


def random_pairs(count: int, sources: int, targets: int, rng: np.random.Generator) -> Pairs:
    """Draw `count` different pairs uniformly: the DSSLink paper's control for its window."""
    cells = rng.choice(sources * targets, min(count, sources * targets), replace=False)
    return Pairs(cells // targets, cells % targets).unique()


def all_pairs(sources: Indices, targets: Indices) -> Iterator[Pairs]:
    """Yield every pair, in blocks of whole sources."""
    for block in slices(len(sources), max(1, PAIRS_AT_ONCE // max(len(targets), 1))):
        yield Pairs.grid(sources[block], targets)


class _ScoredPairs(NamedTuple):
    pairs: Pairs
    scores: Floats

    @classmethod
    def concat(cls, parts: list["_ScoredPairs"]) -> Self:
        return cls(Pairs.concat(*(p.pairs for p in parts)), np.hstack([p.scores for p in parts]))

    def keep_best(self, per_source: int, per_target: int) -> "_ScoredPairs":
        """Keep the best pairs of each source and of each target, each pair once."""
        once = self.pairs.is_first_occurrence()
        pairs, scores = self.pairs[once], self.scores[once]
        kept = rank_within(pairs.sources, scores) < per_source
        kept |= rank_within(pairs.targets, scores) < per_target
        return _ScoredPairs(pairs[kept], scores[kept])


class _CandidateSearch:
    """Finds each source's `per_source` best targets and each target's `per_target` best sources."""

    def __init__(
        self, fields: FieldVectors, timeline: Timeline, per_source: int, per_target: int
    ) -> None:
        self._queries = keep_top_k(fields.vectors["source"], QUERY_TERMS)
        self._targets, self._timeline = fields.vectors["target"], timeline
        self._per_source, self._per_target = per_source, per_target
        self._sources = np.arange(self._queries.shape[0])
        self._by_time = np.argsort(timeline.committed, kind="stable")

    def search_all(self) -> Pairs:
        """Search exactly, in a time that grows with sources × targets."""
        return self._search_among(self._sources, self._by_time).pairs

    def search_by_period(self) -> Pairs:
        """Search approximately, with a fixed amount of work for each source.

        All its words are sought in the periods in which it was opened and closed, and only its rare
        ones in the rest of history.
        """
        count = max(1, len(self._by_time) // max(_PERIOD_SIZE, self._per_source))
        periods = np.array_split(self._by_time, count)
        found = []
        with progress("Searching history", count + 1) as advance:
            for period, sources in zip(periods, self._sources_by_period(periods), strict=True):
                found.append(self._search_among(sources, period))
                advance(1)
            found.append(self._search_by_rare_terms())
        return _ScoredPairs.concat(found).keep_best(self._per_source, self._per_target).pairs

    def _sources_by_period(self, periods: Sequence[Indices]) -> list[Indices]:
        """Return the sources to search each period for.

        Every source gets a period, and every period enough sources. What has no time could belong
        anywhere, so it is searched in full.
        """
        created, closed = self._timeline.created, self._timeline.closed
        committed = self._timeline.committed
        first = np.searchsorted(committed[self._by_time], np.fmin(created, closed))
        last = np.searchsorted(committed[self._by_time], np.fmax(created, closed))
        is_undated = np.isnan(created) & np.isnan(closed)
        found, start = [], 0
        for period in periods:
            # How many targets lie between the period and the work that follows an opening, or
            # that precedes a closing.
            middles = np.array([first + _PERIOD_SIZE // 4, last - _PERIOD_SIZE // 4])
            gaps = np.maximum(start - middles, middles - start - len(period)).min(axis=0)
            nearest = top_k_columns(-gaps[None], self._per_target)[0]
            is_near = (gaps <= _PERIOD_SIZE // 2) | is_undated | np.isnan(committed[period[-1]])
            found.append(np.union1d(np.flatnonzero(is_near), nearest))
            start += len(period)
        return found

    def _search_among(self, sources: Indices, targets: Indices) -> _ScoredPairs:
        """Find the best pairs among these. `targets` are in time order, to share time weights."""
        postings = Postings(self._targets[targets])
        step, target_rows = ceil(len(targets) / _TIME_STEPS), np.arange(len(targets))[:, None]

        def search(block: slice) -> tuple[_ScoredPairs, Indices, Floats]:
            block_sources = sources[block]
            scores = postings.dots(self._queries[block_sources])
            scores += _COSINE_FLOOR
            weights = self._time_weights(block_sources, targets, step)
            scores *= np.repeat(weights, step, axis=1)[:, : len(targets)]
            best = top_k_columns(scores, self._per_source)
            top_sources = top_k_columns(scores.T, self._per_target)
            pairs = Pairs.grid(block_sources, targets[best])
            found = _ScoredPairs(pairs, np.take_along_axis(scores, best, 1).ravel())
            return found, block_sources[top_sources], scores[top_sources, target_rows]

        parts = []
        top_sources = np.empty((len(targets), 0), int)  # each target's best so far
        scores = np.empty((len(targets), 0), np.float32)
        blocks = slices(len(sources), max(1, _BLOCK_CELLS // len(targets)))
        with progress("Finding candidates", len(blocks)) as advance:
            for found, new_sources, new_scores in thread_imap(search, blocks):
                parts.append(found)
                top_sources = np.hstack([top_sources, new_sources])
                scores = np.hstack([scores, new_scores])
                if scores.shape[1] > 32 * self._per_target or len(parts) == len(blocks):
                    kept = target_rows, top_k_columns(scores, self._per_target)
                    top_sources, scores = top_sources[kept], scores[kept]
                advance(1)
        by_target = _ScoredPairs(Pairs.grid(targets, top_sources).flipped(), scores.ravel())
        return _ScoredPairs.concat([*parts, by_target])

    def _search_by_rare_terms(self) -> _ScoredPairs:
        """Find the best targets by a source's rare terms alone, and score them on all its terms."""
        by_time, timeline = self._by_time, self._timeline
        costs = document_frequency(self._targets)
        queries = keep_within_budget(self._queries, costs, _MAX_POSTINGS)
        rare = np.flatnonzero(document_frequency(queries))
        queries, postings = queries[:, rare], self._targets[:, rare][by_time].T.tocsr()
        step = ceil(len(by_time) / _TIME_STEPS)

        def search(block: slice) -> _ScoredPairs:
            block_sources, hits = self._sources[block], queries[block] @ postings
            weights = self._time_weights(block_sources, by_time, step)
            hits.data *= weights[row_indices(hits), hits.indices // step]
            columns, rough = top_k_entries(hits, 2 * self._per_source)
            pairs = Pairs.grid(block_sources, by_time[columns])[rough.ravel() > 0]
            (cosines,) = pair_dots([self._queries], self._targets, pairs)
            times = timeline.committed[pairs.targets]
            created, closed = timeline.created[pairs.sources], timeline.closed[pairs.sources]
            weights = _time_plausibility(created, closed, times, times)
            return _ScoredPairs(pairs, (cosines + _COSINE_FLOOR) * weights)

        blocks = slices(len(self._sources), _BLOCK_CELLS // _MAX_POSTINGS)
        return _ScoredPairs.concat(list(thread_imap(search, blocks)))

    def _time_weights(self, sources: Indices, targets: Indices, step: int) -> Floats:
        """Return the time plausibility for each source and each run of `step` targets."""
        timeline, starts = self._timeline, np.arange(0, len(targets), step)
        ends = np.minimum(starts + step, len(targets)) - 1
        first, last = timeline.committed[targets[[starts, ends]]]
        created, closed = timeline.created[sources, None], timeline.closed[sources, None]
        return _time_plausibility(created, closed, first, last)


def _time_plausibility(created: Floats, closed: Floats, first: Floats, last: Floats) -> Floats:
    """Weight a stretch of history: 1 near a source's creation or closing, and less further off."""
    early = np.fmax(created - last, 0) / (10 * DAY)
    late = np.fmax(first - closed, 0) / (30 * DAY)
    wait = np.fmax(np.fmin(first - created, closed - last), 0) / YEAR
    weights = 0.15 + 0.85 / ((1 + early) * (1 + late) * np.sqrt(1 + 4 * wait))
    return np.asarray(weights, np.float32)


def _nearest_in_time(source_times: Floats, target_times: Floats, before: int, after: int) -> Pairs:
    """Pair each source that has a time with the targets just before and just after it."""
    sources = np.flatnonzero(~np.isnan(source_times))
    targets = np.flatnonzero(~np.isnan(target_times))
    if not len(targets):
        return Pairs.empty()
    targets = targets[np.argsort(target_times[targets], kind="stable")]
    at = np.searchsorted(target_times[targets], source_times[sources], "right")
    nearest = np.clip(at[:, None] + np.arange(-before, after), 0, len(targets) - 1)
    return Pairs.grid(sources, targets[nearest])
