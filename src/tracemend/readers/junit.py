"""Read JUnit XML, as pytest, Maven, Gradle, GoogleTest, CTest and Jest write it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Literal, TypeAlias

from lxml import etree

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.readers.files import XmlElement, parse_xml, read_bytes

JUnitOutcome: TypeAlias = Literal["passed", "failed", "skipped"]

_ROOTS = ("testsuite", "testsuites")
_PASSED = ("", "run", "completed", "pass", "passed", "success", "ok")


@dataclass(frozen=True)
class JUnitCase:
    """The result of one test case."""

    name: str
    classname: str
    suite: str
    file: str  # the test's source file, if the runner says
    id: str  # that of a property named `id` or `test_id`
    outcome: JUnitOutcome
    report: Path


def find_result_files(patterns: Iterable[str]) -> list[Path]:
    """List the reports. Each pattern is a file, a folder of `.xml` files, or a glob."""
    files = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        if path.is_dir():
            found = list(path.rglob("*.[xX][mM][lL]"))
        else:
            found = [path] if path.exists() else list(map(Path, glob(str(path), recursive=True)))  # noqa: PTH207
        if not found:
            raise InputError(
                f"{pattern}: no test results there; run the tests, or correct the path"
            )
        files += sorted(found)
    return list(dict.fromkeys(files))


def read_cases(report: Path) -> Iterator[JUnitCase]:
    """Yield a report's test cases, and a failed case for each suite that failed as a whole."""
    try:
        root = parse_xml(report, read_bytes(report, limits.RESULTS), "run the tests again")
    except OSError as error:
        raise InputError(f"{report}: cannot be read ({error.strerror}); give a file") from None
    if etree.QName(root).localname not in _ROOTS:
        raise InputError(f"{report}: XML, but not JUnit results; name only those files")
    for case in root.iter("{*}testcase"):
        suite = next(case.iterancestors())
        properties = {p.get("name"): p.get("value") for p in case.iter("{*}property")}
        yield JUnitCase(
            name=case.get("name", ""),
            classname=case.get("classname", ""),
            suite=suite.get("name", ""),
            file=case.get("file") or suite.get("file", ""),
            id=properties.get("id") or properties.get("test_id") or "",
            outcome=_outcome(case),
            report=report,
        )
    # A suite that fails to start or to end may say so outside its cases.
    for suite in root.iter("{*}testsuite"):
        if next(suite.iterchildren("{*}error", "{*}failure"), None) is not None:
            name = suite.get("name", "")
            yield JUnitCase(
                name=name,
                classname="",
                suite=name,
                file=suite.get("file", ""),
                id="",
                outcome="failed",
                report=report,
            )


def _outcome(case: XmlElement) -> JUnitOutcome:
    """Read the outcome from the children or the attributes. An unknown word is not a pass."""
    children = {etree.QName(child).localname for child in case.iterchildren("{*}*")}
    words = [case.get(attribute, "").strip().lower() for attribute in ("status", "result")]
    if children & {"failure", "error"} or any(w.startswith(("fail", "error")) for w in words):
        return "failed"
    return "skipped" if "skipped" in children or not set(words) <= set(_PASSED) else "passed"
