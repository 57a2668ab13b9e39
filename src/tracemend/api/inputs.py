"""The first step of every verb."""

from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.options import Inputs, Place
from tracemend.read.config import with_config
from tracemend.read.inputs import Reading, read_inputs
from tracemend.read.parts import named_places
from tracemend.write.tables import check_destination


def read(given: Inputs, out: Place | None, *, both_sides: bool) -> Reading:
    """Check what can be checked at once, then read."""
    options = with_config(given)
    sides = {
        "--issues or --sources": [options.get("issues"), options.get("sources")],
        "--commits or --targets": [options.get("commits"), options.get("targets")],
    }
    missing = [names for names, places in sides.items() if not any(places)]
    if missing and (both_sides or len(missing) == 2):
        raise InputError(
            f"input is missing; add {', and '.join(missing)}, here or in tracemend.toml"
        )
    if both_sides and options.get("commits") and options.get("targets"):
        raise InputError(
            "commits and documents cannot be ranked together; give --commits or --targets"
        )
    if out is not None:
        files = [places for side in sides.values() for places in side] + [options.get("links")]
        check_destination(Path(out), (Path(p) for places in files for _, p in named_places(places)))
    return read_inputs(options)
