"""Both sides as lists of tokens, for those who do their own preprocessing."""

import json
import re
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Places
from tracemend.read.inputs import Reading, Side, pair_up
from tracemend.read.opening import read_text
from tracemend.read.parts import Input

_EXAMPLE = '{"id": "R1", "side": "source", "tokens": ["a", "b"]}'
_SPACE = re.compile(r"\s")


def read_tokens(path: Path, links: Places | None) -> Reading:
    """Each line is a document, whose text is its tokens with spaces between them."""
    texts: dict[str, dict[str, str]] = {"source": {}, "target": {}}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            side, identifier, tokens = texts[record["side"].lower()], record["id"], record["tokens"]
            if not isinstance(tokens, list) or not isinstance(identifier, str | int):
                raise TypeError
            text = " ".join(map(_unspaced, tokens))
            f"{identifier}{text}".encode()  # JSON can spell half a character
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{path}, line {number}: write it like {_EXAMPLE}") from None
        if str(identifier) in side:
            raise InputError(f"{path}, line {number}: {quoted(identifier)} is repeated; keep one")
        side[str(identifier)] = text
    return pair_up(_side(path, "source", texts), _side(path, "target", texts), links)


def _unspaced(token: str) -> str:
    """A space within a token, or an empty token, is spelt out, so that it stays one token."""
    return _SPACE.sub(lambda space: f"\\x{ord(space[0]):02x}", token) or '""'


def _side(path: Path, side: str, texts: dict[str, dict[str, str]]) -> Side:
    if not texts[side]:
        raise InputError(f'{path}: no line has "side": "{side}"; give both sides in this file')
    rows = pl.DataFrame({"id": list(texts[side]), "body": list(texts[side].values())})
    return Side(
        [Input(f"{side}s", None, path, "tokens", rows.with_columns(kind=pl.lit("document")))]
    )
