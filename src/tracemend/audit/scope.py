"""Find which issues an audit is about, which need no link, and which commits were reverted."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from tracemend.audit.attributes import AttributeCondition
from tracemend.core.artifacts import (
    IS_DECLINED,
    IS_DUPLICATE,
    IS_FIXED,
    MIN_HASH_LENGTH,
    Artifacts,
    unqualified_ids,
)
from tracemend.core.errors import InputError, quoted
from tracemend.decisions.accepted_text import ChangedEnds, LinkIds

log = logging.getLogger(__name__)

IS_ISSUE = pl.col("kind") == "issue"

_MAX_LISTED_VALUES = 8
_UNRESOLVED = ("", "unresolved", "reopened", "---")

_ATTRIBUTE = pl.element().struct
LABELS = pl.col("attributes").list.eval(
    _ATTRIBUTE["value"]
    .filter(_ATTRIBUTE["name"] == "labels")
    .str.split(", ")
    .explode(empty_as_null=False)
)
# The values that each filter looks at. GitHub and GitLab say `bug` with a label.
_FILTER_VALUES = {
    "version": pl.col("versions"),
    "type": pl.concat_list("type", LABELS.fill_null([])),
    "resolution": pl.concat_list("resolution"),
}
FILTER_NAMES = tuple(_FILTER_VALUES)

_HASH = rf"\b[0-9a-f]{{{MIN_HASH_LENGTH},64}}\b"
# As git words it, or at the start of a subject. `Partly revert a1b2c3d` leaves the rest in place.
_REVERTED_HASHES = (
    rf"(?i)(?:This reverts commits?|\ARevert(?:s|ed)?:?(?: commits?)?)\s+{_HASH}"
    rf"(?:(?:,|,?\s+and)\s+{_HASH})*"
)
_REVERTED_SUBJECT = r"""(?i)^Revert(?:s|ed)?(?:\([^)]*\))?:? +(?:"(.+)"|'(.+)'|(.+))$"""
_SUBJECT = pl.col("title").str.replace_all(r" \(#\d+\)", "")  # without what a squash adds
_MAX_REVERT_DEPTH = 20  # reverts of reverts


@dataclass(frozen=True)
class IssueFilters:
    """The filters on issues, and the condition `where` on any artifact's attributes.

    An issue must have one of the values of each filter that is set.
    """

    version: Sequence[str] = ()
    type: Sequence[str] = ()
    resolution: Sequence[str] = ()
    where: AttributeCondition = field(default_factory=AttributeCondition)

    def __iter__(self) -> Iterator[tuple[str, Sequence[str]]]:
        return ((name, values) for name in FILTER_NAMES if (values := getattr(self, name)))

    def __str__(self) -> str:
        filters = (f"{name} {' or '.join(values)}" for name, values in self)
        return "; ".join([*filters, *map(str, self.where.tests)])

    def passes(self) -> pl.Expr:
        """Whether an artifact passes the filters. Only `where` applies to all kinds."""
        conditions = (_has_value(name, values) for name, values in self)
        return (~IS_ISSUE | pl.all_horizontal(pl.lit(True), *conditions)) & self.where.may_hold()

    def require_known_values(self, sides: Sequence[Artifacts]) -> None:
        """Refuse a filter that no issue fits, as the check would pass with nothing to check."""
        issues = pl.concat(side.table for side in sides).filter(IS_ISSUE)
        for name, values in self:
            absent = [v for v in values if not issues.select(_has_value(name, [v]).any()).item()]
            if not absent:
                continue
            problem = f"no issue has the {name} {' or '.join(map(quoted, absent))}"
            if len(absent) == len(values):
                raise InputError(f"{problem}; {_suggest_values(issues, name)}")
            log.warning("%s", problem)


@dataclass(frozen=True)
class Touched:
    """What a range touches in one relation between documents, by the ids at its later end."""

    sources: frozenset[str]
    targets: frozenset[str]  # files and functions
    links: frozenset[LinkIds]  # those that are new, or have an end that changed
    # The links whose requirement changed, and whose other end neither changed nor was approved.
    outdated: ChangedEnds
    # The former id of a source and a target that still names it, with the source's new id, if any.
    stale: Mapping[LinkIds, str | None]


def exemption_reasons(sources: Artifacts, targets_are_commits: bool) -> pl.Series:
    """Return why each source needs no link, or null. An open issue needs no commit yet."""
    resolution = pl.when(~_normalise(pl.col("resolution")).is_in(_UNRESOLVED)).then("resolution")
    # Without a resolution, a status such as Done or Rejected tells how the issue ended.
    table = sources.table.select(
        "kind",
        "status",
        has_ended=resolution.is_not_null() | pl.col("closed").is_not_null(),
        says_state=pl.any_horizontal(pl.col("resolution", "closed", "status").count() > 0),
        resolution=pl.coalesce(resolution, "status"),
    )
    # An export that says nothing of any issue's state is taken for a list of what was done.
    is_open = pl.col("says_state") & ~pl.col("has_ended") & ~IS_FIXED
    return table.select(
        pl.when(IS_ISSUE & (IS_DECLINED | IS_DUPLICATE)).then("resolution")
        .when(IS_ISSUE & is_open & pl.lit(targets_are_commits)).then(pl.lit("open"))
    ).to_series()  # fmt: skip


def find_reverted(commits: Artifacts) -> pl.DataFrame:
    """List each reverted commit as `target`, with `reverted_by`.

    A revert names a commit by its hash or its subject, and may itself be reverted.
    """
    table = commits.table.filter(kind="commit").select(
        pl.col("id", "merged_by", "committed", "title", "body"),
        pl.col("collection").fill_null(""),
        hash=unqualified_ids(),
    )
    reverting = table.filter(pl.any_horizontal(pl.col("title", "body").str.contains("(?i)revert")))
    by_hash = _match_reverts_by_hash(reverting, table)
    unmatched = reverting.filter(~pl.col("id").is_in(by_hash["revert"].implode()))
    reverts = sorted(by_hash.rows() + _match_reverts_by_subject(unmatched, table).rows())
    reverted_by: dict[str, str] = {}
    for _ in range(_MAX_REVERT_DEPTH):
        reverted_by = {commit: revert for revert, commit in reverts if revert not in reverted_by}
    # To revert a merge is to revert the commits that it brought in.
    ends = pl.col("id", "merged_by")
    by = ends.replace_strict(reverted_by, default=None, return_dtype=pl.String)
    reverted = table.filter(pl.any_horizontal(ends.is_in(list(reverted_by))))
    return reverted.select(target="id", reverted_by=pl.coalesce(by))


def _normalise(words: pl.Expr) -> pl.Expr:
    """Drop case and apostrophes, as `Won't Fix` is typed in several ways."""
    return words.str.strip_chars().str.to_lowercase().str.replace_all("['\u2019]", "")


def _has_value(name: str, values: Sequence[str]) -> pl.Expr:
    wanted = pl.select(_normalise(pl.lit(pl.Series(values)))).to_series().to_list()
    is_wanted = _normalise(pl.element()).is_in(wanted)
    return _FILTER_VALUES[name].list.eval(is_wanted).list.any().fill_null(False)


def _suggest_values(issues: pl.DataFrame, name: str) -> str:
    values = issues.sort("created", descending=True, nulls_last=True).select(_FILTER_VALUES[name])
    known = values.to_series().explode(empty_as_null=False).drop_nulls().unique(maintain_order=True)
    if known.is_empty():
        return "export the issues with that column, or leave the filter out"
    more = ", …" if len(known) > _MAX_LISTED_VALUES else ""
    return f"use one of {', '.join(map(quoted, known.head(_MAX_LISTED_VALUES)))}{more}"


def _match_reverts_by_hash(reverting: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    statements = pl.concat_str(_SUBJECT, "body", separator="\n").str.extract_all(_REVERTED_HASHES)
    named = (
        reverting.select(
            "collection",
            revert="id",
            hash=statements.list.join(" ").str.extract_all(f"(?i){_HASH}"),
        )
        .explode("hash", empty_as_null=False)
        .with_columns(pl.col("hash").str.to_lowercase())
    )
    return (
        named.join(
            table.select("id", "collection", "hash"),
            ["collection", pl.col("hash").str.head(MIN_HASH_LENGTH)],
        )
        .filter(pl.col("hash_right").str.starts_with(pl.col("hash")))
        .select("revert", "id")
    )


def _match_reverts_by_subject(reverting: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """Match reverts by the subject that they quote, as a squash or a rebase changes the hash."""
    quoting = reverting.select(
        "collection",
        revert="id",
        reverted_at="committed",
        subject=pl.coalesce(_SUBJECT.str.extract_groups(_REVERTED_SUBJECT).struct.unnest()),
    )
    quoted_commits = table.select("collection", "committed", "id", subject=_SUBJECT).filter(
        pl.col("subject").is_in(quoting["subject"].implode())
    )
    # Each revert gets the latest commit before it. A plain join would pair it with all of them.
    matched = (
        quoting.drop_nulls()
        .sort("reverted_at")
        .join_asof(
            quoted_commits.drop_nulls().sort("committed", "id"),
            left_on="reverted_at",
            right_on="committed",
            by=["collection", "subject"],
            check_sortedness=False,
        )
    )
    return matched.select("revert", "id").drop_nulls()
