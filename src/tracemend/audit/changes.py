"""What a release holds: each commit with its tickets, its pull request and who approved it."""

import polars as pl

from tracemend.audit.trace import IS_TRUSTED, Trace

_GITHUB_LOGIN = r"^(?:\d+\+)?(.+)@users\.noreply\.github\.com$"


def changes(trace: Trace) -> pl.DataFrame:
    """A row for each commit in scope, newest first."""
    commits = trace.reading.targets.table.select("id", "committed", "author", "email")
    ticket = pl.concat_str(
        "source",
        pl.format("({})", pl.col("relation").replace(["fixes", "implements"], None)),
        separator=" ",
        ignore_nulls=True,
    )
    tickets = trace.all_links.filter(IS_TRUSTED).group_by(id="target").agg(tickets=ticket)
    requests = trace.established.declarations.requests.select(
        "approvers", "merged", id="target", pull_request="request", requested_by="author"
    )
    return (
        trace.states("target")
        .join(commits, "id")
        .join(tickets, "id", "left")
        .join(requests, "id", "left")
        .sort("committed", "id", descending=[True, False])
        .select(
            pl.col("id").alias("commit"),
            *("title", "author", "tickets", "state", "note", "pull_request", "requested_by"),
            *("approvers", _approval().alias("approval"), "committed", "merged"),
        )
    )


def unreleased(trace: Trace) -> pl.DataFrame:
    """`id`, `title` and `commits`, for the version's issues whose fixes the range does not reach.

    A fix from before the range is in the release too.
    """
    parents = dict(trace.reading.targets.table.select("id", "parents").iter_rows())
    reached, pending = set(), trace.states("target")["id"].to_list()
    while pending:
        if (commit := pending.pop()) not in reached:
            reached.add(commit)
            pending += parents.get(commit) or ()
    elsewhere = (
        trace.all_links.filter("covers")
        .group_by(id="source")
        .agg(commits="target", is_reached=pl.col("target").is_in(list(reached)).any())
        .filter(~pl.col("is_reached"))
    )
    linked = trace.states("source").filter(state="linked")
    return linked.join(elsewhere, "id", maintain_order="left").select("id", "title", "commits")


def _approval() -> pl.Expr:
    """Whoever opened the request or wrote the commit is no second pair of eyes."""
    names = ("requested_by", "author", "email", pl.col("email").str.extract(_GITHUB_LOGIN))
    lowered = pl.element().str.to_lowercase()
    authors = pl.concat_list(*names).list.eval(lowered)
    approvers = pl.col("approvers").list.eval(lowered).list.unique()
    own = approvers.list.set_intersection(authors).list.len()
    return (
        pl.when(pl.col("pull_request").is_null()).then(None)
        .when(approvers.is_null()).then(pl.lit("not recorded"))
        .when(approvers.list.len() == 0).then(pl.lit("not approved"))
        .when(own == 0).then(pl.lit("approved"))
        .when(own < approvers.list.len()).then(pl.lit("approved, also by its author"))
        .otherwise(pl.lit("self-approved"))
    )  # fmt: skip
