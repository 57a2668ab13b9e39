"""Group the faults into jobs for a person, and rank those by what they would gain."""

import textwrap
from dataclasses import dataclass

import polars as pl

from tracemend.core.options import Side
from tracemend.explanation.faults import Fault, abbreviate_id

MAX_ACTIONS = 5
_MAX_OF_A_FAULT = 2  # so that one kind of job does not hide the others

# The actions of these faults name their rivals or their term. That is worth a job of its own only
# where it mends several artifacts.
_MIN_SPECIFIC = 3
_GENERAL_ACTIONS = {
    Fault.RIVALS: "Say which target is meant where several fit alike",
    Fault.UNMATCHED: "Use the terms that the other side has for the same things",
}


@dataclass(frozen=True)
class Action:
    """One job that would mend the same fault in one or more artifacts."""

    headline: str
    side: Side
    fault: Fault
    gain: float  # how many more sources would be traced right, or known to have no target
    ids: list[str]  # those with the highest gain first
    # Of the first of them.
    title: str
    advice: str

    def format_example(self) -> str:
        """Name the first artifact, with its title if that says more than its id."""
        name, title = abbreviate_id(self.ids[0]), textwrap.shorten(self.title, 60, placeholder="…")
        return name if title in self.ids[0] else f"{name} ({title})"


def rank_actions(faults: pl.DataFrame) -> list[Action]:
    """Return the actions that are most worth doing, given the faults in order of their gain."""
    general = pl.col("fault").cast(pl.String).replace_strict(_GENERAL_ACTIONS, default=None)
    is_rare = pl.len().over("action") < _MIN_SPECIFIC
    jobs = (
        faults.with_columns(action=pl.coalesce(pl.when(is_rare).then(general), "action"))
        .group_by("action", "side", "fault", maintain_order=True)
        .agg(
            pl.first("title", "advice"),
            pl.sum("gain"),
            ids=pl.col("id").unique(maintain_order=True),
        )
        .sort("gain", pl.col("ids").list.len(), descending=True, maintain_order=True)
        .filter(pl.int_range(pl.len()).over("fault") < _MAX_OF_A_FAULT)
        .head(MAX_ACTIONS)
        .rename({"action": "headline"})
    )
    return [Action(fault=Fault(job.pop("fault")), **job) for job in jobs.iter_rows(named=True)]
