"""Read AsciiDoc into the plain structure. Includes are not followed.

Python's one complete AsciiDoc processor is under the GPL, and runs commands that a document names.
"""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tracemend.readers.documents.labels import (
    has_labelled_statement,
    is_trace_tag,
    read_label,
    with_anchor,
)
from tracemend.readers.documents.structure import Block, Kind, Structure
from tracemend.readers.symbols import subscript, superscript

_HEADING = re.compile(r"(={1,6}|#{1,6}) +(.*)")
_DELIMITER = re.compile(r"([-=.*_+/])\1{3,}|--|```.*|[|,]={3,}")
_UNDERLINES = "=-~^+"
_VERBATIM = ("----", "....", "```")
_ENTRY = re.compile(r":(!?)(\w[\w-]*)(!?):(?: +(.*))?")
_CONDITION = re.compile(r"(ifn?def|ifeval|endif)::([^\[]*)\[(.*)\]")
_BLOCK_ATTRIBUTES = re.compile(r"\[(?:\[([^\]]+)\]|([^\[\]]*))\]")
_ANCHOR_ID = re.compile(r"(?:#|\bid=\"?)([\w-]+(?:\.\d+)*)")
_LIST_MARK = re.compile(r"(\*{1,5}|-|\.{1,5}|\d+\.|[a-z]\.) +")
_TERM = re.compile(r"(\S.{0,200}?)(:{2,4}|;;)(?: +|$)")
_EXAMPLE_STYLE = re.compile(r"(?:source|listing|literal|example|plantuml|mermaid|ditaa)\b|,")
_STRUCK = re.compile(r"\[\.?(?:line-through|strike|del)\](##?|\*)([^#*]{1,2000})\1")
_CELL_START = re.compile(
    r"(?:(?<!\S)(?:(\d{1,2})\*|(\d{1,2})?(?:\.(\d{1,2}))?\+)?[<^>]?(?:\.[<^>])?[adehlms]?)?(?<!\\)\|"
)
_INLINE = re.compile(
    r"(?:stem|latexmath|asciimath|pass):\w*\[(?P<math>[^\]]{0,2000})\]"
    r"|(?P<ticks>``?)\+?(?P<code>[^`]{1,500}?)\+?(?P=ticks)"
    r"|\[\[\[?(?P<anchor>[^\[\],]{1,100})[^\[\]]{0,200}\]\]\]?"
    r"|<<(?P<target>[^<>,]{1,200})(?:, ?(?P<caption>[^<>]{1,300}))?>>"
    r"|(?:xref|link):(?P<address>[^\s\[]{1,300})\[(?P<link>[^\]]{0,300})\]"
    r"|(?:\[[.#\w-]{1,80}\])?(?<![\w*#])(?P<marks>\*\*?|__?|##?)(?P<emphasis>[^\s*_#][^\n]{0,300}?)"
    r"(?<!\s)(?P=marks)(?![^\W_]|_)"
    r"|\^(?P<raised>[^\s^]{1,40})\^|~(?P<lowered>[^\s~]{1,40})~| \+$",
    re.MULTILINE,
)
_BUILT_IN = {"nbsp": " ", "sp": " ", "empty": "", "plus": "+", "deg": "°", "lt": "<", "gt": ">"}
_MAX_VALUE_LENGTH = 300  # of an attribute, so that values which name each other stay small


def read_asciidoc(text: str) -> Structure:
    """Return a text's structure, without what is commented out or struck out."""
    structure = Structure("line", has_file_lines=True)
    text = _STRUCK.sub(_replace_struck, text)
    # A bare cross reference shows the text that its anchor was given.
    names = dict(re.findall(r"\[\[([\w:.-]{1,80}), ?([^\[\]\n,<>]{1,40})\]\]", text))
    text = re.sub(r"<<([\w:.-]{1,80})>>", lambda found: names.get(found[1], found[0]), text)
    lines = _preprocess(text.split("\n"), structure)
    structure.lines = [line or "" for line in lines]
    _Reader(structure).read([(at, line) for at, line in enumerate(lines) if line is not None], 0)
    return structure


def _replace_struck(found: re.Match[str]) -> str:
    """Keep the lines of struck text, and an empty heading to mark its section as withdrawn."""
    is_heading = found.string.endswith("== ", 0, found.start())
    return "{empty}" * is_heading + "\n" * found[0].count("\n")


def _preprocess(lines: Sequence[str], structure: Structure) -> list[str | None]:
    """Fill in attributes, and give None for each comment, directive and line that is left out."""
    values: dict[str, str | None] = dict(_BUILT_IN)  # None for one that is unset
    conditions: list[bool] = []  # whether each that is open, and those around it, hold
    kept: list[str | None] = []
    closing = ""  # of the comment or the code that is open

    def fill_in(text: str) -> str:
        def value(found: re.Match[str]) -> str:
            return found[0] if (known := values.get(found[1])) is None else known

        return re.sub(r"\{([\w-]+)\}", value, text)

    for at, line in enumerate(map(str.rstrip, lines)):
        shown: str | None = None
        if closing:
            shown = None if closing.startswith("/") else line
            closing = "" if line == closing else closing
        elif found := _CONDITION.fullmatch(line):
            # An attribute that the document does not name may be set when it is built.
            is_set = values.get(found[2]) is not None
            is_met = found[2] not in values or is_set == (found[1] == "ifdef")
            is_met &= not conditions or conditions[-1]
            if found[1] == "endif":
                del conditions[-1:]
            elif found[3] and found[1] != "ifeval":
                shown = fill_in(found[3]) if is_met and not _ENTRY.match(found[3]) else None
            else:
                conditions.append(is_met)
        elif conditions and not conditions[-1]:
            pass
        elif at and _is_underlined(lines[at - 1].rstrip(), line):
            shown = line
        elif line.startswith((*_VERBATIM, "////")) and _DELIMITER.fullmatch(line):
            closing = line[:3] if line.startswith("`") else line
            shown = None if line.startswith("/") else line
        elif found := _ENTRY.fullmatch(line):
            value = fill_in(found[4] or "")[:_MAX_VALUE_LENGTH]
            values[found[2]] = None if found[1] or found[3] else value
        elif line.startswith("include::"):
            structure.includes.append((at + 1, line[len("include::") :].partition("[")[0]))
        elif not line.startswith("//") or is_trace_tag(line[2:]):
            shown = fill_in(line) if "{" in line else line
        kept.append(shown)
    return kept


@dataclass
class _Prefix:
    """What the lines above a block say about it."""

    attributes: str = ""
    anchor: str = ""
    title: str = ""


@dataclass
class _Reader:
    structure: Structure
    tables: int = 0

    def read(self, lines: Sequence[tuple[int, str]], level: int) -> None:
        """Add the blocks in these lines, which each come with their position in the file."""
        at, prefix = 0, _Prefix()
        marks: list[str] = []  # those of the open lists
        is_attached = False  # whether a `+` joins the next block to the list item above
        while at < len(lines):
            line, end = lines[at][1], at + 1
            if not line or line == "+":
                is_attached = line == "+"
            elif found := _BLOCK_ATTRIBUTES.fullmatch(line):
                anchor = found[1] or "".join(_ANCHOR_ID.findall(found[2])[:1])
                anchor = anchor or (found[2] if read_label(found[2]) else "")  # `[REQ-1]`
                prefix.anchor = anchor.partition(",")[0] or prefix.anchor
                prefix.attributes = found[2] or prefix.attributes
            elif re.match(r"\.[^\s.]", line):
                self._add_title(prefix, lines[at][0], level)  # one that no block followed
                prefix.title = line[1:]
            else:
                mark = _LIST_MARK.match(line.lstrip()) or _TERM.match(line.lstrip())
                if mark:
                    name = re.sub(r"\w+", "1", mark[mark.lastindex or 0])
                    marks = [*(marks[: marks.index(name)] if name in marks else marks), name]
                elif not is_attached:
                    marks = []
                end = self._read_block(lines, at, prefix, level + len(marks), mark)
                prefix, is_attached = _Prefix(), False
            at = end
        if lines:
            self._add_title(prefix, lines[-1][0] + 1, level)

    def _read_block(
        self,
        lines: Sequence[tuple[int, str]],
        at: int,
        prefix: _Prefix,
        level: int,
        mark: re.Match[str] | None,
    ) -> int:
        """Add the block that starts here, and return where it ends."""
        number, line = lines[at]
        if found := _HEADING.fullmatch(line):
            anchor = re.search(r"\[\[([^\[\],]+)", found[2])
            text = with_anchor(
                _shown(found[2].rstrip("= ")), anchor[1] if anchor else prefix.anchor
            )
            self._add(Kind.HEADING, text, number, len(found[1]))
            return at + 1
        rule = lines[at + 1][1] if at + 1 < len(lines) else ""
        if _is_underlined(line, rule):
            self._add(Kind.HEADING, _shown(line), number, _UNDERLINES.index(rule[0]) + 1)
            self.structure.lines[lines[at + 1][0]] = ""
            return at + 2
        if line in ("'''", "---", "<<<"):
            self._add(Kind.BREAK, "", number, level)
            return at + 1
        if _DELIMITER.fullmatch(line):
            closing = line[:3] if line.startswith("`") else line
            end = next((n for n in range(at + 1, len(lines)) if lines[n][1] == closing), len(lines))
            inner = lines[at + 1 : end]
            if end == len(lines) and has_labelled_statement("\n".join(text for _, text in inner)):
                self.structure.faults.append(
                    (number + 1, "starts a block that is never closed; close it")
                )
            self._read_delimited(line, number, inner, prefix, level)
            return end + 1
        end = at + 1
        while end < len(lines) and not _starts_block(lines[end][1], is_in_list=bool(mark)):
            end += 1
        text = "\n".join(text.strip() for _, text in lines[at:end])
        if prefix.attributes == "comment":
            self._blank(lines[at - 1 : end])
        elif _EXAMPLE_STYLE.match(prefix.attributes) or (line[0].isspace() and not mark):
            self._add(Kind.EXAMPLE, text, number, level)
        else:
            if mark:
                text = (f"{mark[1]}: " if mark.re is _TERM else "") + text[mark.end() :]
            has_title = self._add_title(prefix, number, level - bool(mark))
            shown = with_anchor(_shown(text), "" if has_title else prefix.anchor)
            self._add(Kind.LIST_ITEM if mark else Kind.PARAGRAPH, shown, number, level)
        return end

    def _read_delimited(
        self,
        opening: str,
        number: int,
        lines: Sequence[tuple[int, str]],
        prefix: _Prefix,
        level: int,
    ) -> None:
        is_labelled = read_label(with_anchor(_shown(prefix.title), prefix.anchor))
        is_plain_example = opening.startswith("=") and not (prefix.attributes or is_labelled)
        is_example = _EXAMPLE_STYLE.match(prefix.attributes) and not is_labelled
        text = "\n".join(line for _, line in lines)
        if prefix.attributes == "comment":
            self._blank([(number - 1, ""), (number, ""), *lines])
        elif opening.startswith((*_VERBATIM, "++++")) or is_example or is_plain_example:
            self._add(Kind.EXAMPLE, text, number, level)
        elif opening[0] in "|,":
            self._add_title(prefix, number, level)
            self.tables += 1
            is_csv = opening[0] == "," or re.search(r"format=\W?csv", prefix.attributes)
            rows = _csv_rows(text) if is_csv else _table_rows(text, prefix.attributes)
            for above, cells in rows:
                at = lines[above][0]
                row = Block(Kind.ROW, "", at, at + 1, at + 1, level, cells, self.tables)
                self.structure.blocks.append(row)
        else:
            if is_labelled:  # what is in the block is the requirement's text, and nothing after it
                title = with_anchor(_shown(prefix.title), prefix.anchor)
                self._add(Kind.LIST_ITEM, title, max(number - 1, 0), level + 1)
            self.read(lines, level + 1)

    def _add_title(self, prefix: _Prefix, number: int, level: int) -> bool:
        if prefix.title:
            title = with_anchor(_shown(prefix.title), prefix.anchor)
            self._add(Kind.PARAGRAPH, title, max(number - 1, 0), level)
        return bool(prefix.title)

    def _add(self, kind: Kind, text: str, number: int, level: int) -> None:
        end = number + text.count("\n") + 1
        self.structure.blocks.append(Block(kind, text, number, end, number + 1, level))

    def _blank(self, lines: Sequence[tuple[int, str]]) -> None:
        for number, _ in lines:
            self.structure.lines[number] = ""


def _is_underlined(title: str, rule: str) -> bool:
    """Whether two lines are a heading in the older style, whose rule is as long as its title."""
    is_rule = len(rule) > 2 and rule[0] in _UNDERLINES and not rule.strip(rule[0])
    return is_rule and title[:1].isalnum() and abs(len(title) - len(rule)) <= 1


def _starts_block(line: str, *, is_in_list: bool) -> bool:
    if line in ("", "+") or _DELIMITER.fullmatch(line) or _BLOCK_ATTRIBUTES.fullmatch(line):
        return True
    return bool(_LIST_MARK.match(line.lstrip()) or (is_in_list and _TERM.match(line.lstrip())))


def _shown(markup: str) -> str:
    """Return a text without its inline markup."""
    anchor = re.match(r"\[\[([^\[\],]+)", markup)
    text = html.unescape(_INLINE.sub(_write_inline, markup)).strip()
    return with_anchor(text, anchor[1]) if anchor else text


def _write_inline(found: re.Match[str]) -> str:
    if found["emphasis"]:
        return _INLINE.sub(_write_inline, found["emphasis"])
    if found["raised"]:
        return superscript(found["raised"], found.string[found.start() - 1 : found.start()])
    if found["lowered"]:
        return subscript(found["lowered"])
    names = ("math", "code", "caption", "target", "link", "address")
    return next(filter(None, map(found.group, names)), "")


def _table_rows(text: str, attributes: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of lines above it. Cells fill the rows one after another."""
    starts = list(_CELL_START.finditer(text))
    first_line_end = text.find("\n", starts[0].end()) % (len(text) + 1) if starts else 0
    width = _column_count(attributes) or sum(
        int(start[1] or start[2] or 1) for start in starts if start.start() < first_line_end
    )
    spans: dict[int, int] = {}  # by column, how many more rows a cell above takes up
    row: list[str] = []
    line = above = counted = 0
    for start, end in zip(starts, [*(s.start() for s in starts[1:]), len(text)], strict=False):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        above = above if row else line
        _skip_spanned(row, spans)
        spans[len(row)] = int(start[3] or 1) - 1
        paragraphs = re.split(r"\n\n+| \+\n|\n(?=[*.-]+ )", text[start.end() : end].strip())
        cell = "\n".join(_shown(" ".join(part.split())) for part in paragraphs).replace("\\|", "|")
        row += [cell] * int(start[1] or 1) + [""] * (int(start[2] or 1) - 1)
        _skip_spanned(row, spans)
        if len(row) >= width:
            yield above, row
            row = []
    if row:
        yield above, row


def _skip_spanned(row: list[str], spans: dict[int, int]) -> None:
    while spans.get(len(row)):
        spans[len(row)] -= 1
        row.append("")


def _column_count(attributes: str) -> int:
    if not (found := re.search(r"cols=(?:\"([^\"]*)\"|'([^']*)'|([^,]*))", attributes)):
        return 0
    columns = re.split(r"[,;]", found[found.lastindex or 0])
    if len(columns) == 1 and re.fullmatch(r"\d{1,2}", columns[0]):
        return int(columns[0])
    repeats = (re.match(r" *(\d{1,2})\*", column) for column in columns)
    return sum(int(repeat[1]) if repeat else 1 for repeat in repeats)


def _csv_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    for above, line in enumerate(text.split("\n")):
        if line:
            cells = re.findall(r'(?:^|,) *("[^"]*"|[^,]*)', line)
            yield above, [_shown(cell.strip('"')) for cell in cells]
