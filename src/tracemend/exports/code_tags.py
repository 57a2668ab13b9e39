"""Word a link as a tag in a project's own style, and put it where that style's tool looks."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import Enum
from pathlib import PurePath
from typing import NamedTuple

from tracemend.readers.tools.base import OFT_ID, ToolFormat, normalize_relation

_SUFFIXES_BY_COMMENT = {
    "// {}": "c cc cpp cxx h hh hpp hxx ino java kt kts scala groovy cs go rs swift dart php js "
    "jsx mjs cjs ts tsx mts cts proto v sv zig",
    "# {}": "py pyi rb pl pm sh bash r jl ex exs tcl ps1 cmake yml yaml toml tf robot feature",
    "-- {}": "adb ads sql lua hs vhd vhdl",
    "/* {} */": "css",
    "<!-- {} -->": "html htm xml vue",
}
_COMMENTS = {
    f".{suffix}": comment
    for comment, suffixes in _SUFFIXES_BY_COMMENT.items()
    for suffix in suffixes.split()
}
_C_SUFFIXES = (".c", ".h")
_C_FAMILY_SUFFIXES = (*_C_SUFFIXES, ".cc", ".cpp", ".hh", ".hpp")
# In other files, StrictDoc knows only lines and whole files.
_PARSED_BY_STRICTDOC = (*_C_FAMILY_SUFFIXES, ".py", ".rs", ".robot")

# These lines work only at the very top of a file.
_FIRST_LINE = re.compile(r"#!|#.*coding[:=]|<\?php|<\?xml|<!doctype", re.IGNORECASE)
_HEADER_COMMENT = re.compile(r"\s*(?:/\*(?s:.*?)\*/.*\n|(?:(?://|#(?![\w\[!])|--).*\n)+)")
_BLOCK_COMMENT = re.compile(r"\s*(?>/\*(?s:.*?)\*/)(?=[ \t\r]*\n)")
_LINE_COMMENT_MARKER = re.compile(r"\s*//+ *(@relation\(.*\))\s*$")
_LICENCE = re.compile(r"copyright|licen[cs]e", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"\s*(?:@\w|#?\[)")
_CLOSING_QUOTES = re.compile(r"(\"\"\"|''')\s*$")
_WORD_ID = r"[A-Za-z][\w./-]+"

_PythonDefinition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class TagStyle(Enum):
    """A way to write tags: what shows that a project uses it, and the ids that it can hold."""

    STRICTDOC = r"@relation[({]", _WORD_ID
    OPENFASTTRACE = rf"\[\w+ *-> *{OFT_ID}", OFT_ID
    LOBSTER = "lobster-trace:", r"\w+\.\w+"
    SPHINX_NEEDS = "@need-ids:", _WORD_ID
    PLAIN = "", ".+"

    def __init__(self, sign: str, id_pattern: str) -> None:
        self.sign, self._id_pattern = sign, id_pattern

    def can_hold(self, id: str) -> bool:
        return re.fullmatch(self._id_pattern, id) is not None


STYLES_BY_TOOL = {
    ToolFormat.SDOC: TagStyle.STRICTDOC,
    ToolFormat.SDOC_JSON: TagStyle.STRICTDOC,
    ToolFormat.SDOC_MARKDOWN: TagStyle.STRICTDOC,
    ToolFormat.OPENFASTTRACE: TagStyle.OPENFASTTRACE,
    ToolFormat.TRLC: TagStyle.LOBSTER,
}


class Span(NamedTuple):
    """A function or class, with its lines counted from 1."""

    is_class: bool
    first: int
    last: int


class Tag(NamedTuple):
    """One link, to be written into a file."""

    id: str
    relation: str
    style: TagStyle
    span: Span | None  # None for the whole file
    needs: Collection[str] = ()  # the artifact types that an OpenFastTrace item asks for


def has_comments(path: PurePath) -> bool:
    """Whether the syntax of this file's comments is known."""
    return path.suffix.lower() in _COMMENTS


def insert_tags(path: PurePath, text: str, tags: Sequence[Tag]) -> str:
    """Return a file's text with the tags added. New lines end as the file's own do."""
    groups: dict[tuple[Span | None, TagStyle], list[Tag]] = defaultdict(list)
    for tag in tags:
        groups[tag.span, tag.style].append(tag)
    editor = _CodeEditor(path.suffix.lower(), text)
    for (span, style), group in groups.items():
        editor.add(span, style, [_word_tag(tag, editor.suffix) for tag in group])
    return editor.to_text()


def _word_tag(tag: Tag, suffix: str) -> str:
    match tag.style:
        case TagStyle.STRICTDOC:
            if tag.span is None:
                scope = "file"
            elif suffix not in _PARSED_BY_STRICTDOC:
                scope = "line"
            else:
                scope = "class" if tag.span.is_class and suffix == ".py" else "function"
            return f"@relation({tag.id}, scope={scope})"
        case TagStyle.OPENFASTTRACE:
            fitting = (need for need in tag.needs if normalize_relation(need) == tag.relation)
            return f"[{next(fitting, 'utest' if tag.relation == 'verifies' else 'impl')}->{tag.id}]"
        case TagStyle.LOBSTER:
            return f"lobster-trace: {tag.id}"
        case TagStyle.SPHINX_NEEDS:
            return f"@need-ids: {tag.id}"
        case TagStyle.PLAIN:
            return f"{'Verifies' if tag.relation == 'verifies' else 'Implements'} {tag.id}"


class _CodeEditor:
    """Collects new lines for one file. Its methods count lines from 0."""

    def __init__(self, suffix: str, text: str) -> None:
        self.suffix = suffix
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._lines = re.findall(r".*\n|.+", text)
        self._before: dict[int, list[str]] = defaultdict(list)
        self._python = _parse_python(text) if suffix == ".py" else None
        # A project in C89 has no // comments.
        is_c89 = suffix in _C_SUFFIXES and not re.search(r"(?m)(?:^|\s)//", text)
        self._comment = "/* {} */" if is_c89 else _COMMENTS[suffix]

    def add(self, span: Span | None, style: TagStyle, tags: Sequence[str]) -> None:
        if style is TagStyle.STRICTDOC and self.suffix == ".py":
            self._add_to_docstring(span, tags)
            return
        if style is TagStyle.STRICTDOC and self.suffix in _C_FAMILY_SUFFIXES:
            self._add_to_c_comment(span, tags)
            return
        comment = self._comment
        if style is TagStyle.STRICTDOC and self.suffix == ".rs":
            comment = "/// {}" if span else "//! {}"  # StrictDoc reads only doc comments there
        lines = [comment.format(tag) for tag in tags]
        if span is None:
            self._add_to_header(lines)
        elif style is TagStyle.LOBSTER or self.suffix == ".robot":
            self._add_to_body(span, lines)
        else:
            self._add_above(span, lines)

    def to_text(self) -> str:
        lines: list[str] = []
        for number, line in enumerate([*self._lines, ""]):
            if new := self._before.get(number):
                if lines and lines[-1][-1:] not in ("", "\n"):
                    lines[-1] += self._newline
                lines += [each.rstrip() + self._newline for each in new]
            lines.append(line)
        return "".join(lines)

    def _add_to_header(self, lines: Sequence[str]) -> None:
        """Add lines below any licence. The blank line keeps them from the first function."""
        at = 0
        while at < min(2, len(self._lines)) and _FIRST_LINE.match(self._lines[at]):
            at += 1
        comment = _HEADER_COMMENT.match("".join(self._lines[at:]))
        if comment and _LICENCE.search(comment[0]):
            at += comment[0].count("\n")
        if at and not self._line(at).strip():
            self._before[at] += ["", *lines]
        else:
            self._before[at] += [*lines, ""]

    def _add_above(self, span: Span, lines: Sequence[str]) -> None:
        """Add lines between a function's comment and its attributes."""
        at = self._start_of_attributes(span)
        self._insert(at, lines, self._indent(at))

    def _start_of_attributes(self, span: Span) -> int:
        at = span.first - 1
        while at and _ATTRIBUTE.match(self._lines[at - 1]):
            at -= 1
        return at

    def _add_to_body(self, span: Span, lines: Sequence[str]) -> None:
        """Add lines at the start of a function's body, or above one that is all on one line."""
        if self.suffix == ".robot":
            at = span.first
        elif node := self._python_node(span):
            at = self._start_of_body(node)
        else:
            inside = range(span.first - 1, span.last - 1)
            at = next((n + 1 for n in inside if self._lines[n].rstrip().endswith("{")), 0)
        if at < span.first:
            self._add_above(span, lines)
        else:
            first_filled = next((n for n in range(at, span.last) if self._lines[n].strip()), at)
            self._insert(at, lines, self._indent(first_filled))

    def _add_to_c_comment(self, span: Span | None, tags: Sequence[str]) -> None:
        """Add tags to a file's first comment, or to the last one above a function.

        StrictDoc reads no other, so a new comment must not displace one that has its markers.
        """
        at = self._start_of_attributes(span) if span else 0
        lines = [f" * {tag}" for tag in tags]
        if span is None:
            comment = _BLOCK_COMMENT.match("".join(self._lines))
            closing = comment[0].count("\n") if comment else None
        else:
            above = "".join(self._lines[:at]).rstrip(" \t\r\n")
            has_marker = above.endswith("*/") and "@relation" in above[above.rfind("/*") :]
            closing = at - 1 if has_marker and self._lines[at - 1].strip() else None
        if closing is None:
            # A marker in a // comment cannot be joined, so it moves into the new comment.
            if marker := _LINE_COMMENT_MARKER.match(self._line(at - 1 if span else 0)):
                self._lines[at - 1 if span else 0] = ""
                lines.insert(0, f" * {marker[1]}")
            self._insert(at, ["/**", *lines, " */", *([] if span else [""])], self._indent(at))
        elif self._lines[closing].strip() == "*/":
            self._insert(closing, lines, self._indent(at))
        else:
            self._lines[closing] = self._lines[closing].rpartition("*/")[0].rstrip() + self._newline
            self._insert(closing + 1, [*lines, " */"], self._indent(at))

    def _add_to_docstring(self, span: Span | None, tags: Sequence[str]) -> None:
        """Add tags to a Python docstring, or in a new one. StrictDoc reads them nowhere else."""
        node = self._python if span is None else self._python_node(span)
        if node is None:
            return
        if ast.get_docstring(node) is not None:
            self._extend_docstring(node.body[0], tags)
        elif isinstance(node, ast.Module):
            self._add_to_header(['"""', *tags, '"""'])
        elif self._starts_its_line(node.body[0]):
            indent = self._indent(node.body[0].lineno - 1)
            self._insert(self._start_of_body(node), ['"""', *tags, '"""'], indent)

    def _extend_docstring(self, docstring: ast.stmt, tags: Sequence[str]) -> None:
        last, indent = (docstring.end_lineno or 1) - 1, self._indent(docstring.lineno - 1)
        quotes = _CLOSING_QUOTES.search(self._lines[last])
        if not quotes or not self._starts_its_line(docstring):
            return
        if text := self._lines[last][: quotes.start()].rstrip():
            self._lines[last] = text + self._newline
            self._insert(last + 1, ["", *tags, quotes[1]], indent)
        else:
            follows_tag = self._lines[last - 1].lstrip().startswith("@relation")
            self._insert(last, tags if follows_tag else ["", *tags], indent)

    def _python_node(self, span: Span) -> _PythonDefinition | None:
        nodes = ast.walk(self._python) if self._python else ()
        definitions = (node for node in nodes if isinstance(node, _PythonDefinition))
        fitting = (n for n in definitions if span.first <= n.lineno <= span.last)
        return min(fitting, key=lambda node: node.lineno, default=None)

    def _start_of_body(self, node: _PythonDefinition) -> int:
        """Return the line after a definition's colon, which is above its first comments."""
        first = node.body[0]
        at = min(each.lineno for each in [first, *getattr(first, "decorator_list", [])]) - 1
        while at > node.lineno and self._lines[at - 1].strip()[:1] in ("", "#"):
            at -= 1
        return at if self._starts_its_line(first) else 0

    def _starts_its_line(self, statement: ast.stmt) -> bool:
        return statement.col_offset == len(self._indent(statement.lineno - 1))

    def _insert(self, at: int, lines: Sequence[str], indent: str) -> None:
        self._before[at] += [indent + line for line in lines]

    def _indent(self, at: int) -> str:
        line = self._line(at)
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _line(self, at: int) -> str:
        return self._lines[at] if at < len(self._lines) else ""


def _parse_python(text: str) -> ast.Module | None:
    """Parse a module, or return None if this release of Python cannot."""
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about the user's code
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None
