"""The first step of every verb."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from tracemend.core.errors import InputError, printable
from tracemend.core.files import check_writable
from tracemend.core.options import InputOptions, Representation, StrPath
from tracemend.decisions.sheets import refuse_overwriting_decisions
from tracemend.output.tables import check_destination
from tracemend.readers.config import (
    config_error,
    default_decisions_file,
    fill_from_clone,
    find_config_file,
    load_config,
    merge_options,
)
from tracemend.readers.input import parse_named_paths
from tracemend.readers.levels import Levels
from tracemend.readers.project import (
    SOURCE_OPTIONS,
    TARGET_OPTIONS,
    LoadedInputs,
    ReadOptions,
    all_inputs,
    input_paths,
    protected_paths,
    read_inputs,
)

log = logging.getLogger(__name__)


# MERGED:
# The first step of every verb.

# It refuses an output file, given the input files, before any work is done.
OutputCheck: TypeAlias = Callable[[Path, Iterable[Path]], None]


def load_inputs(
    given: InputOptions,
    out: StrPath | None,
    *,
    both_sides: bool,
    check: OutputCheck = check_destination,
) -> LoadedInputs:
    """For the verbs that work on one pair of sides."""
    reading, *others = load_all_inputs(given, out, both_sides=both_sides, check=check)
    if others and (relation := reading.relation):
        raise InputError(f"this takes one pair of levels; name it, as in --between {relation.key}")
    return reading


def load_all_inputs(
    given: InputOptions,
    out: StrPath | None,
    *,
    both_sides: bool,
    check: OutputCheck = check_destination,
    diffed: Callable[[str | None], pl.Expr] | None = None,
) -> list[LoadedInputs]:
    """One reading, or one for each relation among the config's levels, from the top down."""
    if unknown := given.keys() - InputOptions.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}")
    config = load_config(given)
    options = merge_options(given, config)
    named = options.get("decisions")
    options["decisions"] = decisions = decisions_file(given, config)
    if named and not decisions.exists():
        log.warning("%s does not exist yet, so no earlier decision counts", printable(str(named)))
    levels = None
    if config.keys() & {"levels", "relations"}:
        if stray := config.keys() & {*SOURCE_OPTIONS, *TARGET_OPTIONS}:
            raise config_error("", f"{min(stray)} stands beside [levels]; make it a level too")
        if not _has(options, *SOURCE_OPTIONS, *TARGET_OPTIONS):
            levels = Levels.from_config(config)
    if levels is None:
        options = _complete(options, both_sides)
    if out is not None:
        commits = [place for _, place in parse_named_paths(options.get("commits"))]
        places = input_paths(options) + commits + (levels.paths() if levels else [])
        check(
            Path(out), [find_config_file(given), default_decisions_file(given), *map(Path, places)]
        )
        if Path(out).resolve() == decisions.resolve():
            raise InputError(f"{out}: this is for the decisions; give --out another name")
    if diffed:
        options = ReadOptions(**options, diffed=diffed)
    readings = levels.read(options) if levels else [read_inputs(options)]
    readings = [replace(reading, decisions=decisions) for reading in readings]
    if out is not None:
        if Path(out).is_file():
            check_writable(Path(out), protected_paths(Path(out), all_inputs(readings)))
        refuse_overwriting_decisions(Path(out), readings)
    return readings


def decisions_file(given: InputOptions, config: Mapping[str, Any]) -> Path:
    return Path(
        merge_options(given, config).get("decisions") or default_decisions_file(given)
    ).expanduser()


def all_protected_paths(
    out: Path, given: InputOptions, readings: Sequence[LoadedInputs]
) -> list[Path]:
    """What `out` must not replace, where `read_all` has not seen it."""
    own = [
        find_config_file(given),
        default_decisions_file(given),
        decisions_file(given, load_config(given)),
    ]
    return own + protected_paths(out, all_inputs(readings))


def _complete(options: InputOptions, both_sides: bool) -> InputOptions:
    if options.get("between"):
        raise InputError("--between chooses among the levels of tracemend.toml, and none are used")
    if both_sides or not _has(options, *SOURCE_OPTIONS, *TARGET_OPTIONS):
        options = fill_from_clone(options)
    missing = [
        f"--{a} or --{b}" for a, b in (SOURCE_OPTIONS, TARGET_OPTIONS) if not _has(options, a, b)
    ]
    if both_sides and options.get("commits") and not _has(options, *SOURCE_OPTIONS):
        raise InputError(
            "the commits have no GitHub or GitLab remote to take issues from; add --issues with a "
            "tracker's export or address, or --sources, here or in tracemend.toml"
        )
    if missing and (both_sides or len(missing) == 2):
        raise InputError(
            f"input is missing; add {', and '.join(missing)}, here or in tracemend.toml"
        )
    if both_sides and options.get("commits") and options.get("targets"):
        raise InputError(
            "commits and documents cannot be ranked together; give --commits or --targets"
        )
    return options


def _has(options: InputOptions, *names: str) -> bool:
    return any(map(options.get, names))


# MERGED:
# What the input options mean for a model.


def resolve_representation(
    inputs: InputOptions, given: Representation | None = None
) -> Representation:
    """A model is loaded before any input is read, so it is told of `offline` here."""
    options = given or Representation()
    is_offline = merge_options(inputs, load_config(inputs)).get("offline")
    return replace(options, offline=True) if is_offline else options
