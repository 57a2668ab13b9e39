"""The objects of a JSON file: one a line, in an array, or in arrays that were joined."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.read.grids import Record

# Comments, and the fence around what was pasted from a chat.
_REMARKS = r"\s*+(?:(?://|#|```)[^\r\n]*+\s*+)*+"
_START = re.compile(rf"{_REMARKS}(?:\{{\s*[\"'}}/]|\{{\s*\w+\s*:|\[[\s\[]*+(?:\]|\{{\s*[\"'}}]))")
_GAP = re.compile(rf"{_REMARKS}(?:,{_REMARKS})?")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # NaN is an absent value


def is_json(text: str) -> bool:
    return bool(_START.match(text))


class JsonObjects:
    """Each with the line on which it starts. They are parsed one by one, as they are asked for."""

    def __init__(self, path: Path, text: str, first_line: int = 1) -> None:
        self._path, self._text, self._first_line = path, text, first_line
        self.format = "JSON Lines"  # until the reading shows otherwise

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        text, at, counted, line, depth = self._text, 0, 0, self._first_line, 0
        while (at := _after_gap(text, at)) < len(text):
            line += text.count("\n", counted, at)
            counted = at
            if text[at] == "{":
                try:
                    record, at = _DECODER.raw_decode(text, at)
                except RecursionError:
                    raise limits.NESTING.error(f"{self._path}, line {line}") from None
                except ValueError as error:
                    raise self._broken(line, error) from None
                yield line, record
            elif text[at] == "[" or (text[at] == "]" and depth):
                self.format = "JSON"
                depth += 1 if text[at] == "[" else -1
                at += 1
            else:
                raise self._broken(line, None)
        if depth:
            raise InputError(f"{self._path}: the file ends inside an array; export it again")
        if line == 1 and "\n" in text.strip():
            self.format = "JSON"

    def _broken(self, line: int, error: Exception | None) -> InputError:
        cause = None
        if isinstance(error, json.JSONDecodeError):
            is_cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
            own_line = error.lineno + self._first_line - 1
            place = f"{error.msg.lower()} at line {own_line}, column {error.colno}"
            cause = "the file ends inside it" if is_cut else place
        return InputError(
            f"{self._path}, line {line}: not a JSON object{f' ({cause})' if cause else ''}; "
            "mend it, or export the file again"
        )


def _after_gap(text: str, at: int) -> int:
    if text.startswith("\n{", at):
        return at + 1
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
