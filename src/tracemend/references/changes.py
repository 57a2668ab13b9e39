"""Group commits into changes, and tell housekeeping from work on an issue.

A change is a merged branch with its merge, or else a lone commit. It is named by the id of that
merge or commit. This is not the artifacts' own column `change`, which is a hash of the patch.
"""

from enum import StrEnum

import numpy as np
import polars as pl

from tracemend.core.arrays import Indices, Mask
from tracemend.core.artifacts import Artifacts

# A longer branch is a release or another line of work, not the work on one issue.
MAX_BRANCH_COMMITS = 30


class Housekeeping(StrEnum):
    """A kind of commit that seldom does an issue's work. A commit gets the first that fits."""

    SYNC_MERGE = "sync merge"  # brings a branch up to date, and lands no work
    CHANGELOG = "changelog"  # touches nothing but a changelog or release notes
    TRACKER = "tracker"  # touches nothing but a tracker that is kept in the repository
    RELEASE = "release"
    FORMATTING = "formatting"
    BOT = "bot"


_LONG_LIVED = r"(?:master|main|trunk|develop|development|dev|next|stable)"
_SYNC_SUBJECT = (
    rf"(?i)^merged? (?:(?:remote[- ]tracking |remote )?branch(?:es)? |in |from |with |latest )*"
    rf"""['"]?(?:(?:refs/\w+/)?(?:origin|upstream)/|refs/heads/)?{_LONG_LIVED}['"]?"""
    r"(?:$| into | to )"
    r"|^merge (?:tag|branch 'release)[ /-]"
)
_PULLED_BRANCH = r"^Merge branch '([^']+)' of \S+(?: into (\S+))?$"

CHANGELOG_PATH = (
    r"(?i)(?:^|/)(?:change[-_]?log|changes|news|history|release[-_ ]?notes|whats[-_]?new)"
    r"(?:[-_.](?:v?\d[\w.-]*?|unreleased))?(?:\.(?:md|markdown|rst|txt|adoc|rdoc|org))?$"
    r"|(?:^|/)(?:changelog\.d|changelogs?|\.changeset|newsfragments|news\.d|release[-_]?notes"
    r"|whatsnew)/(?:.*/)?[^/]+\.(?:md|rst|txt|adoc|ya?ml|bugfix|feature|misc)$"
    r"|(?:^|/)(?:changes|news)/\d+\.[a-z]+(?:\.(?:md|rst|txt))?$"  # as towncrier names them
)
# A database's changelog is code, and so is a script that is called `history`.
_CODE_PATH = r"(?i)(?:^|/)(?:db|liquibase|migrations?|resources|bin|scripts)/"
_CHANGELOG_SUBJECT = r"(?i)^(?:\w+: )?updated? (?:the )?(?:change ?log|release notes)(?:\.\w+)?$"

TRACKER_PATH = r"(?:^|/)\.beads/|^issues\.(?:csv|jsonl?)$"

_VERSION = r"v?\d+\.\d+[\w.+-]*"
_RELEASE_SUBJECT = (
    r"(?i)^\[(?:maven-release-plugin|gradle release plugin)\]|^\w+\(release\)"
    rf"|^(?:\w+: )?(?:(?:releas(?:e|ed|ing)|version|tag|publish):? )*{_VERSION}(?: release)?"
    r"(?: \W.*)?$"
    r"|^(?:[\w ]+: )?(?:bump(?:ed|ing|s)? (?:the )?version|version bump|new release$"
    rf"|(?:updated?|set|changed?|increment(?:ed)?) (?:the )?version(?: number)?(?:$| to {_VERSION})"
    rf"|prepar(?:e|ing) (?:for )?(?:the )?(?:next )?(?:release|development|version|{_VERSION}))"
)
_FORMATTERS = r"(?:black|prettier|clang-format|gofmt|rustfmt|cargo fmt|go fmt|ruff format|spotless)"
_FORMATTING_SUBJECT = (
    r"(?i)^style(?:\([^)]*\))?: "
    r"|^(?:\w+: )?(?:(?:fix(?:ed|es)?|appl(?:y|ied)|r[au]n|clean(?:ed)? ?up|removed?|minor|code) )*"
    rf"(?:(?:re)?format(?:ting|ted)?|(?:trailing )?white ?spaces?|indentation|lint(?:ing)?"
    rf"|{_FORMATTERS})(?: (?:code|only|fix(?:es)?|changes?|clean ?up|errors|with \S+))*\.?$"
)
_BOT_AUTHOR = r"(?i)\[bot\]$|(?:^|[-_ ])bot$|^(?:dependabot|renovate|greenkeeper|github.actions)"
_CODING_AGENT = r"(?i)copilot|claude|codex|cursor|devin|jules|agent"  # these do work on issues

_IS_MERGE = (pl.col("parents").list.len() > 1).fill_null(False)


def find_changes(commits: Artifacts) -> Indices:
    """Return the row that names each commit's change: the merge that landed it, or its own.

    A sync merge lands nothing. Nor does the merge of a long branch, or of one that itself collects
    merged branches. What those bring in is divided as if it were on the main line.
    """
    rows, merged_by = np.arange(len(commits)), commits.indices(commits["merged_by"])
    if not (merged_by >= 0).any():
        return rows
    is_sync = _find_sync_merges(commits, merged_by)
    # What a pull brings into a branch is landed by that branch's merge.
    landed_by = np.where(is_sync & (merged_by >= 0), merged_by, rows)
    for _ in range(len(commits).bit_length()):  # each step doubles the depth reached
        landed_by = landed_by[landed_by]
    landed_by = np.where(merged_by >= 0, landed_by[merged_by], rows)

    is_brought = landed_by != rows
    sizes = np.bincount(landed_by[is_brought], minlength=len(rows))
    is_landing = (sizes > 0) & ~is_sync
    inner_landings = np.bincount(landed_by[is_brought & is_landing], minlength=len(rows))
    is_change = is_landing & (sizes <= MAX_BRANCH_COMMITS) & (inner_landings < 2)
    return np.where(is_change[landed_by] & ~is_landing, landed_by, rows)


def find_change_ids(commits: Artifacts) -> pl.Series:
    """Return the id that names each commit's change."""
    return commits["id"].gather(find_changes(commits)).alias("change")


def classify_housekeeping(commits: Artifacts) -> pl.Series:
    """Return each commit's kind of `Housekeeping`, or null for ordinary work.

    A changelog entry is known by its paths, and by its subject only where those were not read.
    """
    subject, author, paths = pl.col("title"), pl.col("author"), pl.col("paths")
    path = pl.element().str
    is_changelog = paths.list.eval(
        path.contains(CHANGELOG_PATH) & ~path.contains(_CODE_PATH)
    ).list.all()
    is_bot = author.str.contains(_BOT_AUTHOR) & ~author.str.contains(_CODING_AGENT)
    conditions = {
        Housekeeping.SYNC_MERGE: pl.lit(
            _find_sync_merges(commits, commits.indices(commits["merged_by"]))
        ),
        Housekeeping.CHANGELOG: pl.when(paths.list.len() > 0)
        .then(is_changelog)
        .otherwise(subject.str.contains(_CHANGELOG_SUBJECT)),
        Housekeeping.TRACKER: paths.list.eval(path.contains(TRACKER_PATH)).list.mean() == 1,
        Housekeeping.RELEASE: subject.str.contains(_RELEASE_SUBJECT),
        Housekeeping.FORMATTING: subject.str.contains(_FORMATTING_SUBJECT),
        Housekeeping.BOT: is_bot & ~_IS_MERGE,  # a merge queue lands people's work
    }
    kinds = (pl.when(holds).then(pl.lit(kind.value)) for kind, holds in conditions.items())
    kind = pl.when(pl.col("kind") == "commit").then(pl.coalesce(kinds))
    return commits.table.select(housekeeping=kind.cast(pl.Enum(Housekeeping))).to_series()


def _find_sync_merges(commits: Artifacts, merged_by: Indices) -> Mask:
    """Find the merges that say they pull or merge a main line, or that bring in nothing new."""
    subject = pl.col("title")
    pulled, into = (subject.str.extract(_PULLED_BRANCH, group) for group in (1, 2))
    is_pull = pulled.str.contains(f"^{_LONG_LIVED}$") | (pulled == into)
    is_merge, says_so = commits.table.select(
        merge=_IS_MERGE, says_so=(subject.str.contains(_SYNC_SUBJECT) | is_pull).fill_null(False)
    )
    brings_nothing = np.bincount(merged_by[merged_by >= 0], minlength=len(commits)) == 0
    # A shallow clone or a file of commits may just lack the branch.
    has_branch = commits.indices(commits["parents"].list.last()) >= 0
    return np.asarray(is_merge.to_numpy() & (says_so.to_numpy() | (brings_nothing & has_branch)))
