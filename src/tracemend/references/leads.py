"""Pairs that a discussion points at without declaring them. They are evidence, not links."""

from collections.abc import Sequence

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.references.comments import Named
from tracemend.references.trackers import Trackers, may_be_among

LEADS = pl.Schema({"source": pl.String(), "target": pl.String()})

_LANDED_NUMBER = r"^Merge (?:pull request )?#(\d+)|\(#(\d+)\)$"
_CLOSED_NUMBER = r"(?m)^(?:This c|C)loses #(\d+)"
_NUMBER_IN_BRANCH = r"(?i)(?:^|/|issues?[-_]?|gh[-_]?|bug[-_]?|fix[-_]?)(\d+)(?:[-_][a-z]|$)"


def through_unknown_requests(named: Sequence[Named], commits: Artifacts) -> pl.DataFrame:
    """Without an export of the requests, a comment's link to one still fits a merge's subject."""
    wanted = [(n.issue, n.cited.issue, n.cited.project) for n in named if n.cited.to_request]
    if not wanted:
        return LEADS.to_frame()
    number = pl.coalesce(
        pl.col("title").str.extract(_LANDED_NUMBER, 1),
        pl.col("title").str.extract(_LANDED_NUMBER, 2),
        pl.col("body").str.extract(_CLOSED_NUMBER),
    )
    names = dict.fromkeys(("source", "number", "project"), pl.String)
    found = pl.DataFrame(wanted, names, orient="row").join(
        commits.table.select("projects", target="id", number=number), "number"
    )
    is_here = [
        not project or may_be_among([project], homes or ())
        for project, homes in found.select("project", "projects").iter_rows()
    ]
    return found.filter(pl.Series(is_here, dtype=pl.Boolean)).select(*LEADS)


def in_branches(trackers: Trackers, requests: pl.DataFrame) -> list[tuple[str, str]]:
    """Issues, with the requests whose branch has their number, as in `12-empty-cart`."""
    numbers = requests.select("request", pl.col("branch").str.extract(_NUMBER_IN_BRANCH))
    return [
        (issue.id, request)
        for request, number in numbers.drop_nulls().unique().iter_rows()
        if (issue := trackers.beside(trackers.issues[request], number)) and not issue.is_request
    ]
