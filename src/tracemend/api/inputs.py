"""The first step of every verb."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from tracemend.core.errors import InputError, printable
from tracemend.core.files import check_writable
from tracemend.core.options import Inputs, Place, Representation
from tracemend.decisions.sheets import keep_unrecorded
from tracemend.decisions.store import Journal
from tracemend.decisions.stranded import warn_of_stranded
from tracemend.output.tables import check_destination
from tracemend.readers.config import (
    config_error,
    config_file,
    from_clone,
    load_config,
    usual_decisions,
    with_config,
)
from tracemend.readers.input import named_places
from tracemend.readers.levels import Levels
from tracemend.readers.project import (
    SOURCES,
    TARGETS,
    Needs,
    Reading,
    inputs_of,
    paths_at_stake,
    places_in,
    read_inputs,
)

log = logging.getLogger(__name__)


# MERGED:
# The first step of every verb.

# It refuses an output file, given the input files, before any work is done.
OutCheck: TypeAlias = Callable[[Path, Iterable[Path]], None]


def read(
    given: Inputs, out: Place | None, *, both_sides: bool, check: OutCheck = check_destination
) -> Reading:
    """For the verbs that work on one pair of sides."""
    reading, *others = read_all(given, out, both_sides=both_sides, check=check)
    if others and (relation := reading.relation):
        raise InputError(f"this takes one pair of levels; name it, as in --between {relation.key}")
    return reading


def read_all(
    given: Inputs,
    out: Place | None,
    *,
    both_sides: bool,
    check: OutCheck = check_destination,
    diffed: Callable[[str | None], pl.Expr] | None = None,
) -> list[Reading]:
    """One reading, or one for each relation among the config's levels, from the top down."""
    if unknown := given.keys() - Inputs.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}")
    config = load_config(given)
    options = with_config(given, config)
    named = options.get("decisions")
    options["decisions"] = decisions = decisions_file(given, config)
    if named and not decisions.exists():
        log.warning("%s does not exist yet, so no earlier decision counts", printable(str(named)))
    levels = None
    if config.keys() & {"levels", "relations"}:
        if stray := config.keys() & {*SOURCES, *TARGETS}:
            raise config_error("", f"{min(stray)} stands beside [levels]; make it a level too")
        if not _has(options, *SOURCES, *TARGETS):
            levels = Levels.of(config)
    if levels is None:
        options = _complete(options, both_sides)
    if out is not None:
        commits = [place for _, place in named_places(options.get("commits"))]
        places = places_in(options) + commits + (levels.places() if levels else [])
        check(Path(out), [config_file(given), usual_decisions(given), *map(Path, places)])
        if Path(out).resolve() == decisions.resolve():
            raise InputError(f"{out}: this is for the decisions; give --out another name")
    if diffed:
        options = Needs(**options, diffed=diffed)
    readings = levels.read(options) if levels else [read_inputs(options)]
    readings = [replace(reading, decisions=decisions) for reading in readings]
    if both_sides:
        warn_of_stranded(readings, Journal(decisions))
    if out is not None:
        if Path(out).is_file():
            check_writable(Path(out), paths_at_stake(Path(out), inputs_of(readings)))
        keep_unrecorded(Path(out), readings)
    return readings


def decisions_file(given: Inputs, config: Mapping[str, Any]) -> Path:
    return Path(with_config(given, config).get("decisions") or usual_decisions(given)).expanduser()


def files_at_stake(out: Path, given: Inputs, readings: Sequence[Reading]) -> list[Path]:
    """What `out` must not replace, where `read_all` has not seen it."""
    own = [config_file(given), usual_decisions(given), decisions_file(given, load_config(given))]
    return own + paths_at_stake(out, inputs_of(readings))


def _complete(options: Inputs, both_sides: bool) -> Inputs:
    if options.get("between"):
        raise InputError("--between chooses among the levels of tracemend.toml, and none are used")
    if both_sides or not _has(options, *SOURCES, *TARGETS):
        options = from_clone(options)
    missing = [f"--{a} or --{b}" for a, b in (SOURCES, TARGETS) if not _has(options, a, b)]
    if both_sides and options.get("commits") and not _has(options, *SOURCES):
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


def _has(options: Inputs, *names: str) -> bool:
    return any(map(options.get, names))


# MERGED:
# What the input options mean for a model.


def representation_for(inputs: Inputs, given: Representation | None = None) -> Representation:
    """A model is loaded before any input is read, so it is told of `offline` here."""
    options = given or Representation()
    is_offline = with_config(inputs, load_config(inputs)).get("offline")
    return replace(options, offline=True) if is_offline else options
