"""What an overview comes to, in plain words, the most useful first."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from tracemend.core.artifacts import IS_FIXED
from tracemend.core.errors import printable
from tracemend.explanation.measures import measure_label
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import Focus, ScoreAttribution
from tracemend.output.terminal import format_count, screen_width, short_id

# MERGED:
# What an overview comes to, in plain words, the most useful first.

# How far the foreseen share of right first guesses is from the true one on the worst public sets.
_FORECAST_MARGIN = 0.2


@dataclass(frozen=True)
class Finding:
    topic: str  # also the part of the report that shows more
    tone: Literal["good", "mixed", "bad", "neutral"]
    headline: str
    detail: str


def list_findings(overview: Overview) -> list[Finding]:
    return [
        _forecast_finding(overview),
        _bits_finding(overview),
        _faults_finding(overview),
        _imbalance_finding(overview),
        *_link_findings(overview),
        _bimodality_finding(overview),
    ]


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
    if doubtful := int((chances < 0.5).sum()):
        detail += f" It is likelier wrong than right for {doubtful:,} of {len(chances):,}."
    if share >= 0.75:
        return Finding("sources", "good", "Automatic tracing should be mostly right here", detail)
    if share >= 0.5:
        return Finding("sources", "mixed", "Automatic tracing helps here, but needs review", detail)
    return Finding("sources", "bad", "Automatic tracing cannot be trusted here", detail)


def _bits_finding(overview: Overview) -> Finding:
    needed = overview.analysis.diagnosis.measures.posterior.bits_needed
    given = float(np.median(overview.sources["bits_given"].to_numpy()))
    detail = (
        f"Its words narrow {format_count(len(overview.analysis.project.targets), 'target')} down to about "
        f"{round(2 ** (needed - given)):,}."
    )
    if overview.analysis.project.kind == "history":
        detail += " Times and people, where they are known, have to do the rest."
    headline = (
        f"A typical source gives {given:.1f} of the {needed:.1f} bits that single out a target"
    )
    return Finding("outlook", "neutral", headline, detail)


def _faults_finding(overview: Overview) -> Finding:
    if overview.faults.is_empty():
        detail = "None is too short, boilerplate, a near-duplicate, or foreign to the other side."
        return Finding("faults", "good", "No artifact has a fault in its wording", detail)
    sizes, details = [], []
    for (side,), rows in overview.faults.group_by("side", maintain_order=True):
        sizes.append(format_count(rows["id"].n_unique(), str(side)))
        tally = rows["fault"].value_counts().sort(-pl.col("count").cast(int), "fault").rows()
        details.append(f"{str(side).title()}s: {', '.join(f'{n:,} {f}' for f, n in tally)}.")
    headline = f"The wording of {' and '.join(sizes)} gets in the way"
    return Finding("faults", "mixed", headline, " ".join(details))


def _imbalance_finding(overview: Overview) -> Finding:
    source, target = (
        float(np.mean(side["entropy"].to_numpy())) for side in (overview.sources, overview.targets)
    )
    detail = f"The mean entropy is {source:.1f} bits for a source and {target:.1f} for a target."
    if abs(target - source) < 1:
        return Finding("cases", "neutral", "Neither side is much terser than the other", detail)
    richer, poorer = ("Targets", "sources") if target > source else ("Sources", "targets")
    headline = (
        f"{richer} use about {2 ** abs(target - source):.0f} times the vocabulary of {poorer}"
    )
    return Finding("cases", "neutral", headline, detail)


def _link_findings(overview: Overview) -> Iterator[Finding]:
    survey, known = overview.sample, overview.analysis.links
    if not survey.has_both_classes:
        yield Finding(
            "techniques",
            "neutral",
            "Every pair is a known link" if len(known) else "No links are known",
            "The curves, the split into links and non-links, and the search for missing links "
            "need both. Give some links with --links, or accept some in tracemend review.",
        )
        return
    unshared, missing = overview.cases["unshared"].count, overview.cases["missing"].count
    yield Finding(
        "unshared",
        "mixed" if unshared else "good",
        f"Links with no token in common: {unshared:,} of {len(known):,}",
        "No technique that matches words can find these."
        if unshared
        else "Each known link leaves some trace in the words.",
    )
    if missing:
        yield Finding(
            "missing",
            "mixed",
            f"{format_count(missing, 'pair')} may be missing from the known links",
            "Each is its source's best unlinked match, and fits as well as clear known links do.",
        )
    name, curve = max(
        ((name, overview.curves[name]) for name in survey.techniques), key=lambda c: c[1].pr_area
    )
    sources, linked = len(overview.sources), len(np.unique(known.sources))
    yield Finding(
        "techniques",
        "neutral",
        f"One pair in {survey.size / len(known):,.0f} is a known link",
        f"The best technique, {measure_label(name)}, has a precision-recall area of {curve.pr_area:.2f} "
        f"and a ROC area of {curve.roc_area:.2f}. The paper's MI has a ROC area of "
        f"{overview.curves['mi_pooled'].roc_area:.2f}, where chance is 0.50. "
        f"Links are known for {linked:,} of {format_count(sources, 'source')}, and any that are not "
        "known count as errors.",
    )


def _bimodality_finding(overview: Overview) -> Finding:
    rows = overview.techniques.filter("bimodal", pl.col("score").is_in(overview.sample.techniques))
    if rows.is_empty():
        headline = "No threshold on words alone would set the links apart"
        detail = "Each technique's scores form one heap: none is bimodal."
        return Finding("distributions", "neutral", headline, detail)
    detail = f"The scores of {', '.join(rows['score'])} have two peaks. Look at what parts them."
    return Finding("distributions", "neutral", "Some similarities fall into two groups", detail)


# MERGED:
# An explanation for the terminal.

_DETAILED_FINDINGS, _SHOWN_MATCHES, _SHOWN_WORDS, _MIN_LOG_ODDS = 3, 5, 10, 0.05
_LONGEST_TITLE = 50


def format_sizes(overview: Overview) -> str:
    study = overview.analysis
    return (
        f"{format_count(len(study.project.sources), 'source')}, "
        f"{format_count(int(study.reported.sum()), 'target')}, {format_count(len(study.links), 'known link')}"
    )


def format_overview(overview: Overview) -> str:
    lines = [(0, f"{format_sizes(overview)}."), (0, "")]
    for number, finding in enumerate(list_findings(overview)):
        lines += [
            (0, f"{finding.headline}."),
            *[(2, finding.detail)] * (number < _DETAILED_FINDINGS),
        ]
    return _wrap(lines)


def format_focus(focus: Focus) -> str:
    return _wrap(list(_focus_lines(focus)))


def format_score(verdict: ScoreAttribution, is_known: bool) -> str:
    kind = "a probability" if verdict.is_calibrated else "an uncalibrated similarity"
    said = f"The model scores this pair {min(verdict.score, 0.999):.3f}, {kind}."
    return said + " It is a known link, so link reports it with a score of 1." * is_known


def _focus_lines(focus: Focus) -> Iterator[tuple[int, str]]:
    for artifact in focus.artifacts:
        yield 0, f"{artifact.side.title()} {short_id(artifact.id)}  {artifact.title}"
        yield from ((2, sentence) for sentence in artifact.sentences)
        yield 0, ""
    if focus.words is None or focus.verdict is None:
        other = "target" if focus.artifacts[0].side == "source" else "source"
        yield (
            0,
            f"The likeliest {other}s, by words alone:"
            if focus.matches.height
            else "Nothing shares a word with it.",
        )
        for row in focus.matches.head(_SHOWN_MATCHES).iter_rows(named=True):
            known = " (known link)" * bool(row["linked"])
            shared = ", ".join(row["shared_words"])
            name = f"{short_id(row[other])}{known}  {row['title'][:_LONGEST_TITLE]}".rstrip()
            yield 2, f"{row['pointwise_bits']:+5.1f} bits  {name}: {shared}"
        return
    for (kind,), rows in focus.words.group_by("kind", maintain_order=True):
        words = ", ".join(rows["word"].head(_SHOWN_WORDS)) + ", …" * (rows.height > _SHOWN_WORDS)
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
            printable(text), width, initial_indent=" " * indent, subsequent_indent="  ",
            break_long_words=False, break_on_hyphens=False,
        )
        for indent, text in lines
    )  # fmt: skip
