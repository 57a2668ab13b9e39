"""`tracemend.check`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.inputs import (
    OutputCheck,
    decisions_file,
    load_all_inputs,
    resolve_representation,
)
from tracemend.audit.checks import AuditReport, require_complete_history, with_relation_column
from tracemend.audit.coverage import Coverage
from tracemend.audit.policy import Policy, commits_needing_diffs
from tracemend.audit.render import render_json, render_junit, render_text
from tracemend.audit.scope import IssueFilters
from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.errors import InputError
from tracemend.core.files import check_writable
from tracemend.core.formats import CheckFormat
from tracemend.core.options import (
    InputOptions,
    LinkSettings,
    OptionalPaths,
    OptionalStrings,
    StrPath,
    require_choice,
)
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.store import DecisionStore
from tracemend.output.tables import open_output
from tracemend.readers.config import (
    find_config_file,
    load_config,
    merge_options,
    require_decisions_file,
)
from tracemend.readers.input import as_sequence, parse_named_paths
from tracemend.readers.junit import find_result_files
from tracemend.readers.levels import Levels

# MERGED:
# The first step of `check` and `export`.


def build_report(
    inputs: InputOptions,
    filters: dict[str, OptionalStrings],
    results: OptionalPaths,
    out: StrPath | None,
    check_out: OutputCheck,
    *,
    with_diffs: bool,
) -> AuditReport:
    """Filters and results that are given replace those of the config."""
    config = load_config(inputs)
    policy = Policy.from_config(config)
    chosen = {name: as_sequence(values) for name, values in filters.items() if values}
    policy = replace(policy, filters=IssueFilters(**vars(policy.filters) | chosen))
    if results is not None:
        places = [results] if isinstance(results, str | os.PathLike) else results
        policy = replace(policy, results=[os.fspath(place) for place in places])
    files = find_result_files(policy.results)
    if out is not None:
        check_out(Path(out), files)

    require_decisions_file(inputs)
    options = merge_options(inputs, config)
    decisions = DecisionStore(decisions_file(inputs, config)).read()
    needs = None if with_diffs else partial(commits_needing_diffs, policy.rules, decisions)
    readings = load_all_inputs(inputs, out, both_sides=True, check=check_out, diffed=needs)
    found = [DecisionApplier(reading).known_links(decisions) for reading in readings]
    known: set[str] = set()
    if readings[0].relation and any(own.declared.dangling.height for own in found):
        sides = [side for reading in readings for side in (reading.sources, reading.targets)]
        # Even a level that `--between` leaves out may have the key.
        known = _issue_keys(sides + Levels.from_config(config).read_unselected(options))
    traces = [
        Coverage(reading, established, policy.filters, policy.rules, known)
        for reading, established in zip(readings, found, strict=True)
    ]
    ranges = parse_named_paths(options.get("range"))
    report = AuditReport.from_coverages(traces, policy, files, ranges, find_config_file(inputs))
    report.refuse_unused_settings(has_all_levels=not options.get("between"))
    return report


def _issue_keys(sides: Sequence[Artifacts]) -> set[str]:
    """A bare number belongs to its own tracker, whichever other has it too."""
    ids = (side.table.select(unqualified_ids().str.to_uppercase()).to_series() for side in sides)
    return {key for keys in ids for key in keys if not key.isdecimal()}


# MERGED:
# `tracemend.check`.

_RENDERERS = {"text": render_text, "json": render_json, "junit": render_junit}
_FORMAT_BY_SUFFIX: dict[str, CheckFormat] = {".txt": "text", ".json": "json", ".xml": "junit"}
_LIKELY_SCHEMA = pl.Schema(
    dict.fromkeys(("between", "side", "source", "target"), pl.String())
    | {"score": pl.Float64()}
    | dict.fromkeys(("status", "source_title", "target_title"), pl.String())
)


class Audit:
    """The result of `check`. In each table, `between` names the two sides or levels."""

    def __init__(self, report: AuditReport, likely: pl.DataFrame) -> None:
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
    version: OptionalStrings = None,
    type: OptionalStrings = None,
    resolution: OptionalStrings = None,
    results: OptionalPaths = None,
    suggest: bool = False,
    model: StrPath | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    format: CheckFormat | None = None,
    **inputs: Unpack[InputOptions],
) -> Audit:
    """Measure coverage, and find orphans, unknown references and suspect links.

    A failed check is a result, not an error: see `passed`. Unusable input raises `InputError`.
    """
    if format is not None:
        require_choice("format", format, CheckFormat)
    if model is not None and not suggest:
        raise InputError("--model only makes guesses; add --suggest, or leave it out")
    settings = LinkSettings(seed=seed)

    def check_out(path: Path, inputs: Iterable[Path]) -> None:
        if format is None and path.suffix.lower() not in _FORMAT_BY_SUFFIX:
            endings = ", ".join(_FORMAT_BY_SUFFIX)
            raise InputError(f"{path}: end the name in {endings}, or give --format")
        check_writable(path, inputs)

    filters = {"version": version, "type": type, "resolution": resolution}
    report = build_report(inputs, filters, results, out, check_out, with_diffs=suggest)
    require_complete_history(report)
    guesses = (
        _suggest_links(report, model, settings, inputs) if suggest else _LIKELY_SCHEMA.to_frame()
    )
    result = Audit(report, guesses)
    if out is not None:
        text = result.render(format or _FORMAT_BY_SUFFIX[Path(out).suffix.lower()])
        with open_output(Path(out)) as file:
            file.write(f"{text}\n".encode(errors="replace"))
    return result


def _suggest_links(
    report: AuditReport, model: StrPath | None, settings: LinkSettings, inputs: InputOptions
) -> pl.DataFrame:
    from tracemend.audit.suggestions import Suggester

    guesser = Suggester.from_model(model, resolve_representation(inputs), settings)
    found = (
        with_relation_column(gate.coverage, guesser.suggest_for_orphans(gate))
        for gate in report.relations
    )
    return pl.concat(found).select(_LIKELY_SCHEMA.names())
