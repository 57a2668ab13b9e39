"""The issues and requests within the pages and wrappers of a JSON export."""

from collections.abc import Callable, Collection
from typing import TypeAlias

from tracemend.read.grids import Record
from tracemend.read.trackers.nested import NESTED, flat

# The keys under which the services, `gh` and the backup tools put them.
_PAGES = {
    *("issues", "bugs", "items", "value", "results", "records", "data", "repository", "nodes"),
    *("edges", "node", "pulls", "pullRequests", "pull_requests", "merge_requests"),
}
_WRAPPERS = ("issue", "pull", "data")
_AROUND = _PAGES | set(_WRAPPERS)
_ANY = NESTED | _AROUND | {"pull_request", "open_issues"}

Lacking: TypeAlias = Callable[[Record], Collection[str]]  # which of id and title an object lacks


def flat_records(value: Record, lacking: Lacking) -> list[Record]:
    """The issues and requests in one object of a file.

    An object with an id and a title is an issue, even if it has a field called `items` or `data`.
    """
    if _ANY.isdisjoint(value):
        return [value]
    if not _AROUND.isdisjoint(value) and (absent := lacking(value)):
        inside = _records_inside(value, lacking)
        is_page = "id" in absent and any(type(value.get(key)) in (list, dict) for key in _PAGES)
        if inside or is_page:
            return inside
    is_milestone = "open_issues" in value and "closed_issues" in value  # it has a number too
    return [] if is_milestone else [flat(value)]


def _records_inside(value: Record, lacking: Lacking) -> list[Record]:
    # What has an id of its own, such as an event, only refers to its `issue`.
    keys, records = _AROUND if "id" in lacking(value) else _PAGES, list[Record]()
    for key, inner in value.items():
        if type(inner) is list and key in _PAGES:
            for item in inner:
                records += flat_records(item, lacking) if type(item) is dict else ()
        elif type(inner) is dict and key in keys:
            absent = lacking(inner)
            deeper = _records_inside(inner, lacking) if absent else []
            if deeper or len(absent) > 1 or key == "repository":
                records += deeper
            elif key in _WRAPPERS:  # its comments and events stand beside it
                return [flat({k: v for k, v in value.items() if k not in (key, "type")} | inner)]
            else:
                records.append(flat(inner))
    return records
