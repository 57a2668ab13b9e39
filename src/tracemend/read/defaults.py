"""What the working directory stands for, where the options say nothing."""

from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.options import Inputs
from tracemend.read.config import CONFIG, config_file, up_to_clone
from tracemend.read.parts import named_places, with_name

DECISIONS = Path(".tracemend/decisions.jsonl")


def usual_decisions(given: Inputs) -> Path:
    """A clone has one file, wherever in it a command runs, unless a folder has its own config."""
    if (config := config_file(given)).is_file():
        return config.parent / DECISIONS
    for folder in up_to_clone():
        if any((folder / mark).exists() for mark in (DECISIONS, CONFIG, ".git")):
            return folder / DECISIONS
    return DECISIONS


def require_decisions(given: Inputs) -> None:
    """For a verb whose result others rely on, and which would count rejected links as true.

    The config's file may be absent: every verb goes by that name, so a slip in it loses nothing.
    """
    if (named := given.get("decisions")) and not Path(named).expanduser().exists():
        raise InputError(
            f"{named}: no such decisions file; correct the path, or create it empty if nothing "
            "has been decided yet"
        )


def from_clone(options: Inputs) -> Inputs:
    """Without targets, the commits of this clone. Without sources, the issues of its remote."""
    if options.get("sources") or options.get("targets"):
        return options
    options = options.copy()
    if not options.get("commits") and (folders := up_to_clone()):
        for folder in folders[1:]:
            if (folder / CONFIG).is_file() and not options.get("issues"):
                raise InputError(f"input is missing; run this in {folder}, which has a {CONFIG}")
        options["commits"] = folders[-1]
    if not options.get("issues"):
        from tracemend.read.services.remotes import address_of

        clones = [(name, Path(place)) for name, place in named_places(options.get("commits"))]
        options["issues"] = [
            with_name(name, address)
            for name, clone in clones
            if clone.is_dir() and (address := address_of(clone))
        ]
    return options
