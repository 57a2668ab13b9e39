"""Find the reports of test runs, and read each by its kind."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from glob import glob
from pathlib import Path

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.readers.files import XML_OPTIONS, XmlElement, guard_parsing, parse_xml, read_bytes
from tracemend.readers.results.cases import ReportedCase
from tracemend.readers.results.dotnet import read_nunit, read_trx, read_xunit
from tracemend.readers.results.junit import read_junit
from tracemend.readers.results.robot import read_robot

_READERS_BY_ROOT: dict[str, Callable[[XmlElement, Path], Iterator[ReportedCase]]] = {
    "testsuites": read_junit,
    "testsuite": read_junit,
    "TestRun": read_trx,
    "test-run": read_nunit,
    "test-results": read_nunit,
    "test-suite": read_nunit,
    "assemblies": read_xunit,
    "assembly": read_xunit,
    "robot": read_robot,
}
REPORT_SUFFIXES = (".xml", ".trx")
_KINDS = "JUnit, TRX, NUnit, xUnit.net or Robot"
_OWN_REPORT = "tracemend check"  # how the name of the root starts in what `check` writes
_REMEDY = "run the tests again"

# Colour codes, and the characters that XML forbids, written out or by their number.
_FORBIDDEN = re.compile(
    r"(?:\x1b|&#0*27;|&#x0*1b;)\[[\d;]*m|[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#0*(?:[0-8]|1[124-9]|2\d|3[01]|5529[6-9]|55[3-9]\d\d|56\d{3}|57[0-2]\d\d|573[0-3]\d"
    r"|5734[0-3]|6553[45]);|&#x0*(?:[0-8bcef]|1[\da-f]|d[89a-f][\da-f]{2}|fff[ef]);",
    re.IGNORECASE,
)
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")


def find_result_files(patterns: Iterable[str]) -> list[Path]:
    """List the reports. Each pattern is a file, a folder or a glob.

    A folder or a glob may also hold other files, such as coverage, which are passed over.
    """
    files = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        if path.is_dir():
            found = [file for file in path.rglob("*") if file.suffix.lower() in REPORT_SUFFIXES]
        elif path.exists():
            files.append(path)
            continue
        else:
            found = list(map(Path, glob(str(path), recursive=True)))  # noqa: PTH207
        if not (reports := sorted(filter(may_be_report, found))):
            cause = f"no {_KINDS} report" if found else "no test results"
            raise InputError(f"{pattern}: {cause} there; run the tests, or correct the path")
        files += reports
    return list(dict.fromkeys(files))


def read_cases(report: Path) -> list[ReportedCase]:
    """Read a report's test cases, and a failed case for each suite that failed as a whole."""
    try:
        data = read_bytes(report, limits.RESULTS)
    except OSError as error:
        raise InputError(f"{report}: cannot be read ({error.strerror}); give a file") from None
    try:
        root = parse_xml(report, data, _REMEDY)
    except InputError:
        root = parse_xml(report, _without_forbidden_characters(data), _REMEDY)
    if (reader := _READERS_BY_ROOT.get(_local_name(root))) is None:
        raise InputError(f"{report}: XML, but not {_KINDS} results; name only those files")
    with guard_parsing(report):
        return list(reader(root, report))


def may_be_report(file: Path) -> bool:
    """Tell by its first element. An XML file without one may be a report that is damaged."""
    from lxml import etree

    if file.is_dir() or file.name.startswith("._"):  # macOS puts those into archives
        return False
    try:
        with file.open("rb") as stream:
            _, root = next(etree.iterparse(stream, ("start",), **XML_OPTIONS))
    except (OSError, etree.XMLSyntaxError):
        return file.suffix.lower() in REPORT_SUFFIXES
    name = _local_name(root)
    is_cut_short = any(known != name and known.startswith(name) for known in _READERS_BY_ROOT)
    is_own = root.get("name", "").startswith(_OWN_REPORT)
    return (name in _READERS_BY_ROOT or (is_cut_short and len(root) == 0)) and not is_own


def _without_forbidden_characters(data: bytes) -> bytes:
    """Clean a report into which a runner copied its tests' output as it was."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    return _FORBIDDEN.sub("", _DECLARATION.sub("", text)).encode()


def _local_name(element: XmlElement) -> str:
    return str(element.tag).rpartition("}")[2]
