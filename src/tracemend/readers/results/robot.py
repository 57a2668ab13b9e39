"""Read Robot Framework's output.xml."""

from collections.abc import Iterator
from pathlib import Path

from tracemend.readers.files import XmlElement
from tracemend.readers.results.cases import ReportedCase, parse_outcome


def read_robot(root: XmlElement, report: Path) -> Iterator[ReportedCase]:
    """Yield the tests of every suite."""
    for suite in root.iterchildren("suite"):
        yield from _read_suite(suite, report, (), ())


def _read_suite(
    suite: XmlElement, report: Path, outer: tuple[str, ...], teardowns: tuple[str, ...]
) -> Iterator[ReportedCase]:
    suites = (*outer, suite.get("name", ""))
    # A teardown that fails does so for all its tests, which the file still lists as passed.
    keywords = suite.iterchildren("kw")
    teardowns += tuple(_status(k) for k in keywords if k.get("type", "").upper() == "TEARDOWN")
    for test in suite.iterchildren("test"):
        tags = (*test.iterfind("tag"), *test.iterfind("tags/tag"))
        yield ReportedCase(
            name=test.get("name", ""),
            classname=".".join(suites),
            outcome=parse_outcome(_status(test), *teardowns),
            report=report,
            suites=suites,
            file=suite.get("source", ""),
            ids=tuple(tag.text for tag in tags if tag.text),
        )
    for inner in suite.iterchildren("suite"):
        yield from _read_suite(inner, report, suites, teardowns)


def _status(element: XmlElement) -> str:
    status = element.find("status")
    return "unknown" if status is None else str(status.get("status", "unknown"))
