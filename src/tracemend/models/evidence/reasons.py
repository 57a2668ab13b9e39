"""Say in plain words why the evidence model suggests a commit."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats
from tracemend.core.artifacts import DAY, HOUR
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.evidence.base import Stage, join_strongest_reasons

# The features behind each reason, as a pattern over their names.
_REASON_FEATURES = {
    "message": r"words\.(\w*(message|subject)(?!_length)|overall|timely)",
    "names": r"words\.\w*(names|paths)",
    "diff": r"words\.\w*(diff(?!_length)|change|identifiers$|rare)",
    "closing": r"time\.(\w*(before|until)_closing|closing_)",
    "opening": r"time\.\w*(opening|in_lifetime)",
    "assignee": r"people\.assignee_is",
    "reporter": r"people\.reporter_is",
    "neighbour": r"neighbours\.",
}


def explain_commit_pairs(
    project: Project, pairs: Pairs, inputs: Floats, first: Stage, second: Stage
) -> list[str]:
    """Return each pair's reasons, ordered by how far its logit drops without them."""
    names = second.names
    reasons = _commit_sentences(
        project,
        pairs,
        lambda name: (
            pl.lit(pl.Series(inputs[:, names.index(name)])) if name in names else pl.lit(0)
        ),
    )
    direct = inputs[:, [names.index(name) for name in first.names]]
    drops = np.column_stack(
        [
            _logit_drop(second, inputs, pattern)
            if reason == "neighbour"
            else _logit_drop(first, direct, pattern)
            for reason, pattern in _REASON_FEATURES.items()
        ]
    )
    # A hinted link counts outside the network, and is what a person would look up first.
    is_hinted = pl.lit(pl.Series(pairs.is_in(project.hinted_links)))
    reasons = reasons.with_columns(
        hint=pl.when(is_hinted).then(pl.lit("the discussion points at its pull request"))
    )
    return join_strongest_reasons(reasons, np.column_stack([drops, np.full(len(pairs), np.inf)]))


def _logit_drop(stage: Stage, inputs: Floats, pattern: str) -> Floats:
    chosen = np.array([bool(re.match(pattern, name)) for name in stage.names])
    network = stage.network
    return network.logits(inputs) - network.logits(np.where(chosen, network.mean, inputs))


def _commit_sentences(
    project: Project, pairs: Pairs, feature: Callable[[str], pl.Expr]
) -> pl.DataFrame:
    """Return a sentence for each pair and reason, or null where the reason does not hold."""
    timeline, source, target = project.timeline, pairs.sources, pairs.targets
    until_closing, landing = (
        timeline.closed[source] - times[target] for times in (timeline.committed, timeline.landed)
    )
    on_landing = np.abs(landing) < np.abs(until_closing)
    rows = pl.DataFrame(
        {
            **{
                field: project.fields.shared_words(field, pairs)
                for field in ("message", "names", "diff")
            },
            "closing": np.where(on_landing, landing, until_closing),
            "verb": np.where(on_landing, "merged", "committed"),
            "opening": timeline.authored[target] - timeline.created[source],
            "coarse": project.sources["date_only"].gather(source)
            | project.targets["date_only"].gather(target),
        },
        nan_to_null=True,
    )

    def role(person: str) -> pl.Expr:
        return (
            pl.when(feature(f"people.{person}_is_author") > 0.3)
            .then(pl.lit(f"the author's name matches the {person}'s"))
            .when(feature(f"people.{person}_is_committer") > 0.3)
            .then(pl.lit(f"the committer's name matches the {person}'s"))
        )

    def near(*names: str) -> pl.Expr:
        return pl.max_horizontal(feature(f"neighbours.{name}") for name in names) > 0.7

    return rows.select(
        message=pl.lit("the message shares ") + pl.col("message"),
        names=pl.lit("file names share ") + pl.col("names"),
        diff=pl.lit("the diff shares ") + pl.col("diff"),
        closing=pl.concat_str(
            "verb",
            _describe_gap(pl.col("closing"), "before", "after"),
            pl.lit("the issue was closed"),
            separator=" ",
        ),
        opening=pl.format(
            "written {} the issue was opened", _describe_gap(pl.col("opening"), "after", "before")
        ),
        assignee=role("assignee"),
        reporter=role("reporter"),
        neighbour=pl.when(near("merged"))
        .then(pl.lit("it merges a likely commit"))
        .when(near("merge", "same_branch"))
        .then(pl.lit("it was merged with other likely commits"))
        .when(near("parent", "children", "likely_within_hours"))
        .then(pl.lit("it is next to a likely commit by the same author"))
        .when(near("likely_names"))
        .then(pl.lit("it touches the same files as a likely commit")),
    )


def _describe_gap(seconds: pl.Expr, forwards: str, backwards: str) -> pl.Expr:
    size = seconds.abs()

    def in_units(unit: str, length: int) -> pl.Expr:
        count = (size / length).round().cast(pl.Int64)
        word = pl.when(seconds >= 0).then(pl.lit(forwards)).otherwise(pl.lit(backwards))
        plural = pl.when(count == 1).then(pl.lit("")).otherwise(pl.lit("s"))
        return pl.format(f"{{}} {unit}{{}} {{}}", count, plural, word)

    return (
        pl.when(size >= 2 * DAY)
        .then(in_units("day", DAY))
        .when(pl.col("coarse") & size.is_not_null())
        .then(pl.lit("about the day"))
        .when(size >= 2 * HOUR)
        .then(in_units("hour", HOUR))
        .when(size >= 60)
        .then(in_units("minute", 60))
        .when(size < 60)
        .then(pl.lit("the minute"))
    )
