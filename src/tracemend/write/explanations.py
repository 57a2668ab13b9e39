"""An explanation for the terminal."""

import textwrap
from collections.abc import Iterator

from tracemend.core.errors import printable
from tracemend.explanation.focus import Focus
from tracemend.explanation.overview import Overview
from tracemend.explanation.parts import Verdict
from tracemend.write.findings import findings
from tracemend.write.terminal import counted, screen_width, short_id

_DETAILED, _SHOWN_MATCHES, _SHOWN_WORDS, _LEAST_PART = 3, 5, 10, 0.05
_LONGEST_TITLE = 50


def sizes_text(overview: Overview) -> str:
    study = overview.study
    return (
        f"{counted(len(study.project.sources), 'source')}, "
        f"{counted(int(study.reported.sum()), 'target')}, {counted(len(study.links), 'known link')}"
    )


def overview_text(overview: Overview) -> str:
    lines = [(0, f"{sizes_text(overview)}."), (0, "")]
    for number, finding in enumerate(findings(overview)):
        lines += [(0, f"{finding.headline}."), *[(2, finding.detail)] * (number < _DETAILED)]
    return _wrapped(lines)


def focus_text(focus: Focus) -> str:
    return _wrapped(list(_focus_lines(focus)))


def score_text(verdict: Verdict, is_known: bool) -> str:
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
        size = f"{counted(rows.height, 'word')}, {rows['bits'].sum():.1f} bits"
        yield 0, f"{str(kind).title()} ({size}): {words}"
    yield 0, ""
    yield 0, score_text(focus.verdict, bool(focus.matches["linked"][0]))
    if focus.verdict.parts.height:
        yield 0, "Its parts, in log-odds:"
    for evidence, part in focus.verdict.parts.iter_rows():
        if abs(part) >= _LEAST_PART:
            yield 2, f"{part:+6.2f}  {evidence}"


def _wrapped(lines: list[tuple[int, str]]) -> str:
    width = screen_width()
    return "\n".join(
        textwrap.fill(
            printable(text), width, initial_indent=" " * indent, subsequent_indent="  ",
            break_long_words=False, break_on_hyphens=False,
        )
        for indent, text in lines
    )  # fmt: skip
