"""Read reStructuredText into the plain structure, with the items of mlx.traceability.

Docutils would follow includes, and stop at the directives of Sphinx and its extensions. Blocks
nest by indentation, so a few patterns find them.
"""

import csv
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from tracemend.readers.documents.labels import SHALL, is_trace_tag, with_anchor
from tracemend.readers.documents.outline import Citation, Document, parse_rst
from tracemend.readers.documents.structure import Block, Kind, Structure
from tracemend.readers.symbols import subscript, superscript
from tracemend.readers.tools.base import make_item, normalize_relation

_DIRECTIVE = re.compile(r"\.\. +(?:\|([^|]+)\| +)?([\w:+.-]+?) ?::(?: +(.*))?")
_MISTYPED_ITEM = re.compile(r"\.\. +item(?:: +|::)[A-Za-z][\w.-]*\d")
_OPTION = re.compile(r":([\w +-]+):(?: +(.*))?")
_ITEM_MARK = re.compile(r"(?:[-*+•]|\(?(?:\d+|#|[a-z])[.)])(?: +|$)")
_FIELD = re.compile(r":([^:`]+):(?: +|$)")
_RULE = re.compile(r"([!-/:-@\[-`{-~])\1{3,}")
_GRID_BORDER = re.compile(r"\+(?:[-=]+\+)+")
_SIMPLE_BORDER = re.compile(r"=+(?: +=+)+")
_EXAMPLE_DIRECTIVE = re.compile(
    r"code(?:-block)?|sourcecode|parsed-literal|doctest|test\w+|raw|uml|graphviz|mermaid|todo"
    r"|(?:rst-)?example|toctree|contents|item-.*|need\w+|auto\w+"
)
_INLINE = re.compile(
    r"``(?P<literal>[^`]+)``|(?::(?P<role>[\w:-]{1,40}):)?`(?P<text>[^`]+)`_{0,2}"
    r"|(?<![\w*])(?P<stars>\*\*?)(?P<emphasis>[^\s*][^*]{0,500})(?<!\s)(?P=stars)(?!\w)"
    r"|\|(?P<name>[^|\s][^|\n]{0,80})\||\\(?P<escaped>.)"
)
_STRUCK = re.compile(r":(?:strike|strikethrough|del|deleted|removed):`[^`]+`")
_STRUCK_TITLE = re.compile(rf"^{_STRUCK.pattern}(?=\n[=~^#*+-]{{4}})", re.MULTILINE)
# The relations that mlx.traceability has by default, and others that end like them.
_RELATION = re.compile(
    r"(?:fulfill|implement|realize|validate|verifie|satisfie|refine|cover|test)s|trace|backtrace"
    r"|\w+_(?:by|on|from|to)|ext_\w+"
)


class _Line(NamedTuple):
    at: int  # its position in the file
    indent: int
    text: str  # stripped


def read_rest(text: str) -> Structure:
    """Return a text's structure, without what is commented out or struck out."""
    text = _STRUCK_TITLE.sub(r"\\", text)  # an empty heading marks its section as withdrawn
    text = _STRUCK.sub(lambda found: "\n" * found[0].count("\n"), text)
    outline = parse_rst(text)
    reader = _Reader(Structure("line", list(outline.lines), has_file_lines=True))
    lines = [
        _Line(at, len(line) - len(line.lstrip()), line.strip())
        for at, line in enumerate(map(str.expandtabs, outline.lines))
    ]
    for line in lines:
        if line.text.startswith(".. |") and (found := _DIRECTIVE.fullmatch(line.text)):
            reader.define(found[1], found[2], found[3] or "")
    start = 0
    for heading in outline.headings:
        reader.read(lines[start : heading.start], level=0)
        block = Block(Kind.HEADING, heading.text, heading.start, heading.end, heading.start + 1)
        reader.structure.blocks.append(block._replace(level=heading.level))
        start = heading.end
    reader.read(lines[start:], level=0)
    reader.fill_in_numbers()
    return reader.structure


class _Reader:
    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self._substitutions: dict[str, str] = {}
        self._tables = 0
        self._target = ""  # the name that a line such as `.. _REQ-1:` gives to the next block

    def define(self, name: str, directive: str, value: str) -> None:
        if directive == "replace" and len(value) < 300:
            self._substitutions[name] = value

    def fill_in_numbers(self) -> None:
        """Write out the substitutions that hold a number, so that a changed limit is noticed."""

        def value(found: re.Match[str]) -> str:
            text = self._substitutions.get(found[1], "")
            return text if re.match(r"\W{0,3}\d(?!\d*\.\d+\.\d)", text) else found[0]

        if self._substitutions:
            pattern = re.compile(r"(?<!\.\. )\|([^|\s][^|]{0,80})\|")
            self.structure.lines = [pattern.sub(value, line) for line in self.structure.lines]

    def read(self, lines: Sequence[_Line], level: int, kind: Kind = Kind.PARAGRAPH) -> None:
        """Add the blocks in these lines. The first paragraph is of this kind."""
        margin = min((line.indent for line in lines if line.text), default=0)
        at, is_literal = 0, False
        if level == 0:
            self._target = ""  # it named the heading
        while at < len(lines):
            line = lines[at]
            if not line.text:
                at += 1
                continue
            end = _indented_end(lines, at + 1, margin)
            if line.indent > margin and is_literal:
                self._add(Kind.EXAMPLE, lines[at:end], level)
            elif line.indent > margin:
                self.read(lines[at:end], level + 1)
            elif line.text == ".." or line.text.startswith(".. "):
                self._read_explicit(lines[at:end], level)
            elif _GRID_BORDER.fullmatch(line.text):
                end = _paragraph_end(lines, at)
                self._add_rows(_grid_rows(lines[at:end]), level)
            elif _SIMPLE_BORDER.fullmatch(line.text):
                end = _simple_table_end(lines, at)
                self._add_rows(_simple_rows(lines[at:end]), level)
            elif mark := _ITEM_MARK.match(line.text):
                first = _Line(line.at, line.indent + mark.end(), line.text[mark.end() :])
                self.read(_hang(first, lines[at + 1 : end]), level + 1, Kind.LIST_ITEM)
            elif name := _FIELD.match(line.text):
                first = line._replace(text=f"{name[1]}: {line.text[name.end() :]}")
                self.read(_hang(first, lines[at + 1 : end]), level + 1, Kind.LIST_ITEM)
            elif _RULE.fullmatch(line.text):
                self._add(Kind.BREAK, [line._replace(text="")], level)
                end = at + 1
            else:
                end = _paragraph_end(lines, at)
                self._add(
                    Kind.EXAMPLE if line.text.startswith(">>>") else kind, lines[at:end], level
                )
            is_literal = line.indent == margin and lines[end - 1].text.endswith("::")
            at, kind = end, Kind.PARAGRAPH

    def _add(self, kind: Kind, lines: Sequence[_Line], level: int) -> None:
        text = "\n".join(line.text.removeprefix("| ") for line in lines).strip()
        shown = text if kind is Kind.EXAMPLE else self._shown(re.sub(r"::$", ":", text))
        shown = with_anchor(shown, self._target) if SHALL.search(shown) else shown
        start, self._target = lines[0].at, ""
        self.structure.blocks.append(Block(kind, shown, start, lines[-1].at + 1, start + 1, level))

    def _add_rows(self, rows: Iterator[tuple[int, list[str]]], level: int) -> None:
        self._tables += 1
        for at, cells in rows:
            shown = [self._shown(cell).strip() for cell in cells]
            row = Block(Kind.ROW, "", at, at + 1, at + 1, level, shown, self._tables)
            self.structure.blocks.append(row)

    def _read_explicit(self, lines: Sequence[_Line], level: int) -> None:
        """Read what starts with `..`: a directive, a comment, or a target, which shows nothing."""
        first = lines[0]
        if not (found := _DIRECTIVE.fullmatch(first.text)):
            if target := re.fullmatch(r"\.\. _(\S+):", first.text):
                self._target = target[1]
            elif _MISTYPED_ITEM.match(first.text):
                fault = "is a comment, since a directive needs `:: ` after its name; mend it"
                self.structure.faults.append((first.at + 1, fault))
            if not (first.text[3:4] in ("_", "[", "|") or is_trace_tag(first.text[3:])):
                is_empty = first.text == ".." and len(lines) > 1 and not lines[1].text
                for line in lines[:1] if is_empty else lines:
                    self.structure.lines[line.at] = ""
                if is_empty:
                    self.read(lines[1:], level + 1)
            return
        name, (argument, options, content) = found[2], _split_directive(found[3] or "", lines[1:])
        if name in ("item", "checklist-item") and argument:
            self._read_item(first, argument, options, content)
        elif name == "include":
            self.structure.includes.append((first.at + 1, argument))
        elif found[1]:
            return  # the definition of a substitution
        elif "id" in options or _EXAMPLE_DIRECTIVE.fullmatch(name):
            self._add(Kind.EXAMPLE, lines, level)  # a need is read by the tool's own reader
        elif name == "list-table":
            self._add_rows(_list_rows(content), level)
        elif name == "csv-table" and "file" in options:
            self.structure.includes.append((first.at + 1, options["file"]))
        elif name == "csv-table":
            self._add_rows(_csv_rows(first, options, content), level)
        else:
            if argument and name not in ("table", "container", "only", "image", "figure"):
                self._add(Kind.LIST_ITEM, [first._replace(text=argument)], level + 1)
            self.read(content, level + 1)

    def _read_item(
        self, first: _Line, argument: str, options: dict[str, str], content: Sequence[_Line]
    ) -> None:
        identifier, _, caption = argument.partition(" ")
        relations = [name for name in options if _RELATION.fullmatch(name)]
        blocks = len(self.structure.blocks)
        position = len(self.structure.items)
        self.read(content, level=1)  # for its comments, and the items within it
        self.structure.blocks[blocks:] = [Block(Kind.BREAK, "", first.at, first.at, first.at + 1)]
        item: Document = make_item(
            identifier,
            title=caption,
            body=textwrap.dedent("\n".join(self.structure.lines[line.at] for line in content)),
            type="item",
            location=f"line {first.at + 1}",
            cites=[
                Citation(cited, normalize_relation(name))
                for name in relations
                if not name.startswith("ext_")
                for cited in options[name].split()
            ],
            # An attribute without a value is a flag.
            attributes=[(name, value or "yes") for name, value in options.items()],
        )
        self.structure.items.insert(position, item)

    def _shown(self, markup: str) -> str:
        def write(found: re.Match[str]) -> str:
            role, text = found["role"] or "", found["text"]
            if role in ("sup", "superscript"):
                return superscript(text, markup[found.start() - 1 : found.start()])
            if role in ("sub", "subscript"):
                return subscript(text)
            if text:
                return text if role == "math" else re.sub(r"(?<=\S)\s<[^<>]*>$", "", text)
            if found["name"]:
                return self._substitutions.get(found["name"], found[0])
            return found["literal"] or found["emphasis"] or found["escaped"].strip()

        return _INLINE.sub(write, markup)


def _indented_end(lines: Sequence[_Line], start: int, margin: int) -> int:
    """Return the position after the last of the lines from `start` that are indented further."""
    end = start
    for at in range(start, len(lines)):
        if lines[at].text:
            if lines[at].indent <= margin:
                break
            end = at + 1
    return end


def _paragraph_end(lines: Sequence[_Line], start: int) -> int:
    """Return where a paragraph ends. People start a list right under one, against the rules."""
    end = start + 1
    while end < len(lines) and lines[end].text and lines[end].indent == lines[start].indent:
        if lines[end].text.startswith(("- ", "* ")) and lines[end - 1].text.endswith(":"):
            break
        end += 1
    return end


def _hang(first: _Line, rest: Sequence[_Line]) -> list[_Line]:
    """Return a list item's lines, with the first indented as its other text is."""
    indent = min((line.indent for line in rest if line.text), default=first.indent)
    return [first._replace(indent=indent), *rest]


def _split_directive(
    argument: str, lines: Sequence[_Line]
) -> tuple[str, dict[str, str], Sequence[_Line]]:
    """Return a directive's argument, options and content."""
    options: dict[str, str] = {}
    name, at = "", 0
    while at < len(lines) and lines[at].text:
        if found := _OPTION.fullmatch(lines[at].text):
            name = found[1]
            options[name] = found[2] or ""
        elif name:
            options[name] = f"{options[name]} {lines[at].text}".strip()
        elif argument:
            argument += f" {lines[at].text}"
        else:
            break
        at += 1
    return argument, options, lines[at:]


def _cell_text(lines: Sequence[str]) -> str:
    """Join a cell's wrapped lines. Each paragraph or list item in it gets one line."""
    text = "\n".join(line.strip() for line in lines).strip()
    return "\n".join(" ".join(part.split()) for part in re.split(r"\n\n+|\n(?=[-*] )", text))


def _list_rows(lines: Sequence[_Line]) -> Iterator[tuple[int, list[str]]]:
    margin = min((line.indent for line in lines if line.text), default=0)
    rows: list[tuple[int, list[list[str]]]] = []
    cell_margin = margin
    for at, indent, text in lines:
        if indent == margin and (mark := _ITEM_MARK.match(text)):
            rows.append((at, []))
            indent, text = indent + mark.end(), text[mark.end() :]
        if not rows:
            continue
        cells = rows[-1][1]
        if (not cells or indent <= cell_margin) and (mark := _ITEM_MARK.match(text)):
            cell_margin = indent
            cells.append([text[mark.end() :]])
        elif cells:
            cells[-1].append(text)
    return ((at, list(map(_cell_text, cells))) for at, cells in rows)


def _csv_rows(
    first: _Line, options: dict[str, str], lines: Sequence[_Line]
) -> Iterator[tuple[int, list[str]]]:
    delimiter = delim if len(delim := options.get("delim", "")) == 1 else ","
    texts = [options.get("header", ""), *(line.text for line in lines)]
    places = [first.at, *(line.at for line in lines)]
    reader = csv.reader((f"{text}\n" for text in texts), delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            if row:
                yield places[start], [" ".join(cell.split()) for cell in row]
            start = reader.line_num
    except csv.Error:  # such as a quote that is never closed
        yield places[start], ["\n".join(texts[start:])]


def _grid_rows(lines: Sequence[_Line]) -> Iterator[tuple[int, list[str]]]:
    for is_border, group in groupby(lines, key=lambda line: line.text.startswith("+")):
        if not is_border:
            row = list(group)
            # A `|` in a cell's text has no `+` above it. Wide characters shift them all.
            edges = [at for at, mark in enumerate(lines[0].text) if mark == "+"]
            cells: list[list[str]] = [[] for _ in edges[1:]]
            for line in row:
                if len(line.text) == len(lines[0].text):
                    own = [at for at in edges if line.text[at] in "|+"]
                    texts = [line.text[left + 1 : right] for left, right in pairwise(own)]
                else:
                    texts = line.text.strip("|").split("|", len(cells) - 1)
                for cell, text in zip(cells, texts, strict=False):
                    cell.append(text if text.strip("-") else "")
            yield row[0].at, list(map(_cell_text, cells))


def _simple_table_end(lines: Sequence[_Line], start: int) -> int:
    """Return the position after the border that a blank line follows."""
    for at in range(start + 1, len(lines)):
        is_last = at + 1 == len(lines) or not lines[at + 1].text
        if is_last and _SIMPLE_BORDER.fullmatch(lines[at].text):
            return at + 1
    return len(lines)


def _simple_rows(lines: Sequence[_Line]) -> Iterator[tuple[int, list[str]]]:
    starts = [column.start() for column in re.finditer("=+", lines[0].text)]
    rows: list[tuple[int, list[list[str]]]] = []
    for line in lines[1:]:
        if line.text.strip("=- "):
            text = " " * (line.indent - lines[0].indent) + line.text
            cells = [text[left:right] for left, right in pairwise([*starts, len(text) + 1])]
            if cells[0].strip() or not rows:
                rows.append((line.at, [[] for _ in cells]))
            for own, cell in zip(rows[-1][1], cells, strict=True):
                own.append(cell)
    return ((at, list(map(_cell_text, cells))) for at, cells in rows)
