"""The test cases, tasks and keywords of Robot Framework, which are read line by line."""

import re

from tracemend.readers.code.syntax import Definition, Found, Kind, Scan

_SECTION = re.compile(rb"(?:\| +)?\*+ ?([A-Za-z ]*)")
_KINDS: dict[bytes, Kind] = {
    b"test case": "test",
    b"task": "test",
    b"keyword": "function",
    b"comment": "disabled",
}
_NAME = re.compile(rb"(?:\| )?(?!\.\.\.|\|)(\S.*?)(?:  |\t| \||$)")
_COMMENTED_TEST = re.compile(rb"(?m)^# ?\S.*(?:\n#(?:  |\t| \t).*\S.*)+")


def scan_robot(source: bytes, is_test_file: bool) -> Scan:
    """Find the definitions. Each starts in the first column, and its steps are indented."""
    scan, kind, is_open, end = Scan(), None, False, -1
    for line in source.split(b"\n"):
        start, end = end + 1, end + 1 + len(line)
        if section := _SECTION.match(line):
            kind, is_open = _KINDS.get(section[1].strip().lower().removesuffix(b"s")), False
        elif not kind or not line.strip():
            continue
        elif kind == "disabled":
            scan.definitions.append(Found(Definition(kind, ()), (), (start, end), start))
        elif line.startswith(b"#"):
            scan.comments.append((start, end))
            if commented := _COMMENTED_TEST.match(source, start):
                scan.definitions.append(
                    Found(Definition("disabled", ()), (), commented.span(), start)
                )
        elif name := _NAME.match(line):
            definition = Definition(kind, [name[1].decode().strip()])
            scan.definitions.append(Found(definition, (), (start, end), start))
            current, is_open = len(scan.definitions) - 1, True
        elif is_open:
            found = scan.definitions[current]
            scan.definitions[current] = found._replace(span=(found.span[0], end))
    return scan
