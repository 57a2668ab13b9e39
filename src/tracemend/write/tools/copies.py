"""A copy of a tool's files in which some are changed, written whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tracemend.core.errors import InputError
from tracemend.core.files import check_writable, replacing
from tracemend.read.elsewhere import paths_at_stake
from tracemend.read.inputs import inputs_of
from tracemend.read.tools.items import ToolFile
from tracemend.write.tools.plan import Plan, Written


class Edit(NamedTuple):
    start: int  # it takes the place of `lines[start:end]`
    end: int
    lines: list[str]


def edited(file: ToolFile, edits: Iterable[Edit]) -> bytes:
    """Every other byte stays, and new lines end as the file's own do."""
    try:
        file.data.decode()
    except UnicodeError:
        raise file.error(None, "its tool reads only UTF-8; save it so") from None
    lines = file.data.splitlines(keepends=True)
    ending = found[0] if (found := re.search(rb"\r\n?|\n", file.data)) else b"\n"
    for start, end, new in sorted(edits, reverse=True):
        if start and not lines[start - 1].endswith((b"\n", b"\r")):
            lines[start - 1] += ending
        lines[start:end] = [line.encode() + ending for line in new]
    return b"".join(lines)


def write_copy(plan: Plan, changed: Mapping[Path, bytes], out: Path) -> Written:
    """One file is copied to a file. Otherwise `out` stands for the folder that has all inputs."""
    for path in changed:
        if not any(path.resolve().is_relative_to(given) for given in plan.inputs):
            raise InputError(f"{path}: only included by an input; give the folder that has both")
    top = Path(os.path.commonpath(plan.inputs))
    try:
        if top.is_file():
            write_file(plan, next(iter(changed.values()), None) or top.read_bytes(), out)
        else:
            _write_folder(plan, top, changed, out)
    except OSError as error:
        cause = error.strerror or "a file could not be copied"
        raise InputError(f"{out}: cannot be written ({cause}); choose another place") from None
    return plan.written(out)


def write_file(plan: Plan, data: bytes, out: Path) -> None:
    check_writable(out, paths_at_stake(out, inputs_of(plan.readings)))
    with replacing(out) as file:
        file.write(data)


def _write_folder(plan: Plan, top: Path, changed: Mapping[Path, bytes], out: Path) -> None:
    if os.path.lexists(out) or not out.parent.is_dir():
        raise InputError(
            f"{out}: the copy needs a new folder; name one inside a folder that exists"
        )
    if any(out.resolve().is_relative_to(given) for given in plan.inputs):
        raise InputError(f"{out}: inside the folder that is to be copied; name a place outside it")
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
        draft = Path(scratch, "copy")
        for given in plan.inputs:
            copy = draft / given.relative_to(top)
            if copy.exists():  # it lies within an earlier one
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            if given.is_dir():
                shutil.copytree(given, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            else:
                shutil.copy2(given, copy)
        for path, data in changed.items():
            with replacing(draft / path.resolve().relative_to(top)) as file:
                file.write(data)
        draft.rename(out)
