"""The script that git runs."""

import os
import shlex
import sys
from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.read.git.repository import ask
from tracemend.write.tables import writing

_HEADER = "#!/bin/sh\n# Written by `tracemend hook --install`. Delete this file to remove it.\n"
_BY_HAND = 'add the line `tracemend hook "$1" || true` to your commit-msg hook'


def install_hook(clone: Path) -> Path:
    places = ask(clone, "rev-parse", "--git-path", "hooks", "--git-common-dir").stdout
    hooks, own = ((clone / place).resolve() for place in os.fsdecode(places).splitlines())
    path = hooks / "commit-msg"
    if own not in hooks.parents:
        raise InputError(f"{hooks}: core.hooksPath shares these hooks with others; {_BY_HAND}")
    if os.path.lexists(path) and not (path.is_file() and _HEADER.encode() in path.read_bytes()):
        raise InputError(f"{path}: there is a hook already; {_BY_HAND}")
    # An editor's git may lack the PATH. With -P, no file of the repository is imported.
    command = f'{shlex.quote(sys.executable)} -P -m tracemend hook -- "$1"'
    hooks.mkdir(exist_ok=True)
    with writing(path) as file:
        file.write(os.fsencode(f"{_HEADER}{command}\nexit 0\n"))
    path.chmod(0o755)
    return path
