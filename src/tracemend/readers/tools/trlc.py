"""Read the records of a `.trlc` file. Their types, in `.rsl` files, are not needed for that."""

import inspect
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tracemend.core.errors import quoted
from tracemend.readers.documents.outline import Citation, Document
from tracemend.readers.tools.base import ToolFile, citation_relation, make_item

_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<string> '{3}.*?'{3} | "{3}.*?"{3} | "(?!"")(?:\\"|[^"\n])*+" )
    | (?P<name> [A-Za-z]\w*+ (?:\.[A-Za-z]\w*+)*+ )
    | (?P<number> [-+]?\d[\w.]*+ )
    | (?P<symbol> [\[\](),@:;+-] )
    | (?P<other> ".*?$ | \S )
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_VALUE_KINDS = ("string", "name", "number", "symbol")
_LITERALS = ("true", "false", "null")
_FIELD_NAMES = {
    "title": ("title", "summary", "name"),
    "body": ("description", "text", "statement", "content", "requirement"),
}


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


class _Record(NamedTuple):
    type: str
    name: str
    line: int
    fields: dict[str, list[_Token]]
    sections: tuple[str, ...]


class _SyntaxError(Exception):
    def __init__(self, token: _Token) -> None:
        self.token = token


def read_records(file: ToolFile) -> list[Document]:
    """Return the records up to the first syntax error. The rest of the file is noted as unread."""
    parser, documents = _Parser(file.text), []
    try:
        packages = parser.parse_preamble()
        for record in parser.parse_records():
            documents.append(_to_document(file, record, packages))
    except _SyntaxError as error:
        found = quoted(error.token.text) if error.token.text else "end of the file"
        file.note_unread(error.token.line, f"unexpected {found}; run `trlc` to see what to mend")
    return documents


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens, self._at = list(_tokenize(text)), 0

    def parse_preamble(self) -> list[str]:
        """Return the file's own package, and then those that it imports."""
        self._take(text="package")
        packages = [self._take(kind="name").text]
        while self._peek().text == "import":
            self._take()
            packages.append(self._take(kind="name").text)
        return packages

    def parse_records(self) -> Iterator[_Record]:
        open_sections: list[str] = []
        while self._peek().kind != "end" or open_sections:
            if self._peek().text == "}" and open_sections:
                self._take()
                open_sections.pop()
            elif (first := self._take(kind="name")).text == "section":
                open_sections.append(_unquote(self._take(kind="string").text))
                self._take(text="{")
            else:
                yield _Record(
                    type=first.text,
                    name=self._take(kind="name").text,
                    line=first.line,
                    fields=self._parse_fields(),
                    sections=tuple(open_sections),
                )

    def _parse_fields(self) -> dict[str, list[_Token]]:
        self._take(text="{")
        fields = {}
        while self._peek().text != "}":
            name, value = self._take(kind="name").text, []
            self._take(text="=")
            # Nothing ends a value but the next field's `name =`.
            while self._peek().kind in _VALUE_KINDS and self._peek(1).text != "=":
                value.append(self._take())
            fields[name] = value
        self._take()
        return fields

    def _peek(self, ahead: int = 0) -> _Token:
        return self._tokens[min(self._at + ahead, len(self._tokens) - 1)]

    def _take(self, *, kind: str | None = None, text: str | None = None) -> _Token:
        token = self._peek()
        if kind not in (None, token.kind) or text not in (None, token.text):
            raise _SyntaxError(token)
        self._at += 1
        return token


def _tokenize(text: str) -> Iterator[_Token]:
    line, counted_to = 1, 0
    for found in _TOKEN.finditer(text):
        line += text.count("\n", counted_to, found.start())
        counted_to = found.start()
        if found.lastgroup != "comment":
            yield _Token(found.lastgroup or "", found[0], line)
    yield _Token("end", "", line)


def _to_document(file: ToolFile, record: _Record, packages: Sequence[str]) -> Document:
    texts = {name: _format_value(value) for name, value in record.fields.items()}
    strings = [name for name, value in record.fields.items() if _is_text(value)]
    title, body = (_choose_field(file, ours, strings) for ours in _FIELD_NAMES)
    body_fields = [body] if body else [name for name in strings if name != title]
    if body and texts[body].endswith(":"):  # it introduces the next field, such as a list
        body_fields += strings[strings.index(body) + 1 :][:1]
    return make_item(
        f"{packages[0]}.{record.name}",
        title=texts[title] if title else record.name.replace("_", " "),
        body="\n".join(texts[name] for name in body_fields),
        type=record.type.rpartition(".")[2],
        location=f"line {record.line}",
        cites=[
            Citation(cited, citation_relation(name))
            for name, value in record.fields.items()
            for cited in _references(value, packages)
        ],
        attributes=[pair for pair in texts.items() if pair[0] not in (title, *body_fields)],
        headings=record.sections,
    )


def _choose_field(file: ToolFile, ours: str, names: Sequence[str]) -> str | None:
    by_lowercase = {name.lower(): name for name in names}
    wanted = (file.columns.get(ours, "").lower(), *_FIELD_NAMES[ours])
    return next((by_lowercase[name] for name in wanted if name in by_lowercase), None)


def _references(value: Sequence[_Token], packages: Sequence[str]) -> Iterator[str]:
    """Yield the ids of the records that a value names. `Kind.Static` has no package before it."""
    for before, token in pairwise([_Token("symbol", "[", 0), *value]):
        # A name straight after a value separates the parts of a tuple, as in `3 x 4`.
        starts_value = before.kind == "symbol" and before.text not in ")]"
        if token.kind == "name" and starts_value and token.text not in _LITERALS:
            package, _, name = token.text.rpartition(".")
            if not package or package in packages:
                yield f"{package or packages[0]}.{name}"


def _is_text(value: Sequence[_Token]) -> bool:
    """Whether a value is a string or a list of strings."""
    return {token.kind for token in value if token.text not in ("[", ",", "]")} == {"string"}


def _format_value(value: Sequence[_Token]) -> str:
    """Return a value without quotes or a list's brackets. Strings in a list get a line each."""
    spellings = {",": "\n" if _is_text(value) else ", ", "[": "", "]": ""}
    parts = (
        _unquote(token.text) if token.kind == "string" else spellings.get(token.text, token.text)
        for token in value
        if token.text != "null"
    )
    return "".join(parts).strip()


def _unquote(string: str) -> str:
    if string.startswith(("'''", '"""')):
        lines = (line.rstrip() for line in string[3:-3].split("\n"))
        return inspect.cleandoc("\n".join(lines)).strip()
    return string[1:-1].replace('\\"', '"')
