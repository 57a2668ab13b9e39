"""`tracemend.explain`."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Unpack, cast, get_args

import numpy as np
import polars as pl

from tracemend.api.inputs import files_at_stake, read, representation_for
from tracemend.core.arrays import Indices
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Inputs, Per, Place, Representation, Tokens, require
from tracemend.core.pairs import Pairs
from tracemend.explanation.diagnosis import Study, Tokenising
from tracemend.explanation.findings import Finding, findings, focus_text, overview_text, sizes_text
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import Focus
from tracemend.explanation.report import report_json
from tracemend.explanation.statistics import technique_names
from tracemend.linking.pipeline import pose
from tracemend.models.registry import Unbound, find_model
from tracemend.output.tables import check_destination, write_table, writing
from tracemend.readers.id_lookup import Spellings, without_revision
from tracemend.readers.input import listed
from tracemend.readers.project import Reading, read_tokens

_TOKENISINGS = (*get_args(Tokens), "given")
_REPORTS = (".html", ".htm", ".json")
_check = partial(check_destination, also=_REPORTS)


class Explanation(Overview):
    """The result of `explain`. Nothing is computed before it is asked for."""

    def __init__(
        self,
        study: Study,
        techniques: Sequence[str],
        options: Representation,
        chosen: dict[Per, int],
        model: Unbound,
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
            return iter([self.study.pair_table(self._chosen_pairs())])
        return self.study.pair_blocks(np.arange(len(self.study.project.sources)))

    @property
    def findings(self) -> list[Finding]:
        return findings(self)

    @cached_property
    def focus(self) -> Focus | None:
        """On the source, the target or the pair that was asked about."""
        if len(self._chosen) == 2:
            return Focus.on_pair(self.study, self._chosen_pairs(), self._model)
        for side, index in self._chosen.items():
            return Focus.on_artifact(self.study, side, index, self._chosen_pairs())
        return None

    def write(self, path: Place) -> None:
        """A report as `.html` or `.json`, or `table` as `.csv`, `.jsonl`, `.parquet` or `.xlsx`."""
        path = Path(path)
        _check(path, (part.path for part in self.study.problem.reading.inputs))
        if path.suffix.lower() not in _REPORTS:
            write_table(self.blocks(), path)
            return
        from tracemend.explanation.report import report_page

        text = (report_json if path.suffix.lower() == ".json" else report_page)(self, self.focus)
        with writing(path) as file:
            file.write(text.encode())

    def summary(self) -> str:
        """All that `str` says if the work for it has been done, and else only the counts."""
        return str(self) if "survey" in vars(self) else f"{sizes_text(self)}."

    def __str__(self) -> str:
        return focus_text(self.focus) if self.focus else overview_text(self)

    def _chosen_pairs(self) -> Pairs:
        def rows(side: Per) -> Indices:
            everything = np.arange(len(self.study.as_read(side)))
            return everything[[self._chosen[side]]] if side in self._chosen else everything

        return self.study.wanted(Pairs.grid(rows("source"), rows("target")))


def explain(
    *,
    source: str | None = None,
    target: str | None = None,
    out: Place | None = None,
    tokens: Place = "conventional",
    technique: str | Sequence[str] = (),
    model: Place = "evidence",
    seed: int = 0,
    **inputs: Unpack[Inputs],
) -> Explanation:
    """Measure the information in a project's artifacts, and say why links are hard to find.

    `tokens` is `conventional`, `bpe-8k`, `bpe-32k`, `given`, or a file that holds both sides'.
    Raises `InputError` for input or settings that cannot be used.
    """
    require("seed", seed, seed >= 0, "0 or more")
    if model != "evidence" and None in (source, target):
        raise InputError("--model scores one pair; add --source and --target, or use --technique")
    options = representation_for(inputs)
    techniques, bind = technique_names(listed(technique)), find_model(model, options, seed)
    if tokens in _TOKENISINGS:
        reading = read(inputs, out, both_sides=True, check=_check)
    else:
        reading, tokens = _from_tokens(Path(tokens), inputs, out), "given"
    study = Study(pose(reading), cast(Tokenising, tokens), seed)
    explanation = Explanation(study, techniques, options, _choose(study, source, target), bind)
    if out is not None:
        explanation.write(out)
    return explanation


def _from_tokens(path: Path, inputs: Inputs, out: Place | None) -> Reading:
    require("tokens", path, path.is_file(), f"{', '.join(_TOKENISINGS)} or a file of tokens")
    if others := inputs.keys() - {"links"}:
        option = min(others).replace("_", "-")
        raise InputError(f"{path}: a file of tokens holds both sides; leave out --{option}")
    reading = read_tokens(path, inputs.get("links"))
    if out is not None:
        _check(Path(out), files_at_stake(Path(out), inputs, [reading]))
    return reading


def _choose(study: Study, source: str | None, target: str | None) -> dict[Per, int]:
    """The row of each id that was given."""
    if not study.reported.any():
        raise InputError("--range holds no commit, so there is nothing to explain; widen it")
    written: dict[Per, str | None] = {"source": source, "target": target}
    chosen: dict[Per, int] = {}
    for side, identifier in written.items():
        if identifier is not None:
            artifacts = study.as_read(side)
            known, inputs = Spellings(artifacts, side), study.problem.reading.inputs
            named = without_revision(str(identifier), [known], inputs if side == "target" else [])
            full = known.full(named)
            chosen[side] = int(artifacts.indices(pl.Series([full]))[0])
    if "target" in chosen and not study.reported[chosen["target"]]:
        raise InputError(f"the target {quoted(target)} is outside --range; leave one of them out")
    if len(chosen) == 2 and not len(study.wanted(Pairs(*np.array([*chosen.values()])[:, None]))):
        raise InputError(f"the target {quoted(target)} is the source itself; give another")
    return chosen
