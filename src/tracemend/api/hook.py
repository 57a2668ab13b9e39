"""`tracemend.hook`."""

import logging
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack, cast

import polars as pl

from tracemend.audit.policy import Policy, first_reason
from tracemend.audit.render import guess_line
from tracemend.core.artifacts import DECLARED, Artifacts
from tracemend.core.errors import InputError, printable
from tracemend.core.options import LEAST_SCORE, MOST_LIKELY, Inputs, Place
from tracemend.git_hook import install_hook
from tracemend.readers.config import CONFIG, from_clone, load_config, with_config
from tracemend.readers.files import read_text
from tracemend.readers.git.history import STAGED, branch_of, is_merging, read_staged
from tracemend.readers.git.repository import top_of
from tracemend.readers.input import named_places
from tracemend.readers.levels import Levels
from tracemend.readers.project import Side, pair_up, read_side
from tracemend.references.extract import declarations_between

log = logging.getLogger(__name__)

_ROWS = pl.Schema({"source": pl.String(), "score": pl.Float64(), "source_title": pl.String()})
_TO_BE_SQUASHED = ("fixup! ", "squash! ", "amend! ")


@dataclass(frozen=True)
class Hint:
    """What the hook says. It is empty for a commit that has its issue, or needs none."""

    text: str = ""
    table: pl.DataFrame = field(default_factory=_ROWS.to_frame)  # the likely issues

    def __str__(self) -> str:
        return self.text


def hook(
    message: Place | None = None,
    *,
    install: bool = False,
    model: Place | None = None,
    **inputs: Unpack[Inputs],
) -> Hint:
    """Suggest the issue for the staged changes, and for the commit message in a file if given.

    The model is the one that `train` last saved for this clone, or else the shipped one.
    With `install`, have git do so at each commit. Nothing is downloaded, and no commit changed.
    """
    if (clone := top_of(Path())) is None:
        raise InputError("this is no git working tree; run it in a clone")
    if install:
        if message or model or inputs:
            raise InputError(f"the hook takes its input from {CONFIG}; give --install alone")
        return Hint(_installed(clone))

    config = load_config(inputs)
    text = read_text(Path(message)) if message else ""
    if text.startswith(_TO_BE_SQUASHED) or is_merging(clone):
        return Hint()
    issues, name = _issues(inputs, config, clone)
    commits = read_staged(clone, text).with_columns(collection=pl.lit(name, pl.String))
    staged = commits.filter(pl.col("id") == STAGED)
    of_commits = [level for level, keys in _levels(inputs, config).items() if "commits" in keys]
    waiver = first_reason(Policy.of(config).rules, ["targets", *of_commits])
    in_message, in_branch = _cited(issues, staged, branch_of(clone))
    if in_message or staged.table.select(waiver).item():
        return Hint()

    from tracemend.git_hook import last_model, ranked_issues

    saved = None if model else last_model(clone)
    rows = ranked_issues(issues, commits, model or saved).filter(pl.col("score") >= LEAST_SCORE)
    rows = rows.head(MOST_LIKELY)
    lines = [f"the branch names {issue}" for issue in in_branch]
    lines.extend(rows.select(guess_line("source")).to_series())
    if saved and rows.height:
        lines.append(f"(scored by {saved})")
    if message:
        heading = "this commit cites no known issue. `git commit --amend` can add one."
    else:
        heading = "the issues that fit the staged changes:" if lines else "no open issue fits."
    return Hint("\n  ".join(map(printable, [f"tracemend: {heading}", *lines])), rows)


def _installed(clone: Path) -> str:
    said = printable(
        f"Wrote {install_hook(clone)}. A commit that cites no issue now gets its likeliest ones as "
        "a hint. None is blocked or changed."
    )
    with chdir(clone):  # where git runs hooks
        try:
            _issues({}, load_config({}), clone)
        except InputError as error:
            log.warning("it cannot work yet: %s", printable(str(error)))
    return said


def _levels(given: Inputs, config: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    return Levels.of(config).options if "levels" in config and not given.get("issues") else {}


def _issues(given: Inputs, config: Mapping[str, Any], clone: Path) -> tuple[Artifacts, str | None]:
    """The tracker as it was last downloaded, and the name that the options give this clone."""
    options = with_config(given, config)
    for level in _levels(given, config).values():
        options = cast(Inputs, {**options, **level}) if "issues" in level else options
    names = {Path(place).resolve(): name for name, place in named_places(options.get("commits"))}
    offline: Inputs = {**options, "offline": True}
    offline = from_clone(offline)
    if not offline.get("issues"):
        raise InputError(f"the hook needs the issues; name them in {CONFIG}")
    return pair_up(read_side(offline, [], ["issues"]), Side([]), None).sources, names.get(clone)


def _cited(issues: Artifacts, staged: Artifacts, branch: str) -> tuple[list[str], list[str]]:
    """The issues that the message cites, and those that the branch's merge would."""
    merge = staged.table.with_columns(
        id=pl.lit("merge"), title=pl.lit(f"Merge branch '{branch}'"), body=pl.lit("")
    )
    both = Artifacts(pl.concat([merge, staged.table]))
    links = declarations_between(issues, both, DECLARED.to_frame()).links
    return list(links.filter(target=STAGED)["source"]), list(links.filter(target="merge")["source"])
