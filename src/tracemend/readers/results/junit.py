"""Read JUnit XML, which most runners write, each in its own dialect."""

from collections.abc import Iterator
from pathlib import Path

from tracemend.readers.files import XmlElement
from tracemend.readers.results.cases import Outcome, ReportedCase, parse_outcome, select_ids

_FAILURES = ("{*}failure", "{*}error")
# Surefire and nextest keep the failed tries of a case that passed in the end.
_FAILED_TRIES = ("{*}flakyFailure", "{*}flakyError")


def read_junit(root: XmlElement, report: Path) -> Iterator[ReportedCase]:
    """Yield the cases in a `testsuites` or `testsuite` element, and those in its suites."""
    yield from _read_suite(root, report, (), "")


def _read_suite(
    suite: XmlElement, report: Path, outer: tuple[str, ...], file: str
) -> Iterator[ReportedCase]:
    is_suite = suite.tag.endswith("testsuite")
    suites = (*outer, suite.get("name", "")) if is_suite else outer
    file = _source_file(suite) or file
    has_failure = False
    for child in suite.iterchildren("{*}*"):
        if child.tag.endswith("testcase"):
            cases = [_read_case(child, report, suites, file)]
        elif child.tag.endswith(("testsuite", "testsuites", "testcases")):
            cases = list(_read_suite(child, report, suites, file))
        else:
            continue
        has_failure = has_failure or any(case.outcome == "failed" for case in cases)
        yield from cases
    # A suite that fails to start or to end may say so outside its cases, or only in its totals.
    if _has_child(suite, *_FAILURES) or (is_suite and not has_failure and _counts_failures(suite)):
        name = suite.get("name", "")
        yield ReportedCase(
            name="", classname=name, outcome="failed", report=report, suites=suites, file=file
        )


def _read_case(case: XmlElement, report: Path, suites: tuple[str, ...], file: str) -> ReportedCase:
    properties = [(p.get("name"), p.get("value") or p.text) for p in case.iter("{*}property")]
    # GoogleTest once wrote properties as attributes. An attribute `id` is only a serial number.
    properties += [(name, value) for name, value in case.items() if name != "id"]
    return ReportedCase(
        name=case.get("name", ""),
        classname=case.get("classname") or case.get("class", ""),
        outcome=_outcome(case),
        report=report,
        suites=suites,
        file=_source_file(case) or file,
        ids=select_ids(properties),
    )


def _outcome(case: XmlElement) -> Outcome:
    if _has_child(case, *_FAILURES):
        return "failed"
    skipped = "skipped" if _has_child(case, "{*}skipped") else None
    return parse_outcome(case.get("status"), case.get("result"), skipped)


def _source_file(element: XmlElement) -> str:
    return str(element.get("file") or element.get("filepath", ""))


def _counts_failures(suite: XmlElement) -> bool:
    is_counted = any(suite.get(total, "").strip("0 ") for total in ("failures", "errors"))
    return is_counted and next(suite.iter(*_FAILED_TRIES), None) is None


def _has_child(element: XmlElement, *tags: str) -> bool:
    return next(element.iterchildren(*tags), None) is not None
