"""`tracemend.hook`."""

import logging
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack, cast

import polars as pl

from tracemend.audit.policy import Policy, first_waiver_reason
from tracemend.audit.render import guess_line
from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.core.errors import InputError, printable
from tracemend.core.options import MAX_GUESSES, MIN_GUESS_SCORE, InputOptions, StrPath
from tracemend.git_hook import install_hook
from tracemend.readers.config import CONFIG_FILE, fill_from_clone, load_config, merge_options
from tracemend.readers.files import read_text
from tracemend.readers.git.history import STAGED_ID, current_branch, is_merging, read_staged
from tracemend.readers.git.repository import find_work_tree
from tracemend.readers.input import parse_named_paths
from tracemend.readers.levels import Levels
from tracemend.readers.project import SideInputs, join_sides, read_side
from tracemend.references.extract import find_declared_links

log = logging.getLogger(__name__)

_SCHEMA = pl.Schema({"source": pl.String(), "score": pl.Float64(), "source_title": pl.String()})
_AUTOSQUASH_PREFIXES = ("fixup! ", "squash! ", "amend! ")


@dataclass(frozen=True)
class Hint:
    """What the hook says. It is empty for a commit that has its issue, or needs none."""

    text: str = ""
    table: pl.DataFrame = field(default_factory=_SCHEMA.to_frame)  # the likely issues

    def __str__(self) -> str:
        return self.text


def hook(
    message: StrPath | None = None,
    *,
    install: bool = False,
    model: StrPath | None = None,
    **inputs: Unpack[InputOptions],
) -> Hint:
    """Suggest the issue for the staged changes, and for the commit message in a file if given.

    The model is the one that `train` last saved for this clone, or else the shipped one.
    With `install`, have git do so at each commit. Nothing is downloaded, and no commit changed.
    """
    if (clone := find_work_tree(Path())) is None:
        raise InputError("this is no git working tree; run it in a clone")
    if install:
        if message or model or inputs:
            raise InputError(f"the hook takes its input from {CONFIG_FILE}; give --install alone")
        return Hint(_install(clone))

    config = load_config(inputs)
    text = read_text(Path(message)) if message else ""
    if text.startswith(_AUTOSQUASH_PREFIXES) or is_merging(clone):
        return Hint()
    issues, name = _read_issues(inputs, config, clone)
    commits = read_staged(clone, text).with_columns(collection=pl.lit(name, pl.String))
    staged = commits.filter(pl.col("id") == STAGED_ID)
    of_commits = [
        level for level, keys in _level_options(inputs, config).items() if "commits" in keys
    ]
    waiver = first_waiver_reason(Policy.from_config(config).rules, ["targets", *of_commits])
    in_message, in_branch = _find_cited_issues(issues, staged, current_branch(clone))
    if in_message or staged.table.select(waiver).item():
        return Hint()

    from tracemend.git_hook import find_last_model, rank_issues

    saved = None if model else find_last_model(clone)
    rows = rank_issues(issues, commits, model or saved).filter(pl.col("score") >= MIN_GUESS_SCORE)
    rows = rows.head(MAX_GUESSES)
    lines = [f"the branch names {issue}" for issue in in_branch]
    lines.extend(rows.select(guess_line("source")).to_series())
    if saved and rows.height:
        lines.append(f"(scored by {saved})")
    if message:
        heading = "this commit cites no known issue. `git commit --amend` can add one."
    else:
        heading = "the issues that fit the staged changes:" if lines else "no open issue fits."
    return Hint("\n  ".join(map(printable, [f"tracemend: {heading}", *lines])), rows)


def _install(clone: Path) -> str:
    said = printable(
        f"Wrote {install_hook(clone)}. A commit that cites no issue now gets its likeliest ones as "
        "a hint. None is blocked or changed."
    )
    with chdir(clone):  # where git runs hooks
        try:
            _read_issues({}, load_config({}), clone)
        except InputError as error:
            log.warning("it cannot work yet: %s", printable(str(error)))
    return said


def _level_options(
    given: InputOptions, config: Mapping[str, Any]
) -> Mapping[str, Mapping[str, Any]]:
    return (
        Levels.from_config(config).options if "levels" in config and not given.get("issues") else {}
    )


def _read_issues(
    given: InputOptions, config: Mapping[str, Any], clone: Path
) -> tuple[Artifacts, str | None]:
    """The tracker as it was last downloaded, and the name that the options give this clone."""
    options = merge_options(given, config)
    for level in _level_options(given, config).values():
        options = cast(InputOptions, {**options, **level}) if "issues" in level else options
    names = {
        Path(place).resolve(): name for name, place in parse_named_paths(options.get("commits"))
    }
    offline: InputOptions = {**options, "offline": True}
    offline = fill_from_clone(offline)
    if not offline.get("issues"):
        raise InputError(f"the hook needs the issues; name them in {CONFIG_FILE}")
    return join_sides(read_side(offline, [], ["issues"]), SideInputs([]), None).sources, names.get(
        clone
    )


def _find_cited_issues(
    issues: Artifacts, staged: Artifacts, branch: str
) -> tuple[list[str], list[str]]:
    """The issues that the message cites, and those that the branch's merge would."""
    merge = staged.table.with_columns(
        id=pl.lit("merge"), title=pl.lit(f"Merge branch '{branch}'"), body=pl.lit("")
    )
    both = Artifacts(pl.concat([merge, staged.table]))
    links = find_declared_links(issues, both, DECLARED_SCHEMA.to_frame()).links
    return list(links.filter(target=STAGED_ID)["source"]), list(
        links.filter(target="merge")["source"]
    )
