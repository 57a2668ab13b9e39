"""Resolve the references in commit messages against the trackers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.links import DECLARED
from tracemend.references.syntax import Reference, Syntax

# A longer branch is a release or another line of work, not the work on one issue.
MOST_INHERITING_COMMITS = 30

# Where a commit says several things of one issue, the lowest counts. A squashed fix may list a
# revert among its steps, so what the subject does comes first.
_PRECEDENCE = (
    (pl.col("relation") == "mentions").fill_null(False),
    pl.col("origin") != "subject",
    pl.col("relation").replace_strict({"reverts": 0, "fixes": 1}, default=2),
)


@dataclass(frozen=True)
class Declarations:
    links: pl.DataFrame  # in the shape of `DECLARED`, each pair once
    dangling: pl.DataFrame  # `target` and `key`, for keys of a tracker that lacks the issue


@dataclass(frozen=True)
class _Issue:
    id: str
    is_request: bool
    collection: str | None
    projects: Sequence[str]
    title: str
    body: str


class _Trackers:
    """Which issue a reference means, given the repository in which it is written."""

    def __init__(self, issues: Artifacts) -> None:
        self._issues: dict[str, list[_Issue]] = defaultdict(list)
        columns = issues.table.select(
            unqualified_ids().str.to_uppercase().alias("key"),
            *("id", pl.col("kind") == "pull-request", "collection", "projects", "title", "body"),
        )
        for key, identifier, is_request, collection, projects, *text in columns.iter_rows():
            self._issues[key].append(
                _Issue(identifier, is_request, collection, projects or (), *text)
            )
        self.requests = {i.id: i for same in self._issues.values() for i in same if i.is_request}
        self._names = set(issues["collection"].drop_nulls())
        self.syntax = Syntax(self._issues.keys())

    def resolve(self, cited: Reference, name: str | None, homes: Sequence[str]) -> _Issue | None:
        issues = self._issues.get(cited.issue, [])
        if cited.issue.isdecimal():
            issues = [issue for issue in issues if self._numbers(issue, cited, name, homes)]
        if len(issues) > 1:
            issues = [issue for issue in issues if issue.collection == name]
        if len(issues) != 1 or (cited.to_request and not issues[0].is_request):
            return None
        return issues[0]

    def _numbers(
        self, issue: _Issue, cited: Reference, name: str | None, homes: Sequence[str]
    ) -> bool:
        """Whether a number counts in this issue's tracker. A bare one is the repository's own."""
        if cited.to_board:
            return not issue.projects
        if written := cited.project:
            if issue.projects:
                return written in issue.projects
            if written not in homes and f"*/{_without_owner(written)}" not in homes:
                return _without_owner(written) == (issue.collection or "").lower()
        if name in self._names:
            return issue.collection == name
        if issue.projects and any(not home.startswith("*") for home in homes):
            # A fork has another owner, and its history cites the original's issues.
            names = set(map(_without_owner, homes))
            return not names.isdisjoint(map(_without_owner, issue.projects))
        return True

    def closed_by(self, request: _Issue, homes: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The issues that a pull request fixes or reverts, each with that relation."""
        for cited in self.syntax.references(request.title, request.body):
            issue = self.resolve(cited, request.collection, request.projects or homes)
            if issue and not issue.is_request and cited.relation != "mentions":
                yield issue.id, cited.relation


def find_declared(issues: Artifacts, commits: Artifacts, given: pl.DataFrame) -> Declarations:
    """The `given` links, with those that messages declare, directly or through a pull request."""
    trackers = _Trackers(issues)
    links, dangling = [], []
    messages = commits.table.filter(pl.any_horizontal(pl.col("title", "body").str.contains(r"\d")))
    for commit, name, homes, subject, body in messages.select(
        "id", "collection", "projects", "title", "body"
    ).iter_rows():
        for cited in trackers.syntax.references(subject, body):
            issue = trackers.resolve(cited, name, homes or ())
            if issue is None:
                if not cited.issue.isdecimal():
                    dangling.append((commit, cited.issue))
            elif not issue.is_request:
                origin = "subject" if cited.in_subject else "message"
                links.append((issue.id, commit, cited.relation, origin, False))
            elif cited.lands or cited.relation != "mentions":
                links += _passed_on(trackers, issue, commit, cited.relation, homes or ())
    hashes = commits.table.filter(kind="commit")["id"].implode()
    to_request = pl.col("source").is_in(list(trackers.requests)) & pl.col("target").is_in(hashes)
    for request, commit, relation, *_ in given.filter(to_request).iter_rows():
        links += _passed_on(trackers, trackers.requests[request], commit, relation, ())
    written = pl.DataFrame(links, DECLARED, orient="row")
    direct = pl.concat([written, given.filter(~to_request)]).sort(_PRECEDENCE, maintain_order=True)
    everything = pl.concat([direct, _inherited(written, direct, commits)])
    return Declarations(
        everything.unique(["source", "target"], keep="first").sort("source", "target"),
        pl.DataFrame(sorted(set(dangling)), {"target": pl.String, "key": pl.String}, orient="row"),
    )


def _passed_on(
    trackers: _Trackers, request: _Issue, commit: str, relation: str | None, homes: Sequence[str]
) -> Iterator[tuple[str, str, str, str, bool]]:
    """A commit does what its pull request does, unless it reverts it."""
    origin = f"pull request {request.id}"
    for issue, done in trackers.closed_by(request, homes):
        yield issue, commit, "reverts" if relation == "reverts" else done, origin, False


def _inherited(written: pl.DataFrame, direct: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """A merge that fixes an issue speaks for those of its commits that cite nothing themselves."""
    members = (
        commits.table.select(target="id", merge="merged_by")
        .filter(pl.len().over("merge") <= MOST_INHERITING_COMMITS)
        .join(direct, "target", "anti")
    )
    merges = written.filter(pl.col("relation") == "fixes").select(
        "source", "relation", merge="target"
    )
    return merges.join(members, "merge").select(
        *("source", "target", "relation"),
        origin=pl.lit("merge ") + pl.col("merge"),
        inherited=pl.lit(True),
    )


def _without_owner(project: str) -> str:
    return project.rpartition("/")[2]
