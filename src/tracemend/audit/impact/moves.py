"""Find which of the parts that are gone reappear under another id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from itertools import pairwise

from tracemend.audit.impact.parts import Part, PartKind

# The share of its terms that an edited part must keep, to count as the same one.
_MIN_SIMILARITY, _MIN_SIMILARITY_OF_NAMESAKES = 0.5, 0.3
_MIN_SHARED_TERMS = 5  # for a function, as an empty one is like any other
_MAX_HOLDERS = 30  # of a term, for it to lead to candidates
_MAX_CANDIDATES = 5

_WORD = re.compile(r"\w+")
_REVISED_ID = re.compile(r"(.*~.*)~\d+")


def pair_by(
    key: Callable[[Part], Hashable | None], gone: list[Part], new: list[Part]
) -> dict[Part, Part]:
    """Pair the parts that have the same key, in their order, and take them out of both lists."""
    waiting = defaultdict(list)
    for part in reversed(new if gone else ()):
        waiting[key(part)].append(part)
    waiting.pop(None, None)
    pairs = {part: found.pop() for part in gone if waiting and (found := waiting.get(key(part)))}
    _remove_paired(pairs, gone, new)
    return pairs


def find_moves(gone: list[Part], new: list[Part]) -> dict[Part, Part]:
    """Pair the parts that were moved, renamed or renumbered, and take them out of both lists."""
    pairs = pair_by(lambda part: without_revision(part.id) if part.is_prose else None, gone, new)
    pairs |= _pair_alike(lambda part: part.short_name, gone, new)
    pairs |= _pair_alike(lambda part: part.path, gone, new)
    pairs |= pair_by(lambda part: part.content if part.is_prose else None, gone, new)
    return pairs | _pair_similar(gone, new)


def without_revision(id: str) -> str | None:
    """Return an OpenFastTrace id without its revision, or None for any other id."""
    return found[1] if (found := _REVISED_ID.fullmatch(id)) else None


def _pair_alike(key: Callable[[Part], str], gone: list[Part], new: list[Part]) -> dict[Part, Part]:
    """Pair the parts with the same key and content. The key spares most parts the comparison."""
    shared = set(map(key, gone)) & set(map(key, new))

    def key_with_content(part: Part) -> Hashable | None:
        return (key(part), part.content) if key(part) in shared and part.text else None

    return pair_by(key_with_content, gone, new)


def _pair_similar(gone: list[Part], new: list[Part]) -> dict[Part, Part]:
    """Pair the most similar first. Only parts that share uncommon terms are compared."""
    if not (gone and new):
        return {}
    terms = {part: _list_terms(part) for part in (*gone, *new)}
    holders = defaultdict(list)
    for part in new:
        for term in terms[part]:
            holders[term].append(part)
    scored = []
    for part in gone:
        lists = (holders.get(term, ()) for term in sorted(terms[part]))
        shared = Counter(other for found in lists if len(found) <= _MAX_HOLDERS for other in found)
        for other, _ in shared.most_common(_MAX_CANDIDATES):
            common = len(terms[part] & terms[other])
            if part.holder and common < _MIN_SHARED_TERMS:
                continue
            similarity = common / len(terms[part] | terms[other])
            if _may_be_same(part, other) and similarity >= _needed_similarity(part, other):
                scored.append((similarity, part, other))
    pairs: dict[Part, Part] = {}
    taken = set()
    for _, part, other in sorted(scored, key=lambda entry: -entry[0]):
        if part not in pairs and other not in taken:
            pairs[part] = other
            taken.add(other)
    _remove_paired(pairs, gone, new)
    return pairs


def _list_terms(part: Part) -> set[str]:
    """Return a file's lines, as git compares them, or else words and pairs of words."""
    if part.kind is PartKind.FILE:
        return set(map(str.strip, part.body.split("\n"))) - {""}
    words = _WORD.findall(f"{part.title} {part.body}")
    return {*words, *map(" ".join, pairwise(words))}


def _may_be_same(part: Part, other: Part) -> bool:
    return part.kind is other.kind or {part.kind, other.kind} == {PartKind.FUNCTION, PartKind.TEST}


def _needed_similarity(part: Part, other: Part) -> float:
    names = [each.title if each.is_prose else each.short_name for each in (part, other)]
    return _MIN_SIMILARITY_OF_NAMESAKES if names[0] and names[0] == names[1] else _MIN_SIMILARITY


def _remove_paired(pairs: dict[Part, Part], gone: list[Part], new: list[Part]) -> None:
    taken = set(pairs.values())
    gone[:] = [part for part in gone if part not in pairs]
    new[:] = [part for part in new if part not in taken]
