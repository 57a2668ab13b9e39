"""List the definitions in one file's text, with unique names and their lines."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tracemend.readers.code.comments import Lines
from tracemend.readers.code.languages import SCANNERS
from tracemend.readers.code.syntax import Definition, Found

# Minified code has no lines to link to.
_MAX_MEAN_LINE_BYTES = 1000
_MAX_USES_OF_A_LINE = 10  # on average, by functions that share it


class Entry(NamedTuple):
    """One definition, or disabled code. `FunctionIndex.in_files` describes the fields."""

    name: str | None
    kind: str
    parent: str | None
    start: int
    first: int
    last: int
    signature: str | None
    report_names: list[list[str]] | None
    bases: list[str] | None


class _Place(NamedTuple):
    top: int  # the line on which the definition's own node starts
    first: int
    last: int
    found: Found | None  # None for disabled code


def outline(text: str, extension: str, is_test_file: bool) -> list[Entry]:
    """List a file's definitions by their first lines. A class precedes its members."""
    source = text.encode()
    if len(source) > _MAX_MEAN_LINE_BYTES * (source.count(b"\n") + 1):
        return []
    scan = SCANNERS[extension](source, is_test_file)
    lines = Lines(source, scan.comments, scan.attributes)
    places = _place(scan.definitions, lines)
    used = sum(lines.size(p.top, p.last) for p in places if p.found and _is_function(p.found))
    if used > _MAX_USES_OF_A_LINE * len(source):
        return []
    live = [place.found for place in places if place.found]
    names = dict(zip((id(found.definition) for found in live), _unique_names(live), strict=True))
    replacing = {_name(found): found for found in live if found.definition.replaces}
    entries, previous = [], -1
    for top, first, last, found in places:
        numbers = lines.leading_start(top, previous) + 1, first + 1, last + 1
        previous = max(previous, top if found and not _is_function(found) else last)
        if not found:
            entries.append(Entry(None, "disabled", None, *numbers, None, None, None))
            continue
        own = found.definition
        parents = [names[id(owner)] for owner in found.owners if id(owner) in names]
        is_replaced = own.kind == "test" and replacing.get(_name(found), found).span > found.span
        entry = Entry(
            names[id(own)],
            own.kind,
            parents[-1] if parents else None,
            *numbers,
            signature=own.signature,
            report_names=[] if is_replaced else _report_names(found),
            bases=list(own.bases) if own.kind == "class" else None,
        )
        entries.append(entry)
    return entries


def _place(definitions: Sequence[Found], lines: Lines) -> list[_Place]:
    """Put the definitions and the disabled code in order. What is inside a function is its own."""
    live, disabled = [], [_Place(a, a, b, None) for a, b in lines.commented_out()]
    for found in definitions:
        numbers = lines.at(found.span[0]), lines.at(found.own_start), lines.at(found.span[1] - 1)
        if found.definition.kind == "disabled":
            disabled.append(_Place(*numbers, None))
        else:
            live.append(_Place(*numbers, found))
    functions = [place for place in live if place.found and _is_function(place.found)]
    tops = [place.top for place in functions]
    for place in disabled:
        before = bisect_right(tops, place.top)
        if not before or functions[before - 1].last < place.top:
            live.append(place)
    return sorted(live, key=lambda place: place.top)


def _is_function(found: Found) -> bool:
    return found.definition.kind != "class"


def _path(found: Found) -> list[Definition]:
    """List a definition's owners and itself. No runner puts a namespace in a test's name."""
    is_test = found.definition.kind == "test"
    owners = (owner for owner in found.owners if not (is_test and owner.kind == "namespace"))
    return [*owners, found.definition]


def _name(found: Found) -> str:
    parts = (part for step in _path(found) if step.kind != "package" for part in step.name)
    return " ".join(".".join(parts).split())


def _unique_names(definitions: Sequence[Found]) -> list[str]:
    """Add signatures to the names that are shared, and numbers to those that still are."""
    names = list(map(_name, definitions))
    signatures = [found.definition.signature for found in definitions]
    variants = Counter(name for name, _ in set(zip(names, signatures, strict=True)))
    unique: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name, signature in zip(names, signatures, strict=True):
        base = name if signature is None or variants[name] == 1 else f"{name}({signature})"
        copies[base] += 1
        while (numbered := f"{base}#{copies[base]}" if copies[base] > 1 else base) in unique:
            copies[base] += 1
        unique[numbered] = None
    return list(unique)


def _report_names(found: Found) -> list[list[str]] | None:
    """List the declared name, and then the name with each of its display names."""
    if found.definition.kind == "function":
        return None
    *owners, own = _path(found)
    declared = [part for step in (*owners, own) for part in step.name]
    shown = [part for owner in owners for part in owner.display_names[:1] or owner.name]
    endings = [[name] for name in own.display_names] or [list(own.name)]
    return [declared, *(shown + ending for ending in endings if shown + ending != declared)]
