"""Format the results of `explain` for the terminal."""

import textwrap
from collections.abc import Iterable, Iterator

from tracemend.core.errors import printable
from tracemend.core.options import OTHER_SIDE
from tracemend.explanation.findings import (
    GAIN_MEANING,
    format_gain,
    format_ids,
    format_score,
    format_sizes,
    list_findings,
)
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import ArtifactReport, Focus
from tracemend.explanation.rewording import Rewording
from tracemend.output.terminal import format_count, screen_width, short_id

_DETAILED_FINDINGS, _SHOWN_MATCHES, _SHOWN_WORDS = 3, 5, 10
_MIN_LOG_ODDS = 0.05  # smaller parts of a score are not printed
_LONGEST_TITLE = 50

_Lines = Iterator[tuple[int, str]]  # each line's indentation and text


def format_overview(overview: Overview) -> str:
    """Return the things most worth doing, and then the findings."""
    lines = [(0, f"{format_sizes(overview)}."), (0, ""), *_action_lines(overview)]
    for number, finding in enumerate(list_findings(overview)):
        lines.append((0, f"{finding.headline}."))
        if number < _DETAILED_FINDINGS and finding.detail:
            lines.append((2, finding.detail))
    return _wrap(lines)


def format_focus(focus: Focus) -> str:
    """Return the explanation of one artifact or pair."""
    return _wrap(_focus_lines(focus))


def format_rewording(source: ArtifactReport, rewording: Rewording) -> str:
    """Return the comparison of a source's text with a new one."""
    return _wrap([(0, _format_heading(source)), *_rewording_lines(rewording)])


def _format_heading(artifact: ArtifactReport) -> str:
    title = "" if artifact.title in artifact.id else artifact.title
    return f"{artifact.side.title()} {short_id(artifact.id)}  {title}"


def _action_lines(overview: Overview) -> _Lines:
    if overview.actions:
        yield 0, f"Most worth doing. {GAIN_MEANING}"
    for number, action in enumerate(overview.actions, 1):
        yield 0, f"{number}. {action.headline} ({format_gain(overview, action)})."
        yield 3, f"{action.format_example()}: {action.advice}"
        if others := action.ids[1:]:
            yield 3, f"Also {format_ids(others)}."
        yield 0, ""


def _rewording_lines(rewording: Rewording) -> _Lines:
    for name, before, after in rewording.format_measures():
        yield 2, f"{name}: {before} → {after}"
    yield 0, ""
    yield 0, "Rank and score, before → after:"
    for row in rewording.ranking.iter_rows(named=True):
        ranks = f"{row['rank_before']} → {row['rank_after']}"
        scores = f"{row['score_before']:.2f} → {row['score_after']:.2f}"
        known = " (known link)" if row["linked"] else ""
        yield 2, f"{ranks:9} {scores}  {short_id(row['target'])}{known}"
    yield 0, ""
    yield 0, "With the new text:" if rewording.sentences else "The new text has no clear fault."
    yield from ((2, sentence) for sentence in rewording.sentences)


def _focus_lines(focus: Focus) -> _Lines:
    for artifact in focus.artifacts:
        yield 0, _format_heading(artifact)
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


def _wrap(lines: Iterable[tuple[int, str]]) -> str:
    width = screen_width()
    return "\n".join(
        textwrap.fill(
            printable(text),
            width,
            initial_indent=" " * indent,
            subsequent_indent=" " * max(indent, 2),
            break_long_words=False,
            break_on_hyphens=False,
        )
        for indent, text in lines
    )
