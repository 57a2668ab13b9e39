"""The first step of every verb."""

from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.options import Inputs, Place
from tracemend.read.config import with_config
from tracemend.read.inputs import Reading, named_places, read_inputs
from tracemend.write.tables import check_destination


def read(given: Inputs, out: Place | None, *, both_sides: bool) -> Reading:
    """Check what can be checked at once, then read."""
    options = with_config(given)
    wanted = {"--issues FILE": options.get("issues"), "--commits REPO": options.get("commits")}
    missing = [option for option, places in wanted.items() if not places]
    if missing and (both_sides or len(missing) == 2):
        needed = (" and " if both_sides else " or ").join(missing)
        raise InputError(f"nothing to read; add {needed}, here or in tracemend.toml")
    if out is not None:
        files = [*wanted.values(), options.get("links")]
        check_destination(Path(out), (Path(p) for places in files for _, p in named_places(places)))
    return read_inputs(options)
