"""The values of a TOML file, within the limits."""

import re
import tomllib
from pathlib import Path
from typing import Any

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.read.opening import parsing, read_text

# The parser's time and memory grow with the square of a key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{limits.NESTING.most}}}", re.MULTILINE)


def read_toml(path: Path, remedy: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text := read_text(path, limits.CONFIG)):
        raise limits.NESTING.error(path)
    with parsing(path):
        try:
            return tomllib.loads(text)
        except ValueError as error:
            raise InputError(f"{path}: {error}; {remedy}") from None
