"""Scan commit messages for references, and resolve them to issues and pull requests."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Self

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.cache import cached_rows
from tracemend.core.errors import quoted
from tracemend.references.issue_lookup import IssueResolver, listed_commits, may_be_same_project
from tracemend.references.issue_syntax import IssueReference, ReferenceParser
from tracemend.references.plausibility import add_dates, do_numbers_match_closings

log = logging.getLogger(__name__)

_MIN_CACHED_MESSAGES = 200  # fewer are parsed in less time than the cache is read
_MESSAGES_AT_ONCE = 50_000

# The fields of an `IssueReference`, in their order.
_REFERENCE_SCHEMA = pl.Schema(
    {
        field.name: pl.Boolean() if field.type is bool else pl.String()
        for field in fields(IssueReference)
        if field.name != "start"
    }
)
_MEANING_SCHEMA = pl.Schema(
    {"source": pl.String(), "means_pull_request": pl.Boolean(), "is_dangling": pl.Boolean()}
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
        cited = _resolve_references(resolver, _parse_messages(resolver.parser, commits))
        is_number = pl.col("issue").str.contains(r"^!?\d+$")
        resolved = cited.drop_nulls("source").select(
            pl.col("source", "target", "relation", "is_landing", "has_squash_form"),
            origin=pl.when("in_subject").then(pl.lit("subject")).otherwise(pl.lit("message")),
            is_pull_request="means_pull_request",
            is_bare_number=is_number & pl.col("project").is_null() & ~pl.col("is_board_item"),
        )
        key = pl.when(is_number).then("#" + pl.col("issue")).otherwise("issue")
        return cls(
            resolver=resolver,
            resolved=add_dates(resolved, issues, commits),
            unknown=cited.filter("is_dangling").select("target", key.alias("key"), "relation"),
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


def _parse_messages(parser: ReferenceParser, commits: Artifacts) -> pl.DataFrame:
    """Return a row for each reference, with its commit's `target`, `collection` and `projects`."""
    messages = (
        commits.table.select("title", "body", "collection", "projects", target="id")
        .filter(parser.may_cite(pl.col("title")) | parser.may_cite(pl.col("body")))
        .with_columns(key=pl.struct("title", "body").hash())
    )

    def parse_new(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        return (_parse_block(parser, block) for block in new.iter_slices(_MESSAGES_AT_ONCE))

    if messages.height < _MIN_CACHED_MESSAGES:
        parsed = _parse_block(parser, messages)
    else:
        parsed = cached_rows(f"references {parser.cache_key} {commits.scope}", messages, parse_new)
    return (
        messages.select("target", "collection", "projects", parsed["references"])
        .explode("references", empty_as_null=False, keep_nulls=False)
        .unnest("references")
    )


def _parse_block(parser: ReferenceParser, messages: pl.DataFrame) -> pl.DataFrame:
    """Return each message's `key`, with the list of its `references`."""
    values = attrgetter(*_REFERENCE_SCHEMA)
    rows = [
        (row, *values(reference))
        for row, message in enumerate(messages.select("title", "body").iter_rows())
        for reference in parser.parse(*message)
    ]
    found = pl.DataFrame(rows, {"row": pl.UInt32(), **_REFERENCE_SCHEMA}, orient="row")
    lists = found.group_by("row").agg(references=pl.struct(*_REFERENCE_SCHEMA))
    keys = messages.select("key").with_row_index("row")
    return keys.join(lists, "row", "left", maintain_order="left").drop("row")


def _resolve_references(resolver: IssueResolver, cited: pl.DataFrame) -> pl.DataFrame:
    """Add the columns of `_MEANING_SCHEMA`. References that are alike are resolved once."""
    alike = [*_REFERENCE_SCHEMA, "collection", "projects"]
    cited = cited.with_columns(pl.col("projects").fill_null([]))
    distinct = cited.select(alike).unique()
    meanings: list[tuple[str | None, bool | None, bool]] = []
    for *values, collection, projects in distinct.iter_rows():
        reference = IssueReference(*values)
        if issue := resolver.resolve(reference, collection, projects):
            meanings.append((issue.id, issue.is_pull_request, False))
        else:
            meanings.append((None, None, resolver.is_dangling(reference, collection, projects)))
    distinct = distinct.hstack(pl.DataFrame(meanings, _MEANING_SCHEMA, orient="row"))
    return cited.join(distinct, alike, "left", nulls_equal=True, maintain_order="left")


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
