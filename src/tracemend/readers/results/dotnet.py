"""Read the reports of .NET: TRX, NUnit 2 and 3, and xUnit.net."""

import re
from collections.abc import Iterator
from pathlib import Path

from tracemend.readers.files import XmlElement
from tracemend.readers.results.cases import ReportedCase, parse_outcome, select_ids

# A class's full name, which may have arguments, and then a method's.
_FULL_NAME = re.compile(r"((?:[\w+`]+(?:<[^>]*>)?(?:\([^()]*\))?\.)+)(.+)", re.DOTALL)
_NUNIT_METHODS = ("ParameterizedTest", "ParameterizedMethod", "Theory", "GenericMethod")


def read_trx(root: XmlElement, report: Path) -> Iterator[ReportedCase]:
    """Yield the cases of a `TestRun`, with each row of a data-driven test."""
    definitions = {test.get("id"): test for test in root.iterfind("{*}TestDefinitions/{*}*")}
    has_failure = False
    for result in root.iter("{*}*"):
        if not result.tag.endswith("Result") or result.get("testName") is None:
            continue
        classname, name, ids = "", result.get("testName"), select_ids([])
        if (test := definitions.get(result.get("testId"))) is not None:
            if (method := test.find("{*}TestMethod")) is not None:
                classname = method.get("className", "").partition(", ")[0]  # then the assembly
                name = method.get("name", name).removeprefix(f"{classname}.")
            ids = _trx_ids(test)
        outcome = parse_outcome(result.get("outcome") or "unknown")
        has_failure = has_failure or outcome == "failed"
        yield ReportedCase(name=name, classname=classname, outcome=outcome, report=report, ids=ids)
    # After a crash, the results so far have all passed.
    summary = root.find("{*}ResultSummary")
    if summary is not None and not has_failure and _has_failed(summary.get("outcome")):
        yield ReportedCase(name="", classname="", outcome="failed", report=report)


def read_nunit(root: XmlElement, report: Path) -> Iterator[ReportedCase]:
    """Yield the cases of NUnit 2 or 3, and the suites that failed by themselves."""
    for case in root.iter("test-case"):
        classname, name = _split_full_name(case.get("fullname") or case.get("name", ""))
        suite = next(case.iterancestors("test-suite"), case)
        is_row = suite.get("type") in _NUNIT_METHODS
        # A row may have any name. Its method has the properties.
        method = case.get("methodname") or (suite.get("name") if is_row else None) or name
        owners = (case, suite) if is_row else (case,)
        properties = (p for owner in owners for p in owner.iterfind("properties/property"))
        categories = (c for owner in owners for c in owner.iterfind("categories/category"))
        yield ReportedCase(
            name=name if name.startswith(method) else f"{method}({name})",
            classname=case.get("classname") or classname,
            outcome=parse_outcome(*_nunit_words(case)),
            report=report,
            ids=select_ids((p.get("name"), p.get("value")) for p in properties)
            + select_ids(("category", c.get("name")) for c in categories),
        )
    for suite in root.iter("test-suite"):
        inner = suite.iterdescendants("test-case", "test-suite")
        if _has_failed(*_nunit_words(suite)) and (
            suite.get("site") == "TearDown" or not any(_has_failed(*_nunit_words(e)) for e in inner)
        ):
            name = suite.get("fullname") or suite.get("name", "")
            yield ReportedCase(name="", classname=name, outcome="failed", report=report)


def read_xunit(root: XmlElement, report: Path) -> Iterator[ReportedCase]:
    """Yield the cases of xUnit.net's own XML, and its errors outside of tests."""
    for case in root.iter("test"):
        classname, name = _split_full_name(case.get("name", ""))
        method = case.get("method") or name
        yield ReportedCase(
            name=name if name.startswith(f"{method}(") else method,
            classname=case.get("type") or classname,
            outcome=parse_outcome(case.get("result") or "unknown"),
            report=report,
            ids=select_ids((t.get("name"), t.get("value")) for t in case.iter("trait")),
        )
    for error in root.iterfind(".//errors/error"):
        name = error.get("name") or error.get("type", "")
        yield ReportedCase(name="", classname=name, outcome="failed", report=report)


def _trx_ids(test: XmlElement) -> tuple[str, ...]:
    properties = [(p.findtext("{*}Key"), p.findtext("{*}Value")) for p in test.iter("{*}Property")]
    properties += [("category", c.get("TestCategory")) for c in test.iter("{*}TestCategoryItem")]
    return select_ids(properties)


def _nunit_words(element: XmlElement) -> tuple[str, ...]:
    """Return the words for a result. Before NUnit 2.5 there were only two flags."""
    if result := element.get("result"):
        return (result,)
    if element.get("executed", "").lower() != "true":
        return ("skipped",)
    return ("passed" if element.get("success", "").lower() == "true" else "failed",)


def _has_failed(*words: str | None) -> bool:
    return parse_outcome(*words) == "failed"


def _split_full_name(full_name: str) -> tuple[str, str]:
    found = _FULL_NAME.fullmatch(full_name)
    return (found[1].removesuffix("."), found[2]) if found else ("", full_name)
