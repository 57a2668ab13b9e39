"""`tracemend.explain`: say which artifacts are hard to trace, and why."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Unpack, cast, get_args

import numpy as np
import polars as pl

from tracemend.api.inputs import InputLoader
from tracemend.core.arrays import Indices
from tracemend.core.errors import InputError, quoted
from tracemend.core.model_names import DEEP_MODELS, DEFAULT_MODEL, SENTENCE_ENCODER, SIMILARITIES
from tracemend.core.options import (
    OTHER_SIDE,
    InputOptions,
    LinkSettings,
    Representation,
    Side,
    StrPath,
    Tokens,
    require,
)
from tracemend.core.pairs import Pairs
from tracemend.explanation.analysis import ProjectAnalysis, TokenChoice
from tracemend.explanation.findings import Finding, format_score, format_sizes, list_findings
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import Focus
from tracemend.explanation.report import render_html, render_json
from tracemend.explanation.rewording import Rewording
from tracemend.explanation.statistics import resolve_techniques
from tracemend.explanation.terminal import format_focus, format_overview, format_rewording
from tracemend.linking.fit import FittedModel, fit
from tracemend.linking.pipeline import prepare
from tracemend.linking.task import LinkingTask
from tracemend.linking.units import RankedTargets
from tracemend.models.registry import load_model
from tracemend.models.storage import saved_model_name
from tracemend.output.notebook import Result, ShownTable
from tracemend.output.tables import check_destination, open_output, write_table
from tracemend.output.terminal import short_id
from tracemend.readers.id_lookup import IdResolver, resolve_revision
from tracemend.readers.input import as_sequence
from tracemend.readers.project import LoadedInputs, read_tokens

_TOKEN_CHOICES = (*get_args(Tokens), "given")
_REPORT_SUFFIXES = (".html", ".htm", ".json")
_MAX_PAIRS_FOR_DISPLAY = 1_000_000
_check_out = partial(check_destination, other_suffixes=_REPORT_SUFFIXES)


class Explanation(Overview, Result):
    """The result of `explain`. Each attribute is computed when it is first used."""

    def __init__(
        self,
        analysis: ProjectAnalysis,
        techniques: Sequence[str],
        options: Representation,
        selected: dict[Side, int],
        text: str | None,
        fit_model: Callable[[LinkingTask], FittedModel],
    ) -> None:
        super().__init__(analysis, techniques, options)
        self._selected, self._text, self._fit_model = selected, text, fit_model

    @cached_property
    def table(self) -> pl.DataFrame:
        """The measures of all pairs, or only of those with the given `source` and `target`."""
        return pl.concat(self.blocks())

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Return the rows of `table` a few sources at a time, so they need not fit in memory.

        Returns
        -------
        iterator of polars.DataFrame

        Examples
        --------
        >>> explanation = tracemend.explain(sources="requirements.md", targets="src")
        >>> sum(block.height for block in explanation.blocks())
        48
        """
        if self._selected:
            return iter([self.analysis.pair_table(self._selected_pairs())])
        return self.analysis.iter_pair_tables(np.arange(len(self.analysis.project.sources)))

    @property
    def findings(self) -> list[Finding]:
        """The conclusions, each with a `topic`, a `tone`, a `headline` and a `detail`."""
        return list_findings(self)

    @cached_property
    def focus(self) -> Focus | None:
        """The details of the given `source`, `target` or pair, or None if neither was given."""
        if len(self._selected) == 2:
            fitted = self._fit_model(self.analysis.task)
            return Focus.from_pair(self.analysis, self._selected_pairs(), fitted)
        for side, index in self._selected.items():
            return Focus.from_artifact(self.analysis, side, index, self._selected_pairs())
        return None

    @cached_property
    def rewording(self) -> Rewording | None:
        """What the given `text` would change for the source, or None if none was given."""
        if self._text is None:
            return None
        source, target = self._selected["source"], self._selected.get("target")
        return Rewording.from_text(self.analysis, self._fit_model, source, target, self._text)

    def write(self, path: StrPath) -> None:
        """Write a report, or `table`.

        Parameters
        ----------
        path : str or path
            `.html` or `.json` for the report, or `.csv`, `.jsonl`, `.parquet` or `.xlsx`.

        Raises
        ------
        InputError
            If the file has another suffix, is an input, or cannot be written.

        Examples
        --------
        >>> tracemend.explain(sources="requirements.md", targets="src").write("report.html")
        """
        path = Path(path)
        _check_out(path, (input.path for input in self.analysis.task.loaded.inputs))
        if path.suffix.lower() not in _REPORT_SUFFIXES:
            write_table(self.blocks(), path)
            return
        render = render_json if path.suffix.lower() == ".json" else render_html
        text = render(self, self.focus, self.rewording)
        with open_output(path) as file:
            file.write(text.encode())

    def summary(self) -> str:
        """Return the findings as text if they are computed already, or else only the counts.

        Returns
        -------
        str

        Examples
        --------
        >>> print(tracemend.explain(sources="requirements.md", targets="src").summary())
        6 ...
        """
        return str(self) if "sample" in vars(self) else f"{format_sizes(self)}."

    def __str__(self) -> str:
        if self.rewording and self.focus:
            return format_rewording(self.focus.artifacts[0], self.rewording)
        return format_focus(self.focus) if self.focus else format_overview(self)

    def _headline(self) -> str:
        selected = [
            f"{side} {short_id(self.analysis.unmasked(side)['id'][row])}"
            for side, row in self._selected.items()
        ]
        return " and ".join(selected) or format_sizes(self)

    def _display(self) -> list[str | ShownTable]:
        if self.rewording:
            measures = (f"{name}: {a} → {b}" for name, a, b in self.rewording.format_measures())
            return [
                "\n".join([*measures, *self.rewording.sentences]),
                ShownTable("With the new text", self.rewording.ranking, "rewording"),
            ]
        if self.focus:
            return _display_focus(self.focus)
        pairs = len(self.analysis.project.sources) * len(self.analysis.reported)
        if pairs > _MAX_PAIRS_FOR_DISPLAY and "sample" not in vars(self):
            return [
                "There are too many pairs to measure just for this display. "
                "They are measured when you use .findings or print()."
            ]
        actions = [
            {"action": a.headline, "gain": a.gain, "ids": a.ids, "advice for the first": a.advice}
            for a in self.actions
        ]
        findings = [{"finding": each.headline, "detail": each.detail} for each in self.findings]
        return [
            ShownTable("Most worth doing", pl.DataFrame(actions), "actions"),
            ShownTable("Findings", pl.DataFrame(findings), "findings"),
        ]

    def _selected_pairs(self) -> Pairs:
        def rows(side: Side) -> Indices:
            everything = np.arange(len(self.analysis.unmasked(side)))
            return everything[[self._selected[side]]] if side in self._selected else everything

        return self.analysis.keep_reported(Pairs.grid(rows("source"), rows("target")))


def explain(
    *,
    source: str | None = None,
    target: str | None = None,
    text: str | None = None,
    out: StrPath | None = None,
    tokens: StrPath = "conventional",
    technique: str | Sequence[str] = (),
    model: StrPath = DEFAULT_MODEL,
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Explanation:
    """Say why links are hard to find and what to do about it, and measure the information.

    Parameters
    ----------
    source, target : str, optional
        The id of an artifact to explain, as for `accept`. With both, that pair is explained.
        The target may be a file or a function, whatever the `unit`.
    text : str, optional
        A new text for `source`, to go under its title. `Explanation.rewording` shows its effect.
        No file is changed.
    out : str or path, optional
        A file for `Explanation.write`.
    tokens : {"conventional", "bpe-8k", "bpe-32k", "given"} or path
        How texts are split; "given" splits at white space. A file holds both sides' tokens.
    technique : str or sequence of str
        The similarities to compare, or "all". By default a few fast ones.
    model : str or path
        The model whose scores are explained, as for `link`. One that is not an evidence model
        only scores a pair or a new text.
    seed : int
        The seed of all sampling and training.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Explanation

    Raises
    ------
    InputError
        If the input or a setting cannot be used.

    Examples
    --------
    >>> explanation = tracemend.explain(sources="requirements.md", targets="src")
    >>> explanation.sources.height
    6
    >>> to_do = [action.headline for action in explanation.actions]
    """
    require("seed", seed, seed >= 0, "0 or more")
    if text is not None and source is None:
        raise InputError("--text is a new wording of one source; add --source ID")
    text = text and text.encode(errors="replace").decode()  # a shell may pass any bytes
    loader = InputLoader(inputs)
    options = loader.resolve_representation()
    techniques = resolve_techniques(as_sequence(technique))
    make_model = load_model(model, options, seed)
    if text is None and None in (source, target):
        _require_evidence_model(model)
    if tokens in _TOKEN_CHOICES:
        loaded = loader.load(out, both_sides=True, check=_check_out)
    else:
        loaded, tokens = _load_token_file(Path(tokens), loader, out), "given"
    ranked = None
    if target is not None:
        resolver = IdResolver(loaded.targets, "target", loaded.functions)
        target = resolver.resolve(resolve_revision(str(target), [resolver], loaded.inputs))
        ranked = RankedTargets.from_target(loaded, target)
    task = prepare(loaded, ranked=ranked)

    def fit_model(task: LinkingTask) -> FittedModel:
        return fit(task.project, make_model, task.linked, LinkSettings(seed=seed))

    # A large project's model takes gigabytes, so it is kept only where it is asked again.
    fit_once = fit_model if source is None else cache(fit_model)
    analysis = ProjectAnalysis(task, cast(TokenChoice, tokens), seed, lambda: fit_once(task))
    selected = _select_rows(analysis, source, target)
    explanation = Explanation(analysis, techniques, options, selected, text, fit_once)
    if out is not None:
        explanation.write(out)
    return explanation


def _display_focus(focus: Focus) -> list[str | ShownTable]:
    diagnoses = ["\n".join([each.title or each.id, *each.sentences]) for each in focus.artifacts]
    if focus.words is None or focus.verdict is None:
        other = OTHER_SIDE[focus.artifacts[0].side]
        matches = focus.matches[other, "title", "linked", "pointwise_bits", "shared_words"]
        return [*diagnoses, ShownTable(f"The likeliest {other}s, by words alone", matches, "focus")]
    words = focus.words.group_by("kind", maintain_order=True).agg(pl.sum("bits"), words="word")
    return [
        *diagnoses,
        format_score(focus.verdict, bool(focus.matches["linked"][0])),
        ShownTable("The parts of the score", focus.verdict.parts, "focus", max_rows=30),
        ShownTable("Words", words, "focus"),
    ]


def _require_evidence_model(model: StrPath) -> None:
    """Refuse a model for which there is no forecast, where it would have no effect."""
    others = (*DEEP_MODELS, *SIMILARITIES, SENTENCE_ENCODER)
    if model in others or (Path(model).is_file() and saved_model_name(Path(model)) in others):
        raise InputError(
            "this --model only scores a pair; add --source and --target, or use --technique"
        )


def _load_token_file(path: Path, loader: InputLoader, out: StrPath | None) -> LoadedInputs:
    require("tokens", path, path.is_file(), f"{', '.join(_TOKEN_CHOICES)} or a file of tokens")
    if others := loader.given.keys() - {"links"}:
        option = min(others).replace("_", "-")
        raise InputError(f"{path}: a file of tokens holds both sides; leave out --{option}")
    loaded = read_tokens(path, loader.given.get("links"))
    if out is not None:
        _check_out(Path(out), loader.protected_paths(Path(out), [loaded]))
    return loaded


def _select_rows(
    analysis: ProjectAnalysis, source: str | None, target: str | None
) -> dict[Side, int]:
    """Return the row of each id that was given, by its side. The target's id must be in full."""
    if not analysis.reported.any():
        raise InputError("--range holds no commit, so there is nothing to explain; widen it")
    if source is not None:
        source = IdResolver(analysis.unmasked("source"), "source").resolve(str(source))
    ids: dict[Side, str | None] = {"source": source, "target": target}
    selected = {
        side: int(analysis.unmasked(side).indices(pl.Series([identifier]))[0])
        for side, identifier in ids.items()
        if identifier is not None
    }
    named = f"the target {quoted(short_id(target or ''))}"
    if "target" in selected and not analysis.reported[selected["target"]]:
        raise InputError(f"{named} is outside --range; leave one of them out")
    if len(selected) == 2:
        pair = Pairs(np.array([selected["source"]]), np.array([selected["target"]]))
        if not len(analysis.keep_reported(pair)):
            raise InputError(f"{named} is the source itself; give another")
    return selected
