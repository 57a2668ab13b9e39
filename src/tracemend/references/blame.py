"""Find the commits that an issue names as the cause of its bug. They are not its fix."""

import polars as pl

from tracemend.core.artifacts import MIN_HASH_LENGTH, Artifacts
from tracemend.references.issue_lookup import resolve_hashes

_HASH_OR_NUMBER = rf"(?-u:\b[0-9a-f]{{{MIN_HASH_LENGTH},64}}\b|(?:#|/pull/)\d+\b)"
_LANDED_NUMBER = r"(?:^Merge [^#\n]*|\()#(\d+)(?:\)$|:| from )"
# An issue may be filed afterwards, to record a fix.
_NAMES_A_FIX = r"(?i)\b(?:fixed|resolved|implemented|addressed|done) (?:\S+ )?(?:in|by|with)\b.*"


def find_blamed_commits(issues: Artifacts, commits: Artifacts) -> pl.DataFrame:
    """Return `source` and `target` for each commit that an issue names, and that came before it.

    Whether it is given as the cause or as the revision that was tested, the bug was still there.
    A commit is named by its hash, or by the number of its pull request.
    """
    text = pl.concat_str("title", "body", separator="\n").str.replace_all(_NAMES_A_FIX, "")
    named = (
        issues.table.filter(kind="issue")
        .select(source="id", opened="created", hash=text.str.extract_all(_HASH_OR_NUMBER))
        .explode("hash")
        .drop_nulls()
    )
    numbers = named.select("source", "opened", number=pl.col("hash").str.extract(r"[#/](\d+)"))
    landed = commits.table.select(target="id", number=pl.col("title").str.extract(_LANDED_NUMBER))
    found = [resolve_hashes(named, commits), numbers.join(landed, "number")]
    return (
        pl.concat(rows.select("source", "target", "opened") for rows in found)
        .join(commits.table.select("committed", target="id"), "target")
        .filter(pl.col("committed") < pl.col("opened"))
        .select("source", "target")
    )
