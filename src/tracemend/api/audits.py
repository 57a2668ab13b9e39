"""The first step of `check` and `export`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tracemend.api.inputs import OutCheck, decisions_file, read_all
from tracemend.audit.needs import diffed
from tracemend.audit.options import Files, Values
from tracemend.audit.policy import Policy
from tracemend.audit.report import Report
from tracemend.audit.scope import Filters
from tracemend.audit.trace import Trace
from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.options import Inputs, Place
from tracemend.decisions.established import Ledger
from tracemend.decisions.journal import Journal
from tracemend.read.config import config_file, load_config, with_config
from tracemend.read.defaults import require_decisions
from tracemend.read.junit import result_files
from tracemend.read.levels import Levels
from tracemend.read.parts import listed, named_places


def audit(
    inputs: Inputs,
    filters: dict[str, Values],
    results: Files,
    out: Place | None,
    check_out: OutCheck,
    *,
    with_diffs: bool,
) -> Report:
    """Filters and results that are given replace those of the config."""
    config = load_config(inputs)
    policy = Policy.of(config)
    chosen = {name: listed(values) for name, values in filters.items() if values}
    policy = replace(policy, filters=Filters(**vars(policy.filters) | chosen))
    if results is not None:
        places = [results] if isinstance(results, str | os.PathLike) else results
        policy = replace(policy, results=[os.fspath(place) for place in places])
    files = result_files(policy.results)
    if out is not None:
        check_out(Path(out), files)

    require_decisions(inputs)
    options = with_config(inputs, config)
    decisions = Journal(decisions_file(inputs, config)).read()
    needs = None if with_diffs else partial(diffed, policy.rules, decisions)
    readings = read_all(inputs, out, both_sides=True, check=check_out, diffed=needs)
    found = [Ledger(reading).establish(decisions) for reading in readings]
    known: set[str] = set()
    if readings[0].relation and any(own.declarations.dangling.height for own in found):
        sides = [side for reading in readings for side in (reading.sources, reading.targets)]
        # Even a level that `--between` leaves out may have the key.
        known = _keys(sides + Levels.of(config).left_out(options))
    traces = [
        Trace(reading, established, policy.filters, policy.rules, known)
        for reading, established in zip(readings, found, strict=True)
    ]
    ranges = named_places(options.get("range"))
    report = Report.of(traces, policy, files, ranges, config_file(inputs))
    report.refuse_idle_settings(of_all_levels=not options.get("between"))
    return report


def _keys(sides: Sequence[Artifacts]) -> set[str]:
    """A bare number belongs to its own tracker, whichever other has it too."""
    ids = (side.table.select(unqualified_ids().str.to_uppercase()).to_series() for side in sides)
    return {key for keys in ids for key in keys if not key.isdecimal()}
