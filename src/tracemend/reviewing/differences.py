"""Describe how the ends of a pair have changed: since it was accepted, or within the range."""

from collections.abc import Iterator
from typing import Any

from tracemend.core.differences import Span, diff_words, trim_context
from tracemend.core.options import Side
from tracemend.decisions.accepted_text import ChangedEnd, LinkIds, compare_accepted
from tracemend.reviewing.relation import RelationReview


def describe_differences(
    review: RelationReview, ends: dict[Side, dict[str, Any]]
) -> dict[Side, list[dict[str, Any]]]:
    """Return for each of two described artifacts the `heading` and `columns` of each difference."""
    changed = _compare_with_accepted(review, (ends["source"]["id"], ends["target"]["id"]))

    def describe(side: Side, identifier: str, is_code: bool) -> Iterator[dict[str, Any]]:
        if end := changed.get(side):  # what a person approves, so nothing else distracts from it
            columns = _to_columns(end.before, end.after, ("Accepted", "Today"), is_code)
            yield {"heading": "Changed since it was accepted", "columns": columns}
        elif review.range:
            for edit in review.range.list_edits(side, identifier):
                part = "" if edit.id == identifier else f": {edit.part.name}"
                heading = f"{edit.status.value.capitalize()} in {review.range.title}{part}"
                columns = _to_columns(edit.before, edit.after, ("Before", "After"), is_code)
                yield {"heading": heading, "columns": columns}

    return {
        side: list(describe(side, end["id"], end["is_code"] or end["kind"] == "commit"))
        for side, end in ends.items()
    }


def _compare_with_accepted(review: RelationReview, ids: LinkIds) -> dict[Side, ChangedEnd]:
    state = review.state()
    if state.known.links.filter(source=ids[0], target=ids[1], status="suspect").is_empty():
        return {}
    return {end.side: end for end in compare_accepted(review.applier, state.decisions, [ids])[ids]}


def _to_columns(
    before: str | None, after: str, names: tuple[str, str], is_code: bool
) -> list[dict[str, Any]]:
    """Set two versions of prose side by side. Code is too wide for that, and gets one column."""
    if before is None:
        return []
    old, new = Span("removed", names[0]), Span("added", names[1])
    words = trim_context(diff_words(before, after))
    if is_code:
        return [{"name": [old, Span("same", " "), new], "words": words, "is_code": True}]
    return [
        {"name": [name], "words": [span for span in words if span.kind in ("same", name.kind)]}
        for name in (old, new)
    ]
