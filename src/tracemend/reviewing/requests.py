"""What the page sent, checked as it is used."""

import json
from typing import Any, get_args

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Per
from tracemend.reviewing.queue import Order, Query, Show


class Asked:
    def __init__(self, body: bytes) -> None:
        try:
            self._fields = dict(json.loads(body))
        except (ValueError, TypeError, RecursionError):
            raise InputError("the request is no JSON object") from None

    def text(self, name: str) -> str:
        return _whole(self._field(name, str, ""))

    def texts(self, name: str) -> list[str]:
        values = self._field(name, list, [])
        self._require(name, all(isinstance(value, str) for value in values))
        return list(dict.fromkeys(map(_whole, values)))

    def number(self, name: str) -> float:
        value = self._field(name, int | float, 0)
        self._require(name, 0 <= value < 1e9)
        return float(value)

    def choice(self, name: str, choices: object) -> Any:
        """`choices` is a Literal type, whose first is the default."""
        value = self._fields.get(name, get_args(choices)[0])
        self._require(name, value in get_args(choices))
        return value

    def pairs(self) -> list[tuple[str, str]]:
        pairs = self._field("pairs", list, [])
        shapes = (isinstance(pair, list) and list(map(type, pair)) for pair in pairs)
        self._require("pairs", all(shape == [str, str] for shape in shapes))
        return list(dict.fromkeys((_whole(source), _whole(target)) for source, target in pairs))

    @property
    def side(self) -> Per:
        side: Per = self.choice("side", Per)
        return side

    @property
    def query(self) -> Query:
        show, order = self.choice("show", Show), self.choice("order", Order)
        return Query(self.side, show, order, self.text("search"))

    def _field(self, name: str, kind: Any, default: object) -> Any:
        value = self._fields.get(name, default)
        self._require(name, isinstance(value, kind))
        return value

    def _require(self, name: str, holds: bool) -> None:
        if not holds:
            raise InputError(f"the request's {name} cannot be {quoted(self._fields[name])}")


def _whole(text: str) -> str:
    """A browser's text can hold half of a surrogate pair, which no table or file can."""
    return text.encode(errors="replace").decode()
