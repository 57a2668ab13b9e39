"""Read Markdown into the plain structure, or find only its headings."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from tracemend.readers.documents.labels import has_labelled_statement, is_trace_tag, read_label
from tracemend.readers.documents.outline import Heading, Outline
from tracemend.readers.documents.structure import Block, Kind, Structure
from tracemend.readers.symbols import subscript, superscript

# Its closing dashes would make a heading of the line above them.
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.M)
_BLOCK_PARSER = MarkdownIt().enable("table").disable("inline")
_INLINE_PARSER = MarkdownIt()

_MAY_HIDE_TEXT = re.compile(
    r"(?i)<!--|~~|<(?:del|s|strike)\b|\[(?://|comment)\]:|hidden|display:|line-through"
)
_HIDING = r"""\shidden[\s=>]|display:\s*none|line-through"""
# Code spans and escapes are matched so that nothing is sought inside them.
_HIDDEN_TEXT = re.compile(
    rf"""(?P<code>\\.|`[^`\n]{{1,500}}`)
    |<!--(?P<comment>(?:(?!-->|<!--).)*+)-->
    |^\[(?://|comment)\]:\ (?:\#|<>)\ (?P<note>[^\n]*)
    |(?<!~)~~(?![\s~])(?P<struck>(?:(?!~~|\n\s*\n).)++)(?<!\s)~~
    |<(?P<tag>del|s|strike|(?:span|div|p)(?=[^<>]{{0,300}}(?:{_HIDING})))(?:\s[^<>]*)?>
        (?P<tagged>(?:(?!</?(?P=tag)\b).)*+)</(?P=tag)>""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_GONE = "\0"  # marks where a struck id stood; Markdown allows no such character
_LINE_START = re.compile(r"[\s>*_|#+\[\]\d.)-]*")

_BOLD = re.compile(r"(?<![\w*\\])\*\*(?=[^\s*])([^*\n]{1,300})(?<![\s\\])\*\*(?![*])")
_MARKUP = re.compile(r"[*`<&\\]|\]\(|(?<!\w)_")
_SCRIPT = re.compile(r"(?i)<(sup|sub)>([^<>]{1,100})</\1>")
_MATH = re.compile(r"(\$\$[^$]{1,2000}\$\$|\$(?!\s)[^$\n`]{1,300}(?<!\s)\$(?!\d))")
_FORMATTING_TAG = re.compile(
    r"(?i)<(?:[/!?]|(?:a|b|i|u|em|strong|span|code|kbd|mark|ins|font|small|img|p|div|ul|ol|li)"
    r"(?:\s*/?>|\s[^=>]*=))"
)
_PANDOC_BORDER = re.compile(r"-- +--")  # of a table, which is read as paragraphs
_BOLD_SECTION = re.compile(r"\*\*\d+(?:\.\d+)*\.?\s[^*\n]+\*\*")
# Azure's C libraries enclose each statement, anywhere in a line: `**SRS_A_01: [** … **]**`.
_ENCLOSURE = re.compile(r"\*\*([A-Z][\w\\.-]{2,80}\d)[: ]{0,3}\\?\[ ?\*\*|\*\* ?\\?\]\*\*")
_OPENING = re.compile(r"\d[: ]{0,3}\\?\[ ?\*\*")


def parse_markdown(text: str) -> Outline:
    """Return a text's lines and its headings, except those inside lists and quotes."""
    tokens = _parse_blocks(text)
    headings = [
        Heading(
            level=int(token.tag[1]),
            text=_heading_text(tokens[at + 1].content),
            start=token.map[0],
            end=token.map[1],
        )
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    return Outline(text.split("\n"), headings)


def read_markdown(text: str) -> Structure:
    """Return a text's structure, without what is commented out, struck out or hidden."""
    tokens = _parse_blocks(text)
    if _MAY_HIDE_TEXT.search(text) and (shown := _without_hidden_text(text, tokens)) != text:
        text, tokens = shown, _parse_blocks(shown)
    structure = Structure("line", text.split("\n"), has_file_lines=True)
    structure.blocks += _read_blocks(tokens, structure.lines)
    if tokens and (line := _find_unclosed(tokens[-1])):
        structure.faults.append((line, "starts code or a comment that is never closed; close it"))
    return structure


def _find_unclosed(last: Token) -> int | None:
    """Return the line of a fence or comment that runs to the end and takes requirements with it."""
    if not last.map or not has_labelled_statement(last.content):
        return None
    start, end = last.map
    is_open_fence = last.type == "fence" and len(last.content.splitlines()) == end - start - 1
    is_open_comment = last.content.lstrip().startswith("<!--") and "-->" not in last.content
    return start + 1 if is_open_fence or is_open_comment else None


@lru_cache(maxsize=1)  # a tool's file is parsed for its items, and then again for its prose
def _parse_blocks(text: str) -> Sequence[Token]:
    return _BLOCK_PARSER.parse(_FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text))


def _read_blocks(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[Block]:
    has_enclosures = any(map(_OPENING.search, lines))
    level = table = 0
    for at, token in enumerate(tokens):
        if token.type.startswith(("list_item_", "blockquote_")):
            level += token.nesting
        if not token.map:
            continue
        start, end = token.map
        block = Block(Kind.PARAGRAPH, "", start, end, start + 1, level)
        if token.type == "heading_open" and token.level == 0:
            text = _heading_text(tokens[at + 1].content)
            yield block._replace(kind=Kind.HEADING, text=text, level=int(token.tag[1]))
        elif token.type in ("paragraph_open", "heading_open"):
            markup = tokens[at + 1].content
            if tokens[at - 1].type == "list_item_open":
                block = block._replace(kind=Kind.LIST_ITEM)
            if has_enclosures and _ENCLOSURE.search(markup):
                yield from _enclosed_statements(block, markup)
            else:
                yield from _paragraph(block, markup)
        elif token.type == "code_block" and _OPENING.search(token.content):
            yield from _enclosed_statements(block, token.content)
        elif token.type in ("fence", "code_block"):
            yield block._replace(kind=Kind.EXAMPLE, text=token.content.rstrip("\n"))
        elif token.type == "hr" and not _PANDOC_BORDER.search(lines[start]):
            yield block._replace(kind=Kind.BREAK)
        elif token.type == "table_open":
            table += 1
        elif token.type == "tr_open":
            yield block._replace(
                kind=Kind.ROW, cells=_row_cells(tokens, at, lines[start]), table=table
            )
        elif token.type == "html_block":
            inner = _html_blocks(block, token.content, table)
            table = max([table, *(each.table for each in inner)])
            yield from inner


def _paragraph(block: Block, markup: str) -> Iterator[Block]:
    text = _shown_text(markup)
    if block.level == 0 and _BOLD_SECTION.fullmatch(markup) and not read_label(text):
        yield block._replace(kind=Kind.BREAK, text=text)  # it stands for a heading
    yield block._replace(text=text)


def _row_cells(tokens: Sequence[Token], at: int, line: str) -> list[str]:
    """Return a row's cells. The parser drops those past the last header, as after `a|b`."""
    cells = []
    while tokens[at := at + 1].type != "tr_close":
        if tokens[at].type == "inline":
            cells.append(tokens[at].content)
    typed = escapedSplit(line.lstrip("> \t").rstrip().removeprefix("|"))
    if any(map(str.strip, typed[len(cells) :])):
        cells[-1] = "|".join(typed[len(cells) - 1 :]).removesuffix("|").strip()
    return list(map(_shown_text, cells))


def _html_blocks(block: Block, markup: str, tables_above: int) -> list[Block]:
    """Return the blocks in a piece of HTML. Its headings are not the document's."""
    from tracemend.readers.documents.html import read_html

    return [
        inner._replace(
            kind=Kind.PARAGRAPH if inner.kind is Kind.HEADING else inner.kind,
            start=block.start + inner.place - 1,
            end=block.end,
            place=block.start + inner.place,
            level=block.level + (0 if inner.kind is Kind.HEADING else inner.level),
            table=inner.table and inner.table + tables_above,
        )
        for inner in read_html(markup).blocks
    ]


def _enclosed_statements(block: Block, markup: str) -> Iterator[Block]:
    """Yield a paragraph for each statement, with a break where one is closed."""
    first, *rest = _ENCLOSURE.split(markup)
    pieces: list[tuple[str | None, str]] = [("", first)]
    for identifier, text in zip(rest[::2], rest[1::2], strict=True):
        opening, before = pieces[-1]
        if identifier is None and before.rfind("[") > before.rfind("]"):  # as in `dst[0 **]**`
            pieces[-1] = opening, f"{before}]{text}"
        else:
            pieces.append((identifier, text))
    line = block.start
    for identifier, text in pieces:
        place = block._replace(kind=Kind.PARAGRAPH, start=line, place=line + 1)
        if identifier is None:
            yield place._replace(kind=Kind.BREAK)
        if shown := _shown_text(f"{identifier}: {text.strip()}" if identifier else text.strip()):
            yield place._replace(text=shown)
        line += text.count("\n")


def _without_hidden_text(text: str, tokens: Sequence[Token]) -> str:
    """Take out comments and struck text, except in code. Every line keeps its number."""
    lines, start = text.split("\n"), 0
    kept: list[str] = []
    code = [token.map for token in tokens if token.type in ("fence", "code_block") and token.map]
    for first, end in [*code, [len(lines), len(lines)]]:
        if start < first:
            shown = _HIDDEN_TEXT.sub(_replace_hidden, "\n".join(lines[start:first]))
            kept += map(_without_withdrawn, shown.split("\n"))
        kept += lines[first:end]
        start = end
    return "\n".join(kept)


def _replace_hidden(found: re.Match[str]) -> str:
    if found["code"] or is_trace_tag(found["comment"] or found["note"] or ""):
        return found[0]
    struck = (found["struck"] or found["tagged"] or "").strip("*_ ")
    return _GONE * bool(read_label(struck)) + "\n" * found[0].count("\n")


def _without_withdrawn(line: str) -> str:
    """Empty a line whose id is struck out, unless a new id follows. A row or heading stays one."""
    before, gone, after = line.partition(_GONE)
    if not gone or not _LINE_START.fullmatch(before) or read_label(after.lstrip("*_ →")):
        return line.replace(_GONE, "")
    if "#" in before:
        return before[: before.rindex("#") + 1]
    return "| |" if "|" in before else ""


def _heading_text(markup: str) -> str:
    """Return a heading as it is shown, without emphasis, tags or URLs."""
    markup = _with_scripts(markup.replace("\n", " "))
    if not _MARKUP.search(markup):
        return markup.strip()
    parts = _INLINE_PARSER.parseInline(markup)[0].children or []
    return "".join(part.content for part in parts if part.type != "html_inline").strip()


def _shown_text(markup: str) -> str:
    """Return a paragraph without its markup. Equations, `2*3*4` and `<name>` stay as typed."""
    if not _MARKUP.search(plain := _BOLD.sub(r"\1", markup)):
        return re.sub(r"[ \t]*\n[ \t]*", "\n", plain) if "\n" in plain else plain  # much quicker
    markup = _MATH.sub(lambda math: re.sub(r"[\\*_<]", r"\\\g<0>", math[0]), _with_scripts(markup))
    shown: list[str] = []
    within_word = []  # for each open emphasis, whether it starts inside a word
    for part in _INLINE_PARSER.parseInline(markup)[0].children or []:
        if part.type == "em_open":
            within_word.append(bool(shown) and shown[-1][-1:].isalnum())
            shown.append(part.markup * within_word[-1])
        elif part.type == "em_close":
            shown.append(part.markup * within_word.pop())
        elif part.type.endswith("break") or re.fullmatch(r"(?i)<(?:br ?/?|/li|/p)>", part.content):
            shown.append("\n")
        elif part.type != "html_inline" or not _FORMATTING_TAG.match(part.content):
            shown.append(part.content)
        elif part.content.startswith("<!--"):
            shown.append(part.content)  # a tag that declares a link
    # Bold text that ends in a colon or a space is not closed by the rules of Markdown.
    return re.sub(r"\A\*\*([^*\n]{1,300})\*\*", r"\1", "".join(shown).strip())


def _with_scripts(markup: str) -> str:
    def write(found: re.Match[str]) -> str:
        if found[1].lower() == "sub":
            return subscript(found[2]).replace("_", r"\_")
        return superscript(found[2], markup[found.start() - 1 : found.start()])

    return _SCRIPT.sub(write, markup)
