"""Put the results of `explain` into plain sentences, and format them for the terminal."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from tracemend.core.artifacts import IS_FIXED
from tracemend.core.errors import printable
from tracemend.core.options import OTHER_SIDE
from tracemend.explanation.measures import measure_label
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import Focus, ScoreAttribution
from tracemend.output.terminal import format_count, screen_width, short_id

# How far the predicted share of right first guesses is from the true one on the worst public sets.
_FORECAST_MARGIN = 0.2

_DETAILED_FINDINGS, _SHOWN_MATCHES, _SHOWN_WORDS = 3, 5, 10
_MIN_LOG_ODDS = 0.05  # smaller parts of a score are not printed
_LONGEST_TITLE = 50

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
        _bits_finding(overview),
        _faults_finding(overview),
        _imbalance_finding(overview),
        *_link_findings(overview),
        _bimodality_finding(overview),
    ]


def format_overview(overview: Overview) -> str:
    """Return the findings as text for the terminal."""
    lines = [(0, f"{format_sizes(overview)}."), (0, "")]
    for number, finding in enumerate(list_findings(overview)):
        lines.append((0, f"{finding.headline}."))
        if number < _DETAILED_FINDINGS:
            lines.append((2, finding.detail))
    return _wrap(lines)


def format_focus(focus: Focus) -> str:
    """Return the explanation of one artifact or pair as text for the terminal."""
    return _wrap(list(_focus_lines(focus)))


def format_sizes(overview: Overview) -> str:
    """Say how many sources, targets and known links there are."""
    analysis = overview.analysis
    sources = format_count(len(analysis.project.sources), "source")
    targets = format_count(int(analysis.reported.sum()), "target")
    return f"{sources}, {targets}, {format_count(len(analysis.links), 'known link')}"


def format_score(attribution: ScoreAttribution, is_known: bool) -> str:
    """Say what the model scores a pair, and what that score means."""
    kind = "a probability" if attribution.is_calibrated else "an uncalibrated similarity"
    sentence = f"The model scores this pair {min(attribution.score, 0.999):.3f}, {kind}."
    if is_known:
        sentence += " It is a known link, so link reports it with a score of 1."
    return sentence


def _forecast_finding(overview: Overview) -> Finding:
    chances = overview.sources["chance"].to_numpy()
    is_fixed = overview.analysis.project.sources.table.select(IS_FIXED).to_series().to_numpy()
    # An issue that was never fixed has nothing to find.
    chances, noun = (chances[is_fixed], "fixed issue") if is_fixed.any() else (chances, "source")
    share = float(chances.mean())
    low, high = max(share - _FORECAST_MARGIN, 0), min(share + _FORECAST_MARGIN, 1)
    detail = (
        f"Expect a right first suggestion for {low:.0%} to {high:.0%} of the {noun}s that have a "
        "target."
    )
    if unlikely := int((chances < 0.5).sum()):
        detail += f" It is likelier wrong than right for {unlikely:,} of {len(chances):,}."
    tone: _Tone
    if share >= 0.75:
        tone, headline = "good", "Automatic tracing should be mostly right here"
    elif share >= 0.5:
        tone, headline = "mixed", "Automatic tracing helps here, but needs review"
    else:
        tone, headline = "bad", "Automatic tracing cannot be trusted here"
    return Finding(topic="sources", tone=tone, headline=headline, detail=detail)


def _bits_finding(overview: Overview) -> Finding:
    needed = overview.analysis.diagnosis.measures.posterior.bits_needed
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
        detail = "None is too short, boilerplate, a near-duplicate, or foreign to the other side."
        headline = "No artifact has a fault in its wording"
        return Finding(topic="faults", tone="good", headline=headline, detail=detail)
    sizes, details = [], []
    for (side,), rows in overview.faults.group_by("side", maintain_order=True):
        sizes.append(format_count(rows["id"].n_unique(), str(side)))
        tally = rows["fault"].value_counts().sort(-pl.col("count").cast(int), "fault").rows()
        details.append(f"{str(side).title()}s: {', '.join(f'{n:,} {f}' for f, n in tally)}.")
    headline = f"The wording of {' and '.join(sizes)} gets in the way"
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


def _focus_lines(focus: Focus) -> Iterator[tuple[int, str]]:
    """Yield each line's indentation and text."""
    for artifact in focus.artifacts:
        yield 0, f"{artifact.side.title()} {short_id(artifact.id)}  {artifact.title}"
        yield from ((2, sentence) for sentence in artifact.sentences)
        yield 0, ""
    if focus.words is None or focus.verdict is None:
        other = OTHER_SIDE[focus.artifacts[0].side]
        if focus.matches.is_empty():
            yield 0, "Nothing shares a word with it."
            return
        yield 0, f"The likeliest {other}s, by words alone:"
        for row in focus.matches.head(_SHOWN_MATCHES).iter_rows(named=True):
            known = " (known link)" if row["linked"] else ""
            shared = ", ".join(row["shared_words"])
            name = f"{short_id(row[other])}{known}  {row['title'][:_LONGEST_TITLE]}".rstrip()
            yield 2, f"{row['pointwise_bits']:+5.1f} bits  {name}: {shared}"
        return
    for (kind,), rows in focus.words.group_by("kind", maintain_order=True):
        words = ", ".join(rows["word"].head(_SHOWN_WORDS))
        if rows.height > _SHOWN_WORDS:
            words += ", …"
        size = f"{format_count(rows.height, 'word')}, {rows['bits'].sum():.1f} bits"
        yield 0, f"{str(kind).title()} ({size}): {words}"
    yield 0, ""
    yield 0, format_score(focus.verdict, bool(focus.matches["linked"][0]))
    if focus.verdict.parts.height:
        yield 0, "Its parts, in log-odds:"
    for evidence, part in focus.verdict.parts.iter_rows():
        if abs(part) >= _MIN_LOG_ODDS:
            yield 2, f"{part:+6.2f}  {evidence}"


def _wrap(lines: list[tuple[int, str]]) -> str:
    width = screen_width()
    return "\n".join(
        textwrap.fill(
            printable(text),
            width,
            initial_indent=" " * indent,
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        for indent, text in lines
    )
