"""Describe a range's impact for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tracemend.audit.impact.changes import Change, Status
from tracemend.audit.impact.report import Impact
from tracemend.output.differences import format_difference

_SHOWN_ITEMS, _SHOWN_OTHERS, _SHOWN_REACHED = 30, 10, 4


def describe_impact(impact: Impact) -> Iterator[str]:
    """Yield the changes of each level, the links gained and lost, and the tests to run again."""
    for level, changes in impact.changes.items():
        yield f"  {level}: {format_tally(changes)}"
        ordered = sort_by_importance(changes, impact)
        shown = _SHOWN_ITEMS if any(c.part.is_prose for c in changes) else _SHOWN_OTHERS
        entries = (_describe_change(change, impact) for change in ordered[:shown])
        yield from _list_entries(list(entries), len(changes))
    for relation in impact.relations:
        if relation.gained or relation.lost:
            gained, lost = len(relation.gained), len(relation.lost)
            yield f"  links of {relation.title}: {gained:,} gained, {lost:,} lost"
            lines = [f"lost  {source} → {target}" for source, target in relation.lost]
            lines += [f"gained  {source} → {target}" for source, target in relation.gained]
            yield from _list_entries([[line] for line in lines[:_SHOWN_OTHERS]], len(lines))
    tests = impact.test_table["id"]
    yield f"  test cases to run again: {len(tests):,}"
    yield from _list_entries([[id] for id in tests[:_SHOWN_OTHERS]], len(tests))


def sort_by_importance(changes: Sequence[Change], impact: Impact) -> list[Change]:
    """Put first the changes that reach something by a link, and among them the edits."""
    return sorted(changes, key=lambda c: (not impact.reached_by(c), list(Status).index(c.status)))


def format_tally(changes: Sequence[Change]) -> str:
    """Count changes by their status: `2 changed, 1 added`."""
    counts = Counter(change.status for change in changes)
    return ", ".join(f"{counts[s]:,} {s}" for s in Status if counts[s]) or "no changes"


def _describe_change(change: Change, impact: Impact) -> list[str]:
    former = change.former_id and f"(was {change.former_id})"
    lines = ["  ".join(filter(None, (change.status, change.id, change.part.title, former)))]
    if change.status is Status.CHANGED and change.part.is_prose:
        lines += format_difference(change.words, ("before", "after"))
    if reached := impact.list_reached(change):
        more = f" and {len(reached) - _SHOWN_REACHED:,} more" if reached[_SHOWN_REACHED:] else ""
        lines.append(f"reaches {', '.join(node.id for node in reached[:_SHOWN_REACHED])}{more}")
    return lines


def _list_entries(entries: Sequence[Sequence[str]], total: int) -> Iterator[str]:
    for line, *details in entries:
        yield f"{'':8}· {line}"
        yield from (f"{'':12}{detail}" for detail in details)
    if total > len(entries):
        yield f"{'':8}… and {total - len(entries):,} more; --format json lists all"
