"""Join the results of a test run to the links, and find which requirements are verified."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from tracemend.audit.coverage import Coverage
from tracemend.audit.verification.catalog import CodeFile, DeclaredTest, DeclaredTests
from tracemend.audit.verification.matching import AMBIGUOUS, CaseMatcher
from tracemend.audit.verification.stray_tags import LinkEnd, Stray, narrow_tag
from tracemend.core.options import SIDES
from tracemend.readers.project import LoadedInputs
from tracemend.readers.results.cases import ReportedCase

NO_TEST = "no test"

_NO_RESULT = "no result"
_NO_CASE = "no case is known for a generated or nested test"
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
    """List the links to tests: `source`, `target`, `result`, and in `causes` what did not pass.

    A link to a class or a file has the worst result of the tests in it. Code and helpers are no
    tests, whatever their links say.
    """
    links = select_verifying_links(coverage)
    result = pl.col("result")
    cause = pl.format("{} ({})", "test", pl.coalesce("obstacle", "remark", result)).filter(
        result != "passed"
    )
    more = pl.when(cause.len() > _MAX_NAMED_TESTS).then(
        pl.format("{} more in {}", cause.len() - _MAX_NAMED_TESTS, pl.col("target").first())
    )
    by_target = (
        list_test_results(coverage.loaded, links, results)
        .group_by("target", "tag_line")
        .agg(_WORST_RESULT, named=cause.head(_MAX_NAMED_TESTS), more=more)
        .with_columns(causes=pl.concat_list("named", "more").list.drop_nulls())
    )
    return links.join(by_target, ["target", "tag_line"], maintain_order="left").select(
        "source", "target", "result", "causes"
    )


def add_results_of_items(results: pl.DataFrame, coverages: Sequence[Coverage]) -> pl.DataFrame:
    """Give each item of a test plan the results of the tests that it is linked to."""
    verifying = [each for each in coverages if each.loaded.relation_name == "verifies"]
    plans = {each.side_name("target") for each in verifying}
    inherited = (
        # A range may touch a requirement, and not the item that verifies it.
        find_test_links(replace(each, touched=None), results).select(
            test="source", case="target", result="result", report=pl.lit("")
        )
        for each in verifying
        if each.side_name("source") in plans and results.height
    )
    return pl.concat([results, *inherited])


def list_test_results(
    loaded: LoadedInputs, links: pl.DataFrame, results: pl.DataFrame
) -> pl.DataFrame:
    """List the rows of `list_needed_tests` with their `result` and `remark`, the worst first."""
    by_test = _summarise_tests(results)
    return (
        list_needed_tests(loaded, links, set(by_test["test"]))
        .join(by_test, "test", "left")
        .with_columns(pl.col("result").fill_null(_NO_RESULT))
        .sort(pl.col("result").cast(_RESULTS), "test")
    )


def summarise_verification(coverage: Coverage, links: pl.DataFrame) -> pl.DataFrame:
    """List each source with its `result`, and in `note` the tests that did not pass."""
    # A requirement that is linked to a class and to a test in it names that test once.
    by_target = pl.col("causes").sort_by("target")
    causes = by_target.explode().drop_nulls().unique(maintain_order=True).str.join(", ")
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
            result=pl.coalesce("result", excused, pl.lit(NO_TEST)),
            note=pl.coalesce(pl.col("tests").replace("", None), untested),
        )
    )


def select_verifying_links(coverage: Coverage) -> pl.DataFrame:
    """Select the links that are meant to verify. In a level of code, those are its inline tests.

    `tag_line` is 0 without a tag, and for an accepted link, which means its whole target.
    """
    written_at = pl.col("origin").str.extract(r"^line (\d+)$").cast(pl.Int64)
    tag_line = pl.when(pl.col("status") == "declared").then(written_at).fill_null(0)
    links = coverage.links.filter("covers").with_columns(tag_line=tag_line)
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


class _Needs:
    """Finds the tests that a link needs: those in its target, or those that its tag stands on."""

    def __init__(self, loaded: LoadedInputs, targets: pl.Series, reported: set[str]) -> None:
        self._catalog, self._reported = DeclaredTests(loaded), reported
        self._files: dict[str, CodeFile] = {}  # by target
        self._tests: dict[str, list[DeclaredTest]] = defaultdict(list)  # by what holds them
        if targets.is_empty():
            return
        for target, file in zip(targets, loaded.functions.files_of(targets), strict=True):
            if file in self._catalog.files:
                self._files[target] = self._catalog.files[file]
        for test in self._catalog.in_files(dict.fromkeys(self._files.values())):
            if test.is_expected or test.id in reported:
                for holder in {test.id, *test.classes, test.file.id}:
                    self._tests[holder].append(test)

    def find_scope(self, target: str, tag_line: int) -> str | Stray:
        """Narrow a link's target to what its tag stands on."""
        file = self._files.get(target)
        if not (file and tag_line) or (target != file.id and not self._tests[target]):
            return target
        first_line = self._catalog.find_first_line(file, target)
        end = LinkEnd(target, file, first_line, self._tests[target])
        return narrow_tag(end, tag_line, self._reported)

    def list_tests(self, target: str) -> Iterator[tuple[str, str | None]]:
        """Yield the id of each test in a target, and the reason if it can have no result."""
        tests = self._tests[target]
        for test in tests:
            is_replaced = not test.names and not test.is_plain_function
            yield test.id, "a later test of this name replaces it" if is_replaced else None
        if (file := self._files.get(target)) and file.id == target:
            # A file stands for itself if its tests are not known, or if it has results of its own.
            if (file.is_test and not tests and not file.is_helper) or target in self._reported:
                yield target, None
        elif target in self._catalog.item_ids:
            yield target, None


def list_needed_tests(
    loaded: LoadedInputs, links: pl.DataFrame, reported: set[str]
) -> pl.DataFrame:
    """List each `test` that a `target` and `tag_line` need, and any `obstacle` to its result."""
    needs = _Needs(loaded, links["target"].unique().sort(), reported)
    rows: set[tuple[str, int, str, str | None]] = set()
    for target, line in links["target", "tag_line"].unique().iter_rows():
        scope = needs.find_scope(target, line)
        if scope == target:
            rows.update((target, line, *test) for test in needs.list_tests(target))
        elif scope is Stray.UNREPORTED_TEST:
            rows.add((target, line, f"{target}, line {line}", _NO_CASE))
        elif isinstance(scope, str):
            rows.add((target, line, scope, None))
    schema = {"target": pl.String, "tag_line": pl.Int64, "test": pl.String, "obstacle": pl.String}
    return pl.DataFrame(list(rows), schema, orient="row")
