"""Decide which lines above a definition belong to it, and find code that is commented out."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from tracemend.readers.code.syntax import Span

_LICENCE = re.compile(
    rb"copyright|spdx-|licen[sc]ed (?:under|to)|all rights reserved|\(c\) \d|\xc2\xa9"
    rb"|[@\\](?:file|module|license|packageDocumentation)|coding[:=]|scope\s*=\s*file",
    re.IGNORECASE,
)
_CONDITION = re.compile(rb"\s*#\s*(?:if|el|endif|pragma warning)")
_DOC_LINE = re.compile(rb"\s*(?:///(?!/)|//!)")
_LINE_MARKER = re.compile(rb"^\s*(//+|#)")
_MARKER = re.compile(rb"^(\s*)(?://+|/\*+|\*(?!/)|#+(?!\[)~?)|\*/\s*$")
_NOT_CODE = re.compile(rb""""(?:[^"\\]|\\.)*+"|(?<![<&])'(?:[^'\\]|\\.)*+'|(?:^|\s)(?://|/\*).*""")

# How a definition starts, in any of the languages.
_TEST_CALL = re.compile(rb"""[xf]?(?:it|test|describe|context|suite)(?:\.\w+)*\((?:['"`\[]|$)""")
_TEST_MARK = re.compile(
    rb"[A-Z_]*(?:TEST|SCENARIO)[A-Z_]*\s?\(|(?:\w+ ){1,3}[tT]est\w*\s?\("
    rb"|@\w*Test|@pytest|#\[[\w:]*test|\[(?:Fact|Theory|Test|InlineData)"
)
_HEAD = re.compile(
    rb"(?!(?:if|else|for|while|switch|return)\b)"
    rb"(?:[\w<>\[\],.*&:?@#]++ +){0,8}[*&~]*(?:\([^()]*\) )?(?:[\w:.]+(?:<[^()]*>)?|`[^`]*`) ?\("
    rb"|(?:\w+ ){0,3}(?:class|impl|mod) \w"
    rb"|(?:export )?const \w+ = (?:async )?(?:\(|function)"
)
_PYTHON_HEAD = re.compile(rb"(?:async )?def \w+\(|class \w+[(:]")
_MAX_HEAD_LINES = 12
_MAX_SEARCHES = 20  # through the same lines, for the end of a definition that has none
_MAX_HEAD_BYTES = 300


class _CommentLine(NamedTuple):
    number: int
    indent: int  # as it would be without the comment's marker
    code: bytes  # without the marker, and empty in a doc comment


class Lines:
    """A file's lines, counted from 0, and which of them hold only comments or attributes."""

    def __init__(self, source: bytes, comments: Sequence[Span], attributes: Sequence[Span]) -> None:
        self._source, self._lines = source, source.split(b"\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._comments: dict[int, int] = {}  # for each line, the first line of its comment
        self._attributes: set[int] = set()
        self._mark(comments, attributes)

    def at(self, byte: int) -> int:
        """Return the line that a byte is on."""
        return bisect_right(self._starts, byte) - 1

    def size(self, first: int, last: int) -> int:
        """Count the bytes on some lines."""
        return self._starts[last + 1] - self._starts[first]

    def leading_start(self, line: int, previous: int) -> int:
        """Return the first line of the comments and attributes above a line.

        `previous` is the last line that belongs to something else. Above a file's first definition
        it is -1. There, a blank line or a licence ends the search, as they mark the file's header.
        """
        start = line
        for number in range(line - 1, previous, -1):
            if number in self._attributes or number in self._comments:
                start = number
            elif self._lines[number].strip():
                if not _CONDITION.match(self._lines[number]):
                    break
            elif previous < 0 and number - 1 not in self._attributes:
                break
        return start if previous >= 0 else self._after_licence(start, line)

    def commented_out(self) -> Iterator[tuple[int, int]]:
        """Yield the first and the last line of each definition that is commented out."""
        for block in self._comment_blocks():
            is_python = self._lines[block[0].number].lstrip().startswith(b"#")
            find_end = _find_indented_end if is_python else _find_bracketed_end
            code = [line for line in block if line.code]
            at, prose_indent, searches = 0, _MAX_HEAD_BYTES, 0
            while at < len(code) and searches < _MAX_SEARCHES:
                line = code[at]
                # A function that is indented beyond the text before it is an example.
                is_example = line.indent > prose_indent + 1 and not _is_test(code, at)
                end = None if is_example else find_end(code, at)
                if end is None:
                    prose_indent = min(prose_indent, line.indent)
                elif end == len(code):
                    searches += 1
                else:
                    yield line.number, code[end].number
                    at = end
                at += 1

    def _mark(self, comments: Sequence[Span], attributes: Sequence[Span]) -> None:
        source, starts = self._source, self._starts
        spans = sorted([*((*span, True) for span in comments), *((*s, False) for s in attributes)])
        covered = 0  # the end of the last span that had no code before it on its line
        for index, (start, end, is_comment) in enumerate(spans):
            first, last = self.at(start), self.at(end - 1)
            if is_comment and source[max(starts[first], covered) : start].strip():
                continue
            covered = end
            following = spans[index + 1][0] if index + 1 < len(spans) else len(source)
            has_code_after = bool(source[end : min(starts[last + 1], following)].strip())
            lines = range(first, last + 1 - has_code_after)
            if has_code_after:
                self._comments.pop(last, None)
                self._attributes.discard(last)
            if not is_comment:
                self._attributes.update(lines)
            elif first not in self._attributes and not source.startswith(b"#!/", start):
                self._comments.update(dict.fromkeys(lines, first))

    def _after_licence(self, start: int, line: int) -> int:
        """Move a start down past a licence, and past the line comments that continue it."""
        found = [n for n in range(start, line) if _LICENCE.search(self._lines[n])]
        if not found or (opening := self._comments.get(found[-1])) is None:
            return start
        marker = _LINE_MARKER.findall(self._lines[opening])
        for number in range(found[-1] + 1, line):
            continues = marker and _LINE_MARKER.findall(self._lines[number]) == marker
            if number not in self._comments or not (continues or self._comments[number] == opening):
                return number
        return line

    def _comment_blocks(self) -> Iterator[list[_CommentLine]]:
        """Yield the runs of comments that hold a bracket, and that only blank lines interrupt."""
        runs: list[list[int]] = []
        previous = -1
        for number in self._comments:
            if not runs or any(line.strip() for line in self._lines[previous + 1 : number]):
                runs.append([])
            runs[-1].append(previous := number)
        for run in runs:
            if self._source.find(b"(", self._starts[run[0]], self._starts[run[-1] + 1]) >= 0:
                yield list(map(self._uncomment, run))

    def _uncomment(self, number: int) -> _CommentLine:
        line = self._lines[number][:_MAX_HEAD_BYTES]
        is_in_doc = self._lines[self._comments[number]].lstrip().startswith((b"/**", b"/*!"))
        if _DOC_LINE.match(line) or (is_in_doc and line.lstrip().startswith((b"*", b"/*"))):
            return _CommentLine(number, len(line) - len(line.lstrip()), b"")
        text = _MARKER.sub(rb"\1", line).expandtabs(4)
        return _CommentLine(number, len(text) - len(text.lstrip()), text.strip())


def _is_test(code: Sequence[_CommentLine], at: int) -> bool:
    lines = code[max(at - 2, 0) : at + 1]
    return any(_TEST_CALL.match(line.code) or _TEST_MARK.match(line.code) for line in lines)


def _find_bracketed_end(code: Sequence[_CommentLine], at: int) -> int | None:
    """Return where the definition that starts on a line ends, or None if none starts there.

    The result is past the last line if no end is found.
    """
    is_call = _TEST_CALL.match(code[at].code)
    if not (is_call or _HEAD.match(code[at].code)):
        return None
    depth, has_body = 0, False
    for end in range(at, len(code)):
        text = _NOT_CODE.sub(b"", code[end].code).strip()
        if not (depth or end == at or text.startswith((b"{", b"throws", b":", b"=>"))):
            return None
        has_body = has_body or b"{" in text
        depth += text.count(b"(") + text.count(b"{") - text.count(b")") - text.count(b"}")
        if depth <= 0:
            is_expression = re.search(rb"(?:^|\)\s*)=", text) and _is_test(code, at)
            if (is_call and text.endswith((b")", b";"))) or is_expression:
                return end
            if has_body:
                return end if text.endswith((b"}", b"};")) else _find_aligned_end(code, at)
        if not has_body and end - at > _MAX_HEAD_LINES:
            return None
    return _find_aligned_end(code, at) if depth > 0 else None


def _find_aligned_end(code: Sequence[_CommentLine], at: int) -> int:
    """Find the end of a test by its indentation, where a string in it has unpaired brackets."""
    later = range(at + 1, len(code) if _is_test(code, at) else 0)
    ends = (n for n in later if code[n].indent == code[at].indent and code[n].code[:1] == b"}")
    return next(ends, len(code))


def _find_indented_end(code: Sequence[_CommentLine], at: int) -> int | None:
    """Do the same for Python. A head without a body is only an earlier signature."""
    head, end = code[at], at
    if not _PYTHON_HEAD.match(head.code):
        return None
    while end + 1 < len(code) and (
        code[end + 1].indent > head.indent + 1 or code[end + 1].code.startswith(b")")
    ):
        end += 1
    return end if end > at or re.search(rb"\)[^:]*:\s*\S", head.code) else None
