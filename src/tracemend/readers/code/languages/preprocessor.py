"""Make C, C++ and C# parse without running their preprocessor.

Text is overwritten and never moved, so a node's place in the copy is its place in the file.
"""

import re
from dataclasses import dataclass, field

from tracemend.readers.code.syntax import Prepared, Span

_DIRECTIVE = re.compile(rb"\n[ \t]*(#[ \t]*(\w*)((?:[^\n\\]++|\\[ \t]*\n|\\)*+))")
_NEVER = re.compile(rb"[\s(]*(?:0|false)\b[\s)]*(?:&&[^|]*|//.*)?$")
_LITERAL_OR_COMMENT = re.compile(
    rb"""/(?:/(?:[^\n\\]++|\\.)*+|\*.*?(?:\*/|\Z))"""
    rb"""|"(?:(?<=R")([^\s()\\]{0,16})\(.*?(?:\)\1"|\Z)|(?:[^"\\\n]++|\\.)*+"?)"""
    rb"""|'(?:[^'\\\n]|\\.[0-9a-fA-F]{0,8})'""",
    re.DOTALL,
)
_BRACE = re.compile(rb"[{}]")
_MAX_HEAD_BYTES = 200
_MAX_NESTED_CONDITIONS = 30
_FUNCTION_HEAD_END = re.compile(rb"\)[\s&]*+(?:(?:const|noexcept|override|final)[\s&]*+)*\Z")
_SUITE_HEAD = re.compile(
    rb'TEST_(?:SUITE\s*\(\s*"|GROUP(?:_BASE)?\(|CLASS\()|namespace\s[\w\s:]*\('
)

_ARGUMENTS = rb"\((?:[^();]++|\((?:[^();]++|\([^();]*+\))*+\))*+\)"
# A word in capitals, or one like `__interrupt`. The search is fastest with a plain first letter.
_MACRO = rb"[A-Z_](?<!\w.)(?:[A-Z0-9_]{2,}+|(?<=_)_[a-z_]++)\b"
_MACRO_USE = rb"%s(?:[ \t]*+%s)?+" % (_MACRO, _ARGUMENTS)

# Macros on lines of their own that are no return types, then perhaps one that has a body.
_LEADING_MACROS = re.compile(
    rb"([;{}:])(?<!\W:)((?:\s*+%s(?=[ \t]*+\n)(?!\s*+(?:[{:]|(?!%s)[\w:]++\s*+\()))*+)"
    rb"(?:(\s*+)(%s\s*+%s)(?=\s*+\{)|(?<=[\w)]))" % (_MACRO_USE, _MACRO, _MACRO, _ARGUMENTS)
)
# In each of these, the group ends the match, and is what is removed.
_MISPLACED_MACROS = [
    re.compile(pattern)
    for pattern in (
        # class EXPORT Pump {
        rb"(?:class|struct)\s++((?:%s\s++){1,4})(?=(?!final\b)\w[\w:]*+\s*+(?:final\s*+)?[:{])"
        % _MACRO_USE,
        # void stop() const LOCKS_EXCLUDED(mutex) {
        rb"\)(?:\s*+(?:const|noexcept|override|final))*+((?:\s*+%s){1,4}+)"
        rb"(?=\s*+(?:[{;:]|override|final))" % _MACRO_USE,
        # INLINE int stop(), unlike the type in BOOL const *stop()
        rb"(%s)(?=[ \t]++(?!const\s*+[*&]|operator\b)\w[\w:]*+[\s*&<]++[\w*&])" % _MACRO,
        # INLINE Pump(int speed) : speed(speed) {
        rb"(%s)(?=\s++(?:explicit\s++)?[\w:<>]++\s*+%s\s*+(?:noexcept\s*+)?:(?!:))"
        % (_MACRO, _ARGUMENTS),
        # int WINAPI stop(), unlike the type in static BOOL stop()
        rb"(?:void|int|char|long|short|float|double|bool|_t) ++(%s)(?=\s++[\w:]++\s*+\()" % _MACRO,
        # void stop(char * RESTRICT name)
        rb"\* ?(%s)(?= \w)" % _MACRO,
        # void stop(_In_ int speed)
        rb"(_(?<!\w_)[A-Z][a-z]\w*_\b(?:%s)?)" % _ARGUMENTS,
    )
]

_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


@dataclass
class _Condition:
    """The branches of one `#if`, as far as they were read."""

    starts: list[int] = field(default_factory=list)
    are_disabled: list[bool] = field(default_factory=list)
    is_settled: bool = False  # by an `#if 1`

    def add_branch(self, start: int, test: bytes) -> None:
        self.starts.append(start)
        self.are_disabled.append(self.is_settled or bool(_NEVER.match(test)))
        self.is_settled = self.is_settled or test.strip() in (b"1", b"true")


def resolve_conditions(source: bytes) -> Prepared:
    """Remove the directives and the code under `#if 0`.

    All other branches are kept, unless they are alternatives for a part of a definition.
    """
    copy, disabled = bytearray(source), []
    conditions: list[_Condition] = []
    for directive in _DIRECTIVE.finditer(b"\n" + source):
        start, end, word = directive.start(1) - 1, directive.end() - 1, directive[2]
        _blank(copy, start, end)
        if word.startswith(b"if"):
            conditions.append(_Condition())
        if conditions and word.startswith((b"if", b"el")):
            conditions[-1].add_branch(start, directive[3] if word.endswith(b"if") else b"")
        elif conditions and word == b"endif":
            condition = conditions.pop()
            if len(conditions) < _MAX_NESTED_CONDITIONS:
                disabled += _choose_branches(copy, condition, start)
    return Prepared(bytes(copy), disabled=disabled)


def prepare_c(source: bytes) -> Prepared:
    """Reduce C or C++ to its declarations, without the macros that the grammars would misread."""
    comments: list[Span] = []

    def hide(found: re.Match[bytes]) -> bytes:
        text = found[0]
        if not text.startswith(b"/"):
            return text[:1] + b"_" * (len(text) - 2) + text[:1] if len(text) > 1 else text
        comments.append(found.span())
        return text.translate(_BLANKS)

    resolved = resolve_conditions(_LITERAL_OR_COMMENT.sub(hide, source))
    code = b";" + _empty_bodies(resolved.source)  # the file starts with a statement, too
    code = _LEADING_MACROS.sub(_rewrite_leading_macros, code)
    for pattern in _MISPLACED_MACROS:
        code = pattern.sub(lambda found: found[0].removesuffix(found[1]).ljust(len(found[0])), code)
    return Prepared(code[1:], comments, resolved.disabled)


def _blank(copy: bytearray, start: int, end: int) -> None:
    copy[start:end] = copy[start:end].translate(_BLANKS)


def _choose_branches(copy: bytearray, condition: _Condition, end: int) -> list[Span]:
    """Remove the branches that must not be parsed, and return those that are disabled."""
    spans = list(zip(condition.starts, [*condition.starts[1:], end], strict=True))
    disabled = [span for span, off in zip(spans, condition.are_disabled, strict=True) if off]
    live = [span for span, off in zip(spans, condition.are_disabled, strict=True) if not off]
    partial = [(a, b) for a, b in live if len(live) > 1 and _is_partial(copy[a:b])]
    for start, stop in disabled + partial[1:]:
        _blank(copy, start, stop)
    return disabled


def _is_partial(branch: bytearray) -> bool:
    """Tell whether a branch holds only a part of a definition, such as its head or its body."""
    code = re.sub(rb"//.*", b"", branch).strip()
    is_balanced = code.count(b"{") == code.count(b"}")
    is_only_head = b"}" not in code and code[-1:] not in (b"", b";")
    return not is_balanced or is_only_head or code.startswith((b"{", b";", b"=>"))


def _empty_bodies(source: bytes) -> bytes:
    """Remove the statements of functions. They hold most macros, and take most time to parse."""
    copy, previous, depth, start = bytearray(source), 0, 0, 0
    for brace in _BRACE.finditer(source):
        at, is_opening = brace.start(), brace[0] == b"{"
        if depth:
            depth += 1 if is_opening else -1
            # A body keeps a semicolon, or `void f() {};` would be a variable and its value.
            if not depth and at > start:
                copy[start:at] = b";".ljust(at - start)
            elif not depth and source.startswith(b"{};", at - 1):
                copy[at : at + 2] = b";}"
        elif is_opening:
            head = source[previous:at].rpartition(b";")[2].rstrip()[-_MAX_HEAD_BYTES:]
            if _FUNCTION_HEAD_END.search(head) and not _SUITE_HEAD.search(head):
                depth, start = 1, at + 1
        previous = at
    return bytes(copy)


def _rewrite_leading_macros(found: re.Match[bytes]) -> bytes:
    """Remove macros on lines of their own, and turn one with a body into a function's head."""
    end_of_last, alone, space, head = found.groups(b"")
    if re.match(rb'TEST_SUITE\s*\(\s*"', head):
        head = b"namespace ".ljust(len(head), b"_")
    elif head.startswith((b"TEST_GROUP(", b"TEST_GROUP_BASE(", b"TEST_CLASS(")):
        head = b"struct ".ljust(len(head), b"_")
    elif head:
        head = b"A ".ljust(len(head) - 2, b"_") + b"()"
    return end_of_last + alone.translate(_BLANKS) + space + head
