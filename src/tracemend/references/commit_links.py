"""The links that messages, requests, close events and comments declare."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import polars as pl

from tracemend.core.artifacts import DECLARED, Artifacts
from tracemend.references.issue_lookup import Issue, Trackers, listed_commits
from tracemend.references.pull_requests import (
    LEADS,
    REQUESTS,
    commits_named,
    find_requests,
    in_branches,
    numbers_named,
    through_unknown_requests,
)

# A longer branch is a release or another line of work, not the work on one issue.
MOST_INHERITING_COMMITS = 30

# Where a commit says several things of one issue, the lowest counts. A squashed fix may list a
# revert among its steps, so what the subject does comes first.
_PRECEDENCE = (
    (pl.col("relation") == "mentions").fill_null(False),
    pl.col("origin") != "subject",
    pl.col("relation").replace_strict({"reverts": 0, "fixes": 1}, default=2),
)

DANGLING = pl.Schema({"target": pl.String(), "key": pl.String()})

_Link: TypeAlias = tuple[str, str, str, str, bool]


@dataclass(frozen=True)
class Declarations:
    links: pl.DataFrame  # in the shape of `DECLARED`, each pair once
    dangling: pl.DataFrame  # in the shape of `DANGLING`, for what a tracker certainly lacks
    requests: pl.DataFrame = field(default_factory=REQUESTS.to_frame)  # that of each commit
    leads: pl.DataFrame = field(default_factory=LEADS.to_frame)  # only for issues without a fix


@dataclass
class _Messages:
    links: list[_Link] = field(default_factory=list)
    dangling: set[tuple[str, str]] = field(default_factory=set)
    landings: list[tuple[str, str]] = field(default_factory=list)  # commit and request


def find_declared(issues: Artifacts, commits: Artifacts, given: pl.DataFrame) -> Declarations:
    """The `given` links, with those that commits and trackers declare."""
    if not len(commits):
        issues = issues.filter(pl.lit(False))
    trackers = Trackers(issues)
    said = _read_messages(trackers, commits)
    requests = find_requests(issues, commits, said.landings)
    landed = requests.filter("lands").select("request", "target")

    links, pointed = said.links, in_branches(trackers, requests)
    for request, commit in landed.iter_rows():
        links += _passed_on(trackers, trackers.issues[request], commit, None, ())
    for request in requests["request"].unique():
        pointed += [(i.id, request) for i, _ in trackers.cited_by(trackers.issues[request], ())]
    hashes = commits.table.filter(kind="commit")["id"].implode()
    request_ids = issues.table.filter(kind="pull-request")["id"].implode()
    to_request = pl.col("source").is_in(request_ids) & pl.col("target").is_in(hashes)
    for request, commit, relation, *_ in given.filter(to_request).iter_rows():
        links += _passed_on(trackers, trackers.issues[request], commit, relation, ())
    closers = listed_commits(issues, commits, "issue").iter_rows()
    links += [(issue, commit, "fixes", "close event", False) for issue, commit in closers]

    commented, unknown, landing_of = list(commits_named(issues, commits)), [], _grouped(landed)
    for named in numbers_named(issues):
        if not (request := trackers.request_named(trackers.issues[named.issue], named.cited)):
            unknown.append(named)
        elif named.is_fix:
            commented += [(named.issue, c, "fixes") for c in landing_of.get(request.id, ())]
        else:
            pointed.append((named.issue, request.id))
    # What people say afterwards is unlike what authors cite, and a model learns the wrong habits.
    links += [(i, c, "fixes", "comment", True) for i, c, how in commented if how == "fixes"]
    mentions = _frame((i, c, how, "comment", True) for i, c, how in commented if how != "fixes")

    written = _frame(links)
    direct = pl.concat([written, given.filter(~to_request)]).sort(_PRECEDENCE, maintain_order=True)
    everything = pl.concat([direct, _inherited(written, direct, commits, requests), mentions])
    everything = everything.with_columns(pl.col("inherited").all().over("source", "target"))
    everything = everything.unique(["source", "target"], keep="first").sort("source", "target")
    leads = pl.concat(
        [
            pl.DataFrame(pointed, {"source": pl.String, "request": pl.String}, orient="row")
            .join(landed, "request")
            .select(*LEADS),
            through_unknown_requests(unknown, commits),
        ]
    )
    # Around a declared fix, bots write comments that would give it away.
    settled = everything.filter(pl.col("relation").ne_missing("mentions"))
    return Declarations(
        everything,
        pl.DataFrame(sorted(said.dangling), DANGLING, orient="row"),
        requests,
        leads.join(settled, "source", "anti")
        .join(everything, list(LEADS), "anti")
        .unique()
        .sort(*LEADS),
    )


def _read_messages(trackers: Trackers, commits: Artifacts) -> _Messages:
    said = _Messages()
    messages = commits.table.filter(pl.any_horizontal(pl.col("title", "body").str.contains(r"\d")))
    for commit, name, homes, subject, body in messages.select(
        "id", "collection", pl.col("projects").fill_null([]), "title", "body"
    ).iter_rows():
        landed = []
        for cited in trackers.syntax.references(subject, body):
            issue = trackers.resolve(cited, name, homes)
            if issue is None:
                if trackers.lacks(cited, name, homes):
                    said.dangling.add((commit, "#" * cited.is_number + cited.issue))
            elif not issue.is_request:
                origin = "subject" if cited.in_subject else "message"
                said.links.append((issue.id, commit, cited.relation, origin, False))
            elif cited.lands or cited.relation != "mentions":
                said.links += _passed_on(trackers, issue, commit, cited.relation, homes)
                if cited.relation != "reverts":
                    landed.append((cited.lands, len(cited.issue), cited.issue, issue.id))
        if landed:  # a title may name earlier requests
            said.landings.append((commit, max(landed)[-1]))
    return said


def _passed_on(
    trackers: Trackers, request: Issue, commit: str, relation: str | None, homes: Sequence[str]
) -> Iterator[_Link]:
    """A commit does what its request does, unless it reverts it.

    A key is only written to tie the request to a ticket. A number is also how people chat.
    """
    origin = f"pull request {request.id}"
    for issue, cited in trackers.cited_by(request, homes):
        if cited.relation != "mentions" or not cited.is_number:
            done = "reverts" if relation == "reverts" else cited.relation
            yield issue.id, commit, done, origin, False


def _inherited(
    written: pl.DataFrame, direct: pl.DataFrame, commits: Artifacts, requests: pl.DataFrame
) -> pl.DataFrame:
    """A merge or a request that fixes an issue speaks for its commits, if they cite nothing."""
    landings = requests.filter("lands").select("request", merge="target")
    members = pl.concat(
        [
            commits.table.select(
                target="id", merge="merged_by", origin="merge " + pl.col("merged_by")
            ),
            requests.filter(~pl.col("lands"))
            .join(landings, "request")
            .select("target", "merge", origin="pull request " + pl.col("request")),
        ]
    )
    members = members.filter(pl.len().over("merge", "origin") <= MOST_INHERITING_COMMITS)
    merges = written.filter(relation="fixes").select("source", "relation", merge="target")
    return (
        members.join(direct, "target", "anti", maintain_order="left")
        .join(merges, "merge", maintain_order="left")
        .select("source", "target", "relation", "origin", inherited=pl.lit(True))
    )


def _frame(links: Iterable[_Link]) -> pl.DataFrame:
    return pl.DataFrame(list(links), DECLARED, orient="row")


def _grouped(pairs: pl.DataFrame) -> dict[str, list[str]]:
    return dict(pairs.group_by(pairs.columns[0]).all().iter_rows())
