"""The first step of `check` and `export`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tracemend.api.inputs import OutCheck, read_all
from tracemend.audit.options import Files, Values
from tracemend.audit.policy import Policy
from tracemend.audit.report import Report
from tracemend.audit.scope import Filters
from tracemend.audit.trace import Trace
from tracemend.core.artifacts import unqualified_ids
from tracemend.core.options import Inputs, Place
from tracemend.decisions.established import establish
from tracemend.read.config import load_config, with_config
from tracemend.read.inputs import Reading
from tracemend.read.junit import result_files
from tracemend.read.parts import listed, named_places


def audit(
    inputs: Inputs,
    filters: dict[str, Values],
    results: Files,
    out: Place | None,
    check_out: OutCheck,
) -> Report:
    """Filters and results that are given replace those of the config."""
    config = load_config()
    policy = Policy.of(config)
    chosen = {name: listed(values) for name, values in filters.items() if values}
    policy = replace(policy, filters=Filters(**vars(policy.filters) | chosen))
    if results is not None:
        places = [results] if isinstance(results, str | os.PathLike) else results
        policy = replace(policy, results=[os.fspath(place) for place in places])
    files = result_files(policy.results)
    if out is not None:
        check_out(Path(out), files)

    readings = read_all(inputs, out, both_sides=True, check=check_out)
    options = with_config(inputs, config)
    found = [establish(reading) for reading in readings]
    known: set[str] = set()
    if readings[0].relation and any(own.declarations.dangling.height for own in found):
        # Even a level that `--between` leaves out may have the key.
        every: Inputs = {**inputs, "between": ""}
        known = _keys(
            read_all(every, None, both_sides=True) if options.get("between") else readings
        )
    traces = [
        Trace(reading, established, policy.filters, policy.rules, known)
        for reading, established in zip(readings, found, strict=True)
    ]
    report = Report.of(traces, policy, files, named_places(options.get("range")))
    report.refuse_idle_settings(of_all_levels=not options.get("between"))
    return report


def _keys(readings: Sequence[Reading]) -> set[str]:
    """A bare number belongs to its own tracker, whichever other has it too."""
    sides = (side for reading in readings for side in (reading.sources, reading.targets))
    ids = (side.table.select(unqualified_ids().str.to_uppercase()).to_series() for side in sides)
    return {key for keys in ids for key in keys if not key.isdecimal()}
