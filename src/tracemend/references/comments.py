"""The commits and requests that the comments on an issue name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import SHORTEST_HASH, Artifacts
from tracemend.references.hashes import with_targets
from tracemend.references.quotations import without_blocks, without_markup
from tracemend.references.syntax import Reference, numbers_in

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
