"""Find the words in which two versions of a text differ."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import Literal, NamedTuple, TypeAlias

SpanKind: TypeAlias = Literal["same", "removed", "added"]

# A number, a word, or one other character, with the space after it. Chinese and Japanese have no
# spaces, so each of their characters is a word.
_WORD = re.compile(r"\s*(?:\d+(?:[.,]\d+)+|[^\W\u3040-\u30ff\u3400-\u9fff]+|[<>=!]=|\S)\s*|\s+")

# Matching is quadratic, so beyond this many words or lines the commonest ones are not looked for.
_MAX_EXACT_LENGTH = 1000
_MAX_MATCHED_WORDS = 20_000
# A rewritten passage shares a few small words with the old one by chance. Marking them is noise.
_MIN_SHARED_WORDS, _SHORT_PASSAGE = 0.3, 8
_MAX_JOINED_GAP = 12  # characters
_CONTEXT_CHARACTERS, _CONTEXT_LINES = 160, 2


class Span(NamedTuple):
    """A stretch of text that both versions have, or only the earlier, or only the later one."""

    kind: SpanKind
    text: str


class _Block(NamedTuple):
    """Some words or lines in both versions."""

    is_same: bool
    before: str
    after: str

    @property
    def size(self) -> int:
        return max(len(self.before), len(self.after))


def diff_words(before: str, after: str) -> list[Span]:
    """Divide two versions of a text into the stretches that are the same, removed and added.

    White space is ignored, and taken from the later version, unless nothing else differs.
    """
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    if before.split() == after.split():
        return _join(_as_spans(_match(old, new, old, new)))
    spans: list[Span] = []
    for is_same, removed, added in _match(old, new, _stripped(old), _stripped(new)):
        if not is_same:
            spans += _diff_passage(removed, added)
        else:  # A line that is now the last keeps its end, to part it from those that are gone.
            lacks_end = removed.endswith("\n") and not added.endswith("\n")
            spans.append(Span("same", added + "\n" * lacks_end))
    return _join(spans)


def trim_context(spans: Sequence[Span]) -> list[Span]:
    """Cut each long stretch that is the same down to its ends, with `…` for the rest."""
    trimmed = []
    for place, span in enumerate(spans):
        head = _context_at_start(span.text) if place else ""
        tail = _context_at_end(span.text) if place < len(spans) - 1 else ""
        left_out = span.text[len(head) : len(span.text) - len(tail)]
        if span.kind == "same" and len(left_out) > _CONTEXT_CHARACTERS // 2:
            gap = "\n…\n" if "\n" in left_out else " … "
            gap = gap if head else gap.lstrip()
            span = Span("same", head + (gap if tail else gap.rstrip()) + tail)
        trimmed.append(span)
    return trimmed


def _diff_passage(before: str, after: str) -> Iterable[Span]:
    """Compare some lines that were replaced by others, word by word."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    whole = [Span("removed", before), Span("added", after)]
    if len(old) + len(new) > _MAX_MATCHED_WORDS:
        return whole
    blocks = list(_match(old, new, _stripped(old), _stripped(new)))
    shared = sum(len(_WORD.findall(text)) for is_same, _, text in blocks if is_same)
    shorter = min(len(old), len(new))
    is_rewritten = shorter > _SHORT_PASSAGE and shared < _MIN_SHARED_WORDS * shorter
    return whole if is_rewritten else _as_spans(_align_spaces(_join_near(blocks)))


def _join_near(blocks: Iterable[_Block]) -> list[_Block]:
    """Make one change of two that only a few words part, if each is longer than those words."""
    joined: list[_Block] = []
    for block in blocks:
        joined.append(block)
        while len(joined) >= 3 and not block.is_same:
            first, between, last = joined[-3:]
            if between.size > min(first.size, last.size, _MAX_JOINED_GAP):
                break
            before = first.before + between.before + last.before
            joined[-3:] = [_Block(False, before, first.after + between.after + last.after)]
    return joined


def _align_spaces(blocks: list[_Block]) -> list[_Block]:
    """Give the space before a change to that change, if the two versions differ in it."""
    for place, (same, change) in enumerate(pairwise(blocks)):
        old, new = (text[len(text.rstrip()) :] for text in (same.before, same.after))
        if same.is_same and bool(old) != bool(new):
            blocks[place] = _Block(True, same.before.rstrip(), same.after.rstrip())
            blocks[place + 1] = _Block(False, old + change.before, new + change.after)
    return blocks


def _match(
    old: Sequence[str], new: Sequence[str], old_keys: Sequence[str], new_keys: Sequence[str]
) -> Iterator[_Block]:
    """Yield for each block of pieces whether their keys are the same, and both its texts."""
    matcher = SequenceMatcher(None, old_keys, new_keys, autojunk=len(new) > _MAX_EXACT_LENGTH)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        before, after = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        yield _Block(tag == "equal", before, after)


def _as_spans(blocks: Iterable[_Block]) -> Iterator[Span]:
    for is_same, removed, added in blocks:
        if is_same:
            yield Span("same", added)
        else:
            yield from (Span("removed", removed), Span("added", added))


def _join(spans: Iterable[Span]) -> list[Span]:
    groups = groupby((span for span in spans if span.text), key=lambda span: span.kind)
    return [Span(kind, "".join(span.text for span in group)) for kind, group in groups]


def _stripped(pieces: Iterable[str]) -> list[str]:
    return [piece.strip() for piece in pieces]


def _context_at_start(text: str) -> str:
    lines = "\n".join(text.split("\n", _CONTEXT_LINES + 1)[: _CONTEXT_LINES + 1])
    if len(lines) <= _CONTEXT_CHARACTERS:
        return lines
    return lines[:_CONTEXT_CHARACTERS].rsplit(" ", 1)[0]


def _context_at_end(text: str) -> str:
    return _context_at_start(text[::-1])[::-1]
