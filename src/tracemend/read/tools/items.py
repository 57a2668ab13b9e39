"""What every requirement tool holds: items with a type, attributes and links."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tracemend.core.errors import InputError
from tracemend.read.documents.outline import Cite, Document

# In the place of a relation: the other end is a path, or whichever file holds this word.
FILE, KEYWORD = "file", "keyword"
# The attributes with a tool's internal ids, which links may use as well.
ALIASES = ("IDENTIFIER", "MID")
# The type of the items that stand for files in a tool that can only link items.
STAND_IN = "tracemend_artifact"

_MEANINGS = {
    "verifies": re.compile(r"verif|validat|(?<![a-z])[isu]?test"),
    "implements": re.compile(r"^impl"),
    "mentions": re.compile(r"conflict|block|depend|relate|duplicat|see.?also|supersed|replac"),
}


@dataclass(frozen=True)
class ToolFile:
    """What a tool's reader is given."""

    path: Path
    name: str  # the id that it would have as a whole
    data: bytes = field(repr=False)
    text: str = field(repr=False)  # empty for a format that names its own encoding
    columns: Mapping[str, str]  # the attribute that the user chose for a field of ours
    skipped: Counter[str]

    def error(self, line: int | None, problem: str) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {problem}")


def meaning(link_type: str | None) -> str | None:
    """Our word for a tool's type of link, or None for plain coverage."""
    written = (link_type or "").lower()
    return next((ours for ours, words in _MEANINGS.items() if words.search(written)), None)


def item(
    identifier: str,
    title: Any,
    body: Any,
    *,
    type: str,
    place: str,
    cites: Iterable[Cite],
    attributes: Iterable[tuple[str, Any]],
) -> Document:
    texts = ((plain(name), plain(value)) for name, value in attributes)
    return Document(
        plain(identifier),
        " ".join(plain(title).split()),
        plain(body),
        line=None,
        place=place,
        type=plain(type),
        cites=[Cite(plain(cited), how) for cited, how in dict.fromkeys(cites) if plain(cited)],
        attributes=[(name, value) for name, value in texts if name and value],
    )


def plain(value: Any) -> str:
    """A value of JSON or YAML as text. What nests deeper than a list is no attribute."""
    if isinstance(value, list):
        return ", ".join(plain(part) for part in value if not isinstance(part, list | dict))
    if value is None or isinstance(value, dict):
        return ""
    return str(value).encode(errors="replace").decode().strip()  # half a surrogate pair
