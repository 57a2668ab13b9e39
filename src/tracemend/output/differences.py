"""Show in a terminal how two versions of a text differ."""

from collections.abc import Iterator, Sequence

from tracemend.core.differences import Span, SpanKind

_MAX_LINES, _MAX_WORD_CHANGES = 6, 5
_MAX_LINE_LENGTH, _MAX_PHRASE_LENGTH, _LEAD = 240, 40, 80  # in characters


def format_difference(spans: Sequence[Span], labels: tuple[str, str]) -> Iterator[str]:
    """Yield the changed lines of each version under its label, and then the changed words."""
    width = max(map(len, (*labels, "words"))) + 2
    changed = _list_changed_lines(spans, "removed"), _list_changed_lines(spans, "added")
    for label, lines in zip(labels, changed, strict=True):
        more = [f"… and {len(lines) - _MAX_LINES:,} more lines"] if len(lines) > _MAX_LINES else []
        for place, line in enumerate([*lines[:_MAX_LINES], *more] or ["(nothing)"]):
            yield ("" if place else f"{label}:").ljust(width) + line
    if all(changed) and (words := list(_describe_changes(spans))):
        more = ["…"] if len(words) > _MAX_WORD_CHANGES else []
        yield "words:".ljust(width) + "; ".join([*words[:_MAX_WORD_CHANGES], *more])


def _list_changed_lines(spans: Sequence[Span], own: SpanKind) -> list[str]:
    """List one version's lines in which words were removed or added."""
    text = ""
    places: list[int] = []
    for kind, part in spans:
        if kind == own:
            places += _line_starts(part, len(text))
        # Whole lines that only the other version has leave this one's lines as they are.
        elif kind != "same" and not (part.endswith("\n") and text[-1:] in ("", "\n")):
            places.append(len(text))
        text += part if kind in ("same", own) else ""
    columns: dict[int, int] = {}  # of the first change, by the start of its line
    for place in places:
        start = text.rfind("\n", 0, place) + 1
        columns.setdefault(start, place - start)
    ends = {start: (text.find("\n", start) + 1 or len(text) + 1) - 1 for start in columns}
    lines = (_cut_around(text[start : ends[start]], column) for start, column in columns.items())
    return [line for line in lines if line.strip()]


def _line_starts(text: str, offset: int) -> Iterator[int]:
    for line in text.splitlines(keepends=True):
        yield offset
        offset += len(line)


def _cut_around(line: str, column: int) -> str:
    if len(line) > _MAX_LINE_LENGTH and column > _LEAD:
        line = "…" + line[column - _LEAD :]
    return _shorten(line.rstrip(), _MAX_LINE_LENGTH)


def _describe_changes(spans: Sequence[Span]) -> Iterator[str]:
    """Yield each change like `"2" → "5"`, `added "not"` or `removed "only"`."""
    spans = [span for span in spans if span.text.strip() or span.kind == "same"]
    phrases = [f'"{_shorten(" ".join(span.text.split()), _MAX_PHRASE_LENGTH)}"' for span in spans]
    kinds = [span.kind for span in spans]
    for place, span in enumerate(spans):
        if span.kind == "same":
            continue
        if kinds[place : place + 2] == ["removed", "added"]:
            yield f"{phrases[place]} → {phrases[place + 1]}"
        elif kinds[max(place - 1, 0) : place + 1] != ["removed", "added"]:
            yield f"{span.kind} {phrases[place]}"


def _shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
