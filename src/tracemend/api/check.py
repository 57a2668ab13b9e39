"""`tracemend.check`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import OutCheck, decisions_file, read_all, representation_for
from tracemend.audit.checks import Report, labelled, refuse_blind_pass
from tracemend.audit.coverage import Trace
from tracemend.audit.policy import Policy, diffed
from tracemend.audit.render import report_json, report_junit, report_text
from tracemend.audit.scope import Filters
from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.errors import InputError
from tracemend.core.files import check_writable
from tracemend.core.options import (
    CheckFormat,
    Files,
    Inputs,
    Place,
    Settings,
    Values,
    require_choice,
)
from tracemend.decisions.known_links import Ledger
from tracemend.decisions.store import Journal
from tracemend.output.tables import writing
from tracemend.readers.config import config_file, load_config, require_decisions, with_config
from tracemend.readers.input import listed, named_places
from tracemend.readers.junit import result_files
from tracemend.readers.levels import Levels

# MERGED:
# The first step of `check` and `export`.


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


# MERGED:
# `tracemend.check`.

_RENDERERS = {"text": report_text, "json": report_json, "junit": report_junit}
_BY_SUFFIX: dict[str, CheckFormat] = {".txt": "text", ".json": "json", ".xml": "junit"}
_LIKELY = pl.Schema(
    dict.fromkeys(("between", "side", "source", "target"), pl.String())
    | {"score": pl.Float64()}
    | dict.fromkeys(("status", "source_title", "target_title"), pl.String())
)


class Audit:
    """The result of `check`. In each table, `between` names the two sides or levels."""

    def __init__(self, report: Report, likely: pl.DataFrame) -> None:
        self._report = report
        self.likely = likely
        """With `suggest`, up to three guesses for each orphan that needs a link."""

    @property
    def passed(self) -> bool:
        return self._report.passed

    @property
    def checks(self) -> pl.DataFrame:
        """What was measured: `check`, `findings`, `total`, `limit` and `passed`."""
        return self._report.checks

    @property
    def findings(self) -> pl.DataFrame:
        """What the checks counted, and whether it `fails` one."""
        return self._report.findings

    @property
    def artifacts(self) -> pl.DataFrame:
        """Everything in scope, with its `state`: linked, waived, exempt or orphan."""
        return self._report.artifacts

    def render(self, format: CheckFormat = "text") -> str:
        require_choice("format", format, CheckFormat)
        return _RENDERERS[format](self._report, self.likely)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.render()


def check(
    *,
    version: Values = None,
    type: Values = None,
    resolution: Values = None,
    results: Files = None,
    suggest: bool = False,
    model: Place | None = None,
    seed: int = 0,
    out: Place | None = None,
    format: CheckFormat | None = None,
    **inputs: Unpack[Inputs],
) -> Audit:
    """Measure coverage, and find orphans, unknown references and suspect links.

    A failed check is a result, not an error: see `passed`. Unusable input raises `InputError`.
    """
    if format is not None:
        require_choice("format", format, CheckFormat)
    if model is not None and not suggest:
        raise InputError("--model only makes guesses; add --suggest, or leave it out")
    settings = Settings(seed=seed)

    def check_out(path: Path, inputs: Iterable[Path]) -> None:
        if format is None and path.suffix.lower() not in _BY_SUFFIX:
            endings = ", ".join(_BY_SUFFIX)
            raise InputError(f"{path}: end the name in {endings}, or give --format")
        check_writable(path, inputs)

    filters = {"version": version, "type": type, "resolution": resolution}
    report = audit(inputs, filters, results, out, check_out, with_diffs=suggest)
    refuse_blind_pass(report)
    guesses = _likely(report, model, settings, inputs) if suggest else _LIKELY.to_frame()
    result = Audit(report, guesses)
    if out is not None:
        text = result.render(format or _BY_SUFFIX[Path(out).suffix.lower()])
        with writing(Path(out)) as file:
            file.write(f"{text}\n".encode(errors="replace"))
    return result


def _likely(
    report: Report, model: Place | None, settings: Settings, inputs: Inputs
) -> pl.DataFrame:
    from tracemend.audit.suggestions import Guesser

    guesser = Guesser.of(model, representation_for(inputs), settings)
    found = (labelled(gate.trace, guesser.likely(gate)) for gate in report.gates)
    return pl.concat(found).select(_LIKELY.names())
