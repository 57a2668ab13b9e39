"""Whether the tests that verify each requirement have passed."""

import polars as pl

from tracemend.audit.trace import Trace
from tracemend.references.roles import usual_relation

# From the worst. One result that is not a pass spoils a test, and one such test a requirement.
_RESULTS = pl.Enum(["failed", "skipped", "no result", "passed"])
_WORST = pl.col("result").cast(_RESULTS).min().cast(pl.String)


def verifying_links(trace: Trace, results: pl.DataFrame) -> pl.DataFrame:
    """`source`, `target` and `result`. A link to code is never one, whatever it calls itself."""
    links, meaning = trace.links.filter("covers"), trace.reading.meaning
    if trace.of_commits or meaning not in (None, "verifies"):
        links = links.clear()
    elif meaning is None:
        linked = trace.reading.targets.table.filter(pl.col("id").is_in(links["target"].implode()))
        tests = linked.filter(usual_relation() == "verifies").select(target="id")
        links = links.join(tests, "target", "semi")
    by_test = results.group_by(target="test").agg(_WORST)
    return (
        links.filter(pl.col("relation").fill_null("verifies") == "verifies")
        .join(by_test, "target", "left", maintain_order="left")
        .select("source", "target", pl.col("result").fill_null("no result"))
    )


def verdicts(trace: Trace, links: pl.DataFrame) -> pl.DataFrame:
    """`id`, `title`, `result`, and in `note` the tests that did not pass, for each source."""
    unpassed = pl.format("{} ({})", "target", "result").filter(pl.col("result") != "passed")
    tested = links.group_by(id="source").agg(_WORST, tests=unpassed.sort().str.join(", "))
    excused = pl.when(pl.col("state").is_in(["waived", "exempt"])).then("state")
    return (
        trace.states("source")
        .join(tested, "id", "left", maintain_order="left")
        .select(
            "id",
            "title",
            result=pl.coalesce("result", excused, pl.lit("no test")),
            note=pl.col("tests").replace("", None),
        )
    )
