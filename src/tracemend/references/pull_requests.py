"""The pull or merge request with which each commit came in."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import SCHEMA, SHORTEST_HASH, Artifacts
from tracemend.references.issue_lookup import Trackers, listed_commits, may_be_among, with_targets
from tracemend.references.issue_syntax import Reference, numbers_in, without_blocks, without_markup

# MERGED:
# The pull or merge request with which each commit came in.

_ABOUT = ("title", "branch", "url", "author", "approvers", "merged")
_ENDS = {"target": pl.String(), "request": pl.String()}
REQUESTS = pl.Schema(
    _ENDS
    | {"lands": pl.Boolean()}  # it is the merge, the squash or the last of the rebased commits
    | {column: SCHEMA[column] for column in _ABOUT}
)

_REBASE_SECONDS = 5  # a forge writes all the commits of a rebase at once


def find_requests(
    issues: Artifacts, commits: Artifacts, named: Sequence[tuple[str, str]]
) -> pl.DataFrame:
    """At most one row a commit. `named` has commits with the request that their message lands."""
    requests = issues.table.filter(kind="pull-request").rename({"id": "request"})
    if requests.is_empty():
        return REQUESTS.to_frame()
    listed = listed_commits(issues, commits, "pull-request").rename({"id": "request"})
    first = requests.select("request", first=pl.col("commits").list.first().str.to_lowercase())
    listed = listed.join(first, "request", maintain_order="left").select(
        *_ENDS, lands=pl.col("target").str.contains(pl.col("first"), literal=True)
    )
    in_messages = pl.DataFrame(named, _ENDS, orient="row").with_columns(lands=True)
    # A release's request lists the commits of all those that came before it.
    found = (
        pl.concat([listed.with_columns(is_named=False), in_messages.with_columns(is_named=True)])
        .join(requests.select("request", "merged"), "request", maintain_order="left")
        .sort(~pl.col("lands"), "is_named", pl.when(~pl.col("lands")).then("merged"),
              nulls_last=True, maintain_order=True)
        .unique("target", keep="first", maintain_order=True)
        .select(*_ENDS, "lands")
    )  # fmt: skip
    found = _with_members(_with_rebased(found, requests, commits), commits)
    return found.join(requests.select("request", *_ABOUT), "request").sort("target")


def _with_members(found: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """What a request's merge brings in is that request's, unless it has one of its own."""
    members = commits.table.select("merged_by", target="id").drop_nulls()
    parts, latest = [found], found
    while latest.height:
        members = members.join(latest, "target", "anti")
        merges = latest.select("request", merged_by="target")
        latest = members.join(merges, "merged_by").select(*_ENDS, lands=False)
        parts.append(latest)
    return pl.concat(parts)


def _with_rebased(found: pl.DataFrame, requests: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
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
        parts.append(latest.select(*_ENDS, lands=False))
    return pl.concat(parts).unique("target", keep="first", maintain_order=True)


# MERGED:
# The commits and requests that the comments on an issue name.

_HASH = rf"(?-u:\b[0-9a-f]{{{SHORTEST_HASH},64}}\b)"
_URL = re.compile(r"https?://[^\s|\]]*")
_END_OF_SENTENCE = re.compile(r"[.!?;](?:\s|$)|\n\s*\n")
_SETTLED = re.compile(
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
_STATE_OF_THE_TREE = re.compile(
    r"""(?: \b(?:against|at|on|using|running|as\ of|version|head|master|main|tested
                 |built\ from|checkout)\b
            (?:[\s:=(`]+[\w./-]+){0,3}? [\s:=(`@]*
          | \d[-+@_]+g? | /(?:blob|tree|raw|blame|compare|files)/\S* | [;&]hb=
        )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_VIEW = 400  # characters
_MOST_NAMED = 6  # a comment with more commits is a pasted log


class Named(NamedTuple):
    issue: str
    cited: Reference
    is_fix: bool


def commits_named(issues: Artifacts, commits: Artifacts) -> Iterator[tuple[str, str, str]]:
    """Issue, commit and relation. A comment has to say so for the commit to be the fix."""
    named = _comments(issues, _HASH).with_columns(hash=pl.col("comment").str.extract_all(_HASH))
    # A short run of digits is more likely a number.
    named = named.explode("hash").filter(pl.col("hash").str.contains(r"[a-f]|\d{12}"))
    named = with_targets(named, commits).unique(maintain_order=True)
    is_few = pl.col("hash").n_unique().over("id", "comment") <= _MOST_NAMED
    for issue, comment, written, commit in named.filter(is_few).iter_rows():
        text = without_blocks(comment)
        for match in re.finditer(rf"\b{written}\b", text):
            before = text[max(0, match.start() - _IN_VIEW) : match.start()]
            if _calls_it_the_fix(before, text[match.end() :]):
                yield issue, commit, "fixes"
            elif not _STATE_OF_THE_TREE.search(before[-100:]):
                yield issue, commit, "mentions"


def numbers_named(issues: Artifacts) -> Iterator[Named]:
    """Every number that may be a request's."""
    for issue, comment in _comments(issues, r"(?:[#!]|/pull/|/merge_requests/)\d").iter_rows():
        text = without_markup(without_blocks(comment))
        for cited in numbers_in(text):
            before = text[max(0, cited.start - _IN_VIEW) : cited.start]
            yield Named(issue, cited, _calls_it_the_fix(before, text[cited.start :]))


def _comments(issues: Artifacts, pattern: str) -> pl.DataFrame:
    comments = issues.table.filter(kind="issue").select("id", comment="comments")
    return comments.explode("comment").filter(pl.col("comment").str.contains(pattern))


def _calls_it_the_fix(before: str, after: str) -> bool:
    sentence = _END_OF_SENTENCE.split(_URL.sub("", before))[-1]
    rest = _URL.sub("", after[:_IN_VIEW])
    end = _END_OF_SENTENCE.search(rest)
    is_question = end is not None and end[0].startswith("?")
    is_blamed = _BLAME.search(rest, 0, end.start() if end else len(rest))
    is_doubted = is_question or is_blamed or _DOUBT.search(sentence)
    return bool(_SETTLED.search(sentence)) and not is_doubted


# MERGED:
# Pairs that a discussion points at without declaring them. They are evidence, not links.

LEADS = pl.Schema({"source": pl.String(), "target": pl.String()})

_LANDED_NUMBER = r"^Merge (?:pull request )?#(\d+)|\(#(\d+)\)$"
_CLOSED_NUMBER = r"(?m)^(?:This c|C)loses #(\d+)"
_NUMBER_IN_BRANCH = r"(?i)(?:^|/|issues?[-_]?|gh[-_]?|bug[-_]?|fix[-_]?)(\d+)(?:[-_][a-z]|$)"


def through_unknown_requests(named: Sequence[Named], commits: Artifacts) -> pl.DataFrame:
    """Without an export of the requests, a comment's link to one still fits a merge's subject."""
    wanted = [(n.issue, n.cited.issue, n.cited.project) for n in named if n.cited.to_request]
    if not wanted:
        return LEADS.to_frame()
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
        not project or may_be_among([project], homes or ())
        for project, homes in found.select("project", "projects").iter_rows()
    ]
    return found.filter(pl.Series(is_here, dtype=pl.Boolean)).select(*LEADS)


def in_branches(trackers: Trackers, requests: pl.DataFrame) -> list[tuple[str, str]]:
    """Issues, with the requests whose branch has their number, as in `12-empty-cart`."""
    numbers = requests.select("request", pl.col("branch").str.extract(_NUMBER_IN_BRANCH))
    return [
        (issue.id, request)
        for request, number in numbers.drop_nulls().unique().iter_rows()
        if (issue := trackers.beside(trackers.issues[request], number)) and not issue.is_request
    ]
