"""Which issue or request a reference means, given the repository in which it is written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import MIN_HASH_LENGTH, Artifacts, unqualified_ids
from tracemend.references.issue_syntax import (
    IssueReference,
    ReferenceParser,
    find_number_references,
    strip_html_comments,
    strip_quoted_blocks,
)

# MERGED:
# Which issue or request a reference means, given the repository in which it is written.


class IssueEntry(NamedTuple):
    id: str
    is_request: bool
    collection: str | None
    projects: Sequence[str]


class _Numbering(NamedTuple):
    """The issues of one tracker that go by numbers."""

    sample: IssueEntry
    highest: int
    has_pull_requests: bool  # so a number that it lacks is not that of a request left unexported


class IssueResolver:
    def __init__(self, issues: Artifacts) -> None:
        self._table = issues.table.with_columns(
            pl.col("projects").fill_null([]),
            key=unqualified_ids().str.to_uppercase(),
            is_request=pl.col("kind") == "pull-request",
        )
        self._by_key: dict[str, list[IssueEntry]] = defaultdict(list)
        for key, *about in self._table.select("key", *IssueEntry._fields).iter_rows():
            self._by_key[key].append(IssueEntry(*about))
        self.issues = {issue.id: issue for same in self._by_key.values() for issue in same}
        self.syntax = ReferenceParser(self._by_key.keys())
        self._collections = set(issues["collection"].drop_nulls())

    def resolve(
        self, cited: IssueReference, name: str | None, homes: Sequence[str]
    ) -> IssueEntry | None:
        issues = self._by_key.get(cited.issue, [])
        if cited.is_number:
            issues = [issue for issue in issues if self._is_in_tracker(issue, cited, name, homes)]
        if len(issues) > 1:
            issues = [issue for issue in issues if issue.collection == name]
        if len(issues) != 1 or (cited.is_pull_request and not issues[0].is_request):
            return None
        return issues[0]

    def resolve_in_same_tracker(self, issue: IssueEntry, number: str) -> IssueEntry | None:
        """What has that number in the same tracker."""
        return self.resolve(
            IssueReference(number, "mentions", False), issue.collection, issue.projects
        )

    def resolve_pull_request(self, issue: IssueEntry, cited: IssueReference) -> IssueEntry | None:
        """The request that a comment on an issue means. In Jira a bare `#2` is none."""
        if not (cited.is_pull_request or issue.id.rpartition(":")[2].isdecimal()):
            return None
        found = self.resolve(cited, issue.collection, issue.projects)
        return found if found and found.is_request else None

    def is_dangling(self, cited: IssueReference, name: str | None, homes: Sequence[str]) -> bool:
        """Whether a reference that resolves to nothing was certainly meant for an issue here."""
        if not cited.is_number:
            return True
        if cited.is_pull_request or cited.is_landing or cited.is_board_url:
            return False
        own = [n for n in self._numberings if self._is_in_tracker(n.sample, cited, name, homes)]
        if len(own) != 1:
            return False
        is_beyond = cited.relation == "fixes" and float(cited.issue) > own[0].highest
        return cited.is_board_item or own[0].has_pull_requests or is_beyond

    def issues_cited_by(
        self, request: IssueEntry, homes: Sequence[str]
    ) -> Iterator[tuple[IssueEntry, IssueReference]]:
        """The issues that a request names, or that its forge says it closes."""
        for cited in self._references_by_pull_request.get(request.id, ()):
            issue = self.resolve(cited, request.collection, request.projects or homes)
            if issue and not issue.is_request:
                yield issue, cited
        yield from self._closed_by_pull_request.get(request.id, ())

    @cached_property
    def _references_by_pull_request(self) -> dict[str, list[IssueReference]]:
        texts = self._table.filter("is_request").select("id", "title", "body", "branch")
        return {request: self._parse_pull_request(*parts) for request, *parts in texts.iter_rows()}

    def _parse_pull_request(
        self, title: str, body: str, branch: str | None
    ) -> list[IssueReference]:
        """Below a title or branch with a key, a description lists related and later work too."""
        in_branch = [c for c in self.syntax.parse(branch or "", "") if not c.is_number]
        in_title = [c for c in self.syntax.parse(title, "") if not c.is_number]
        is_named = any(cited.relation == "fixes" for cited in in_branch + in_title)
        description = strip_quoted_blocks(strip_html_comments(body))
        return [*self.syntax.parse(title, description, is_named=is_named), *in_branch]

    @cached_property
    def _closed_by_pull_request(self) -> dict[str, list[tuple[IssueEntry, IssueReference]]]:
        """Exports say this with the request, or with the issue."""
        found = defaultdict(list)
        for identifier, cites in self._table.select("id", "cites").drop_nulls().iter_rows():
            one = self.issues[identifier]
            for cited in find_number_references(" ".join(entry["id"] for entry in cites)):
                other = self.resolve(cited, one.collection, one.projects)
                if other and other.is_request != one.is_request:
                    request, issue = (one, other) if one.is_request else (other, one)
                    found[request.id].append((issue, replace(cited, relation="fixes")))
        return found

    @cached_property
    def _numberings(self) -> list[_Numbering]:
        trackers = (
            self._table.filter(pl.col("key").str.contains(r"^!?[0-9]{1,18}$"))
            .group_by("collection", "projects")
            .agg(pl.col("key").cast(pl.Int64, strict=False).max(), "is_request")
            .filter(~pl.col("is_request").list.all())
            .with_columns(pl.col("is_request").list.any())
        )
        return [
            _Numbering(IssueEntry("", False, collection, projects), highest, has_requests)
            for collection, projects, highest, has_requests in trackers.iter_rows()
        ]

    def _is_in_tracker(
        self, issue: IssueEntry, cited: IssueReference, name: str | None, homes: Sequence[str]
    ) -> bool:
        """Whether a number counts in this issue's tracker. A bare one is the repository's own."""
        if cited.is_board_item:
            return not issue.projects
        if written := cited.project:
            if issue.projects:
                return written in issue.projects
            if written not in homes and f"*/{_without_owner(written)}" not in homes:
                return _without_owner(written) == (issue.collection or "").lower()
        if name in self._collections:
            return issue.collection == name
        return not issue.projects or may_be_same_project(issue.projects, homes)


def may_be_same_project(projects: Sequence[str], homes: Sequence[str]) -> bool:
    """A fork has another owner, and its history cites the original's issues."""
    if all(home.startswith("*") for home in homes):  # only the name of its folder is known
        return True
    return not set(map(_without_owner, homes)).isdisjoint(map(_without_owner, projects))


def _without_owner(project: str) -> str:
    return project.rpartition("/")[2]


# MERGED:
# Commits by the hashes that a tracker has for them.


def resolve_hashes(rows: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """The rows whose `hash` is one commit's, or the start of it, with that commit as `target`.

    Forks share commits, so a row comes once for each repository that has it.
    """
    known = commits.table.select(target="id", full=unqualified_ids().str.to_lowercase())
    written = pl.col("hash").str.to_lowercase()
    return (
        rows.join(
            known,
            left_on=written.str.head(MIN_HASH_LENGTH),
            right_on=pl.col("full").str.head(MIN_HASH_LENGTH),
            maintain_order="left",
        )
        .filter(pl.col("full").str.starts_with(written))
        .filter(pl.col("full").n_unique().over("hash") == 1)
        .drop("full")
    )


def listed_commits(issues: Artifacts, commits: Artifacts, kind: str) -> pl.DataFrame:
    """`id` and `target` for the column `commits` of one kind of artifact, in its order."""
    listed = issues.table.filter(kind=kind).select("id", hash="commits").explode("hash")
    return resolve_hashes(listed.drop_nulls(), commits).select("id", "target")
