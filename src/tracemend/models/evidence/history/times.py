"""Evidence from when an issue was open and a commit was made."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask
from tracemend.core.artifacts import DAY, HOUR
from tracemend.core.pairs import Pairs
from tracemend.core.timeline import Timeline
from tracemend.models.evidence.columns import Evidence

_ALL_TIME = 2.0**38  # seconds; past the year 9999


class TimeEvidence:
    """Gaps are measured in time, and in commits made meanwhile, which suits any pace of work."""

    def __init__(self, timeline: Timeline, date_only: Mask, authors: Indices) -> None:
        self._timeline = timeline
        # Each author's history is laid after the last, so one search counts within an author.
        self._offsets = authors * _ALL_TIME
        self._by_author = _known(self._offsets + timeline.committed)
        self._own_place = _places(self._by_author, self._offsets + timeline.committed)
        created, closed = timeline.created, timeline.closed
        commits = _known(timeline.committed)
        landings = np.unique(_known(timeline.landed))
        self._commit_place = _places(commits, timeline.committed)
        self._landing_place = _places(landings, timeline.landed)
        self._opening_place, self._closing_place = (
            _places(commits, created),
            _places(commits, closed),
        )
        self._closing_landing = _places(landings, closed)
        closings = _known(closed)
        self._of_source = {
            "has_created": ~np.isnan(created),
            "has_closed": ~np.isnan(closed),
            "open": np.isnan(closed) & (len(closings) > 0),
            "date_only": date_only,
            "lifetime": _log_gap(closed - created),
            "commits_in_lifetime": _log_count(self._closing_place - self._opening_place),
            # Issues closed in one sweep say little about when each was fixed.
            "closed_together": _log_count(_near(closings, closed, HOUR / 2)),
            "closed_that_week": _log_count(
                _near(closings, closed, 3 * DAY) / (1 + _near(commits, closed, 3 * DAY))
            ),
            "commits_near_closing": _log_count(_near(commits, closed, DAY)),
        }

    def __call__(self, pairs: Pairs) -> Evidence:
        line, source, target = self._timeline, pairs.sources, pairs.targets
        created, closed = line.created[source], line.closed[source]
        gaps = {
            "authored_after_opening": line.authored[target] - created,
            "landed_after_opening": line.landed[target] - created,
            "committed_before_closing": closed - line.committed[target],
            "landed_before_closing": closed - line.landed[target],
        }
        own_place, offsets = self._own_place[target], self._offsets[target]
        counts = {
            "own_commits_since_opening": own_place - _places(self._by_author, offsets + created),
            "own_commits_until_closing": _places(self._by_author, offsets + closed) - own_place,
            "commits_since_opening": self._commit_place[target] - self._opening_place[source],
            "commits_until_closing": self._closing_place[source] - self._commit_place[target],
            "landings_until_closing": self._closing_landing[source] - self._landing_place[target],
        }
        found: Evidence = {name: values[source] for name, values in self._of_source.items()}
        for name, gap in gaps.items():
            found[name], found[f"not_{name}"] = _log_gap(gap), _log_gap(-gap)
        for name, count in counts.items():
            found[name], found[f"not_{name}"] = _log_count(count), _log_count(-count)
        for name in ("committed_before_closing", "landed_before_closing"):
            for label, scale in (
                ("seconds", 15),
                ("minutes", 300),
                ("hours", 3 * HOUR),
                ("days", 3 * DAY),
            ):
                found[f"{name}_{label}"] = np.nan_to_num(1 / (1 + np.abs(gaps[name]) / scale))
        found["in_lifetime"] = (gaps["landed_after_opening"] >= 0) & ~(
            gaps["committed_before_closing"] < -60
        )
        return found


def _known(times: Floats) -> Floats:
    return np.sort(times[~np.isnan(times)])


def _places(known: Floats, moments: Floats) -> Floats:
    """How many of the known times are not after each moment."""
    return np.where(np.isnan(moments), np.nan, np.searchsorted(known, moments, "right"))


def _near(known: Floats, moments: Floats, reach: float) -> Floats:
    return np.nan_to_num(_places(known, moments + reach) - _places(known, moments - reach))


def _log_count(counts: Floats) -> Floats:
    """0 for what is negative or unknown."""
    return np.log1p(np.fmax(counts, 0).astype(np.float32))


def _log_gap(seconds: Floats) -> Floats:
    return _log_count(seconds / 600)
