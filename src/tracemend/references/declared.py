"""Resolve the references in commit messages against the trackers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.links import DECLARED
from tracemend.references.syntax import Reference, Syntax

# A longer branch is a release or another line of work, not the work on one issue.
MOST_INHERITING_COMMITS = 30

_STRENGTH = {"reverts": 0, "fixes": 1, None: 2, "mentions": 3}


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
        self._names = set(issues["collection"].drop_nulls())
        self.syntax = Syntax(self._issues.keys())

    def resolve(self, cited: Reference, name: str | None, homes: Sequence[str]) -> _Issue | None:
        issues = self._issues.get(cited.issue, [])
        if cited.issue.isdecimal():
            issues = [issue for issue in issues if self._numbers(issue, cited.project, name, homes)]
        if len(issues) > 1:
            issues = [issue for issue in issues if issue.collection == name]
        if len(issues) != 1 or (cited.to_request and not issues[0].is_request):
            return None
        return issues[0]

    def _numbers(
        self, issue: _Issue, written: str | None, name: str | None, homes: Sequence[str]
    ) -> bool:
        """Whether a number counts in this issue's tracker. A bare one is the repository's own."""
        if written and not _any_same([written], homes):
            by_name = not issue.projects and written.rpartition("/")[2] == issue.collection
            return by_name or written in issue.projects
        if name in self._names:
            return issue.collection == name
        if issue.projects and any(not home.startswith("*") for home in homes):
            # A fork has another owner, and its history cites the original's issues.
            return _any_same(issue.projects, ["*/" + home.rpartition("/")[2] for home in homes])
        return True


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
            elif cited.in_subject:
                links += [
                    (closed, commit, relation, f"pull request {issue.id}", False)
                    for closed, relation in _closed_by(trackers, issue, cited, homes or ())
                ]
    written = pl.DataFrame(links, DECLARED, orient="row")
    strength = pl.col("relation").replace_strict(_STRENGTH, default=2, return_dtype=pl.Int8)
    direct = pl.concat([written, given]).sort(strength, maintain_order=True)
    everything = pl.concat([direct, _inherited(written, direct, commits)])
    return Declarations(
        everything.unique(["source", "target"], keep="first").sort("source", "target"),
        pl.DataFrame(sorted(set(dangling)), {"target": pl.String, "key": pl.String}, orient="row"),
    )


def _closed_by(
    trackers: _Trackers, request: _Issue, cited: Reference, homes: Sequence[str]
) -> Iterator[tuple[str, str]]:
    for closing in trackers.syntax.references(request.title, request.body):
        issue = trackers.resolve(
            replace(closing, to_request=False), request.collection, request.projects or homes
        )
        if issue and not issue.is_request and closing.relation != "mentions":
            yield issue.id, "reverts" if cited.relation == "reverts" else closing.relation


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


def _any_same(projects: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(project, pattern) for project in projects for pattern in patterns)
