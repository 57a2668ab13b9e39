"""`tracemend.init`: look at a project, and write its `tracemend.toml`."""

import os
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError, printable
from tracemend.core.options import StrPath
from tracemend.discovery.config_text import write_config
from tracemend.discovery.plan import make_plan
from tracemend.discovery.summary import format_summary, list_found, list_next_steps
from tracemend.output.notebook import Result, ShownTable
from tracemend.readers.config import CONFIG_FILE


@dataclass(frozen=True, repr=False)
class Setup(Result):
    """The result of `init`.

    Attributes
    ----------
    path : pathlib.Path or None
        The config that was written, or None after a dry run.
    config : str
        Its text.
    found : polars.DataFrame
        What was found and what was left out: `kind`, `name` and `description`.
    next_steps : dict
        The shell commands to run next, each with its purpose.
    """

    path: Path | None
    config: str
    found: pl.DataFrame
    next_steps: dict[str, str]

    def __str__(self) -> str:
        if self.path is None:
            return self.config.rstrip()
        found, advice = format_summary(self.found, self.next_steps)
        return f"{found}\n\nWrote {printable(str(self.path))}. Read it, and commit it.\n\n{advice}"

    def _headline(self) -> str:
        return "a dry run, which wrote nothing" if self.path is None else f"wrote {self.path}"

    def _display(self) -> list[str | ShownTable]:
        steps = pl.DataFrame(
            {"command": list(self.next_steps), "purpose": list(self.next_steps.values())}
        )
        return [ShownTable("Found", self.found, "found", max_rows=30), ShownTable("Next", steps)]


def init(folder: StrPath = ".", *, dry_run: bool = False) -> Setup:
    """Find a project's requirements, code, tests and tracker, and write its `tracemend.toml`.

    Nothing is downloaded, and no file is replaced.

    Parameters
    ----------
    folder : str or path
        The project's folder, in which the config is written.
    dry_run : bool
        Only return the config's text. The folder may then have a config already.

    Returns
    -------
    Setup

    Raises
    ------
    InputError
        If the folder has a config already, cannot be written to, or holds nothing to trace.

    Examples
    --------
    >>> setup = tracemend.init()
    >>> setup.path.name
    'tracemend.toml'
    >>> "tracemend link" in setup.next_steps
    True
    """
    root = Path(os.path.expanduser(folder))  # noqa: PTH111 - it never raises
    path = root / CONFIG_FILE
    if not root.is_dir():
        raise InputError(f"{root}: no such folder; give the one that holds the project")
    if not dry_run and os.path.lexists(path):
        raise _exists_error(path)
    plan = make_plan(root)
    setup = Setup(
        path=None if dry_run else path,
        config=write_config(plan),
        found=list_found(plan),
        next_steps=list_next_steps(plan, root),
    )
    if not dry_run:
        _create(path, setup.config)
    return setup


def _create(path: Path, text: str) -> None:
    """Write a new file. Opening it with `x` refuses one that has appeared since, and any link."""
    is_created = False
    try:
        with path.open("xb") as file:
            is_created = True
            file.write(text.encode())
    except FileExistsError:
        raise _exists_error(path) from None
    except OSError as error:
        if is_created:
            path.unlink()
        raise InputError(
            f"{path}: cannot be written ({error.strerror}); check the folder"
        ) from None


def _exists_error(path: Path) -> InputError:
    return InputError(f"{path}: it exists and is never replaced; --dry-run prints a new one")
