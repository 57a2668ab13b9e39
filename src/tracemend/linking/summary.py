"""Describe the result of `link` for a terminal."""

import textwrap
from collections import Counter

import polars as pl

from tracemend.core.errors import printable
from tracemend.linking.fit import MIN_SOURCES_TO_LEARN, PRETRAINED, LearnerChoice
from tracemend.linking.pipeline import LinkingResult
from tracemend.linking.task import LinkingTask
from tracemend.output.terminal import format_count, format_skipped, screen_width, short_id

SHOWN_SUGGESTIONS = 10

_MAX_REQUIREMENT_LENGTH = 5000  # characters; a longer text is likely to be a whole specification


def format_suggestions(rows: pl.DataFrame, per: str) -> str:
    """List the likeliest suggestions, each with its two ends and its reasons.

    The commits of one change are one suggestion, which the first of them stands for.
    """
    change = pl.struct("source", pl.coalesce("change", "target"))
    rows = rows.with_columns(others=pl.len().over(change) - 1).filter(change.is_first_distinct())
    best = rows.sort("score", descending=True, maintain_order=True).head(SHOWN_SUGGESTIONS)
    ends = ("source", "target") if per == "source" else ("target", "source")
    best = best.with_columns(
        pl.Series(end, list(map(short_id, best[end])), pl.String) for end in ends
    )
    # A function's id ends with its title.
    title = pl.when(pl.col("target_lines").is_null()).then("target_title").otherwise(pl.lit(""))
    best = best.with_columns(title)
    width = screen_width()
    indent = " " * 6
    lines = []
    for row in best.iter_rows(named=True):
        id_width = max((len(row[end]) for end in ends if row[f"{end}_title"]), default=0)
        for prefix, end in zip([f"{min(row['score'], 0.99):.2f}", ""], ends, strict=True):
            line = f"{prefix:4}  {row[end]:{id_width}}  {row[f'{end}_title']}".rstrip()
            limit = max(width, len(indent) + max(len(row[end]), id_width) + 2)  # an id is never cut
            lines.append(line if len(line) <= limit else line[: limit - 1] + "…")
        if row["others"]:
            others, merge = format_count(row["others"], "more commit"), short_id(row["change"])
            lines.append(f"{indent}with {others} of the branch that {merge} merged")
        lines += textwrap.wrap(
            row["reasons"], width, initial_indent=indent, subsequent_indent=indent
        )
        lines.append("")
    if rows.height > best.height:
        lines.append(f"… and {format_count(rows.height - best.height, 'more suggestion')}.")
    return "\n".join(printable(line).rstrip() for line in lines)


def format_result(result: LinkingResult, claims: pl.DataFrame, per: str) -> str:
    """Summarise one run of `link`: its counts, and what was learnt."""
    task, fitted, statuses = result.task, result.fitted, Counter(claims["status"])
    loaded, known = task.loaded, task.known
    sides = {
        "source": task.sources,
        "target": task.targets.artifacts.filter(pl.Series(task.targets.in_range)),
    }
    nouns = {
        "source": "source" if "document" in sides["source"]["kind"] else "issue",
        "target": "target" if "document" in sides["target"]["kind"] else "commit",
    }
    unlinked = (~sides[per]["id"].is_in(_settled_ids(task, claims, per).implode())).sum()
    decided = {
        "accepted": statuses["accepted"],
        "suspect": statuses["suspect"],
        "rejected": known.rejected.height,
        "waived": len(known.waived_ids("source")) + len(known.waived_ids("target")),
    }
    relation = f"{loaded.relation}: " if loaded.relation else ""
    sizes = ", ".join(format_count(len(sides[side]), noun) for side, noun in nouns.items())
    scope = " in this range" if loaded.in_range is not None else ""
    lines = [
        f"{relation}{sizes}: {format_count(statuses['declared'], 'link')} declared, "
        f"{statuses['suggested']:,} suggested, "
        f"{format_count(int(unlinked), nouns[per])} with neither{scope}."
    ]
    if any(decided.values()):
        counts = ", ".join(f"{count:,} {word}" for word, count in decided.items() if count)
        lines.append(f"From {loaded.decisions}: {counts}.")
    if skipped := sum((Counter(input.skipped) for input in loaded.inputs), Counter[str]()):
        lines.append(f"Skipped {format_skipped(skipped)}.")
    lines += [
        f"{input.path} is one source. To divide it, start each requirement with an id like REQ-1."
        for input in loaded.inputs
        if input.option == "sources" and input.path.is_file() and input.rows.height == 1
        if len(input.rows["body"][0]) > _MAX_REQUIREMENT_LENGTH
    ]
    if fitted.choice:
        lines.append(format_choice(fitted.choice, fitted.pseudo_links))
    if not fitted.model.is_calibrated:
        lines.append("Scores are uncalibrated similarities, not probabilities.")
    return "\n".join(map(printable, lines))


def _settled_ids(task: LinkingTask, claims: pl.DataFrame, side: str) -> pl.Series:
    """Return the ids of a side that have a claim or a waiver, if only through another unit."""
    waived, targets = task.known.waived_ids(side), task.targets
    if side == "source":
        return pl.concat([claims[side], waived])
    rows = pl.concat([targets.overlaps(claims.select(side))["row"], targets.covered_by(waived)])
    return targets.artifacts["id"].gather(rows)


def format_choice(choice: LearnerChoice, pseudo_links: tuple[int, ...]) -> str:
    """Say which learner was used."""
    if choice.note:
        return choice.note
    if choice.learner == PRETRAINED:
        sources = format_count(MIN_SOURCES_TO_LEARN, "source")
        return f"Used the pre-trained model: retraining takes declared links for {sources}."
    if choice.learner == "none":
        return "Learnt from the declared links alone."
    rounds = ", ".join(f"{count:,}" for count in pseudo_links) or "no rounds"
    return f"Learnt by {choice.learner} (pseudo-links by round: {rounds})."
