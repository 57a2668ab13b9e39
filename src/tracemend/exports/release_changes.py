"""Find the changes of a release, and what each has to do with the issues."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from tracemend.audit.coverage import IS_TRUSTED, Coverage, with_covers_column
from tracemend.audit.scope import find_reverted
from tracemend.core.artifacts import Artifacts
from tracemend.decisions.changes import list_members
from tracemend.references.changelog_entries import with_paths
from tracemend.references.changes import Housekeeping, classify_housekeeping
from tracemend.references.requirement_ids import IS_REVERT

# GitHub puts a pull request's title on the first line of the merge's body, and GitLab does so if
# the body ends in `See merge request`. Some projects put it in the subject, after the number.
_REQUEST_TITLE = re.compile(
    r"Merge (?:pull request #\d+ from .*\n(.+)|\S*#\d+: (.+)"
    r"|branch .*\n(?!See merge request)(.+)(?=(?s:.*)\nSee merge request))"
)
# A revert's title and its branch's name repeat the ticket that it undoes, so they prove no fix.
_IS_DELIBERATE = (pl.col("status") == "accepted") | pl.col("origin").is_in(
    ["message", "close event"]
)


@dataclass
class ReleaseChange:
    """A merged branch, a pull request or a lone commit."""

    commit: str  # the one that landed it
    title: str
    pull_request: str | None
    url: str | None  # of that request
    housekeeping: str | None  # its kind, if it does nothing else
    is_revert: bool
    is_undone: bool  # it was reverted within the release, or is that revert
    fixes: set[str] = field(default_factory=set)
    cites: set[str] = field(default_factory=set)  # the tickets that it names and does not fix
    has_unknown_ticket: bool = False  # it cites a key that is not among the issues


def find_release_changes(coverages: Sequence[Coverage]) -> list[ReleaseChange]:
    """List the changes in the range, the oldest first. Several relations may share commits."""
    changes: dict[str, ReleaseChange] = {}
    for coverage in coverages:
        commits = coverage.loaded.targets.filter(pl.Series(coverage.loaded.in_range_mask()))
        # A fix that was reverted after the release is still a part of it.
        reverts = find_reverted(commits)
        undone = {*reverts["target"], *reverts["reverted_by"]}
        by_commit: dict[str, ReleaseChange] = {}
        for group in _group_commits(coverage, commits):
            change = _describe_change(group, undone)
            change = changes.setdefault(change.commit, change)
            by_commit |= {commit.id: change for commit in group}
        links = with_covers_column(coverage.all_links.drop("reverted_by"), reverts)
        links = links.filter(IS_TRUSTED, pl.col("reverted_by").is_null())
        rows = links.select("source", "target", "covers", _IS_DELIBERATE).iter_rows()
        for source, target, covers, is_deliberate in rows:
            if found := by_commit.get(target):
                is_fix = covers and (is_deliberate or not found.is_revert)
                (found.fixes if is_fix else found.cites).add(source)
        for target, key in coverage.known.declared.dangling["target", "key"].iter_rows():
            if target in by_commit and key.upper() not in coverage.other_level_keys:
                by_commit[target].cites.add(key.removeprefix("#"))
                by_commit[target].has_unknown_ticket = True
    return list(changes.values())


@dataclass(frozen=True)
class _Commit:
    id: str
    title: str
    body: str
    is_merge: bool  # of commits that were read, which say what it does
    is_revert: bool
    housekeeping: str | None
    request: str | None
    request_title: str | None
    request_url: str | None


def _group_commits(coverage: Coverage, commits: Artifacts) -> list[list[_Commit]]:
    """Return the commits of each change, oldest first, and with the one that landed it last."""
    loaded, requests = coverage.loaded, coverage.known.declared.pull_requests
    for input in loaded.inputs:
        if input.is_repository:  # only its paths give a changelog entry away
            commits = with_paths(commits, input)
    members = list_members(loaded.targets, requests).select(id="target", group="change")
    titles = loaded.sources.table.select(request="id", request_title="title", request_url="url")
    rows = (
        commits.table.with_columns(classify_housekeeping(commits).cast(pl.String))
        .join(members, "id", "left")
        .join(requests.select("request", "lands", id="target"), "id", "left")
        .join(titles, "request", "left")
        .with_columns(
            group=pl.coalesce("group", "id"),
            is_merge=pl.col("id").is_in(loaded.targets["merged_by"].drop_nulls().implode()),
            is_revert=IS_REVERT,
        )
        .sort(
            pl.col("committed").max().over("group"),
            "group",
            pl.col("id") == pl.col("group"),
            pl.col("lands").fill_null(False),
            "committed",
            "created",
            "id",
        )
    )
    groups = defaultdict(list)
    for group, *fields in rows.select("group", *_Commit.__annotations__).iter_rows():
        groups[group].append(_Commit(*fields))
    return list(groups.values())


def _describe_change(commits: Sequence[_Commit], undone: set[str]) -> ReleaseChange:
    last = commits[-1]
    plain = [c for c in commits if not c.is_merge and c.housekeeping != Housekeeping.SYNC_MERGE]
    work = [commit for commit in plain if not commit.housekeeping] or plain
    kept = [commit for commit in work if commit.id not in undone]
    found = _REQUEST_TITLE.match(f"{last.title}\n{last.body}")
    written = next(filter(None, found.groups())) if found else None
    # A commit that stands alone may be one of many in a pull request that is too long for a change.
    request_title = last.request_title if len(commits) > 1 else None
    return ReleaseChange(
        commit=last.id,
        title=request_title or written or (kept or work or [last])[0].title,
        pull_request=last.request,
        url=last.request_url,
        housekeeping=work[0].housekeeping if work else "merge",
        is_revert=bool(kept) and all(commit.is_revert for commit in kept),
        is_undone=bool(work) and not kept,
    )
