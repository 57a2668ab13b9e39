"""`tracemend.check`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

import polars as pl

from tracemend.api.audits import audit
from tracemend.api.encoders import representation_for
from tracemend.audit.blind_spots import refuse_blind_pass
from tracemend.audit.options import CheckFormat, Files, Values
from tracemend.audit.report import Report, labelled
from tracemend.core.errors import InputError
from tracemend.core.files import check_writable
from tracemend.core.options import Inputs, Place, Settings, require_choice
from tracemend.write.audit.machine import report_json, report_junit
from tracemend.write.audit.text import report_text
from tracemend.write.tables import writing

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
    from tracemend.audit.likely import Guesser

    guesser = Guesser.of(model, representation_for(inputs), settings)
    found = (labelled(gate.trace, guesser.likely(gate)) for gate in report.gates)
    return pl.concat(found).select(_LIKELY.names())
