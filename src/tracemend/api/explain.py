"""`tracemend.explain`."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Unpack, cast, get_args

import numpy as np
import polars as pl

from tracemend.api.inputs import all_protected_paths, load_inputs, resolve_representation
from tracemend.core.arrays import Indices
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import InputOptions, Representation, Side, StrPath, Tokens, require
from tracemend.core.pairs import Pairs
from tracemend.explanation.diagnosis import ProjectAnalysis, TokenChoice
from tracemend.explanation.findings import (
    Finding,
    format_focus,
    format_overview,
    format_sizes,
    list_findings,
)
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import Focus
from tracemend.explanation.report import render_json
from tracemend.explanation.statistics import resolve_techniques
from tracemend.linking.pipeline import prepare
from tracemend.models.registry import ModelFactory, load_model
from tracemend.output.tables import check_destination, open_output, write_table
from tracemend.readers.id_lookup import IdResolver, resolve_revision
from tracemend.readers.input import as_sequence
from tracemend.readers.project import LoadedInputs, read_tokens

_TOKEN_CHOICES = (*get_args(Tokens), "given")
_REPORT_SUFFIXES = (".html", ".htm", ".json")
_check_out = partial(check_destination, other_suffixes=_REPORT_SUFFIXES)


class Explanation(Overview):
    """The result of `explain`. Nothing is computed before it is asked for."""

    def __init__(
        self,
        study: ProjectAnalysis,
        techniques: Sequence[str],
        options: Representation,
        chosen: dict[Side, int],
        model: ModelFactory,
    ) -> None:
        super().__init__(study, techniques, options)
        self._chosen, self._model = chosen, model

    @cached_property
    def table(self) -> pl.DataFrame:
        """The measures of all pairs, or of those of the source and target that were asked about."""
        return pl.concat(self.blocks())

    def blocks(self) -> Iterator[pl.DataFrame]:
        """The same rows, a few sources at a time."""
        if self._chosen:
            return iter([self.analysis.pair_table(self._selected_pairs())])
        return self.analysis.iter_pair_tables(np.arange(len(self.analysis.project.sources)))

    @property
    def findings(self) -> list[Finding]:
        return list_findings(self)

    @cached_property
    def focus(self) -> Focus | None:
        """On the source, the target or the pair that was asked about."""
        if len(self._chosen) == 2:
            return Focus.from_pair(self.analysis, self._selected_pairs(), self._model)
        for side, index in self._chosen.items():
            return Focus.from_artifact(self.analysis, side, index, self._selected_pairs())
        return None

    def write(self, path: StrPath) -> None:
        """A report as `.html` or `.json`, or `table` as `.csv`, `.jsonl`, `.parquet` or `.xlsx`."""
        path = Path(path)
        _check_out(path, (part.path for part in self.analysis.task.loaded.inputs))
        if path.suffix.lower() not in _REPORT_SUFFIXES:
            write_table(self.blocks(), path)
            return
        from tracemend.explanation.report import render_html

        text = (render_json if path.suffix.lower() == ".json" else render_html)(self, self.focus)
        with open_output(path) as file:
            file.write(text.encode())

    def summary(self) -> str:
        """All that `str` says if the work for it has been done, and else only the counts."""
        return str(self) if "sample" in vars(self) else f"{format_sizes(self)}."

    def __str__(self) -> str:
        return format_focus(self.focus) if self.focus else format_overview(self)

    def _selected_pairs(self) -> Pairs:
        def rows(side: Side) -> Indices:
            everything = np.arange(len(self.analysis.unmasked(side)))
            return everything[[self._chosen[side]]] if side in self._chosen else everything

        return self.analysis.keep_reported(Pairs.grid(rows("source"), rows("target")))


def explain(
    *,
    source: str | None = None,
    target: str | None = None,
    out: StrPath | None = None,
    tokens: StrPath = "conventional",
    technique: str | Sequence[str] = (),
    model: StrPath = "evidence",
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Explanation:
    """Measure the information in a project's artifacts, and say why links are hard to find.

    `tokens` is `conventional`, `bpe-8k`, `bpe-32k`, `given`, or a file that holds both sides'.
    Raises `InputError` for input or settings that cannot be used.
    """
    require("seed", seed, seed >= 0, "0 or more")
    if model != "evidence" and None in (source, target):
        raise InputError("--model scores one pair; add --source and --target, or use --technique")
    options = resolve_representation(inputs)
    techniques, bind = resolve_techniques(as_sequence(technique)), load_model(model, options, seed)
    if tokens in _TOKEN_CHOICES:
        reading = load_inputs(inputs, out, both_sides=True, check=_check_out)
    else:
        reading, tokens = _load_token_file(Path(tokens), inputs, out), "given"
    study = ProjectAnalysis(prepare(reading), cast(TokenChoice, tokens), seed)
    explanation = Explanation(study, techniques, options, _select_rows(study, source, target), bind)
    if out is not None:
        explanation.write(out)
    return explanation


def _load_token_file(path: Path, inputs: InputOptions, out: StrPath | None) -> LoadedInputs:
    require("tokens", path, path.is_file(), f"{', '.join(_TOKEN_CHOICES)} or a file of tokens")
    if others := inputs.keys() - {"links"}:
        option = min(others).replace("_", "-")
        raise InputError(f"{path}: a file of tokens holds both sides; leave out --{option}")
    reading = read_tokens(path, inputs.get("links"))
    if out is not None:
        _check_out(Path(out), all_protected_paths(Path(out), inputs, [reading]))
    return reading


def _select_rows(study: ProjectAnalysis, source: str | None, target: str | None) -> dict[Side, int]:
    """The row of each id that was given."""
    if not study.reported.any():
        raise InputError("--range holds no commit, so there is nothing to explain; widen it")
    written: dict[Side, str | None] = {"source": source, "target": target}
    chosen: dict[Side, int] = {}
    for side, identifier in written.items():
        if identifier is not None:
            artifacts = study.unmasked(side)
            known, inputs = IdResolver(artifacts, side), study.task.loaded.inputs
            named = resolve_revision(str(identifier), [known], inputs if side == "target" else [])
            full = known.resolve(named)
            chosen[side] = int(artifacts.indices(pl.Series([full]))[0])
    if "target" in chosen and not study.reported[chosen["target"]]:
        raise InputError(f"the target {quoted(target)} is outside --range; leave one of them out")
    if len(chosen) == 2 and not len(
        study.keep_reported(Pairs(*np.array([*chosen.values()])[:, None]))
    ):
        raise InputError(f"the target {quoted(target)} is the source itself; give another")
    return chosen
