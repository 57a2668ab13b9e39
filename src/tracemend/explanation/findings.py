"""Put the results of `explain` into plain sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from tracemend.explanation.actions import Action
from tracemend.explanation.faults import abbreviate_id, join_names
from tracemend.explanation.matching import NEEDS_TARGET
from tracemend.explanation.measures import measure_label
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import ScoreAttribution
from tracemend.linking.forecast import (
    LIKELY_TARGET,
    LIKELY_TO_FAIL,
    UNLIKELY_TARGET,
    name_artifacts,
)
from tracemend.output.terminal import format_count

GAIN_MEANING = "A gain of 1 is one more source that is traced right, or known to have no target."
_NAMED = 4  # of the artifacts that a sentence is about

_Tone: TypeAlias = Literal["good", "mixed", "bad", "neutral"]


@dataclass(frozen=True)
class Finding:
    """One conclusion about the project."""

    topic: str  # also the part of the report that shows more
    tone: _Tone
    headline: str
    detail: str


def list_findings(overview: Overview) -> list[Finding]:
    """Return the conclusions about a project, the most useful first."""
    return [
        _forecast_finding(overview),
        *_has_target_findings(overview),
        _faults_finding(overview),
        _bits_finding(overview),
        _imbalance_finding(overview),
        *_link_findings(overview),
        _bimodality_finding(overview),
    ]


def format_sizes(overview: Overview) -> str:
    """Say how many sources, targets and known links there are."""
    analysis = overview.analysis
    sources = format_count(len(analysis.project.sources), "source")
    targets = format_count(int(analysis.reported.sum()), "target")
    return f"{sources}, {targets}, {format_count(len(analysis.links), 'known link')}"


def format_ids(ids: Sequence[str]) -> str:
    """Name the first few artifacts, and count the rest."""
    more = [f"{len(ids) - _NAMED:,} more"] if len(ids) > _NAMED else []
    return join_names([*map(abbreviate_id, ids[:_NAMED]), *more])


def format_gain(overview: Overview, action: Action) -> str:
    """Say how many artifacts an action is about, and what it would gain."""
    count = format_count(len(action.ids), name_artifacts(overview.analysis.project, action.side))
    if action.gain < 0.05:
        return count
    gain = f"{action.gain:,.0f}" if action.gain >= 10 else f"{action.gain:.1f}"
    return f"{count}, expected gain {gain}"


def format_score(attribution: ScoreAttribution, is_known: bool) -> str:
    """Say what the model scores a pair, and what that score means."""
    kind = "a probability" if attribution.is_calibrated else "an uncalibrated similarity"
    sentence = f"The model scores this pair {min(attribution.score, 0.999):.3f}, {kind}."
    if is_known:
        sentence += " It is a known link, so link reports it with a score of 1."
    return sentence


def _forecast_finding(overview: Overview) -> Finding:
    share, low, high = overview.forecast
    noun = "issue" if overview.analysis.project.kind == "history" else "source"
    detail = (
        f"Expect a right first suggestion for about {share:.0%} of the {noun}s that have a target "
        f"({low:.0%} to {high:.0%})."
    )
    tone: _Tone
    if share >= 0.75:
        tone, headline = "good", "Automatic tracing should be mostly right here"
    elif share >= 0.5:
        tone, headline = "mixed", "Automatic tracing helps here, but needs review"
    else:
        tone, headline = "bad", "Automatic tracing cannot be trusted here"
    return Finding(topic="sources", tone=tone, headline=headline, detail=detail)


def _has_target_findings(overview: Overview) -> Iterator[Finding]:
    """Tell the missing links from the missing work, among the sources without a known link."""
    is_expected = overview.analysis.project.sources.table.select(NEEDS_TARGET).to_series()
    unlinked = overview.sources.filter(is_expected, known_links=0).sort("has_target", "id")
    if unlinked.is_empty():
        return
    likely = unlinked.filter(pl.col("has_target") >= LIKELY_TARGET)
    unlikely = unlinked.filter(pl.col("has_target") < UNLIKELY_TARGET)["id"].to_list()
    noun = "fixed issue" if overview.analysis.project.kind == "history" else "source"
    headline = (
        f"Of {format_count(unlinked.height, noun)} without a link, {likely.height:,} probably "
        f"only lack the link, and {len(unlikely):,} may have no target"
    )
    detail = f"Least likely to have one: {format_ids(unlikely)}." if unlikely else ""
    yield Finding(topic="sources", tone="neutral", headline=headline, detail=detail)


def _bits_finding(overview: Overview) -> Finding:
    needed = overview.analysis.diagnosis.texts.measures.posterior.bits_needed
    given = float(np.median(overview.sources["bits_given"].to_numpy()))
    targets = format_count(len(overview.analysis.project.targets), "target")
    detail = f"Its words narrow {targets} down to about {round(2 ** (needed - given)):,}."
    if overview.analysis.project.kind == "history":
        detail += " Times and people, where they are known, have to do the rest."
    headline = (
        f"A typical source gives {given:.1f} of the {needed:.1f} bits that single out a target"
    )
    return Finding(topic="outlook", tone="neutral", headline=headline, detail=detail)


def _faults_finding(overview: Overview) -> Finding:
    if overview.faults.is_empty():
        detail = "No cause of wrong suggestions was found, so there is no advice."
        headline = "No artifact has a fault"
        return Finding(topic="faults", tone="good", headline=headline, detail=detail)
    sizes, details = [], []
    for (side,), rows in overview.faults.group_by("side", maintain_order=True):
        sizes.append(format_count(rows["id"].n_unique(), str(side)))
        tally = rows["fault"].value_counts().sort(-pl.col("count").cast(int), "fault").rows()
        details.append(f"{str(side).title()}s: {', '.join(f'{n:,} {f}' for f, n in tally)}.")
    is_silent = (pl.col("chance") < LIKELY_TO_FAIL) & (pl.col("faults").list.len() == 0)
    if silent := overview.sources.filter(is_silent, pl.col("has_target") >= UNLIKELY_TARGET).height:
        details.append(f"No cause was found for {silent:,} more that will probably fail.")
    headline = f"Faults were found in {' and '.join(sizes)}"
    return Finding(topic="faults", tone="mixed", headline=headline, detail=" ".join(details))


def _imbalance_finding(overview: Overview) -> Finding:
    source, target = (
        float(np.mean(side["entropy"].to_numpy())) for side in (overview.sources, overview.targets)
    )
    detail = f"The mean entropy is {source:.1f} bits for a source and {target:.1f} for a target."
    if abs(target - source) < 1:
        headline = "Neither side is much terser than the other"
        return Finding(topic="cases", tone="neutral", headline=headline, detail=detail)
    richer, poorer = ("Targets", "sources") if target > source else ("Sources", "targets")
    headline = (
        f"{richer} use about {2 ** abs(target - source):.0f} times the vocabulary of {poorer}"
    )
    return Finding(topic="cases", tone="neutral", headline=headline, detail=detail)


def _link_findings(overview: Overview) -> Iterator[Finding]:
    sample, known = overview.sample, overview.analysis.links
    if not sample.has_both_classes:
        yield Finding(
            topic="techniques",
            tone="neutral",
            headline="Every pair is a known link" if len(known) else "No links are known",
            detail="The curves, the split into links and non-links, and the search for missing "
            "links need both. Give some links with --links, or accept some in tracemend review.",
        )
        return
    unshared, missing = overview.cases["unshared"].count, overview.cases["missing"].count
    yield Finding(
        topic="unshared",
        tone="mixed" if unshared else "good",
        headline=f"Links with no token in common: {unshared:,} of {len(known):,}",
        detail="No technique that matches words can find these."
        if unshared
        else "Each known link leaves some trace in the words.",
    )
    if missing:
        yield Finding(
            topic="missing",
            tone="mixed",
            headline=f"{format_count(missing, 'pair')} may be missing from the known links",
            detail="Each is its source's best unlinked match, and fits as well as clear known "
            "links do.",
        )
    best = max(sample.techniques, key=lambda name: overview.curves[name].pr_area)
    curve, linked = overview.curves[best], len(np.unique(known.sources))
    sources = format_count(len(overview.sources), "source")
    yield Finding(
        topic="techniques",
        tone="neutral",
        headline=f"One pair in {sample.size / len(known):,.0f} is a known link",
        detail=f"The best technique, {measure_label(best)}, has a precision-recall area of "
        f"{curve.pr_area:.2f} and a ROC area of {curve.roc_area:.2f}. The paper's MI has a ROC "
        f"area of {overview.curves['mi_pooled'].roc_area:.2f}, where chance is 0.50. "
        f"Links are known for {linked:,} of {sources}, and any that are not known count as "
        "errors.",
    )


def _bimodality_finding(overview: Overview) -> Finding:
    rows = overview.techniques.filter("bimodal", pl.col("score").is_in(overview.sample.techniques))
    if rows.is_empty():
        headline = "No threshold on words alone would set the links apart"
        detail = "Each technique's scores form one heap: none is bimodal."
        return Finding(topic="distributions", tone="neutral", headline=headline, detail=detail)
    detail = f"The scores of {', '.join(rows['score'])} have two peaks. Look at what parts them."
    headline = "Some similarities fall into two groups"
    return Finding(topic="distributions", tone="neutral", headline=headline, detail=detail)
