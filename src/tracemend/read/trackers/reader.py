"""One `--issues` input."""

from pathlib import Path

from tracemend.core.options import Inputs
from tracemend.read.parts import Input, described
from tracemend.read.records import read_issues


def read_tracker(name: str | None, place: str, options: Inputs) -> Input:
    return described("issues", name, *read_issues(Path(place), options.get("date_order")))
