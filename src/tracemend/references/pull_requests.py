"""Find each commit's pull request, and the commits and pull requests that comments name.

A hinted link is a pair that a discussion or a branch name points at without declaring it. It is
evidence for a model, not a link.
"""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import MIN_HASH_LENGTH, SCHEMA, Artifacts
from tracemend.references.issue_lookup import (
    IssueResolver,
    listed_commits,
    may_be_same_project,
    resolve_hashes,
)
from tracemend.references.issue_syntax import (
    IssueReference,
    find_number_references,
    strip_markup,
    strip_quoted_blocks,
)

_DETAIL_COLUMNS = ("title", "branch", "url", "author", "approvers", "merged")
_KEY_COLUMNS = {"target": pl.String(), "request": pl.String()}
PULL_REQUEST_SCHEMA = pl.Schema(
    _KEY_COLUMNS
    | {"lands": pl.Boolean()}  # it is the merge, the squash or the last of the rebased commits
    | {"is_open": pl.Boolean()}  # the request is still under review, as when CI checks it
    | {column: SCHEMA[column] for column in _DETAIL_COLUMNS}
    | {"author_username": pl.String()}  # that of the commit's author, if they are an approver
)

_IS_OPEN = pl.col("status").str.contains("(?i)^open(?:ed)?$") & pl.col("merged").is_null()
_REBASE_SECONDS = 5  # a host writes all the commits of a rebase at once

_HASH = rf"(?-u:\b[0-9a-f]{{{MIN_HASH_LENGTH},64}}\b)"
_URL = re.compile(r"https?://[^\s|\]]*")
_END_OF_SENTENCE = re.compile(r"[.!?;](?:\s|$)|\n\s*\n")
_SAYS_FIXED = re.compile(
    r"""\b(?: (?:fixed|resolved|closed|closing|solved|addressed|implemented)
              \ (?:\S+\ ){0,3}? (?:in|by|with|via|through)
            | fixed(?=:) | (?:the\ )?fix(?:\ is)?(?:\ in|:) )(?!\w)""",
    re.IGNORECASE | re.VERBOSE,
)
_SAYS_LANDED = re.compile(
    r"\b(?:committed|landed|merged|pushed|checked in|done (?:\S+ ){0,3}?(?:in|by|with|via))\b",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"""\?|n't\b|\b(?: not|never|if|when|once|whether|until|before|after|since|but|though|although
        |will|would|could|may|might|can|maybe|perhaps|probably|possibly|partly|partial(?:ly)?
        |to\ be|as|some|see|like|similar|revert\w*|regress\w*|introduc\w+|caus\w+|broke\w*|bisect\w*
        |culprit|offending|blame\w*|(?:bad|faulty|buggy)\ (?:commit|change)
        )\b""",
    re.IGNORECASE | re.VERBOSE,
)
# Doubt after the reference. There, a `but` or an `if` only adds an afterthought.
_BLAME = re.compile(
    r"\b(?:still|fails|crashes|breaks|broke|cause[sd]|introduce[sd]|to reproduce|is back"
    r"|culprit|to blame|regress\w+)\b",
    re.IGNORECASE,
)
# What was tested or where a line stands, not a change: `against trunk revision`, `3.4.6-`, `blob/`.
_TESTED_REVISION = re.compile(
    r"""(?: \b(?:against|at|on|using|running|as\ of|version|head|master|main|tested
                 |built\ from|checkout)\b
            (?:[\s:=(`]+[\w./-]+){0,3}? [\s:=(`@]*
          | \d[-+@_]+g? | /(?:blob|tree|raw|blame|compare|files)/\S* | [;&]hb=
        )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_CONTEXT_CHARS = 400
_MAX_COMMITS_PER_COMMENT = 6  # a comment with more commits is a pasted log

HINTED_LINK_SCHEMA = pl.Schema({"source": pl.String(), "target": pl.String()})

_LANDED_NUMBER = r"^Merge (?:pull request )?#(\d+)|\(#(\d+)\)$"
_CLOSED_NUMBER = r"(?m)^(?:This c|C)loses #(\d+)"
_NUMBER_IN_BRANCH = r"(?i)(?:^|/|issues?[-_]?|gh[-_]?|bug[-_]?|fix[-_]?)(\d+)(?:[-_][a-z]|$)"


class Claim(StrEnum):
    """What a comment on an issue says of a commit or a pull request."""

    FIXED = "fixed"
    LANDED = "landed"  # it was committed or merged, which people also say of a bug's cause
    NONE = "none"


class CommentReference(NamedTuple):
    """A number in a comment on an issue, and what the comment says of it."""

    issue: str
    reference: IssueReference
    claim: Claim


def find_pull_requests(
    issues: Artifacts, commits: Artifacts, landings: Sequence[tuple[str, str]]
) -> pl.DataFrame:
    """Return the pull request with which each commit came in, at most one for each commit.

    `landings` pairs commits with the pull request that their message says they merge.

    The first of these counts: the request whose merge or squash has the commit's hash, the one in
    `landings`, the first merged one that lists it, that of the next commit in a rebase, that of
    the merge that brought it in, and last the shortest open one that proposes it.
    """
    pull_requests = issues.table.filter(kind="pull-request").rename({"id": "request"})
    if pull_requests.is_empty():
        return PULL_REQUEST_SCHEMA.to_frame()
    listed = listed_commits(issues, commits, "pull-request").rename({"id": "request"})
    is_open = pl.col("request").is_in(pull_requests.filter(_IS_OPEN)["request"].implode())
    proposed, listed = listed.filter(is_open), listed.filter(~is_open)
    first = pull_requests.select("request", first=pl.col("commits").list.first().str.to_lowercase())
    listed = listed.join(first, "request", maintain_order="left").select(
        *_KEY_COLUMNS, lands=pl.col("target").str.contains(pl.col("first"), literal=True)
    )
    in_messages = pl.DataFrame(landings, _KEY_COLUMNS, orient="row").with_columns(lands=True)
    # A release's pull request also lists the commits of earlier ones, so the first merged wins.
    precedence = ~pl.col("lands"), "is_named", pl.when(~pl.col("lands")).then("merged")
    found = (
        pl.concat([listed.with_columns(is_named=False), in_messages.with_columns(is_named=True)])
        .join(pull_requests.select("request", "merged"), "request", maintain_order="left")
        .sort(precedence, nulls_last=True, maintain_order=True)
        .unique("target", keep="first", maintain_order=True)
        .select(*_KEY_COLUMNS, "lands")
    )
    found = _add_merged_commits(_add_rebased_commits(found, pull_requests, commits), commits)
    # Of stacked requests, the shortest is the one that proposes a commit.
    proposed = proposed.sort(pl.len().over("request"), "request").with_columns(lands=False)
    found = pl.concat(
        [found.with_columns(is_open=False), proposed.with_columns(is_open=True)], how="diagonal"
    )
    found = found.unique("target", keep="first")
    found = found.join(pull_requests.select("request", *_DETAIL_COLUMNS), "request")
    return _add_author_usernames(found, pull_requests, commits).sort("target")


def find_commits_in_comments(
    issues: Artifacts, commits: Artifacts
) -> Iterator[tuple[str, str, Claim]]:
    """Yield the issue, the commit and what the comment says of it, for each hash."""
    hashes = pl.col("comment").str.extract_all(_HASH)
    found = _comments_matching(issues, _HASH).with_columns(hash=hashes)
    # A short run of digits is more likely a number.
    found = found.explode("hash").filter(pl.col("hash").str.contains(r"[a-f]|\d{12}"))
    found = resolve_hashes(found, commits).unique(maintain_order=True)
    is_few = pl.col("hash").n_unique().over("id", "comment") <= _MAX_COMMITS_PER_COMMENT
    for issue, comment, written, commit in found.filter(is_few).iter_rows():
        text = strip_quoted_blocks(comment)
        for match in re.finditer(rf"\b{written}\b", text):
            before = text[max(0, match.start() - _CONTEXT_CHARS) : match.start()]
            claim = _read_claim(before, text[match.end() :])
            if claim is not Claim.NONE or not _TESTED_REVISION.search(before[-100:]):
                yield issue, commit, claim


def find_numbers_in_comments(issues: Artifacts) -> Iterator[CommentReference]:
    """Yield every number in a comment that may be a pull request's."""
    comments = _comments_matching(issues, r"(?:[#!]|/pull/|/merge_requests/)\d")
    for issue, comment in comments.iter_rows():
        text = strip_markup(strip_quoted_blocks(comment))
        for reference in find_number_references(text):
            before = text[max(0, reference.start - _CONTEXT_CHARS) : reference.start]
            claim = _read_claim(before, text[reference.start :])
            yield CommentReference(issue=issue, reference=reference, claim=claim)


def hints_from_unknown_pull_requests(
    references: Sequence[CommentReference], commits: Artifacts
) -> pl.DataFrame:
    """Find the commits of linked pull requests that were not exported, by their messages."""
    wanted = [
        (issue, ref.issue, ref.project) for issue, ref, _ in references if ref.is_pull_request
    ]
    if not wanted:
        return HINTED_LINK_SCHEMA.to_frame()
    number = pl.coalesce(
        pl.col("title").str.extract(_LANDED_NUMBER, 1),
        pl.col("title").str.extract(_LANDED_NUMBER, 2),
        pl.col("body").str.extract(_CLOSED_NUMBER),
    )
    names = dict.fromkeys(("source", "number", "project"), pl.String)
    found = pl.DataFrame(wanted, names, orient="row").join(
        commits.table.select("projects", target="id", number=number), "number"
    )
    is_here = [
        not project or may_be_same_project([project], own_projects or ())
        for project, own_projects in found.select("project", "projects").iter_rows()
    ]
    return found.filter(pl.Series(is_here, dtype=pl.Boolean)).select(*HINTED_LINK_SCHEMA)


def hints_from_branch_names(
    resolver: IssueResolver, pull_requests: pl.DataFrame
) -> list[tuple[str, str]]:
    """Pair issues with the pull requests whose branch has their number, as in `12-empty-cart`."""
    numbers = pull_requests.select("request", pl.col("branch").str.extract(_NUMBER_IN_BRANCH))
    return [
        (issue.id, pull_request)
        for pull_request, number in numbers.drop_nulls().unique().iter_rows()
        if (issue := resolver.resolve_in_same_tracker(pull_request, number))
        and not issue.is_pull_request
    ]


def _add_author_usernames(
    found: pl.DataFrame, pull_requests: pl.DataFrame, commits: Artifacts
) -> pl.DataFrame:
    """Look up each commit's author among the approvers, by the full name that git has."""
    approvers = (
        pull_requests.select("request", author_username="approvers", name="approver_names")
        .drop_nulls()
        .explode("author_username", "name", empty_as_null=False)
        .with_columns(pl.col("name").str.to_lowercase())
        .unique(["request", "name"], keep="first")
    )
    authors = commits.table.select(target="id", name=pl.col("author").str.to_lowercase())
    return found.join(authors, "target").join(approvers, ["request", "name"], "left").drop("name")


def _add_merged_commits(found: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """Give a merge's pull request to the commits that it brings in, unless they have their own."""
    members = commits.table.select("merged_by", target="id").drop_nulls()
    parts, latest = [found], found
    while latest.height:
        members = members.join(latest, "target", "anti")
        merges = latest.select("request", merged_by="target")
        latest = members.join(merges, "merged_by").select(*_KEY_COLUMNS, lands=False)
        parts.append(latest)
    return pl.concat(parts)


def _add_rebased_commits(
    found: pl.DataFrame, pull_requests: pl.DataFrame, commits: Artifacts
) -> pl.DataFrame:
    """Add the earlier commits of a rebase, of whose new hashes the host reports only the last."""
    lengths = pull_requests.select("request", left=pl.col("commits").list.len().cast(pl.Int64) - 2)
    non_merges = commits.table.filter(pl.col("parents").list.len() == 1).select(
        "committer", "committed", target="id", parent=pl.col("parents").list.first()
    )
    alone = found.filter("lands", pl.len().over("request") == 1)
    latest, parts = alone.join(lengths, "request").join(non_merges, "target"), [found]
    unassigned = non_merges.join(found, "target", "anti")
    while (latest := latest.filter(pl.col("left") > 0)).height:
        latest = (
            latest.select(
                "request", "committer", left=pl.col("left") - 1, at="committed", target="parent"
            )
            .join(unassigned, ["target", "committer"])
            .filter(
                (pl.col("at") - pl.col("committed")).dt.total_seconds().abs() <= _REBASE_SECONDS
            )
        )
        parts.append(latest.select(*_KEY_COLUMNS, lands=False))
    return pl.concat(parts).unique("target", keep="first", maintain_order=True)


def _comments_matching(issues: Artifacts, pattern: str) -> pl.DataFrame:
    comments = issues.table.filter(kind="issue").select("id", comment="comments")
    return comments.explode("comment").filter(pl.col("comment").str.contains(pattern))


def _read_claim(before: str, after: str) -> Claim:
    sentence = _END_OF_SENTENCE.split(_URL.sub("", before))[-1]
    rest = _URL.sub("", after[:_CONTEXT_CHARS])
    end = _END_OF_SENTENCE.search(rest)
    is_question = end is not None and end[0].startswith("?")
    is_blamed = _BLAME.search(rest, 0, end.start() if end else len(rest))
    if is_question or is_blamed or _DOUBT.search(sentence):
        return Claim.NONE
    if _SAYS_FIXED.search(sentence):
        return Claim.FIXED
    return Claim.LANDED if _SAYS_LANDED.search(sentence) else Claim.NONE
