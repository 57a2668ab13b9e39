"""`tracemend.hook`: suggest the issue for a commit that cites none."""

import logging
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack, cast

import polars as pl

from tracemend.api.inputs import InputLoader
from tracemend.audit.policy import Policy, first_waiver_reason
from tracemend.audit.render import guess_line
from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.core.errors import InputError, printable
from tracemend.core.options import MAX_GUESSES, MIN_GUESS_SCORE, InputOptions, StrPath
from tracemend.git_hook import (
    MIN_HINT_SCORE,
    find_last_model,
    install_hook,
    rank_issues,
    strip_comments,
)
from tracemend.output.notebook import Result, ShownTable
from tracemend.readers.config import CONFIG_FILE, fill_from_clone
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


@dataclass(frozen=True, repr=False)
class Hint(Result):
    """The result of `hook`. It is empty for a commit that cites its issue, or needs none.

    Attributes
    ----------
    text : str
        What the hook prints.
    table : polars.DataFrame
        The likeliest issues: `source`, `score` and `source_title`.
    """

    text: str = ""
    table: pl.DataFrame = field(default_factory=_SCHEMA.to_frame)

    def __str__(self) -> str:
        return self.text

    def _headline(self) -> str:
        if self.table.height:
            return f"the likeliest issues are {', '.join(self.table['source'])}"
        return self.text or "nothing to suggest"

    def _display(self) -> list[str | ShownTable]:
        return [ShownTable("Likely issues", self.table, "table")]


def hook(
    message: StrPath | None = None,
    *,
    install: bool = False,
    model: StrPath | None = None,
    **inputs: Unpack[InputOptions],
) -> Hint:
    """Suggest the issue for the staged changes. Nothing is downloaded, and no commit is changed.

    Parameters
    ----------
    message : str or path, optional
        A file with the commit's message, as git gives it to a `commit-msg` hook. The result
        is then empty unless an issue scores 0.7 or more, or the branch names one.
    install : bool
        Instead, make git call this at each commit. It takes no other argument.
    model : str or path, optional
        As for `link`. By default the one that `train` last saved for this clone, or "evidence".
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Hint

    Raises
    ------
    InputError
        Outside a git working tree, if no issues can be read, or if another hook is installed.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("message").write_text("Serve smaller product images to phones")
    >>> tracemend.hook("message", issues="jira.csv").table["source"][0]
    'SHOP-9'
    """
    if (clone := find_work_tree(Path())) is None:
        raise InputError("this is no git working tree; run it in a clone")
    if install:
        if message or model or inputs:
            raise InputError(f"the hook takes its input from {CONFIG_FILE}; give --install alone")
        return Hint(_install(clone))

    loader = InputLoader(inputs)
    text = strip_comments(clone, read_text(Path(message))) if message else ""
    if text.startswith(_AUTOSQUASH_PREFIXES) or is_merging(clone):
        return Hint()
    issues, name = _read_issues(loader, clone)
    commits = read_staged(clone, text).with_columns(collection=pl.lit(name, pl.String))
    staged = commits.filter(pl.col("id") == STAGED_ID)
    levels = _level_options(loader)
    commit_levels = [level for level, options in levels.items() if "commits" in options]
    rules = Policy.from_config(loader.config).rules
    waiver = first_waiver_reason(rules, ["targets", *commit_levels])
    in_message, in_branch = _find_cited_issues(issues, staged, current_branch(clone))
    if in_message or staged.table.select(waiver).item():
        return Hint()

    saved = None if model else find_last_model(clone)
    threshold = MIN_HINT_SCORE if message else MIN_GUESS_SCORE
    rows = rank_issues(issues, commits, model or saved).filter(pl.col("score") >= threshold)
    rows = rows.head(MAX_GUESSES)
    lines = [f"the branch names {issue}" for issue in in_branch]
    lines.extend(rows.select(guess_line("source")).to_series())
    if saved and rows.height:
        lines.append(f"(scored by {saved})")
    if message and not lines:
        return Hint()
    if message:
        heading = "this commit cites no known issue. `git commit --amend` can add one."
    else:
        heading = "the issues that fit the staged changes:" if lines else "no open issue fits."
    return Hint("\n  ".join(map(printable, [f"tracemend: {heading}", *lines])), rows)


def _install(clone: Path) -> str:
    """Install the hook and return what to print. Warn if it would find no issues."""
    text = printable(
        f"Wrote {install_hook(clone)}. A commit that cites no issue now gets its likeliest ones as "
        "a hint. None is blocked or changed."
    )
    with chdir(clone):  # where git runs hooks
        try:
            _read_issues(InputLoader({}), clone)
        except InputError as error:
            log.warning("it cannot work yet: %s", printable(str(error)))
    return text


def _level_options(loader: InputLoader) -> Mapping[str, Mapping[str, Any]]:
    """Return the input options of each level, unless the caller names the issues itself."""
    if "levels" not in loader.config or loader.given.get("issues"):
        return {}
    return Levels.from_config(loader.config).options


def _read_issues(loader: InputLoader, clone: Path) -> tuple[Artifacts, str | None]:
    """Return the issues as last downloaded, and the name that the options give this clone."""
    options = loader.options
    for level in _level_options(loader).values():
        if "issues" in level:
            options = cast(InputOptions, {**options, **level})
    names = {Path(path).resolve(): name for name, path in parse_named_paths(options.get("commits"))}
    options = fill_from_clone(options | {"offline": True})
    if not options.get("issues"):
        raise InputError(f"the hook needs the issues; name them in {CONFIG_FILE}")
    loaded = join_sides(read_side(options, [], ["issues"]), SideInputs([]), None)
    return loaded.sources, names.get(clone)


def _find_cited_issues(
    issues: Artifacts, staged: Artifacts, branch: str
) -> tuple[list[str], list[str]]:
    """Return the issues that the message cites, and those that a merge of the branch would."""
    merge = staged.table.with_columns(
        id=pl.lit("merge"), title=pl.lit(f"Merge branch '{branch}'"), body=pl.lit("")
    )
    both = Artifacts(pl.concat([merge, staged.table]))
    links = find_declared_links(issues, both, DECLARED_SCHEMA.to_frame()).links
    in_message, in_branch = links.filter(target=STAGED_ID), links.filter(target="merge")
    return list(in_message["source"]), list(in_branch["source"])
