"""Join the results of a test run to the links, and find which requirements are verified."""

from collections.abc import Sequence

import polars as pl

from tracemend.audit.coverage import Coverage
from tracemend.audit.verification.catalog import DeclaredTests
from tracemend.audit.verification.matching import AMBIGUOUS, CaseMatcher
from tracemend.core.options import SIDES
from tracemend.readers.project import LoadedInputs
from tracemend.readers.results.cases import ReportedCase

_NO_RESULT = "no result"
_MAX_NAMED_TESTS = 3  # of one class or file, in a note

# From the worst. A test has the worst result of its cases, and a requirement of its tests.
_RESULTS = pl.Enum(["failed", "skipped", _NO_RESULT, "passed"])
_WORST_RESULT = pl.col("result").cast(_RESULTS).min().cast(pl.String)


def match_cases(cases: Sequence[ReportedCase], all_loaded: Sequence[LoadedInputs]) -> pl.DataFrame:
    """List `test`, `case`, `result` and `report`. `test` is null for a case that fits none.

    `test` is the id of a test case, of a row or heading that describes one, or of a file whose
    tests are not known. The `result` of a pass that fits several tests is `ambiguous`.
    """
    matches = CaseMatcher(cases, all_loaded).match() if cases else ()
    rows = [(test, case.label, result, str(case.report)) for test, case, result in matches]
    schema = dict.fromkeys(("test", "case", "result", "report"), pl.String)
    return pl.DataFrame(rows, schema, orient="row").sort(*schema, nulls_last=True)


def find_unmatched_failures(results: pl.DataFrame) -> pl.DataFrame:
    """List each failed `case` that fits no test, with its `report` and a `note`."""
    failures = results.filter(pl.col("test").is_null(), result="failed")
    return failures.unique("case", keep="first", maintain_order=True).select(
        "case", "report", note=pl.lit("it failed, and fits no test among the targets")
    )


def find_test_links(coverage: Coverage, results: pl.DataFrame) -> pl.DataFrame:
    """List the links to tests: `source`, `target`, `result`, and in `cause` what did not pass.

    A link to a class or a file has the worst result of the tests in it. Code and helpers are no
    tests, whatever their links say.
    """
    links = _select_verifying(coverage)
    by_test = _summarise_tests(results)
    members = _list_members(coverage.loaded, links["target"].unique(), set(by_test["test"]))
    result = pl.col("result").fill_null(_NO_RESULT)
    replaced = pl.when("is_replaced").then(pl.lit("a later test of this name replaces it"))
    cause = pl.format("{} ({})", "test", pl.coalesce(replaced, "remark", result)).filter(
        result != "passed"
    )
    more = pl.when(cause.len() > _MAX_NAMED_TESTS).then(
        pl.format("{} more in {}", cause.len() - _MAX_NAMED_TESTS, pl.col("target").first())
    )
    named = cause.head(_MAX_NAMED_TESTS).str.join(", ").replace("", None)
    by_target = (
        members.join(by_test, "test", "left")
        .with_columns(result)
        .sort(pl.col("result").cast(_RESULTS), "test")
        .group_by("target")
        .agg(_WORST_RESULT, named=named, more=more)
        .with_columns(cause=pl.concat_str("named", "more", separator=", ", ignore_nulls=True))
    )
    return links.join(by_target, "target", maintain_order="left").select(
        "source", "target", "result", pl.col("cause").replace("", None)
    )


def summarise_verification(coverage: Coverage, links: pl.DataFrame) -> pl.DataFrame:
    """List each source with its `result`, and in `note` the tests that did not pass."""
    causes = pl.col("cause").drop_nulls().unique().sort().str.join(", ")
    tested = links.group_by(id="source").agg(_WORST_RESULT, tests=causes)
    excused = pl.when(pl.col("state").is_in(["waived", "exempt"])).then("state")
    others = (
        coverage.links.filter("covers", relation="verifies")
        .group_by(id="source")
        .agg(others=pl.col("target").sort().head(_MAX_NAMED_TESTS).str.join(", "))
    )
    untested = pl.when(pl.col("result").is_null()).then("no test case in " + pl.col("others"))
    return (
        coverage.states("source")
        .join(tested, "id", "left", maintain_order="left")
        .join(others, "id", "left", maintain_order="left")
        .select(
            "id",
            "title",
            result=pl.coalesce("result", excused, pl.lit("no test")),
            note=pl.coalesce(pl.col("tests").replace("", None), untested),
        )
    )


def _select_verifying(coverage: Coverage) -> pl.DataFrame:
    """Select the links that are meant to verify. In a level of code, those are its inline tests."""
    links = coverage.links.filter("covers")
    if coverage.targets_are_commits:
        return links.clear()
    verifies = pl.col("relation").fill_null("verifies") == "verifies"
    if (level_relation := coverage.loaded.relation_name) is None:
        return links.filter(verifies)
    # A level's relation replaces that of each tag, but one Rust file holds both code and tests.
    written = coverage.known.declared.links.select(*SIDES, written="relation").unique(SIDES)
    links = links.join(written, SIDES, "left", maintain_order="left")
    if level_relation != "verifies":
        return links.filter(verifies | (pl.col("written") == "verifies"))
    is_code = pl.col("target_file").str.ends_with(".rs") & pl.col("written").eq_missing(
        "implements"
    )
    return links.filter(verifies & ~is_code)


def _summarise_tests(results: pl.DataFrame) -> pl.DataFrame:
    """Give each `test` the worst `result` of its cases, and a `remark` if that needs one."""
    result = pl.col("result")
    rows = results.drop_nulls("test")
    # A case that one run skipped, as on another platform, has passed if another run passed it.
    passed = (
        rows.group_by("test", "case", "report")
        .agg(is_passed=(result == "passed").all())
        .filter("is_passed")
        .unique(["test", "case"])
    )
    rows = rows.join(passed.drop("report"), ["test", "case"], "left").filter(
        (result != "skipped") | pl.col("is_passed").is_null()
    )
    is_ambiguous = (result == AMBIGUOUS).all()
    return rows.group_by("test").agg(
        result=result.replace(AMBIGUOUS, None).cast(_RESULTS).min().cast(pl.String),
        remark=pl.when(is_ambiguous).then(pl.lit("a pass of this name fits other tests too")),
    )


def _list_members(loaded: LoadedInputs, targets: pl.Series, reported: set[str]) -> pl.DataFrame:
    """List each `test` that a linked `target` stands for, and whether it `is_replaced`."""
    schema: dict[str, type[pl.DataType]] = {"target": pl.String, "test": pl.String}
    if targets.is_empty():
        return pl.DataFrame(schema=schema | {"is_replaced": pl.Boolean})
    catalog, linked = DeclaredTests(loaded), set(targets)
    members = {(id, id) for id in linked & catalog.item_ids}
    replaced = []
    file_ids = loaded.functions.files_of(targets).unique().sort()
    files = [catalog.files[id] for id in file_ids if id in catalog.files]
    for test in catalog.in_files(files):
        if test.is_expected or test.id in reported:
            members.update((id, test.id) for id in linked & {test.id, *test.classes, test.file.id})
        if not test.names and not test.is_plain_function:
            replaced.append(test.id)
    with_tests = {target for target, _ in members}
    for file in (file for file in files if file.id in linked):
        # A file stands for itself if its tests are not known, or if it has results of its own.
        is_unknown = file.is_test and file.id not in with_tests and not file.is_helper
        if is_unknown or file.id in reported:
            members.add((file.id, file.id))
    is_replaced = pl.col("test").is_in(replaced)
    return pl.DataFrame(list(members), schema, orient="row").with_columns(is_replaced=is_replaced)
