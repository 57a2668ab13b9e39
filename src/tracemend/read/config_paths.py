"""The paths in a config, as seen from a folder below it."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tracemend.read.parts import split_name, with_name
from tracemend.read.services.sync import is_address

_PATH_KEYS = ("issues", "commits", "sources", "targets", "links", "decisions")
_LEVEL_PATH_KEYS = ("documents", "issues", "commits")


def anchored(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With `folder` before each relative path. What is malformed is left for its reader."""
    config = dict(_table(config, _PATH_KEYS, folder))
    if isinstance(levels := config.get("levels"), dict):
        config["levels"] = {
            name: _table(level, _LEVEL_PATH_KEYS, folder)
            if isinstance(level, dict)
            else _places(level, folder)
            for name, level in levels.items()
        }
    if isinstance(relations := config.get("relations"), list):
        config["relations"] = [_table(relation, ["links"], folder) for relation in relations]
    if "check" in config:
        config["check"] = _table(config["check"], ["results"], folder)
    return config


def _table(table: Any, keys: Collection[str], folder: Path) -> Any:
    if not isinstance(table, dict):
        return table
    return table | {key: _places(table[key], folder) for key in keys if key in table}


def _places(places: Any, folder: Path) -> Any:
    match places:
        case list():
            return [_places(place, folder) for place in places]
        case dict():
            return {name: _places(place, folder) for name, place in places.items()}
        case str() if places:
            name, place = split_name(places, folder)
            if not (is_address(place) or "://" in place or place.startswith("~")):
                place = os.fspath(folder / place)
            return with_name(name, place)
    return places
