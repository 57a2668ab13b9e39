"""What a link says where nobody said: a test verifies, and anything else implements."""

import polars as pl

from tracemend.core.artifacts import unqualified_ids

IS_REVERT = pl.col("title").str.contains(r"(?i)^revert\b")

_TEST_PATH = (
    r"(?i:(?:^|[/_. -])(?:(?:unit)?tests?|testing|testcases?|e2e)(?:[/_. 0-9-]|$))"
    r"|(?:^|/)[Tt]est[A-Z]|[a-z0-9](?:Tests?|TestCase|IT)\."
    r"|[._]spec\.(?:[cm]?[jt]sx?|rb)$|\.(?:feature|robot)$"
)
_TEST_CODE = (
    r"(?m)^[ \t]*(?:@Test(?-u:\b)|\[(?:Test|TestMethod|Fact)\]|TEST(?:_[FP])?\(|def test_\w*\()"
)
_TEST_TYPE = r"(?i)(?:^|[^a-z])(?:[isu]?test|tst|tc(?:$|[^a-z]))"


def usual_relation() -> pl.Expr:
    """Of a link to each target."""
    path = pl.coalesce(pl.col("paths").list.first(), unqualified_ids())
    is_test = (
        path.str.contains(_TEST_PATH)
        | pl.col("body").str.contains(_TEST_CODE)
        | pl.col("type").str.contains(_TEST_TYPE)
    )
    is_commit = pl.col("kind") == "commit"
    return (
        pl.when(is_commit & IS_REVERT).then(pl.lit("reverts"))
        .when(~is_commit & is_test).then(pl.lit("verifies"))
        .otherwise(pl.lit("implements"))
    )  # fmt: skip


def is_item() -> pl.Expr:
    """Whether a document comes from a requirement tool, which holds links apart from text."""
    return (pl.col("kind") == "document") & pl.col("type").is_not_null()
