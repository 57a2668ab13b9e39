"""Read ranges of ids, such as `REQ-1..REQ-3`, and list the ids within them."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable

from tracemend.readers.tools.base import RANGE_SIGN

_MAX_ID_LENGTH = 80
_NUMBERED = re.compile(r"(?P<prefix>.*?[^\d._-][._-]?)(?P<number>\d{1,18}(?:[._-]\d{1,18})*)")
_LAST = re.compile(
    rf"`?(?P<sign>{RANGE_SIGN}|-(?=[A-Za-z]))`?"
    r"(?P<prefix>[A-Za-z][A-Za-z_.-]{0,60}?)?(?P<number>\d+(?:[._-]\d+)*+)(?![A-Za-z0-9])"
)
# `REQ-1 to 3` ends here, and `REQ-1 to 3 decimals` is no range.
_GOES_ON = re.compile(r" ?[\w%°]")
_MOVES = re.compile(r"(?i)\b(?:mov|renam|renumber|chang|map|link|trac|merg)\w*(?: from)? `?$")


def read_range_end(first: str, before: str, after: str) -> tuple[str, int] | None:
    """Return the last id of a range that starts at `first`, and how much of `after` it takes.

    `REQ-1-3` is an id of its own, and `moved REQ-1 to REQ-3` is no range.
    """
    start, found = _NUMBERED.fullmatch(first[:_MAX_ID_LENGTH]), _LAST.match(after)
    if not (start and found) or (found["sign"] == " to " and _MOVES.search(before)):
        return None
    if found["prefix"]:
        last = found["prefix"] + found["number"]
    elif found["sign"].startswith(" ") and _GOES_ON.match(after, found.end()):
        return None
    else:  # the numbers take the place of as many at the end: `SRS-4.1..3`
        parts, given = re.split(r"(?<=[._-])", start["number"]), _numbers(found["number"])
        last = start["prefix"] + "".join(parts[: -len(given)]) + found["number"]
    low, high = _position(first), _position(last)
    is_range = low and high and low[0] == high[0] and low[1] < high[1]
    return (last, found.end()) if is_range else None


class IdSeries:
    """Numbered ids in order, by their prefix and by how many numbers they have."""

    def __init__(self, names: Iterable[str]) -> None:
        self._series: dict[tuple[str, int], list[tuple[tuple[int, ...], str]]] = defaultdict(list)
        for name in set(names):
            if position := _position(name):
                self._series[position[0]].append((position[1], name))
        for members in self._series.values():
            members.sort()

    def between(self, first: str, last: str) -> list[str]:
        """Return the ids from one to the other. Gaps in the numbering are no fault."""
        if not ((low := _position(first)) and (high := _position(last))):
            return []
        members = self._series.get(low[0], [])
        start = bisect_left(members, low[1], key=lambda member: member[0])
        stop = bisect_right(members, high[1], key=lambda member: member[0])
        return [name for _, name in members[start:stop]]

    def expand(self, written: str) -> list[str]:
        """Return the ids that `REQ-1..REQ-3` means, with both ends. Any other name means itself."""
        first, dots, rest = written.partition("..")
        if not (dots and (end := read_range_end(first, "", dots + rest))):
            return [written]
        return [first, *self.between(first, end[0]), end[0]]


def _position(name: str) -> tuple[tuple[str, int], tuple[int, ...]] | None:
    """Return an id's series and its place in it."""
    if len(name) > _MAX_ID_LENGTH or not (found := _NUMBERED.fullmatch(name)):
        return None
    numbers = _numbers(found["number"])
    return (re.sub(r"[._-]", "", found["prefix"].upper()), len(numbers)), tuple(map(int, numbers))


def _numbers(text: str) -> list[str]:
    return re.split(r"[._-]", text)
