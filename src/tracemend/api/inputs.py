"""The first step of every verb: complete the input options from the config, and read the input."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import polars as pl

from tracemend.core.errors import InputError, printable
from tracemend.core.files import check_writable
from tracemend.core.options import (
    InputOptions,
    OptionalPaths,
    Representation,
    StrPath,
    check_input_options,
)
from tracemend.decisions.sheets import refuse_overwriting_decisions
from tracemend.output.tables import check_destination
from tracemend.output.terminal import format_count
from tracemend.readers.config import (
    config_error,
    default_decisions_file,
    fill_from_clone,
    find_config_file,
    merge_options,
    read_config,
)
from tracemend.readers.frames import wrap_frames
from tracemend.readers.git.history import EVERY_COMMIT
from tracemend.readers.input import TODAY, FileVersions, Input, parse_named_paths
from tracemend.readers.levels import Levels
from tracemend.readers.project import (
    SOURCE_OPTIONS,
    TARGET_OPTIONS,
    LoadedInputs,
    ReadOptions,
    all_inputs,
    distinct_inputs,
    input_paths,
    protected_paths,
    read_inputs,
)

log = logging.getLogger(__name__)

# Given an output file and the input files, it raises if the output must not be written.
OutputCheck: TypeAlias = Callable[[Path, Iterable[Path]], None]
_DiffSelection: TypeAlias = Callable[[str | None], pl.Expr]  # see `ReadOptions`


class InputLoader:
    """The input of one call of a verb. Creating it checks the options and reads the config."""

    def __init__(self, given: InputOptions) -> None:
        check_input_options(given)
        self.given = given = wrap_frames(given)
        self.config_file = find_config_file(given)
        self.config = read_config(self.config_file)
        self.options = merge_options(given, self.config)
        default = default_decisions_file(self.config_file)
        self.decisions_file = Path(self.options.get("decisions") or default).expanduser()
        self._own_files = [self.config_file, default]

    def load(
        self, out: StrPath | None, *, both_sides: bool, check: OutputCheck = check_destination
    ) -> LoadedInputs:
        """Read the input as `load_all` does, for a verb that takes only one pair of sides."""
        loaded, *others = self.load_all(out, both_sides=both_sides, check=check)
        if others and (relation := loaded.relation):
            raise InputError(
                f"this takes one pair of levels; name it, as in --between {relation.key}"
            )
        return loaded

    def load_all(
        self,
        out: OptionalPaths,
        *,
        both_sides: bool,
        check: OutputCheck = check_destination,
        diffed: _DiffSelection | None = None,
        warns_of_unread: bool = True,
        compares: bool = False,
        versions: FileVersions = TODAY,
    ) -> list[LoadedInputs]:
        """Read one pair of sides, or one for each relation between levels, from the top down.

        Refuses an `out` that would replace an input, if possible before anything is read.
        A verb that `compares` documents takes a range without commits.
        """
        if (named := self.options.get("decisions")) and not self.decisions_file.exists():
            log.warning(
                "%s does not exist yet, so no earlier decision counts", printable(str(named))
            )
        options: InputOptions = {**self.options, "decisions": self.decisions_file}
        # The config's range is meant for the verbs that take one.
        if self.has_only_documents and (compares or not self.given.get("range")):
            options.pop("range", None)
        levels = self._levels_in_use()
        if levels is None:
            options = _complete_sides(options, both_sides)
        for file in list_paths(out):
            commits = [path for _, path in parse_named_paths(options.get("commits"))]
            paths = input_paths(options) + commits + (levels.paths() if levels else [])
            check(file, [*self._own_files, *map(Path, paths)])
            if file.resolve() == self.decisions_file.resolve():
                raise InputError(f"{file}: this is for the decisions; give --out another name")
        all_loaded = self._read(options, versions, diffed)
        if levels:
            read = partial(self._read_siblings, levels, options, all_loaded)
            all_loaded = [replace(own, read_siblings=partial(read, own)) for own in all_loaded]
        for file in list_paths(out):
            if file.is_file():
                check_writable(file, protected_paths(file, all_inputs(all_loaded)))
            refuse_overwriting_decisions(file, all_loaded)
        if warns_of_unread:
            _warn_of_unread(distinct_inputs(all_loaded))
        return all_loaded

    def load_version(self, versions: FileVersions) -> list[LoadedInputs]:
        """Read the documents as they were at one end of a range, without the diffs of commits."""
        options: InputOptions = {**self.options, "range": ()}
        if not self.has_levels:
            _complete_sides(options, both_sides=True)
        return self._read(options, versions, lambda _: pl.lit(False))

    @property
    def has_levels(self) -> bool:
        return self._levels_in_use() is not None

    @property
    def has_only_documents(self) -> bool:
        """Whether all targets are documents, so that a range cannot be about commits."""
        return bool(self.list_inputs("documents")) and not self.list_inputs("commits")

    def list_inputs(
        self, kind: Literal["documents", "commits"]
    ) -> Sequence[tuple[str | None, str]]:
        """List the name and the path of each input of one kind."""
        if levels := self._levels_in_use():
            return levels.list_inputs(kind)
        if kind == "commits":
            return parse_named_paths(self.options.get("commits"))
        sides = self.options.get("sources"), self.options.get("targets")
        return [each for side in sides for each in parse_named_paths(side)]

    def protected_paths(self, out: Path, all_loaded: Sequence[LoadedInputs]) -> list[Path]:
        """List the paths that `out` must not replace, for input that was read in another way."""
        inputs = protected_paths(out, all_inputs(all_loaded))
        return [*self._own_files, self.decisions_file, *inputs]

    def resolve_representation(self, given: Representation | None = None) -> Representation:
        """Copy the input option `offline` into a model's options, since models load first."""
        representation = given or Representation()
        if self.options.get("offline"):
            return replace(representation, offline=True)
        return representation

    def _read(
        self, given: InputOptions, versions: FileVersions, diffed: _DiffSelection | None
    ) -> list[LoadedInputs]:
        options = ReadOptions(**given, versions=versions, diffed=diffed or (lambda _: EVERY_COMMIT))
        levels = self._levels_in_use()
        all_loaded = levels.read(options) if levels else [read_inputs(options)]
        return [replace(loaded, decisions=self.decisions_file) for loaded in all_loaded]

    def _read_siblings(
        self, levels: Levels, options: InputOptions, read: Sequence[LoadedInputs], own: LoadedInputs
    ) -> list[LoadedInputs]:
        """Return the other relations from the same sources, and read those that are not yet."""
        assert own.relation is not None
        siblings = {loaded.relation: loaded for loaded in read}
        wanted = levels.list_siblings(own.relation)
        for relation in filter(lambda relation: relation not in siblings, wanted):
            with suppress(InputError):  # nobody asked for that level, and it is only evidence
                (loaded,) = levels.read({**options, "between": relation.key})
                siblings[relation] = replace(loaded, decisions=self.decisions_file)
        return [siblings[relation] for relation in wanted if relation in siblings]

    def _levels_in_use(self) -> Levels | None:
        """Return the config's levels, unless it has none or the caller names a side."""
        if self.config.keys().isdisjoint({"levels", "relations"}):
            return None
        if stray := self.config.keys() & {*SOURCE_OPTIONS, *TARGET_OPTIONS}:
            raise config_error("", f"{min(stray)} stands beside [levels]; make it a level too")
        if _has_any(self.options, *SOURCE_OPTIONS, *TARGET_OPTIONS):
            return None
        return Levels.from_config(self.config)


def _warn_of_unread(inputs: Sequence[Input]) -> None:
    unread = [(input, entry) for input in inputs for entry in input.unread]
    if not unread:
        return
    repeats = sum(entry.is_repeat for _, entry in unread)
    counts = {"repeated id": repeats, "unread part": len(unread) - repeats}
    input, first = unread[0]
    log.warning(
        "the requirements have %s, as in %s; `tracemend inspect` lists all, and `check` fails "
        "on those that no rule waives",
        " and ".join(format_count(count, noun) for noun, count in counts.items() if count),
        printable(input.place_of(first)),
    )


def list_paths(paths: OptionalPaths) -> list[Path]:
    """List the paths of an argument that takes one, several or none."""
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths or ()))


def _complete_sides(options: InputOptions, both_sides: bool) -> InputOptions:
    """Take a missing side from the clone, and refuse options that still lack one."""
    if options.get("between"):
        raise InputError("--between chooses among the levels of tracemend.toml, and none are used")
    if both_sides or not _has_any(options, *SOURCE_OPTIONS, *TARGET_OPTIONS):
        options = fill_from_clone(options)
    if both_sides and options.get("commits") and not _has_any(options, *SOURCE_OPTIONS):
        raise InputError(
            "the commits have no GitHub or GitLab remote to take issues from; add --issues with a "
            "tracker's export or address, or --sources, here or in tracemend.toml"
        )
    sides = (SOURCE_OPTIONS, TARGET_OPTIONS)
    missing = [f"--{a} or --{b}" for a, b in sides if not _has_any(options, a, b)]
    if missing and (both_sides or len(missing) == 2):
        raise InputError(
            f"input is missing; add {', and '.join(missing)}, here or in tracemend.toml"
        )
    if both_sides and options.get("commits") and options.get("targets"):
        raise InputError(
            "commits and documents cannot be ranked together; give --commits or --targets"
        )
    return options


def _has_any(options: InputOptions, *names: str) -> bool:
    return any(map(options.get, names))
