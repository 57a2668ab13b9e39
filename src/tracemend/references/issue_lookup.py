"""Resolve references to issues, pull requests and commits."""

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


class IssueEntry(NamedTuple):
    """An issue or a pull request, with what identifies its tracker."""

    id: str
    is_pull_request: bool
    collection: str | None
    projects: Sequence[str]
    is_on_github: bool


class _Numbering(NamedTuple):
    """A tracker whose issues are numbered."""

    collection: str | None
    projects: Sequence[str]
    is_on_github: bool
    highest: int
    has_pull_requests: bool  # if so, a missing number is not a pull request left out of the export


class IssueResolver:
    """Finds the issue or pull request that a reference means, among several trackers.

    `collection` and `projects` say where a reference is written: the input's name, and the
    `owner/repo` names of its repository.
    """

    def __init__(self, issues: Artifacts) -> None:
        self._table = issues.table.with_columns(
            pl.col("projects").fill_null([]),
            key=unqualified_ids().str.to_uppercase(),
            is_pull_request=pl.col("kind") == "pull-request",
            is_on_github=pl.col("url").str.contains(r"^https?://github\.").fill_null(False),
        )
        self._by_key: dict[str, list[IssueEntry]] = defaultdict(list)
        entries = map(IssueEntry._make, self._table.select(IssueEntry._fields).rows())
        for key, entry in zip(self._table["key"].to_list(), entries, strict=True):
            self._by_key[key].append(entry)
        self._by_id = {issue.id: issue for same in self._by_key.values() for issue in same}
        for identifier, former_key in _list_former_keys(self._table):
            self._by_key.setdefault(former_key, [self._by_id[identifier]])
        self.parser = ReferenceParser(self._by_key.keys())
        self._collections = set(issues["collection"].drop_nulls())

    def resolve(
        self, reference: IssueReference, collection: str | None, projects: Sequence[str]
    ) -> IssueEntry | None:
        """Return what a reference means, or None if it is unknown or ambiguous."""
        issues = self._by_key.get(reference.issue, [])
        if reference.is_number:
            issues = [
                issue
                for issue in issues
                if self._is_in_tracker(issue, reference, collection, projects)
            ]
        if len(issues) > 1:
            issues = [issue for issue in issues if issue.collection == collection]
        if len(issues) != 1 or (reference.is_pull_request and not issues[0].is_pull_request):
            return None
        return issues[0]

    def resolve_in_same_tracker(self, issue_id: str, number: str) -> IssueEntry | None:
        """Return what has this number in the tracker of an issue or pull request."""
        issue = self._by_id[issue_id]
        reference = IssueReference(issue=number, relation="mentions", in_subject=False)
        return self.resolve(reference, issue.collection, issue.projects)

    def resolve_pull_request(self, issue_id: str, reference: IssueReference) -> IssueEntry | None:
        """Return the pull request that a comment on an issue means. In Jira, `#2` is not one."""
        issue = self._by_id[issue_id]
        if not (reference.is_pull_request or issue.id.rpartition(":")[2].isdecimal()):
            return None
        found = self.resolve(reference, issue.collection, issue.projects)
        return found if found and found.is_pull_request else None

    def is_dangling(
        self, reference: IssueReference, collection: str | None, projects: Sequence[str]
    ) -> bool:
        """Whether a reference that resolves to nothing was certainly meant for an issue here."""
        if not reference.is_number:
            return True
        if reference.is_pull_request or reference.is_landing or reference.is_board_url:
            return False
        own = [
            n for n in self._numberings if self._is_in_tracker(n, reference, collection, projects)
        ]
        if len(own) != 1:
            return False
        is_beyond = reference.relation == "fixes" and float(reference.issue) > own[0].highest
        return reference.is_board_item or own[0].has_pull_requests or is_beyond

    def issues_cited_by(
        self, pull_request_id: str, projects: Sequence[str] = ()
    ) -> Iterator[tuple[IssueEntry, IssueReference]]:
        """Yield the issues that a pull request names, or that its host says it closes."""
        pull_request = self._by_id[pull_request_id]
        for reference in self._references_by_pull_request.get(pull_request.id, ()):
            issue = self.resolve(
                reference, pull_request.collection, pull_request.projects or projects
            )
            if issue and not issue.is_pull_request:
                yield issue, reference
        yield from self._closed_by_pull_request.get(pull_request.id, ())

    @cached_property
    def _references_by_pull_request(self) -> dict[str, list[IssueReference]]:
        texts = self._table.filter("is_pull_request").select("id", "title", "body", "branch")
        return {id: self._parse_pull_request(*parts) for id, *parts in texts.iter_rows()}

    def _parse_pull_request(
        self, title: str, body: str, branch: str | None
    ) -> list[IssueReference]:
        in_branch = [c for c in self.parser.parse(branch or "", "") if not c.is_number]
        in_title = [c for c in self.parser.parse(title, "") if not c.is_number]
        # Once the title or the branch has a key, the description also lists related and later work.
        is_named = any(reference.relation == "fixes" for reference in in_branch + in_title)
        description = strip_quoted_blocks(strip_html_comments(body))
        return [*self.parser.parse(title, description, is_named=is_named), *in_branch]

    @cached_property
    def _closed_by_pull_request(self) -> dict[str, list[tuple[IssueEntry, IssueReference]]]:
        """The issues that each pull request closes. An export may record that on either of them."""
        found = defaultdict(list)
        for identifier, cites in self._table.select("id", "cites").drop_nulls().iter_rows():
            one = self._by_id[identifier]
            for reference in find_number_references(" ".join(entry["id"] for entry in cites)):
                other = self.resolve(reference, one.collection, one.projects)
                if other and other.is_pull_request != one.is_pull_request:
                    pull_request, issue = (one, other) if one.is_pull_request else (other, one)
                    found[pull_request.id].append((issue, replace(reference, relation="fixes")))
        return found

    @cached_property
    def _numberings(self) -> list[_Numbering]:
        trackers = (
            self._table.filter(pl.col("key").str.contains(r"^!?[0-9]{1,18}$"))
            .group_by("collection", "projects")
            .agg(
                "is_pull_request",
                pl.col("is_on_github").any(),
                highest=pl.col("key").cast(pl.Int64, strict=False).max(),
            )
            .filter(~pl.col("is_pull_request").list.all())
            .with_columns(has_pull_requests=pl.col("is_pull_request").list.any())
        )
        return [_Numbering(**row) for row in trackers.drop("is_pull_request").to_dicts()]

    def _is_in_tracker(
        self,
        tracker: IssueEntry | _Numbering,
        reference: IssueReference,
        collection: str | None,
        projects: Sequence[str],
    ) -> bool:
        """Whether a number belongs to a tracker. A bare one belongs to the repository's own."""
        if reference.is_board_item:
            return not tracker.projects
        if reference.has_gitlab_form and tracker.is_on_github:
            return False
        if written := reference.project:
            if tracker.projects:
                return _is_named(written, tracker.projects)
            if not _is_named(written, projects) and f"*/{_without_owner(written)}" not in projects:
                return _without_owner(written) == (tracker.collection or "").lower()
        if collection in self._collections:
            return tracker.collection == collection
        return not tracker.projects or may_be_same_project(tracker.projects, projects)


def may_be_same_project(projects: Sequence[str], own_projects: Sequence[str]) -> bool:
    """Whether two lists of names may mean one project. Owners are ignored, because of forks."""
    if all(own.startswith("*") for own in own_projects):  # only the name of its folder is known
        return True
    return not set(map(_without_owner, own_projects)).isdisjoint(map(_without_owner, projects))


def _is_named(written: str, projects: Sequence[str]) -> bool:
    """Whether a written name is one of these. It may lack the group, or the folder of a GitLab."""
    return any(f"/{project}".endswith(f"/{written}") for project in projects)


def _list_former_keys(issues: pl.DataFrame) -> Iterator[tuple[str, str]]:
    """Pair ids with their keys under the other names of a Jira project, which `projects` holds."""
    return (
        issues.select("id", "projects", number=pl.col("key").str.extract(r"^\w+(-\d+)$"))
        .explode("projects", empty_as_null=False)
        .drop_nulls()
        .filter(pl.col("projects").str.contains(r"^[A-Za-z]\w*$"))
        .select("id", pl.col("projects").str.to_uppercase() + pl.col("number"))
        .iter_rows()
    )


def _without_owner(project: str) -> str:
    return project.rpartition("/")[2]


def resolve_hashes(rows: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """Keep the rows whose `hash` abbreviates exactly one commit, and add its id as `target`.

    Forks share commits, so a row comes once for each repository that has the commit.
    """
    table = commits.table if rows.height else commits.table.clear()  # most trackers name none
    known = table.select(target="id", full=unqualified_ids().str.to_lowercase())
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
    """Return `id` and `target` for each commit that the artifacts of one kind list, in order."""
    listed = issues.table.filter(kind=kind).select("id", hash="commits").explode("hash")
    return resolve_hashes(listed.drop_nulls(), commits).select("id", "target")
