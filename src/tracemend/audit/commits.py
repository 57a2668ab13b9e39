"""What an audit says of commits alone: their approvals, a version's fixes, and gaps in a clone."""

from collections.abc import Sequence

import polars as pl

from tracemend.audit.coverage import IS_TRUSTED, Coverage
from tracemend.core.errors import InputError, quoted
from tracemend.readers.git.repository import Repository, open_repository

NamedRanges = Sequence[tuple[str | None, str]]  # each with the name of its repository

_GITHUB_LOGIN = r"^(?:\d+\+)?(.+)@users\.noreply\.github\.com$"


def list_changes(coverage: Coverage) -> pl.DataFrame:
    """List the commits in scope, newest first, with their tickets, pull requests and approvers."""
    commits = coverage.loaded.targets.table.select("id", "committed", "author", "email")
    ticket = pl.concat_str(
        "source",
        pl.format("({})", pl.col("relation").replace(["fixes", "implements"], None)),
        separator=" ",
        ignore_nulls=True,
    )
    tickets = coverage.all_links.filter(IS_TRUSTED).group_by(id="target").agg(tickets=ticket)
    pull_requests = coverage.known.declared.pull_requests.select(
        "approvers",
        "author_username",
        "merged",
        id="target",
        pull_request="request",
        requested_by="author",
    )
    return (
        coverage.states("target")
        .join(commits, "id")
        .join(tickets, "id", "left")
        .join(pull_requests, "id", "left")
        .sort("committed", "id", descending=[True, False])
        .select(
            pl.col("id").alias("commit"),
            pl.col("title", "author", "tickets", "state", "note"),
            pl.col("pull_request", "requested_by", "approvers"),
            _approval_status().alias("approval"),
            pl.col("committed", "merged"),
        )
    )


def find_unreleased(coverage: Coverage) -> pl.DataFrame:
    """List the version's issues whose fixing `commits` the range does not reach.

    A fix from before the range is in the release too.
    """
    parents = dict(coverage.loaded.targets.table.select("id", "parents").iter_rows())
    reached, pending = set(), coverage.states("target")["id"].to_list()
    while pending:
        if (commit := pending.pop()) not in reached:
            reached.add(commit)
            pending += parents.get(commit) or ()
    unreached = (
        coverage.all_links.filter("covers")
        .group_by(id="source")
        .agg(commits="target", is_reached=pl.col("target").is_in(list(reached)).any())
        .filter(~pl.col("is_reached"))
    )
    linked = coverage.states("source").filter(state="linked")
    return linked.join(unreached, "id", maintain_order="left").select("id", "title", "commits")


def refuse_unseen_commits(coverages: Sequence[Coverage], ranges: NamedRanges) -> None:
    """Refuse a shallow clone or a backwards range, whose commits were not all seen."""
    clones = {
        (input.name, input.path): coverage
        for coverage in coverages
        for input in coverage.loaded.inputs
        if coverage.targets_are_commits and input.is_repository
    }
    for (name, path), coverage in clones.items():
        with open_repository(path) as repository:
            for range_name, revisions in ranges:
                if range_name in (None, name) and _is_backwards(repository, revisions):
                    raise InputError(
                        f"{path}: the range {quoted(revisions)} runs backwards, and so has "
                        "nothing to check; put the older revision first"
                    )
            oldest = [f"{name}:{commit}" if name else commit for commit in repository.shallow]
        if coverage.states("target")["id"].is_in(oldest).any():
            raise InputError(
                f"{path}: a shallow clone, which lacks commits to check; "
                "run `git fetch --unshallow`, or give a --range that it has"
            )


def _is_backwards(repository: Repository, revisions: str) -> bool:
    """Whether a range is empty, and would not be with its ends swapped."""
    bounds = repository.resolve(revisions) or []
    swapped = [bound[1:] if bound.startswith("^") else f"^{bound}" for bound in bounds]

    def has_commits(lines: list[str]) -> bool:
        return any(
            list(repository.stream_git("rev-list", "-1", "--stdin", lines=lines, separator=b"\n"))
        )

    return not has_commits(bounds) and has_commits(swapped)


def _approval_status() -> pl.Expr:
    """Say who approved a pull request. Its own author and the commit's are no reviewers."""
    login = pl.col("email").str.extract(_GITHUB_LOGIN)
    names = ("requested_by", "author", "author_username", "email", login)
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
