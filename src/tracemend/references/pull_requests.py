"""The pull or merge request with which each commit came in."""

import re
from collections.abc import Iterator, Sequence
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

# MERGED:
# The pull or merge request with which each commit came in.

_DETAIL_COLUMNS = ("title", "branch", "url", "author", "approvers", "merged")
_KEY_COLUMNS = {"target": pl.String(), "request": pl.String()}
PULL_REQUEST_SCHEMA = pl.Schema(
    _KEY_COLUMNS
    | {"lands": pl.Boolean()}  # it is the merge, the squash or the last of the rebased commits
    | {column: SCHEMA[column] for column in _DETAIL_COLUMNS}
)

_REBASE_SECONDS = 5  # a forge writes all the commits of a rebase at once


def find_pull_requests(
    issues: Artifacts, commits: Artifacts, named: Sequence[tuple[str, str]]
) -> pl.DataFrame:
    """At most one row a commit. `named` has commits with the request that their message lands."""
    requests = issues.table.filter(kind="pull-request").rename({"id": "request"})
    if requests.is_empty():
        return PULL_REQUEST_SCHEMA.to_frame()
    listed = listed_commits(issues, commits, "pull-request").rename({"id": "request"})
    first = requests.select("request", first=pl.col("commits").list.first().str.to_lowercase())
    listed = listed.join(first, "request", maintain_order="left").select(
        *_KEY_COLUMNS, lands=pl.col("target").str.contains(pl.col("first"), literal=True)
    )
    in_messages = pl.DataFrame(named, _KEY_COLUMNS, orient="row").with_columns(lands=True)
    # A release's request lists the commits of all those that came before it.
    found = (
        pl.concat([listed.with_columns(is_named=False), in_messages.with_columns(is_named=True)])
        .join(requests.select("request", "merged"), "request", maintain_order="left")
        .sort(~pl.col("lands"), "is_named", pl.when(~pl.col("lands")).then("merged"),
              nulls_last=True, maintain_order=True)
        .unique("target", keep="first", maintain_order=True)
        .select(*_KEY_COLUMNS, "lands")
    )  # fmt: skip
    found = _add_merged_commits(_add_rebased_commits(found, requests, commits), commits)
    return found.join(requests.select("request", *_DETAIL_COLUMNS), "request").sort("target")


def _add_merged_commits(found: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """What a request's merge brings in is that request's, unless it has one of its own."""
    members = commits.table.select("merged_by", target="id").drop_nulls()
    parts, latest = [found], found
    while latest.height:
        members = members.join(latest, "target", "anti")
        merges = latest.select("request", merged_by="target")
        latest = members.join(merges, "merged_by").select(*_KEY_COLUMNS, lands=False)
        parts.append(latest)
    return pl.concat(parts)


def _add_rebased_commits(
    found: pl.DataFrame, requests: pl.DataFrame, commits: Artifacts
) -> pl.DataFrame:
    """A rebase gives new hashes, of which the forge only tells the last."""
    lengths = requests.select("request", left=pl.col("commits").list.len().cast(pl.Int64) - 2)
    line = commits.table.filter(pl.col("parents").list.len() == 1).select(
        "committer", "committed", target="id", parent=pl.col("parents").list.first()
    )
    alone = found.filter("lands", pl.len().over("request") == 1)
    latest, parts = alone.join(lengths, "request").join(line, "target"), [found]
    free = line.join(found, "target", "anti")
    while (latest := latest.filter(pl.col("left") > 0)).height:
        latest = (
            latest.select(
                "request", "committer", left=pl.col("left") - 1, at="committed", target="parent"
            )
            .join(free, ["target", "committer"])
            .filter(
                (pl.col("at") - pl.col("committed")).dt.total_seconds().abs() <= _REBASE_SECONDS
            )
        )
        parts.append(latest.select(*_KEY_COLUMNS, lands=False))
    return pl.concat(parts).unique("target", keep="first", maintain_order=True)


# MERGED:
# The commits and requests that the comments on an issue name.

_HASH = rf"(?-u:\b[0-9a-f]{{{MIN_HASH_LENGTH},64}}\b)"
_URL = re.compile(r"https?://[^\s|\]]*")
_END_OF_SENTENCE = re.compile(r"[.!?;](?:\s|$)|\n\s*\n")
_SAYS_FIXED = re.compile(
    r"""\b(?: (?:fixed|resolved|closed|closing|solved|addressed|implemented|done)
              \ (?:\S+\ ){0,3}? (?:in|by|with|via|through)
            | fixed(?=:) | committed | landed | merged | pushed | checked\ in
            | (?:the\ )?fix(?:\ is)?(?:\ in|:) )(?!\w)""",
    re.IGNORECASE | re.VERBOSE,
)
_DOUBT = re.compile(
    r"""\?|n't\b|\b(?: not|never|if|when|once|whether|until|before|after|since|but|though|although
        |will|would|could|may|might|can|maybe|perhaps|probably|possibly|partly|partial(?:ly)?
        |to\ be|as|some|see|like|similar|revert\w*|regress\w*|introduc\w+|caus\w+|broke\w*|bisect\w*
        )\b""",
    re.IGNORECASE | re.VERBOSE,
)
# In the rest of the sentence, where `but` or `if` only lead to an afterthought.
_BLAME = re.compile(
    r"\b(?:still|fails|crashes|breaks|broke|cause[sd]|introduce[sd]|to reproduce|is back)\b",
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
_CONTEXT_CHARS = 400  # characters
_MAX_COMMITS_PER_COMMENT = 6  # a comment with more commits is a pasted log


class CommentReference(NamedTuple):
    issue: str
    reference: IssueReference
    is_fix: bool


def find_commits_in_comments(
    issues: Artifacts, commits: Artifacts
) -> Iterator[tuple[str, str, str]]:
    """Issue, commit and relation. A comment has to say so for the commit to be the fix."""
    named = _comments_matching(issues, _HASH).with_columns(
        hash=pl.col("comment").str.extract_all(_HASH)
    )
    # A short run of digits is more likely a number.
    named = named.explode("hash").filter(pl.col("hash").str.contains(r"[a-f]|\d{12}"))
    named = resolve_hashes(named, commits).unique(maintain_order=True)
    is_few = pl.col("hash").n_unique().over("id", "comment") <= _MAX_COMMITS_PER_COMMENT
    for issue, comment, written, commit in named.filter(is_few).iter_rows():
        text = strip_quoted_blocks(comment)
        for match in re.finditer(rf"\b{written}\b", text):
            before = text[max(0, match.start() - _CONTEXT_CHARS) : match.start()]
            if _calls_it_the_fix(before, text[match.end() :]):
                yield issue, commit, "fixes"
            elif not _TESTED_REVISION.search(before[-100:]):
                yield issue, commit, "mentions"


def find_numbers_in_comments(issues: Artifacts) -> Iterator[CommentReference]:
    """Every number that may be a request's."""
    for issue, comment in _comments_matching(
        issues, r"(?:[#!]|/pull/|/merge_requests/)\d"
    ).iter_rows():
        text = strip_markup(strip_quoted_blocks(comment))
        for cited in find_number_references(text):
            before = text[max(0, cited.start - _CONTEXT_CHARS) : cited.start]
            yield CommentReference(issue, cited, _calls_it_the_fix(before, text[cited.start :]))


def _comments_matching(issues: Artifacts, pattern: str) -> pl.DataFrame:
    comments = issues.table.filter(kind="issue").select("id", comment="comments")
    return comments.explode("comment").filter(pl.col("comment").str.contains(pattern))


def _calls_it_the_fix(before: str, after: str) -> bool:
    sentence = _END_OF_SENTENCE.split(_URL.sub("", before))[-1]
    rest = _URL.sub("", after[:_CONTEXT_CHARS])
    end = _END_OF_SENTENCE.search(rest)
    is_question = end is not None and end[0].startswith("?")
    is_blamed = _BLAME.search(rest, 0, end.start() if end else len(rest))
    is_doubted = is_question or is_blamed or _DOUBT.search(sentence)
    return bool(_SAYS_FIXED.search(sentence)) and not is_doubted


# MERGED:
# Pairs that a discussion points at without declaring them. They are evidence, not links.

HINTED_LINK_SCHEMA = pl.Schema({"source": pl.String(), "target": pl.String()})

_LANDED_NUMBER = r"^Merge (?:pull request )?#(\d+)|\(#(\d+)\)$"
_CLOSED_NUMBER = r"(?m)^(?:This c|C)loses #(\d+)"
_NUMBER_IN_BRANCH = r"(?i)(?:^|/|issues?[-_]?|gh[-_]?|bug[-_]?|fix[-_]?)(\d+)(?:[-_][a-z]|$)"


def hints_from_unknown_pull_requests(
    named: Sequence[CommentReference], commits: Artifacts
) -> pl.DataFrame:
    """Without an export of the requests, a comment's link to one still fits a merge's subject."""
    wanted = [
        (n.issue, n.reference.issue, n.reference.project)
        for n in named
        if n.reference.is_pull_request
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
        not project or may_be_same_project([project], homes or ())
        for project, homes in found.select("project", "projects").iter_rows()
    ]
    return found.filter(pl.Series(is_here, dtype=pl.Boolean)).select(*HINTED_LINK_SCHEMA)


def hints_from_branch_names(
    trackers: IssueResolver, requests: pl.DataFrame
) -> list[tuple[str, str]]:
    """Issues, with the requests whose branch has their number, as in `12-empty-cart`."""
    numbers = requests.select("request", pl.col("branch").str.extract(_NUMBER_IN_BRANCH))
    return [
        (issue.id, request)
        for request, number in numbers.drop_nulls().unique().iter_rows()
        if (issue := trackers.resolve_in_same_tracker(trackers.issues[request], number))
        and not issue.is_request
    ]
