"""Divide documents into the parts that are compared: items, functions, and the rest of a file."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import polars as pl

from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.decisions.attributes import hash_attributes
from tracemend.decisions.recorded_text import format_code, format_item
from tracemend.readers.code.index import FunctionIndex
from tracemend.readers.id_lookup import without_overload

# Within a string of code, a space is no layout.
_CODE_TOKEN = re.compile(r"""\w+|"[^"\n]*"|'[^'\n]*'|\S""")
_INDENTED_LANGUAGES = (".py", ".pyi", ".pyw", ".yaml", ".yml")


class PartKind(StrEnum):
    REQUIREMENT = "requirement"
    FILE = "file"
    CLASS = "class"
    FUNCTION = "function"
    TEST = "test"


@dataclass(frozen=True, eq=False)
class Part:
    """An item or a file of one revision, or a class, function or test case in such a file."""

    id: str
    kind: PartKind
    path: str  # of its file, within its input
    body: str  # without the lines of the classes and functions in it
    title: str = ""
    attributes: Sequence[Mapping[str, str]] = ()
    is_prose: bool = False
    has_members: bool = False
    name: str = ""  # qualified, for what stands in a file of code
    holder: "Part | None" = field(default=None, repr=False)  # the class or the file around it

    @property
    def holders(self) -> list["Part"]:
        """All that is around it, from the nearest."""
        return [self.holder, *self.holder.holders] if self.holder else []

    @property
    def short_name(self) -> str:
        """A function's name without its class, or else the name of the file."""
        if self.holder:
            return without_overload(self.name).rpartition(".")[2]
        return self.path.rpartition("/")[2]

    @cached_property
    def text(self) -> str:
        """What is shown of it. Prose keeps what looks like a tag, as `* IP54` is none."""
        if self.is_prose:
            return format_item(self.title, self.body, self.attributes)
        return format_code(self.body)

    @cached_property
    def content(self) -> tuple[object, ...]:
        """A value that only a change of substance changes: not layout, tags or its own name."""
        if self.is_prose:
            words = f"{self.title} {self.body}".split()
            return *words, hash_attributes(self.attributes)
        name = self.short_name if self.holder else None
        tokens = ["" if token == name else token for token in _CODE_TOKEN.findall(self.text)]
        is_indented = self.path.endswith(_INDENTED_LANGUAGES)
        return *tokens, tuple(_list_depths(self.text) if is_indented else ())

    def is_like(self, other: "Part") -> bool:
        """Whether two parts have the same content."""
        is_identical = all(
            getattr(self, name) == getattr(other, name) for name in ("body", "title", "attributes")
        )
        if is_identical:
            return True
        # Most edits are told without dividing the texts into tokens.
        is_comparable = self.short_name == other.short_name and not self.is_prose
        if is_comparable and "".join(self.text.split()) != "".join(other.text.split()):
            return False
        return self.content == other.content


def list_documents(artifacts: Artifacts, ids: Collection[str], item_kind: PartKind) -> list[Part]:
    """Return these documents whole. Files of requirements, as in `REQ-7.md`, are items too."""
    rows = artifacts.table.filter(pl.col("id").is_in(list(ids))).select(
        "id", pl.col("paths").list.first(), "title", "body", "attributes", is_file=is_whole_file()
    )
    parts = []
    for id, path, title, body, attributes, is_file in rows.iter_rows():
        is_prose = not is_file or item_kind is PartKind.REQUIREMENT
        kind = PartKind.REQUIREMENT if item_kind is PartKind.FILE else item_kind
        parts.append(
            Part(
                id,
                kind if is_prose else PartKind.FILE,
                path,
                body,
                title,
                attributes or (),
                is_prose,
            )
        )
    return parts


def divide_files(documents: Sequence[Part], index: FunctionIndex) -> dict[str, list[Part]]:
    """List by each document's id its parts: first itself, and then all that it defines."""
    entries: dict[str, list[tuple[str, str, str, str | None, int, int]]] = {}
    found = index.in_files(part.id for part in documents if not part.is_prose)
    columns = ("file", "id", "name", "kind", "parent", "start", "last")
    for file, *entry in found.select(columns).iter_rows():
        entries.setdefault(file, []).append(tuple(entry))
    return {
        document.id: _divide(document, entries[document.id])
        if document.id in entries
        else [document]
        for document in documents
    }


def _divide(
    file: Part, entries: Sequence[tuple[str, str, str, str | None, int, int]]
) -> list[Part]:
    lines = file.body.split("\n")
    inner: dict[str, set[int]] = {file.id: set()} | {id: set() for id, *_ in entries}
    for _, _, _, parent, start, last in entries:
        inner[parent or file.id].update(range(start, last + 1))

    def own_text(id: str, start: int, last: int) -> str:
        if not (taken := inner[id]):
            return "\n".join(lines[start - 1 : last])
        numbered = enumerate(lines[start - 1 : last], start)
        return "\n".join(line for number, line in numbered if number not in taken)

    parts = {
        file.id: Part(
            file.id, file.kind, file.path, own_text(file.id, 1, len(lines)), has_members=True
        )
    }
    for id, name, kind, parent, start, last in entries:
        body, holder = own_text(id, start, last), parts[parent or file.id]
        parts[id] = Part(
            id,
            PartKind(kind),
            file.path,
            body,
            has_members=bool(inner[id]),
            name=name,
            holder=holder,
        )
    return list(parts.values())


def _list_depths(text: str) -> Iterator[int]:
    """Yield each statement's depth of indentation, however wide a step of it is."""
    margins, open_brackets = [0], 0
    for line in text.split("\n"):
        if not open_brackets and not line.lstrip().startswith("#"):
            margin = len(line) - len(line.lstrip())
            margins = [*(outer for outer in margins if outer < margin), margin]
            yield len(margins)
        tokens = _CODE_TOKEN.findall(line)
        opened = sum(map(tokens.count, "([{")) - sum(map(tokens.count, ")]}"))
        open_brackets = max(open_brackets + opened, 0)
