"""The links that messages, requests, close events and comments declare."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.references.issue_lookup import IssueEntry, IssueResolver, listed_commits
from tracemend.references.pull_requests import (
    HINTED_LINK_SCHEMA,
    PULL_REQUEST_SCHEMA,
    find_commits_in_comments,
    find_numbers_in_comments,
    find_pull_requests,
    hints_from_branch_names,
    hints_from_unknown_pull_requests,
)

# A longer branch is a release or another line of work, not the work on one issue.
MAX_INHERITING_COMMITS = 30

# Where a commit says several things of one issue, the lowest counts. A squashed fix may list a
# revert among its steps, so what the subject does comes first.
_PRECEDENCE = (
    (pl.col("relation") == "mentions").fill_null(False),
    pl.col("origin") != "subject",
    pl.col("relation").replace_strict({"reverts": 0, "fixes": 1}, default=2),
)

DANGLING_SCHEMA = pl.Schema({"target": pl.String(), "key": pl.String()})

_LinkRow: TypeAlias = tuple[str, str, str, str, bool]


@dataclass(frozen=True)
class DeclaredLinks:
    links: pl.DataFrame  # in the shape of `DECLARED`, each pair once
    dangling: pl.DataFrame  # in the shape of `DANGLING`, for what a tracker certainly lacks
    pull_requests: pl.DataFrame = field(
        default_factory=PULL_REQUEST_SCHEMA.to_frame
    )  # that of each commit
    hinted_links: pl.DataFrame = field(
        default_factory=HINTED_LINK_SCHEMA.to_frame
    )  # only for issues without a fix


@dataclass
class _MessageReferences:
    links: list[_LinkRow] = field(default_factory=list)
    dangling: set[tuple[str, str]] = field(default_factory=set)
    landings: list[tuple[str, str]] = field(default_factory=list)  # commit and request


def find_commit_links(issues: Artifacts, commits: Artifacts, given: pl.DataFrame) -> DeclaredLinks:
    """The `given` links, with those that commits and trackers declare."""
    if not len(commits):
        issues = issues.filter(pl.lit(False))
    trackers = IssueResolver(issues)
    said = _scan_messages(trackers, commits)
    requests = find_pull_requests(issues, commits, said.landings)
    landed = requests.filter("lands").select("request", "target")

    links, pointed = said.links, hints_from_branch_names(trackers, requests)
    for request, commit in landed.iter_rows():
        links += _links_through_pull_request(trackers, trackers.issues[request], commit, None, ())
    for request in requests["request"].unique():
        pointed += [
            (i.id, request) for i, _ in trackers.issues_cited_by(trackers.issues[request], ())
        ]
    hashes = commits.table.filter(kind="commit")["id"].implode()
    request_ids = issues.table.filter(kind="pull-request")["id"].implode()
    to_request = pl.col("source").is_in(request_ids) & pl.col("target").is_in(hashes)
    for request, commit, relation, *_ in given.filter(to_request).iter_rows():
        links += _links_through_pull_request(
            trackers, trackers.issues[request], commit, relation, ()
        )
    closers = listed_commits(issues, commits, "issue").iter_rows()
    links += [(issue, commit, "fixes", "close event", False) for issue, commit in closers]

    commented, unknown, landing_of = (
        list(find_commits_in_comments(issues, commits)),
        [],
        _group_by_first_column(landed),
    )
    for named in find_numbers_in_comments(issues):
        if not (
            request := trackers.resolve_pull_request(trackers.issues[named.issue], named.reference)
        ):
            unknown.append(named)
        elif named.is_fix:
            commented += [(named.issue, c, "fixes") for c in landing_of.get(request.id, ())]
        else:
            pointed.append((named.issue, request.id))
    # What people say afterwards is unlike what authors cite, and a model learns the wrong habits.
    links += [(i, c, "fixes", "comment", True) for i, c, how in commented if how == "fixes"]
    mentions = _to_frame((i, c, how, "comment", True) for i, c, how in commented if how != "fixes")

    written = _to_frame(links)
    direct = pl.concat([written, given.filter(~to_request)]).sort(_PRECEDENCE, maintain_order=True)
    everything = pl.concat([direct, _inherited_links(written, direct, commits, requests), mentions])
    everything = everything.with_columns(pl.col("inherited").all().over("source", "target"))
    everything = everything.unique(["source", "target"], keep="first").sort("source", "target")
    leads = pl.concat(
        [
            pl.DataFrame(pointed, {"source": pl.String, "request": pl.String}, orient="row")
            .join(landed, "request")
            .select(*HINTED_LINK_SCHEMA),
            hints_from_unknown_pull_requests(unknown, commits),
        ]
    )
    # Around a declared fix, bots write comments that would give it away.
    settled = everything.filter(pl.col("relation").ne_missing("mentions"))
    return DeclaredLinks(
        everything,
        pl.DataFrame(sorted(said.dangling), DANGLING_SCHEMA, orient="row"),
        requests,
        leads.join(settled, "source", "anti")
        .join(everything, list(HINTED_LINK_SCHEMA), "anti")
        .unique()
        .sort(*HINTED_LINK_SCHEMA),
    )


def _scan_messages(trackers: IssueResolver, commits: Artifacts) -> _MessageReferences:
    said = _MessageReferences()
    messages = commits.table.filter(pl.any_horizontal(pl.col("title", "body").str.contains(r"\d")))
    for commit, name, homes, subject, body in messages.select(
        "id", "collection", pl.col("projects").fill_null([]), "title", "body"
    ).iter_rows():
        landed = []
        for cited in trackers.syntax.parse(subject, body):
            issue = trackers.resolve(cited, name, homes)
            if issue is None:
                if trackers.is_dangling(cited, name, homes):
                    said.dangling.add((commit, "#" * cited.is_number + cited.issue))
            elif not issue.is_request:
                origin = "subject" if cited.in_subject else "message"
                said.links.append((issue.id, commit, cited.relation, origin, False))
            elif cited.is_landing or cited.relation != "mentions":
                said.links += _links_through_pull_request(
                    trackers, issue, commit, cited.relation, homes
                )
                if cited.relation != "reverts":
                    landed.append((cited.is_landing, len(cited.issue), cited.issue, issue.id))
        if landed:  # a title may name earlier requests
            said.landings.append((commit, max(landed)[-1]))
    return said


def _links_through_pull_request(
    trackers: IssueResolver,
    request: IssueEntry,
    commit: str,
    relation: str | None,
    homes: Sequence[str],
) -> Iterator[_LinkRow]:
    """A commit does what its request does, unless it reverts it.

    A key is only written to tie the request to a ticket. A number is also how people chat.
    """
    origin = f"pull request {request.id}"
    for issue, cited in trackers.issues_cited_by(request, homes):
        if cited.relation != "mentions" or not cited.is_number:
            done = "reverts" if relation == "reverts" else cited.relation
            yield issue.id, commit, done, origin, False


def _inherited_links(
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
    members = members.filter(pl.len().over("merge", "origin") <= MAX_INHERITING_COMMITS)
    merges = written.filter(relation="fixes").select("source", "relation", merge="target")
    return (
        members.join(direct, "target", "anti", maintain_order="left")
        .join(merges, "merge", maintain_order="left")
        .select("source", "target", "relation", "origin", inherited=pl.lit(True))
    )


def _to_frame(links: Iterable[_LinkRow]) -> pl.DataFrame:
    return pl.DataFrame(list(links), DECLARED_SCHEMA, orient="row")


def _group_by_first_column(pairs: pl.DataFrame) -> dict[str, list[str]]:
    return dict(pairs.group_by(pairs.columns[0]).all().iter_rows())
