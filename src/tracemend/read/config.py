"""Input options from a `tracemend.toml`."""

import tomllib
from pathlib import Path
from typing import Any, cast

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Inputs
from tracemend.read.tables import read_text

CONFIG = Path("tracemend.toml")

# Naming one side anew replaces all that the file says of it.
_SIDES = ({"issues", "sources"}, {"commits", "targets"})
_KEYS = {option.replace("_", "-"): option for option in Inputs.__annotations__}


def with_config(given: Inputs) -> Inputs:
    """The given options, completed from the config file in the working directory."""
    if not CONFIG.is_file():
        return given
    try:
        config = tomllib.loads(read_text(CONFIG))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{CONFIG}: {error}; correct it, with / in paths") from None
    for key, value in config.items():
        if key not in _KEYS:
            raise InputError(f"{CONFIG}: unknown key {quoted(key)}; use {', '.join(_KEYS)}")
        if not _fits(key, value):
            wanted = "true or false" if key == "all-branches" else "a string or a list of strings"
            raise InputError(f"{CONFIG}: {key} cannot be {quoted(value)}; give {wanted}")
    chosen = {option: value for option, value in given.items() if value is not None}
    replaced = {option for side in _SIDES if not side.isdisjoint(chosen) for option in side}
    if not replaced.isdisjoint({"commits", "targets"}):
        replaced.add("range")
    kept = {_KEYS[key]: value for key, value in config.items() if key not in replaced}
    return cast(Inputs, kept | chosen)


def _fits(key: str, value: Any) -> bool:
    if key == "all-branches":
        return isinstance(value, bool)
    items = value.values() if isinstance(value, dict) else value
    return all(
        isinstance(item, str) for item in (items if isinstance(value, dict | list) else [value])
    )
