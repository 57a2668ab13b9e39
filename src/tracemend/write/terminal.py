"""Short text for a person. Users' text is shown as it is, never as markup or control codes."""

import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Mapping
from datetime import datetime

import polars as pl

from tracemend.core.errors import printable
from tracemend.learn.choice import FOLDS, PRETRAINED, Choice
from tracemend.read.parts import Input

SHOWN_SUGGESTIONS = 10

_FULL_HASH = re.compile(r"(?<![^:])([0-9a-f]{10})[0-9a-f]{30,54}$")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestions_text(rows: pl.DataFrame, per: str) -> str:
    """The likeliest suggestions, each as its two ends and its reasons."""
    best = rows.sort("score", descending=True, maintain_order=True).head(SHOWN_SUGGESTIONS)
    ends = ("source", "target") if per == "source" else ("target", "source")
    best = best.with_columns(
        pl.Series(end, [_FULL_HASH.sub(r"\1", i) for i in best[end]], pl.String) for end in ends
    )
    width = max(shutil.get_terminal_size((100, 0)).columns, 40)
    indent = " " * 6
    lines = []
    for row in best.iter_rows(named=True):
        id_width = max(len(row[end]) for end in ends)
        for lead, end in zip([f"{min(row['score'], 0.99):.2f}", ""], ends, strict=True):
            line = f"{lead:4}  {row[end]:{id_width}}  {row[f'{end}_title']}"
            limit = max(width, len(indent) + id_width + 2)  # an id is never cut
            lines.append(line if len(line) <= limit else line[: limit - 1] + "…")
        lines += textwrap.wrap(
            row["reasons"], width, initial_indent=indent, subsequent_indent=indent
        )
        lines.append("")
    if rows.height > best.height:
        lines.append(f"… and {counted(rows.height - best.height, 'more suggestion')}.")
    return "\n".join(printable(line).rstrip() for line in lines)


def choice_text(choice: Choice, pseudo_links: tuple[int, ...]) -> str:
    """What was learnt from the project, and why."""
    if choice.learner == PRETRAINED and not choice.losses:
        return (
            "Used the pre-trained model as it is: it takes declared links for "
            f"{FOLDS} separate sources to tell whether learning helps."
        )
    if choice.learner == PRETRAINED:
        said = "Kept the pre-trained model, as no learner beat it"
    elif choice.learner == "none":
        said = "Learnt from the declared links alone (--learner none)"
    else:
        rounds = ", ".join(f"{count:,}" for count in pseudo_links) or "no rounds"
        said = f"Learnt by {choice.learner} (pseudo-links by round: {rounds})"
    if not choice.losses:
        return said + "."
    losses = ", ".join(f"{name} {loss:.3f}" for name, loss in choice.losses.items())
    return f"{said}. Log loss on {counted(choice.held_back, 'held-back source')}: {losses}."


def input_text(part: Input) -> str:
    """How one file or repository was understood."""
    rows, name = part.rows, f"{part.name}=" if part.name else ""
    kinds = (
        rows["kind"]
        if "kind" in rows.columns
        else pl.Series(["link"] * rows.height, dtype=pl.String)
    )
    details: dict[str, str] = {
        "holds": ", ".join(counted(n, kind) for kind, n in sorted(kinds.value_counts().rows()))
        or "nothing",
        "columns": ", ".join(
            ours if ours == theirs else f"{ours} ← {theirs}"
            for ours, theirs in part.columns.items()
        ),
        "ignored": textwrap.shorten(", ".join(part.ignored), 200, placeholder=" …"),
        "skipped": skipped_text(part.skipped),
        **{
            column: _span(rows[column])
            for column in ("created", "closed", "committed")
            if column in rows.columns
        },
    }
    lines = [f"--{part.option} {name}{part.path} ({part.format})"]
    lines += [f"  {label:10}{text}" for label, text in details.items() if text]
    return "\n".join(map(printable, lines))


def skipped_text(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{reason} ({count:,})" for reason, count in Counter(skipped).most_common())


def tally_text(noun: str, values: pl.Series) -> str:
    """`3 links (2 fixes, 1 mentions)`."""
    parts = values.drop_nulls().value_counts().sort(values.name).rows()
    detail = ", ".join(f"{count:,} {value}" for value, count in parts)
    return printable(counted(len(values), noun) + (f" ({detail})" if detail else ""))


def _span(moments: pl.Series) -> str:
    first, last = moments.min(), moments.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime):
        return "absent"
    absent = f", absent for {moments.null_count():,}" if moments.null_count() else ""
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}{absent}"
