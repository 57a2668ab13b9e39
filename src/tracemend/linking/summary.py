"""The result of `link`, for a person at a terminal."""

import textwrap
from collections import Counter
from datetime import datetime

import polars as pl

from tracemend.core.errors import printable
from tracemend.learning.loop import FOLDS, PRETRAINED, LearnerChoice
from tracemend.linking.pipeline import LinkingResult
from tracemend.output.terminal import format_count, format_skipped, screen_width, short_id
from tracemend.readers.input import Input, join_name

# MERGED:
# The result of `link`, for a person at a terminal.

SHOWN_SUGGESTIONS = 10

_MAX_REQUIREMENT_LENGTH = 5000  # characters; a longer text is likely to be a whole specification


def format_suggestions(rows: pl.DataFrame, per: str) -> str:
    """The likeliest suggestions, each as its two ends and its reasons."""
    best = rows.sort("score", descending=True, maintain_order=True).head(SHOWN_SUGGESTIONS)
    ends = ("source", "target") if per == "source" else ("target", "source")
    best = best.with_columns(
        pl.Series(end, list(map(short_id, best[end])), pl.String) for end in ends
    )
    width = screen_width()
    indent = " " * 6
    lines = []
    for row in best.iter_rows(named=True):
        id_width = max((len(row[end]) for end in ends if row[f"{end}_title"]), default=0)
        for lead, end in zip([f"{min(row['score'], 0.99):.2f}", ""], ends, strict=True):
            line = f"{lead:4}  {row[end]:{id_width}}  {row[f'{end}_title']}".rstrip()
            limit = max(width, len(indent) + max(len(row[end]), id_width) + 2)  # an id is never cut
            lines.append(line if len(line) <= limit else line[: limit - 1] + "…")
        lines += textwrap.wrap(
            row["reasons"], width, initial_indent=indent, subsequent_indent=indent
        )
        lines.append("")
    if rows.height > best.height:
        lines.append(f"… and {format_count(rows.height - best.height, 'more suggestion')}.")
    return "\n".join(printable(line).rstrip() for line in lines)


def format_result(outcome: LinkingResult, claims: pl.DataFrame, per: str) -> str:
    """The counts of one run of `link`, and what was learnt."""
    problem, fitted, statuses = outcome.task, outcome.fitted, Counter(claims["status"])
    reading, established = problem.loaded, problem.known
    sides = {
        "source": problem.sources,
        "target": reading.targets.filter(pl.Series(reading.in_range_mask())),
    }
    nouns = {
        "source": "source" if "document" in sides["source"]["kind"] else "issue",
        "target": "target" if "document" in sides["target"]["kind"] else "commit",
    }
    waived = sides[per]["id"].is_in(established.waived_ids(per).implode())
    unlinked = (~sides[per]["id"].is_in(claims[per].implode()) & ~waived).sum()
    decided = {
        "accepted": statuses["accepted"],
        "suspect": statuses["suspect"],
        "rejected": established.rejected.height,
        "waived": len(established.waived_ids("source")) + len(established.waived_ids("target")),
    }
    lines = [
        f"{reading.relation}: " * bool(reading.relation)
        + ", ".join(format_count(len(sides[side]), noun) for side, noun in nouns.items())
        + f": {format_count(statuses['declared'], 'link')} declared, "
        + f"{statuses['suggested']:,} suggested, {format_count(int(unlinked), nouns[per])} with neither"
        + (" in this range." if reading.in_range is not None else ".")
    ]
    if any(decided.values()):
        counts = ", ".join(f"{count:,} {word}" for word, count in decided.items() if count)
        lines.append(f"From {reading.decisions}: {counts}.")
    if skipped := sum((Counter(part.skipped) for part in reading.inputs), Counter[str]()):
        lines.append(f"Skipped {format_skipped(skipped)}.")
    lines += [
        f"{part.path} is one source. To divide it, start each requirement with an id like REQ-1."
        for part in reading.inputs
        if part.option == "sources" and part.path.is_file() and part.rows.height == 1
        if len(part.rows["body"][0]) > _MAX_REQUIREMENT_LENGTH
    ]
    if fitted.choice:
        lines.append(format_choice(fitted.choice, fitted.pseudo_links))
    if not fitted.model.is_calibrated:
        lines.append("Scores are uncalibrated similarities, not probabilities.")
    return "\n".join(map(printable, lines))


def format_choice(choice: LearnerChoice, pseudo_links: tuple[int, ...]) -> str:
    """What was learnt from the project, and why."""
    if choice.note:
        return choice.note
    if choice.learner == PRETRAINED and not choice.losses:
        return f"Used the pre-trained model: retraining takes declared links for {FOLDS} sources."
    held_back = format_count(choice.held_back, "held-back source")
    if choice.learner == PRETRAINED:
        return f"Kept the pre-trained model, as no learner beat it on {held_back}."
    if choice.learner == "none":
        said = "Learnt from the declared links alone (--learner none)"
    else:
        rounds = ", ".join(f"{count:,}" for count in pseudo_links) or "no rounds"
        said = f"Learnt by {choice.learner} (pseudo-links by round: {rounds})"
    if not choice.losses:
        return said + "."
    before, after = choice.losses[PRETRAINED], choice.losses[choice.learner]
    return f"{said}: log loss on {held_back} fell from {before:.3f} to {after:.3f}."


# MERGED:
# How each input was understood, for a person at a terminal.


def format_input(part: Input) -> str:
    """How one file or repository was understood."""
    rows = part.rows
    kinds = (
        rows["kind"]
        if "kind" in rows.columns
        else pl.Series(["link"] * rows.height, dtype=pl.String)
    )
    # A requirement's further columns are kept, where an issue's are not.
    others = "also kept" if "document" in kinds else "ignored"
    details: dict[str, str] = {
        "holds": ", ".join(format_count(n, kind) for kind, n in sorted(kinds.value_counts().rows()))
        or "nothing",
        "ids": _format_ids(rows["id"]) if "id" in rows.columns and "commit" not in kinds else "",
        "columns": ", ".join(
            ours if ours == theirs else f"{ours} ← {theirs}"
            for ours, theirs in part.columns.items()
        ),
        others: textwrap.shorten(", ".join(part.ignored), 200, placeholder=" …"),
        "skipped": format_skipped(part.skipped),
        **{
            column: _format_time_span(rows[column])
            for column in ("created", "closed", "committed")
            if column in rows.columns
        },
    }
    lines = [f"--{part.option} {join_name(part.name, str(part.path))} ({part.format})"]
    lines += [f"  {label:10}{text}" for label, text in details.items() if text]
    return "\n".join(map(printable, lines))


def _format_ids(ids: pl.Series, most: int = 3) -> str:
    return ", ".join([*ids.head(most), *["…"] * (len(ids) > most)])


def _format_time_span(moments: pl.Series) -> str:
    first, last = moments.min(), moments.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime):
        return "absent"
    absent = f", absent for {moments.null_count():,}" if moments.null_count() else ""
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}{absent}"
