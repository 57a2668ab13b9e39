"""Read HTML into the plain structure, as a browser shows it. Nothing is fetched."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from tracemend.readers.documents.labels import SHALL, read_label, with_anchor
from tracemend.readers.documents.structure import Block, Kind, Structure
from tracemend.readers.files import XmlElement
from tracemend.readers.symbols import from_symbol_font, subscript, superscript

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NESTING = {"li", "dd", "blockquote"}
_BLOCKS = {
    *_HEADINGS, *_NESTING, "p", "div", "ul", "ol", "dl", "dt", "pre", "hr", "table", "tr", "td",
    "th", "caption", "section", "article", "main", "header", "footer", "aside", "details",
    "summary", "figure", "figcaption", "center", "address", "body", "form", "fieldset",
}  # fmt: skip
_NOT_SHOWN = {
    "head", "script", "style", "template", "noscript", "nav", "svg", "del", "s", "strike",
    "annotation", "annotation-xml", "xml", "ac:parameter", "ac:placeholder",
}  # fmt: skip
_HIDING_STYLE = re.compile(
    r"display:\s*none|visibility:\s*hidden|mso-hide:\s*all|line-through|mso-list:\s*ignore"
    r"|mso-element:\s*(?:comment|header|footer)"
)
# Tables of contents, the ¶ after a heading, and the second copy of an equation.
_NOT_SHOWN_CLASS = re.compile(
    r"toc|toc-macro|table-of-contents|msotoc\d|msocommenttext|msocommentreference|msodel"
    r"|headerlink|line-through|katex-html|breadcrumbs?"
)
_SIMPLE_SELECTOR = re.compile(r"\w*\.([\w-]+)")
_FONT = re.compile(r"font-family:\s*[\"']?(symbol|wingdings)\b")
_WORD_LIST_LEVEL = re.compile(r"mso-list:\s*l\d+ level(\d)")
_MATH_FORMS = {
    "msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "mfrac": "{}/{}", "mroot": "{}^(1/{})",
}  # fmt: skip
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_MAX_SPAN = 63


def read_html(text: str) -> Structure:
    """Return a page's structure, without what is hidden, struck out or deleted."""
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    page = etree.fromstring(text.encode(errors="replace") or b" ", parser)
    if any("depth" in error.message for error in parser.error_log):
        raise RecursionError  # the parser dropped the rest
    if page is None:
        return Structure("line")
    reader = _Reader(_class_styles(page))
    reader.read(page, level=0)
    return reader.structure


def _class_styles(page: XmlElement) -> dict[str, str]:
    """Return the style of each class that one plain rule sets. A tab has a second, to show it."""
    sheet = " ".join(style.text or "" for style in page.iter("style")).lower()
    uses = Counter(re.findall(r"\.([\w-]+)", sheet))
    styles, depth = {}, 0
    for rule in sheet.split("}"):
        selectors, _, style = rule.rpartition("{")
        depth = max(depth + rule.count("{") - 1, 0)  # within `@media`, a rule may not apply
        for selector in selectors.split(",") if not depth else ():
            if (found := _SIMPLE_SELECTOR.fullmatch(selector.strip())) and uses[found[1]] == 1:
                styles[found[1]] = style
    return styles


@dataclass
class _Reader:
    class_styles: dict[str, str]
    structure: Structure = field(default_factory=lambda: Structure("line"))
    tables: int = 0
    is_item_start: bool = False  # whether the next text is the first of a list item

    def read(self, element: XmlElement, level: int) -> None:
        """Add the blocks in an element. Each run of text between them is a paragraph."""
        run, line = [_SPACES.sub(" ", element.text or "")], element.sourceline
        for child in element:
            if child.tag in _BLOCKS or (len(child) and _holds_blocks(child)):
                self._add_paragraph(run, line, level)
                self._read_block(child, level)
                run, line = [], child.sourceline
            else:
                run.append(self._inline_text(child, run[-1] if run else ""))
            run.append(_SPACES.sub(" ", child.tail or ""))
        self._add_paragraph(run, line, level)

    def _read_block(self, element: XmlElement, level: int) -> None:
        tag, line, style = element.tag, element.sourceline, self._style(element)
        if tag in _HEADINGS:
            self._add_heading(element)
        elif style is None:
            return
        elif tag == "pre":
            self.structure.add(Kind.EXAMPLE, "".join(element.itertext()), line, level)
        elif tag == "hr":
            at = len(self.structure.lines)
            self.structure.blocks.append(Block(Kind.BREAK, "", at, at, line, level))
        elif tag == "table" and not _is_layout(element):
            self._add_table(element)
        else:
            word_list = _WORD_LIST_LEVEL.search(style)
            self.is_item_start |= tag in ("li", "dt") or bool(word_list)
            depth = int(word_list[1]) if word_list else int(tag in _NESTING or tag == "dt")
            blocks = self.structure.blocks
            first = len(blocks)
            self.read(element, level + depth)
            # The id of a paragraph or list item can be its requirement's, as an anchor can.
            if tag in ("p", "li") and blocks[first:] and SHALL.search(blocks[first].text):
                text = with_anchor(blocks[first].text, element.get("id", ""))
                blocks[first] = blocks[first]._replace(text=text)

    def _add_heading(self, element: XmlElement) -> None:
        level, at = int(element.tag[1]), len(self.structure.lines)
        text = self._inline_text(element, "")
        typed = read_label(" ".join("".join(element.itertext()).split()))
        if typed and not read_label(text.strip()):  # its id is struck out
            self.structure.blocks.append(Block(Kind.HEADING, "", at, at, element.sourceline, level))
        else:
            self.structure.add(Kind.HEADING, text, element.sourceline, level)

    def _add_paragraph(self, run: list[str], line: int, level: int) -> None:
        if text := _tidy("".join(run)):
            kind = Kind.LIST_ITEM if self.is_item_start else Kind.PARAGRAPH
            self.structure.add(kind, text, line, level)
            self.is_item_start = False

    def _add_table(self, table: XmlElement) -> None:
        self.tables += 1
        covered: Counter[int] = Counter()  # by column, how many more rows a cell above spans
        texts: dict[int, str] = {}  # by column, that of the last cell which starts in it
        for row in self._shown(table.xpath("./tr|./*/tr")):
            cells: list[str | None] = []
            above, covered = covered, +Counter({at: n - 1 for at, n in covered.items()})
            for cell in [*row.iterchildren("td", "th"), None]:
                while above[len(cells)]:
                    # A merged cell holds for each of its rows, unless these are joined.
                    cells.append("" if above[0] else texts[len(cells)])
                if cell is None:
                    break
                covered[len(cells)] = _span(cell, "rowspan") - 1
                texts[len(cells)] = _tidy(self._inline_text(cell, ""))
                cells.append(texts[len(cells)])
                cells += [None] * (_span(cell, "colspan") - 1)
            self.structure.add_row(cells, row.sourceline, self.tables, continues=above[0] > 0)

    def _shown(self, elements: list[XmlElement]) -> Iterator[XmlElement]:
        return (element for element in elements if self._style(element) is not None)

    def _style(self, element: XmlElement) -> str | None:
        """Return an element's style, or None if it is not shown."""
        if element.tag in _NOT_SHOWN or not isinstance(element.tag, str):
            return None
        if not element.attrib:
            return ""
        names = element.get("class", "").lower().split()
        styles = [
            element.get("style", "").lower(),
            *filter(None, map(self.class_styles.get, names)),
        ]
        style = ";".join(styles)
        is_hidden = element.get("hidden") is not None or _HIDING_STYLE.search(style)
        is_aside = any(map(_NOT_SHOWN_CLASS.fullmatch, [*names, element.get("id", "")]))
        return None if is_hidden or is_aside else style

    def _inline_text(self, element: XmlElement, before: str) -> str:
        """Return an element's text, with a line for each block in it."""
        if (style := self._style(element)) is None:
            return ""
        tag = element.tag
        if tag == "button" and not before.strip() and not read_label(element.text or ""):
            return ""  # a control of the page, unlike one that a sentence shows
        if tag in ("br", "img"):
            return "\n" if tag == "br" else f" {element.get('alt', '')} "
        if tag in _MATH_FORMS and len(element) == _MATH_FORMS[tag].count("{}"):
            terms = (self._inline_text(child, "").strip() for child in element)
            return _MATH_FORMS[tag].format(*(t if t.isalnum() else f"({t})" for t in terms))
        parts = [_SPACES.sub(" ", element.text or "")]
        for child in element:
            parts += self._inline_text(child, parts[-1]), _SPACES.sub(" ", child.tail or "")
        text = "".join(parts)
        if font := _FONT.search(f"{style};font-family:{element.get('face', '').lower()}"):
            text = from_symbol_font(text, font[1])
        if tag == "sup" or re.search(r"vertical-align:\s*super", style):
            return superscript(text, before)
        if tag == "sub" or re.search(r"vertical-align:\s*sub", style):
            return subscript(text)
        if tag in _BLOCKS:
            return f"\n{text}\n"
        # A style sheet may set an id apart from its text, with no space between them.
        is_badge = element.get("class") and text[-1:].isdecimal() and not before.strip()
        return (
            f"√({text})"
            if tag == "msqrt"
            else f"{text} "
            if is_badge and read_label(text)
            else text
        )


def _holds_blocks(element: XmlElement) -> bool:
    return next(element.iterdescendants(*_BLOCKS), None) is not None


def _is_layout(table: XmlElement) -> bool:
    """Whether a table only arranges the page, since its cells hold headings or other tables."""
    rows = table.xpath("./tr|./*/tr")
    holds_page = next(table.iterdescendants("table", "h1", "h2", "h3"), None) is not None
    return holds_page and (len(rows) < 4 or all(len(row) < 2 for row in rows))


def _span(cell: XmlElement, name: str) -> int:
    written = cell.get(name, "")
    return min(int(written), _MAX_SPAN) if re.fullmatch(r"[1-9]\d{0,3}", written) else 1


def _tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines))
