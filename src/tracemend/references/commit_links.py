"""Find the links that commit messages, pull requests, close events and comments declare."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.core.options import SIDES
from tracemend.readers.input import Input
from tracemend.references.changelog_entries import demote_changelog_entries
from tracemend.references.changes import MAX_BRANCH_COMMITS
from tracemend.references.issue_lookup import IssueResolver, listed_commits
from tracemend.references.issue_references import scan_messages
from tracemend.references.plausibility import (
    IMPLAUSIBLE_SCHEMA,
    PRECEDES_ISSUE,
    add_dates,
    judge_references,
    reason_if_opened_later,
)
from tracemend.references.pull_requests import (
    HINTED_LINK_SCHEMA,
    PULL_REQUEST_SCHEMA,
    Claim,
    find_commits_in_comments,
    find_numbers_in_comments,
    find_pull_requests,
    hints_from_branch_names,
    hints_from_unknown_pull_requests,
)

_ENDS_AND_RELATION = ("source", "target", "relation")
# Whether a reference to a pull request does more than mention it.
_LANDS = pl.col("is_landing") | (pl.col("relation") != "mentions")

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
    # References that are no links, as their dates do not fit, each with the `reason`.
    implausible: pl.DataFrame = field(default_factory=IMPLAUSIBLE_SCHEMA.to_frame)
    # The artifact types, such as `utest`, that OpenFastTrace's markers give their links.
    covered_types: pl.DataFrame = field(default_factory=COVERED_TYPE_SCHEMA.to_frame)
    # The code that says it needs no requirement, with `lobster-exclude`.
    exclusions: pl.DataFrame = field(default_factory=EXCLUSION_SCHEMA.to_frame)


def find_commit_links(
    issues: Artifacts, commits: Artifacts, given: pl.DataFrame, inputs: Sequence[Input] = ()
) -> DeclaredLinks:
    """Return the `given` links, with the plausible ones that commits and trackers declare."""
    if not len(commits):
        issues = issues.filter(pl.lit(False))
    messages = scan_messages(issues, commits)
    resolver, judged = messages.resolver, judge_references(messages.resolved)
    plausible = judged.filter(pl.col("reason").is_null())
    pull_requests = find_pull_requests(issues, commits, _find_landings(plausible))
    landed = pull_requests.filter("lands").select("request", "target")
    proposed = pull_requests.filter("is_open").select("request", "target")

    is_given = pl.col("id").is_in(given["target"].implode())
    hashes = commits.table.filter(is_given, kind="commit")["id"].implode()
    pull_request_ids = issues.table.filter(kind="pull-request")["id"].implode()
    is_indirect = pl.col("source").is_in(pull_request_ids) & pl.col("target").is_in(hashes)
    through = [*landed.iter_rows(), *given.filter(is_indirect).select(_ENDS_AND_RELATION).rows()]
    closings = _judge_close_events(issues, commits)
    comments, comment_hints = _scan_comments(resolver, issues, commits, landed)
    written = pl.concat(
        [
            _links_from_messages(resolver, plausible, commits),
            _to_frame(
                link for row in through for link in _links_through_pull_request(resolver, *row)
            ),
            _drop_implausible(closings),
            _drop_implausible(comments).filter(relation="fixes"),
        ]
    )

    given = given.filter(~is_indirect)
    direct = pl.concat([written, given]).sort(_PRECEDENCE, maintain_order=True)
    # A commit that cites a ticket of its own inherits none, even if the export lacks that ticket.
    citing = pl.concat([direct["target"], messages.unknown.filter(relation="fixes")["target"]])
    inherited = pl.concat(
        [
            _inherited_links(written, commits, pull_requests),
            _links_through_open_pull_requests(resolver, proposed),
        ]
    ).filter(~pl.col("target").is_in(citing.implode()))
    declared = (
        pl.concat([direct, inherited, _drop_implausible(comments).filter(relation="mentions")])
        .with_columns(pl.col("inherited").all().over(SIDES))
        .unique(SIDES, keep="first")
    )
    # What the user's own file of links calls a fix stays one.
    declared = pl.concat(
        [
            demote_changelog_entries(declared.join(given, SIDES, "anti"), issues, commits, inputs),
            declared.join(given, SIDES, "semi"),
        ]
    ).sort(SIDES)

    # An issue with a declared fix gets no hints, as bots write comments that would reveal the fix.
    fixed = declared.filter(pl.col("relation").ne_missing("mentions"))
    hinted_links = (
        pl.concat([_hints_from_pull_requests(resolver, pull_requests), comment_hints])
        .join(fixed, "source", "anti")
        .join(declared, SIDES, "anti")
    )
    linking = judged.filter(~pl.col("is_pull_request") | _LANDS)
    return DeclaredLinks(
        links=declared,
        dangling=messages.unknown.select(*DANGLING_SCHEMA).unique().sort(*DANGLING_SCHEMA),
        pull_requests=pull_requests,
        hinted_links=hinted_links.unique().sort(SIDES),
        implausible=_list_implausible([linking, closings, comments], declared),
    )


def _hints_from_pull_requests(resolver: IssueResolver, pull_requests: pl.DataFrame) -> pl.DataFrame:
    """Pair the issues that a pull request or its branch names with its commits."""
    hinted = hints_from_branch_names(resolver, pull_requests)
    for pull_request in pull_requests["request"].unique():
        hinted += [(issue.id, pull_request) for issue, _ in resolver.issues_cited_by(pull_request)]
    return _to_hinted_links(hinted, pull_requests.filter(pl.col("lands") | pl.col("is_open")))


def _list_implausible(judged: Iterable[pl.DataFrame], declared: pl.DataFrame) -> pl.DataFrame:
    """List each pair with a reason once, unless something else declares it after all."""
    pairs = pl.concat(rows.select(*IMPLAUSIBLE_SCHEMA).drop_nulls() for rows in judged)
    return pairs.unique(SIDES, keep="first").join(declared, SIDES, "anti").sort(SIDES)


def _find_landings(references: pl.DataFrame) -> list[tuple[str, str]]:
    """Pair commits with the pull request that their message says they merge."""
    landings = references.filter("is_pull_request", _LANDS, pl.col("relation") != "reverts")
    # A title may name earlier pull requests, so the highest number wins.
    landings = landings.sort("is_landing", pl.col("source").str.len_bytes(), "source")
    return landings.unique("target", keep="last").select("target", "source").rows()


def _links_from_messages(
    resolver: IssueResolver, references: pl.DataFrame, commits: Artifacts
) -> pl.DataFrame:
    references = references.with_columns(inherited="is_doubtful")
    projects = commits.table.select(pl.col("projects").fill_null([]), target="id")
    to_pull_requests = references.filter("is_pull_request", _LANDS).join(
        projects, "target", maintain_order="left"
    )
    passed_on = (
        link
        for row in to_pull_requests.select(*_ENDS_AND_RELATION, "projects", "inherited").iter_rows()
        for link in _links_through_pull_request(resolver, *row)
    )
    to_issues = references.filter(~pl.col("is_pull_request")).select(*DECLARED_SCHEMA)
    return pl.concat([to_issues, _to_frame(passed_on)])


def _judge_close_events(issues: Artifacts, commits: Artifacts) -> pl.DataFrame:
    """Return the links of close events, each with the `reason` why it is implausible, if any.

    When an old history is pushed to a new repository, its `fixes #12` closes the new issue 12.
    """
    closings = listed_commits(issues, commits, "issue").iter_rows()
    links = _to_frame((issue, commit, "fixes", "close event", False) for issue, commit in closings)
    return add_dates(links, issues, commits).with_columns(reason=reason_if_opened_later())


def _scan_comments(
    resolver: IssueResolver, issues: Artifacts, commits: Artifacts, landed: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the links in comments on issues, judged as close events are, and the hinted links."""
    landing_commits = dict(landed.group_by("request").all().iter_rows())
    named, hinted, unknown = list(find_commits_in_comments(issues, commits)), [], []
    for found in find_numbers_in_comments(issues):
        if not (pull_request := resolver.resolve_pull_request(found.issue, found.reference)):
            unknown.append(found)
        elif found.claim is Claim.NONE:
            hinted.append((found.issue, pull_request.id))
        else:
            named += [
                (found.issue, c, found.claim) for c in landing_commits.get(pull_request.id, ())
            ]
    claims = pl.DataFrame(named, dict.fromkeys((*SIDES, "claim"), pl.String), orient="row")
    # What "was merged" before the issue was opened is more likely its cause than its fix.
    is_fix = (pl.col("claim") == Claim.FIXED.value) | (
        (pl.col("claim") == Claim.LANDED.value) & ~PRECEDES_ISSUE
    )
    links = add_dates(claims, issues, commits).with_columns(
        relation=pl.when(is_fix).then(pl.lit("fixes")).otherwise(pl.lit("mentions")),
        origin=pl.lit("comment"),
        inherited=True,  # they are unlike what authors cite, and would mislead a model
        reason=pl.when(~is_fix).then(reason_if_opened_later()),
    )
    hints = [_to_hinted_links(hinted, landed), hints_from_unknown_pull_requests(unknown, commits)]
    return links, pl.concat(hints)


def _drop_implausible(judged: pl.DataFrame) -> pl.DataFrame:
    return judged.filter(pl.col("reason").is_null()).select(*DECLARED_SCHEMA)


def _links_through_pull_request(
    resolver: IssueResolver,
    pull_request: str,
    commit: str,
    relation: str | None = None,
    projects: Sequence[str] = (),
    inherited: bool = False,
) -> Iterator[_LinkRow]:
    """Link a commit to its pull request's issues, in the same way unless it reverts that.

    A key that is only mentioned counts, but a number does not: people also cite those in passing.
    """
    for issue, reference in resolver.issues_cited_by(pull_request, projects):
        if reference.relation != "mentions" or not reference.is_number:
            effect = "reverts" if relation == "reverts" else reference.relation
            yield issue.id, commit, effect, f"pull request {pull_request}", inherited


def _links_through_open_pull_requests(
    resolver: IssueResolver, proposed: pl.DataFrame
) -> pl.DataFrame:
    """Link the commits of open pull requests, which have no merge yet that could pass a link on."""
    short = proposed.filter(pl.len().over("request") <= MAX_BRANCH_COMMITS)
    return _to_frame(
        link
        for pull_request, commit in short.iter_rows()
        for link in _links_through_pull_request(resolver, pull_request, commit, inherited=True)
    ).sort(_PRECEDENCE, maintain_order=True)


def _inherited_links(
    written: pl.DataFrame, commits: Artifacts, pull_requests: pl.DataFrame
) -> pl.DataFrame:
    """Pass the fixes of a merge or a pull request on to its commits."""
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
    members = members.drop_nulls("merge").filter(
        pl.len().over("merge", "origin") <= MAX_BRANCH_COMMITS
    )
    merges = written.filter(relation="fixes").select("source", "relation", merge="target")
    return members.join(merges, "merge", maintain_order="left").select(
        "source", "target", "relation", "origin", inherited=pl.lit(True)
    )


def _to_frame(links: Iterable[_LinkRow]) -> pl.DataFrame:
    return pl.DataFrame(list(links), DECLARED_SCHEMA, orient="row")


def _to_hinted_links(pairs: Sequence[tuple[str, str]], landed: pl.DataFrame) -> pl.DataFrame:
    """Turn pairs of an issue and a pull request into pairs of an issue and a commit."""
    hints = pl.DataFrame(pairs, {"source": pl.String, "request": pl.String}, orient="row")
    return hints.join(landed, "request").select(*HINTED_LINK_SCHEMA)
