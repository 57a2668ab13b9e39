"""The `tracemend.toml` of the working directory, or of the clone around it."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, cast

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Inputs
from tracemend.read.config_paths import anchored
from tracemend.read.git.repository import top_of
from tracemend.read.inputs import SOURCES, TARGETS
from tracemend.read.opening import parsing
from tracemend.read.toml_values import read_toml

CONFIG = Path("tracemend.toml")

_OPTIONS = [option.replace("_", "-") for option in Inputs.__annotations__]
_SECTIONS = ["levels", "relations", "check"]
_FLAGS = ("all-branches", "offline")
_SINGLE = (
    "date-order",
    "split",
    "decisions",
    "between",
    "source",
    "target",
    "relation",
    "required",
)


def up_to_clone() -> list[Path]:
    """The folders from here to the top of the clone, as relative paths. None outside a clone."""
    here = Path.cwd()
    folders = [Path(os.path.relpath(folder)) for folder in (here, *here.parents)]
    tops = [number for number, folder in enumerate(folders) if (folder / ".git").exists()]
    return folders[: tops[0] + 1] if tops else []


def config_file(given: Inputs) -> Path:
    """The one here, which need not exist, or else the nearest further up in the clone.

    A command that names a side may be about another project, whose links and limits differ.
    """
    if CONFIG.is_file() or any(map(given.get, (*SOURCES, *TARGETS))):
        return CONFIG
    above = next(filter(Path.is_file, (folder / CONFIG for folder in up_to_clone())), None)
    # Git disowns a `.git` that another user has put into a shared folder such as /tmp.
    return above if above and top_of(Path()) else CONFIG


def load_config(given: Inputs) -> dict[str, Any]:
    """All that the file says, with paths that hold from here, or nothing if there is none."""
    if not (path := config_file(given)).is_file():
        return {}
    config = read_toml(path, "correct it, with / in paths")
    check_keys(config, _OPTIONS + _SECTIONS)
    with parsing(path):
        return config if path == CONFIG else anchored(config, path.parent)


def check_keys(table: object, known: Collection[str], within: str = "") -> None:
    """Refuse a misspelt key, which would otherwise be without effect."""
    if not isinstance(table, dict):
        raise config_error(within, f"{quoted(table)} is not a table; give keys with their values")
    for key in table:
        if key not in known:
            raise config_error(within, f"unknown key {quoted(key)}; use {', '.join(known)}")


def config_error(within: str, problem: str) -> InputError:
    return InputError(f"{CONFIG}{within and ', '}{within}: {problem}")


def options_in(table: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    """A table of options, checked, under their names in Python."""
    for key, value in table.items():
        if wanted := _wanted_instead(key, value):
            raise config_error(within, f"{key} cannot be {quoted(value)}; give {wanted}")
    return {key.replace("-", "_"): value for key, value in table.items()}


def with_config(given: Inputs, config: Mapping[str, Any]) -> Inputs:
    """The given options, completed from the config."""
    stored = options_in({key: value for key, value in config.items() if key in _OPTIONS})
    chosen = {option: value for option, value in given.items() if value is not None}
    # Naming one side anew replaces all that the file says of it.
    replaced = {option for side in (SOURCES, TARGETS) if chosen.keys() & side for option in side}
    if not replaced.isdisjoint(TARGETS):
        replaced.add("range")
    return cast(Inputs, {key: stored[key] for key in stored.keys() - replaced} | chosen)


def _wanted_instead(key: str, value: Any) -> str | None:
    if key in _FLAGS:
        return None if isinstance(value, bool) else "true or false"
    if isinstance(value, str):
        return None
    if key in _SINGLE:
        return "a string"
    items = value.values() if isinstance(value, dict) else value
    fits = isinstance(value, dict | list) and all(isinstance(item, str) for item in items)
    return None if fits else "a string or a list of strings"
