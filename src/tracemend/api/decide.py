"""`tracemend.accept`, `reject`, `waive` and `withdraw`: record decisions on links."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import polars as pl

from tracemend.api.inputs import InputLoader
from tracemend.core.artifacts import TIMESTAMP
from tracemend.core.errors import InputError, printable, quoted
from tracemend.core.model_names import DEFAULT_MODEL
from tracemend.core.options import (
    InputOptions,
    Learner,
    LinkSettings,
    PathOrFrame,
    Side,
    StrPath,
    require_choice,
)
from tracemend.decisions.recorder import DecisionRecorder
from tracemend.decisions.sheets import read_decision_sheet
from tracemend.decisions.store import Decision, PairIds, files_to_commit
from tracemend.output.notebook import Result, ShownTable
from tracemend.output.terminal import short_id
from tracemend.readers.frames import Frame, wrap_input
from tracemend.readers.input import as_sequence

if TYPE_CHECKING:  # the other decisions need no model, which is slow to import
    from tracemend.api.bulk import BulkPreview

_PAST_TENSE = {
    "accept": "accepted",
    "reject": "rejected",
    "waive": "waived",
    "withdraw": "withdrawn",
}
_SCHEMA = pl.Schema(
    dict.fromkeys(("verdict", "source", "target", "reason", "by"), pl.String()) | {"at": TIMESTAMP}
)
_PREVIEW_SCHEMA = pl.Schema(
    dict.fromkeys(("source", "target"), pl.String())
    | {"score": pl.Float64()}
    | dict.fromkeys(("source_title", "target_title"), pl.String())
)


@dataclass(frozen=True, repr=False)
class Decided(Result):
    """The result of `accept`, `reject`, `waive`, `withdraw` and `review`.

    Attributes
    ----------
    table : polars.DataFrame
        The new decisions: `verdict`, `source`, `target`, `reason`, `by` and `at`. A waiver has
        only a source or only a target.
    path : pathlib.Path
        The decisions file.
    titles : sequence of (str, str)
        The ids and titles of a single decision's artifacts, so that a mistyped id is noticed.
    """

    table: pl.DataFrame
    path: Path
    titles: Sequence[tuple[str, str]] = ()
    _pending: "BulkPreview | None" = None

    @property
    def preview(self) -> pl.DataFrame:
        """The pairs that `confirm` would accept, with their `score` and titles, weakest first."""
        return self._pending.table if self._pending else _PREVIEW_SCHEMA.to_frame()

    def confirm(self) -> "Decided":
        """Accept the pairs of `preview` in bulk, except those that were decided in the meantime.

        Returns
        -------
        Decided

        Examples
        --------
        >>> offer = tracemend.accept(min_score=0.9, range="v1.1..v1.2", issues="jira.csv")
        >>> offer.confirm().table.height == offer.preview.height
        True
        """
        recorded = self._pending.record() if self._pending else []
        return Decided(tabulate_decisions(recorded), self.path)

    def __str__(self) -> str:
        if (pending := self._pending) and pending.table.height:
            lines = [
                *pending.format_pairs(),
                "",
                f"{pending.summarize()}. {pending.describe_risk()}",
            ]
            return "\n".join(map(printable, lines))
        if pending:
            return f"Nothing to record: {pending.summarize()}."
        if self.table.is_empty():
            return "Nothing new to record."
        lines = [f"{self._headline()}. {self._advise_commit()}"]
        lines += [f"  {short_id(identifier)}  {title}" for identifier, title in self.titles]
        return "\n".join(map(printable, lines))

    def _headline(self) -> str:
        if self._pending:
            return self._pending.summarize()
        if self.table.is_empty():
            return "nothing new to record"
        distinct = self.table.select("verdict", "source", "target").unique(maintain_order=True)
        if distinct.height == 1:
            verdict, *ids = distinct.row(0)
            what = f"{' → '.join(filter(None, ids))} {_PAST_TENSE[verdict]}"
        else:
            counts = Counter(distinct["verdict"]).items()
            what = ", ".join(f"{count:,} {_PAST_TENSE[verdict]}" for verdict, count in counts)
        return f"{what} by {self.table['by'][0]}"

    def _display(self) -> list[str | ShownTable]:
        if self._pending and self.preview.height:
            return [
                f"{self._pending.describe_risk()} Nothing is recorded until you call .confirm().",
                ShownTable("The weakest pairs", self.preview, "preview"),
            ]
        advice = self._advise_commit() if self.table.height else ""
        return [advice, ShownTable("Decisions", self.table, "table")]

    def _advise_commit(self) -> str:
        *others, last = map(str, files_to_commit(self.path))
        files = f"{', '.join(others)} and {last}" if others else last
        return f"Commit {files} to share it."


def accept(
    source: str | None = None,
    target: str | None = None,
    *,
    reason: str | None = None,
    relation: str | None = None,
    sheet: PathOrFrame | None = None,
    by: str | None = None,
    min_score: float | None = None,
    yes: bool = False,
    model: StrPath = DEFAULT_MODEL,
    learner: Learner = "auto",
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Record that a link is true, whether it is suggested, declared, suspect or new.

    Parameters
    ----------
    source, target : str, optional
        The ids of its ends. A commit may be a short hash, or a revision such as "HEAD". A
        function, class or test case is written like "src/pump.py::Pump.stop". With a source
        alone and a `range`, each of its links that the range leaves outdated is approved again.
    reason, by : str, optional
        Why, and who decides. By default that is git's user.
    relation : str, optional
        What the link means, such as "fixes".
    sheet : str, path or data frame, optional
        Instead of one link, record all the decisions written in this table of `link`'s rows.
    min_score : float, optional
        Instead of one link, find all undecided pairs from this score up, within any `range`.
        The result is a `preview`, and its `confirm()` records them as accepted in bulk.
    yes : bool
        With `min_score`, record the pairs at once.
    model, learner, seed
        With `min_score`, as for `link`.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Decided

    Raises
    ------
    InputError
        If the input cannot be read, an id fits no artifact or several, or the sheet has a mistake.

    Examples
    --------
    >>> print(tracemend.accept("SHOP-6", "c01ac29", by="dev-a", issues="jira.csv", commits="."))
    SHOP-6 → c01ac29... accepted by dev-a. ...
    """
    if min_score is not None:
        if source or target or relation or sheet is not None:
            raise InputError("--min-score chooses the pairs; give it no ids, --relation or --sheet")
        from tracemend.api.bulk import BulkPreview

        loader, settings = InputLoader(inputs), LinkSettings(learner=learner, seed=seed)
        pending = BulkPreview.from_inputs(
            loader, min_score, note=reason, by=by, model=model, settings=settings
        )
        offer = Decided(tabulate_decisions([]), loader.decisions_file, _pending=pending)
        return offer.confirm() if yes else offer
    if (model, learner, seed) != (DEFAULT_MODEL, "auto", 0):
        raise InputError("--model, --learner and --seed go with --min-score; add that")
    if sheet is not None and not (source or target or reason or relation):
        recorder = _open_recorder(inputs, by)
        encoding = InputLoader(inputs).options.get("encoding")
        given = wrap_input("sheet", sheet)
        table = given if isinstance(given, Frame) else Path(given)
        return _record(recorder, read_decision_sheet(table, recorder, encoding))
    if source is not None and target is None and sheet is None and inputs.get("range"):
        return _approve_again(source, reason, by, inputs)
    if sheet is not None or source is None or target is None:
        raise InputError(
            "give a source and a target, a source and --range, --min-score P, or --sheet FILE alone"
        )
    recorder = _open_recorder(inputs, by)
    target = recorder.resolve_revision(target, "target")
    decision = recorder.decide_link("accept", source, target, reason=reason, relation=relation)
    return _record(recorder, [decision])


def reject(
    source: str,
    target: str,
    *,
    reason: str | None = None,
    by: str | None = None,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Record that a pair is not a link, even if it is declared.

    Parameters
    ----------
    source, target : str
        The ids of its ends, as for `accept`.
    reason, by : str, optional
        Why, and who decides. By default that is git's user.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Decided

    Raises
    ------
    InputError
        If the input cannot be read, or an id fits no artifact or several.

    Examples
    --------
    >>> print(tracemend.reject("SHOP-2", "HEAD", issues="jira.csv", commits="."))
    SHOP-2 → ... rejected by ...
    """
    recorder = _open_recorder(inputs, by)
    target = recorder.resolve_revision(target, "target")
    return _record(recorder, [recorder.decide_link("reject", source, target, reason=reason)])


def waive(
    ids: str | Sequence[str],
    *,
    reason: str,
    side: Side | None = None,
    by: str | None = None,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Record that artifacts rightly have no link.

    Parameters
    ----------
    ids : str or sequence of str
        The artifacts' ids, as for `accept`.
    reason : str
        Why they need no link.
    side : {"source", "target"}, optional
        Which artifact is meant, where both sides have the id.
    by : str, optional
        Who decides. By default that is git's user.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Decided

    Raises
    ------
    InputError
        If the input cannot be read, an id fits no artifact or several, or the reason is empty.

    Examples
    --------
    >>> print(tracemend.waive("SHOP-8", reason="No code", issues="jira.csv", commits="."))
    SHOP-8 waived by ...
    """
    recorder = _open_recorder(inputs, by, side)
    decisions: list[Decision] = []
    for typed in as_sequence(ids):
        artifact = recorder.resolve_revision(typed, side)
        decisions += recorder.decide_artifact("waive", artifact, reason=reason, side=side)
    return _record(recorder, decisions)


def withdraw(
    artifact: str,
    target: str | None = None,
    *,
    reason: str | None = None,
    side: Side | None = None,
    by: str | None = None,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Take back a decision on a link, or a waiver. The decisions file keeps both lines.

    This works even if an end has been deleted since.

    Parameters
    ----------
    artifact : str
        The id of the link's source, or of the waived artifact.
    target : str, optional
        The id of the link's target. Leave it out for a waiver.
    reason, by : str, optional
        Why, and who decides. By default that is git's user.
    side : {"source", "target"}, optional
        Which artifact is meant, where both sides have the id.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Decided

    Raises
    ------
    InputError
        If the input cannot be read, an id is unknown, or there is nothing to withdraw.

    Examples
    --------
    >>> shop = {"issues": "jira.csv", "commits": "."}
    >>> waived = tracemend.waive("SHOP-8", reason="No code", **shop)
    >>> print(tracemend.withdraw("SHOP-8", **shop))
    SHOP-8 withdrawn by ...
    """
    recorder = _open_recorder(inputs, by, side)
    if target is None:
        written = [recorder.resolve_revision(artifact, side)]
    else:
        written = [artifact, recorder.resolve_revision(target, "target")]
    decisions = recorder.build_withdrawals(*written, reason=reason, side=side)
    verdicts = recorder.current_verdicts()
    decisions = [d for d in decisions if verdicts.get(d.key, "withdraw") != "withdraw"]
    if not decisions:
        what = "this pair has no decision" if target else f"{quoted(artifact)} has no waiver"
        remedy = "" if target else "; for a link, give its source and its target"
        path = recorder.store.path
        raise InputError(f"{what} in {path}, so there is nothing to withdraw{remedy}")
    return _record(recorder, decisions)


def tabulate_decisions(decisions: Sequence[Decision]) -> pl.DataFrame:
    """Return the decisions with the columns of `Decided.table`."""
    rows = [(d.verdict, *d.ids, d.reason, d.by, d.at) for d in decisions]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _approve_again(
    source: str, reason: str | None, by: str | None, inputs: InputOptions
) -> Decided:
    """Accept each link of a changed requirement that a range leaves outdated or suspect."""
    from tracemend.api.impact import find_impact
    from tracemend.audit.impact.links import LinkState

    if (impact := find_impact(InputLoader(inputs))) is None:
        raise InputError("this range is about commits; give a source and a target")
    recorder = _open_recorder(inputs, by)
    identifier = recorder.resolve_source(source)
    decisions = [
        recorder.decide_link("accept", *link, reason=reason)
        for relation in impact.relations
        for link, state in relation.states.items()
        if link[0] == identifier and state in (LinkState.OUTDATED, LinkState.SUSPECT)
    ]
    return _record(recorder, decisions)


def _open_recorder(
    inputs: InputOptions, by: str | None, side: Side | None = None
) -> DecisionRecorder:
    if side is not None:
        require_choice("side", side, Side)
    return DecisionRecorder(InputLoader(inputs).load_all(None, both_sides=True, compares=True), by)


def _record(recorder: DecisionRecorder, decisions: Sequence[Decision]) -> Decided:
    table = tabulate_decisions(recorder.store.add(decisions))
    pairs = {decision.ids for decision in decisions}
    titles = _find_titles(recorder, pairs.pop()) if len(pairs) == 1 else ()
    return Decided(table=table, path=recorder.store.path, titles=titles)


def _find_titles(recorder: DecisionRecorder, ids: PairIds) -> list[tuple[str, str]]:
    relations = [applier.loaded for applier in recorder.appliers]
    sides = [loaded.sources for loaded in relations], [loaded.targets for loaded in relations]
    # A function's title would only repeat its id, so it is shown by its lines.
    lines = pl.format("lines {}-{}", "first_line", "last_line")
    for loaded in relations:
        if ids[1] and loaded.functions.file_of(ids[1]) != ids[1]:
            sides[1].append(loaded.functions.artifacts([ids[1]]).with_columns(title=lines))
    found = pl.concat(
        artifacts.table.filter(pl.col("id") == id, pl.col("title") != "").select("id", "title")
        for id, side in zip(ids, sides, strict=True)
        if id
        for artifacts in side
    )
    return found.unique(maintain_order=True).rows()
