"""Find what a tag among tests is about, where that is less than the end of its link.

The parser gives each line to the function, class or file around it. A tag on a statement that
generates a test, or on a test within a test, must not be verified by the other tests there.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from tracemend.audit.verification.catalog import CodeFile, DeclaredTest

_COMMENT_OR_ATTRIBUTE = re.compile(r"\s*(?:#(?!\s*include|\[[\w:]*test)|//|/?\*|@)")
_STATED_SCOPE = re.compile(r"\bscope\s*=\s*(?:file|class)\b")  # as StrictDoc writes it
_MACRO = re.compile(r"\s*(?:[a-z][\w:]*!|(?!\w*GROUP\b)[A-Z][A-Z0-9_]+)\s*[({\[]")
_ASSIGNED_TEST = re.compile(r"\s*(test\w*)\s*=\s*(?:lambda\b|[\w.]+\s*(?:\(|#|$))")
_GENERATING_CALL = re.compile(
    r"\s*(?:setattr\(|globals\(\)|for[ (]|[\w.]*(?i:test|case|behave|foreach)\w*\()"
)
_FIRST_ARGUMENTS = re.compile(r"[^(]*\(\s*(\w+)(?:\s*,\s*(\w+))?")
_NESTED_TEST = re.compile(r"\s+(?:(?:async )?def (test\w*)|#\[[\w:]*test\]|it\()")


class Stray(Enum):
    """What a tag stands on, if that is no test with a name."""

    UNREPORTED_TEST = auto()  # it needs a result, and no case can give it one
    NO_TEST = auto()  # like a helper, it verifies nothing and hinders nothing


class LinkEnd(NamedTuple):
    """A file, class or function that a tag's link ends at."""

    id: str
    file: CodeFile
    first_line: int  # 0 for a file
    tests: Sequence[DeclaredTest]  # those within it


def narrow_tag(end: LinkEnd, line: int, reported: Collection[str]) -> str | Stray:
    """Return the id of what the tag on a line needs. Usually, that is the end of its link."""
    file = end.file
    if not end.first_line < line <= len(file.lines) or _STATED_SCOPE.search(file.lines[line - 1]):
        return end.id
    own = [test for test in end.tests if not test.origin and not test.is_plain_function]
    if not own and file.language not in ("python", "rust"):
        return end.id  # its framework is not known
    if len(own) == 1 and own[0].id == end.id:
        return Stray.UNREPORTED_TEST if _is_in_nested_test(own[0], line) else end.id
    for statement in _statements_at(file, line, end.first_line):
        if assigned := _ASSIGNED_TEST.match(statement):
            return file.name_generated_test(assigned[1])
        if _MACRO.match(statement):
            found = _FIRST_ARGUMENTS.match(statement)  # one of which may name its test
            ids = map(file.name_generated_test, found.groups() if found else ())
            return next((id for id in ids if id in reported), Stray.UNREPORTED_TEST)
        if own and _GENERATING_CALL.match(statement):
            return Stray.UNREPORTED_TEST
    is_in_header = all(line < test.first_line for test in own)
    return end.id if is_in_header else Stray.NO_TEST


def _is_in_nested_test(test: DeclaredTest, line: int) -> bool:
    """Whether a line is in or above a test that another test defines and does not call."""
    nested = filter(None, map(_NESTED_TEST.match, _statements_at(test.file, line, test.first_line)))
    return any(
        not found[1] or len(re.findall(rf"\b{found[1]}\b", test.text)) == 1 for found in nested
    )


def _statements_at(file: CodeFile, line: int, after: int) -> Iterator[str]:
    """Yield the first line of the statement that a line is on or above, and of those around it."""
    lines = file.lines
    below = (text for text in lines[line - 1 :] if not _COMMENT_OR_ATTRIBUTE.match(text))
    yield next(below, "")
    indent = _measure_indent(lines[line - 1])
    for text in reversed(lines[after : line - 1]):
        if not indent:
            return
        is_code = text.strip() and not _COMMENT_OR_ATTRIBUTE.match(text)
        if is_code and _measure_indent(text) < indent:
            indent = _measure_indent(text)
            yield text


def _measure_indent(text: str) -> int:
    return len(text) - len(text.lstrip())
