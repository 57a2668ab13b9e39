"""Scan commit messages for references, and resolve them to issues and pull requests."""

import logging
from dataclasses import dataclass
from typing import Self

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.errors import quoted
from tracemend.references.issue_lookup import IssueResolver, listed_commits, may_be_same_project
from tracemend.references.plausibility import add_dates, do_numbers_match_closings

log = logging.getLogger(__name__)

_UNKNOWN_SCHEMA = pl.Schema(dict.fromkeys(("target", "key", "relation"), pl.String()))
_FLAGS = ("is_pull_request", "is_landing", "is_bare_number", "has_squash_form")
_SCHEMA = pl.Schema(
    dict.fromkeys(("source", "target", "relation", "origin"), pl.String())
    | dict.fromkeys(_FLAGS, pl.Boolean())
)


@dataclass(frozen=True)
class MessageReferences:
    """What the messages of some commits cite."""

    resolver: IssueResolver
    resolved: pl.DataFrame  # a row for each reference that the trackers know, with its dates
    unknown: pl.DataFrame  # those that were meant for an issue that the trackers lack

    @classmethod
    def from_commits(cls, issues: Artifacts, commits: Artifacts) -> Self:
        resolver = IssueResolver(issues)
        has_digit = pl.any_horizontal(pl.col("title", "body").str.contains(r"\d"))
        messages = commits.table.filter(has_digit if resolver.parser.needs_digit else True).select(
            "id", "collection", pl.col("projects").fill_null([]), "title", "body"
        )
        rows, unknown = [], []
        for commit, collection, projects, subject, body in messages.iter_rows():
            for cited in resolver.parser.parse(subject, body):
                if issue := resolver.resolve(cited, collection, projects):
                    origin = "subject" if cited.in_subject else "message"
                    is_bare = cited.is_number and not (cited.project or cited.is_board_item)
                    flags = issue.is_pull_request, cited.is_landing, is_bare, cited.has_squash_form
                    rows.append((issue.id, commit, cited.relation, origin, *flags))
                elif resolver.is_dangling(cited, collection, projects):
                    key = f"#{cited.issue}" if cited.is_number else cited.issue
                    unknown.append((commit, key, cited.relation))
        return cls(
            resolver=resolver,
            resolved=add_dates(pl.DataFrame(rows, _SCHEMA, orient="row"), issues, commits),
            unknown=pl.DataFrame(unknown, _UNKNOWN_SCHEMA, orient="row"),
        )


def scan_messages(issues: Artifacts, commits: Artifacts) -> MessageReferences:
    """Find what the messages cite, also where the repository has been renamed.

    A repository and a tracker with different names are one if the history holds the tracker's
    merges, or if its fixes were made as the issues with their numbers were closed.
    """
    found = MessageReferences.from_commits(issues, commits)
    if not (names := _find_unequal_names(issues, commits)):
        return found
    trackers_names, own_names = names
    renamed = issues.with_columns(projects=pl.concat_list("projects", pl.lit(own_names)))
    if_renamed = MessageReferences.from_commits(renamed, commits)
    merged = issues.filter(pl.col("merged").is_not_null())
    has_merges = listed_commits(merged, commits, "pull-request").height > 0
    if has_merges or do_numbers_match_closings(if_renamed.resolved):
        return if_renamed
    # A project that keeps its issues in another repository cites them with that one's name.
    if found.resolved.is_empty() and if_renamed.resolved.height:
        log.warning(
            "the issues belong to %s, and so look like another repository's: a number such as #12 "
            "in the commits of %s does not count. If it was renamed, give it a git remote with "
            "the issues' name",
            quoted(trackers_names[-1]),
            quoted(own_names[0]),
        )
    return found


def _find_unequal_names(
    issues: Artifacts, commits: Artifacts
) -> tuple[list[str], list[str]] | None:
    """Return the names of the only numbered tracker and the only repository, if they differ."""
    numbered = issues.table.filter(unqualified_ids().str.contains(r"^!?\d+$"))
    trackers = numbered["projects"].unique().to_list()
    if len(trackers) != 1 or commits["collection"].n_unique() != 1:
        return None
    if commits["collection"][0] in numbered["collection"].drop_nulls():
        return None  # the user has paired them by name
    own_names = commits["projects"].head(1).to_list()[0] or []
    if not trackers[0] or may_be_same_project(trackers[0], own_names):
        return None
    return trackers[0], own_names
