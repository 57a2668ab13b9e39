"""Find the links that commit messages, pull requests, close events and comments declare."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.references.issue_lookup import IssueResolver, listed_commits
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

# Sort keys for a commit's several references to one issue, of which the first counts. A squashed
# fix may list a revert among its steps, so the subject takes precedence.
_PRECEDENCE = (
    (pl.col("relation") == "mentions").fill_null(False),
    pl.col("origin") != "subject",
    pl.col("relation").replace_strict({"reverts": 0, "fixes": 1}, default=2),
)

DANGLING_SCHEMA = pl.Schema({"target": pl.String(), "key": pl.String()})
COVERED_TYPE_SCHEMA = pl.Schema(dict.fromkeys(("source", "target", "type"), pl.String()))
EXCLUSION_SCHEMA = pl.Schema({"target": pl.String(), "reason": pl.String()})

_LinkRow: TypeAlias = tuple[str, str, str, str, bool]  # a row of `DECLARED_SCHEMA`


@dataclass(frozen=True)
class DeclaredLinks:
    """The links that people wrote down, and what else their references show."""

    links: pl.DataFrame  # of `DECLARED_SCHEMA`, each pair once
    dangling: pl.DataFrame  # references to ids that certainly do not exist
    pull_requests: pl.DataFrame = field(default_factory=PULL_REQUEST_SCHEMA.to_frame)
    hinted_links: pl.DataFrame = field(default_factory=HINTED_LINK_SCHEMA.to_frame)
    # The artifact types, such as `utest`, that OpenFastTrace's markers give their links.
    covered_types: pl.DataFrame = field(default_factory=COVERED_TYPE_SCHEMA.to_frame)
    # The code that says it needs no requirement, with `lobster-exclude`.
    exclusions: pl.DataFrame = field(default_factory=EXCLUSION_SCHEMA.to_frame)


@dataclass
class _MessageReferences:
    links: list[_LinkRow] = field(default_factory=list)
    dangling: set[tuple[str, str]] = field(default_factory=set)
    landings: list[tuple[str, str]] = field(default_factory=list)  # commit and pull request


def find_commit_links(issues: Artifacts, commits: Artifacts, given: pl.DataFrame) -> DeclaredLinks:
    """Return the `given` links, with those that commits and trackers declare."""
    if not len(commits):
        issues = issues.filter(pl.lit(False))
    resolver = IssueResolver(issues)
    messages = _scan_messages(resolver, commits)
    pull_requests = find_pull_requests(issues, commits, messages.landings)
    landed = pull_requests.filter("lands").select("request", "target")

    links = messages.links
    for pull_request, commit in landed.iter_rows():
        links += _links_through_pull_request(resolver, pull_request, commit)
    hashes = commits.table.filter(kind="commit")["id"].implode()
    pull_request_ids = issues.table.filter(kind="pull-request")["id"].implode()
    is_indirect = pl.col("source").is_in(pull_request_ids) & pl.col("target").is_in(hashes)
    for pull_request, commit, relation, *_ in given.filter(is_indirect).iter_rows():
        links += _links_through_pull_request(resolver, pull_request, commit, relation)
    closers = listed_commits(issues, commits, "issue").iter_rows()
    links += [(issue, commit, "fixes", "close event", False) for issue, commit in closers]
    comment_links, comment_hints = _scan_comments(resolver, issues, commits, landed)
    written = pl.concat([_to_frame(links), comment_links.filter(relation="fixes")])

    direct = pl.concat([written, given.filter(~is_indirect)]).sort(_PRECEDENCE, maintain_order=True)
    inherited = _inherited_links(written, direct, commits, pull_requests)
    declared = (
        pl.concat([direct, inherited, comment_links.filter(relation="mentions")])
        .with_columns(pl.col("inherited").all().over("source", "target"))
        .unique(["source", "target"], keep="first")
        .sort("source", "target")
    )

    hinted = hints_from_branch_names(resolver, pull_requests)
    for pull_request in pull_requests["request"].unique():
        hinted += [(issue.id, pull_request) for issue, _ in resolver.issues_cited_by(pull_request)]
    # An issue with a declared fix gets no hints, as bots write comments that would reveal the fix.
    fixed = declared.filter(pl.col("relation").ne_missing("mentions"))
    hinted_links = (
        pl.concat([_to_hinted_links(hinted, landed), comment_hints])
        .join(fixed, "source", "anti")
        .join(declared, list(HINTED_LINK_SCHEMA), "anti")
    )
    return DeclaredLinks(
        links=declared,
        dangling=pl.DataFrame(sorted(messages.dangling), DANGLING_SCHEMA, orient="row"),
        pull_requests=pull_requests,
        hinted_links=hinted_links.unique().sort(*HINTED_LINK_SCHEMA),
    )


def _scan_messages(resolver: IssueResolver, commits: Artifacts) -> _MessageReferences:
    found = _MessageReferences()
    has_digit = pl.any_horizontal(pl.col("title", "body").str.contains(r"\d"))
    messages = commits.table.filter(has_digit).select(
        "id", "collection", pl.col("projects").fill_null([]), "title", "body"
    )
    for commit, collection, projects, subject, body in messages.iter_rows():
        landed = []
        for reference in resolver.parser.parse(subject, body):
            key, relation = reference.issue, reference.relation
            issue = resolver.resolve(reference, collection, projects)
            if issue is None:
                if resolver.is_dangling(reference, collection, projects):
                    found.dangling.add((commit, f"#{key}" if reference.is_number else key))
            elif not issue.is_pull_request:
                origin = "subject" if reference.in_subject else "message"
                found.links.append((issue.id, commit, relation, origin, False))
            elif reference.is_landing or relation != "mentions":
                found.links += _links_through_pull_request(
                    resolver, issue.id, commit, relation, projects
                )
                if relation != "reverts":
                    landed.append((reference.is_landing, len(key), key, issue.id))
        if landed:  # a title may name earlier pull requests, so the highest number wins
            found.landings.append((commit, max(landed)[-1]))
    return found


def _scan_comments(
    resolver: IssueResolver, issues: Artifacts, commits: Artifacts, landed: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the links that the comments on issues declare, and those that they hint at."""
    landing_commits = dict(landed.group_by("request").all().iter_rows())
    named, hinted, unknown = list(find_commits_in_comments(issues, commits)), [], []
    for found in find_numbers_in_comments(issues):
        if not (pull_request := resolver.resolve_pull_request(found.issue, found.reference)):
            unknown.append(found)
        elif found.is_fix:
            named += [(found.issue, c, "fixes") for c in landing_commits.get(pull_request.id, ())]
        else:
            hinted.append((found.issue, pull_request.id))
    # These count as inherited: they are unlike what authors cite, and would mislead a model.
    links = _to_frame((*link, "comment", True) for link in named)
    hints = [_to_hinted_links(hinted, landed), hints_from_unknown_pull_requests(unknown, commits)]
    return links, pl.concat(hints)


def _links_through_pull_request(
    resolver: IssueResolver,
    pull_request: str,
    commit: str,
    relation: str | None = None,
    projects: Sequence[str] = (),
) -> Iterator[_LinkRow]:
    """Link a commit to its pull request's issues, in the same way unless it reverts that.

    A key that is only mentioned counts, but a number does not: people also cite those in passing.
    """
    for issue, reference in resolver.issues_cited_by(pull_request, projects):
        if reference.relation != "mentions" or not reference.is_number:
            effect = "reverts" if relation == "reverts" else reference.relation
            yield issue.id, commit, effect, f"pull request {pull_request}", False


def _inherited_links(
    written: pl.DataFrame, direct: pl.DataFrame, commits: Artifacts, pull_requests: pl.DataFrame
) -> pl.DataFrame:
    """Pass the fixes of a merge or a pull request on to those of its commits that cite nothing."""
    landings = pull_requests.filter("lands").select("request", merge="target")
    members = pl.concat(
        [
            commits.table.select(
                target="id", merge="merged_by", origin="merge " + pl.col("merged_by")
            ),
            pull_requests.filter(~pl.col("lands"))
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


def _to_hinted_links(pairs: Sequence[tuple[str, str]], landed: pl.DataFrame) -> pl.DataFrame:
    """Turn pairs of an issue and a pull request into pairs of an issue and a commit."""
    hints = pl.DataFrame(pairs, {"source": pl.String, "request": pl.String}, orient="row")
    return hints.join(landed, "request").select(*HINTED_LINK_SCHEMA)
