"""Find the reports that a run of the project's tests has left."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from tracemend.core.errors import InputError
from tracemend.discovery.tree import Tree, folder_of, is_writable, name_of, suffix_of
from tracemend.readers.documents.folders import SkipReason
from tracemend.readers.results.reports import REPORT_SUFFIXES, may_be_report, read_cases

_NAMED_FOR_RESULTS = re.compile(r"(?i)report|result|junit")
_BUILD_FOLDER = re.compile(r"(?:^|/)(?:[\w-]*build[\w-]*|target|out)/$")
# Builds copy the tests' data to these.
_COPIED_DATA = re.compile(r"(?:^|/)(?:test-classes|resources|_deps)/")
_MAX_SEARCHED = 20_000  # files in one ignored folder


def find_reports(tree: Tree) -> list[str]:
    """Return values for `results`: a report's path, or a pattern for a folder with several."""
    by_kind = defaultdict(list)
    for path in _list_files(tree):
        if path.lower().endswith(REPORT_SUFFIXES) and _is_own_report(tree, path):
            by_kind[folder_of(path), suffix_of(path)].append(path)
    found = []
    for (folder, suffix), paths in sorted(by_kind.items()):
        if folder and (len(paths) > 1 or _NAMED_FOR_RESULTS.search(name_of(folder))):
            found.append(f"{glob.escape(folder)}/*{suffix}")
        else:
            found += paths
    return found


def _list_files(tree: Tree) -> Iterator[str]:
    """Yield the project's files, and those that git ignores, as it does most reports."""
    yield from tree.files
    for entry in tree.skipped:
        is_build = entry.reason is SkipReason.GENERATED and _BUILD_FOLDER.search(entry.path)
        if is_build or entry.reason is SkipReason.IGNORED:
            yield from islice(tree.folder.files_within(entry), _MAX_SEARCHED)


def _is_own_report(tree: Tree, path: str) -> bool:
    place = tree.place(path)
    if place.aside or _COPIED_DATA.search(path) or not is_writable(path):
        return False
    # Deep among the tests, a report is the input of a test.
    is_near_top = place.test_folder in ("", folder_of(path)) or (
        place.test_folder == folder_of(folder_of(path))
        and _NAMED_FOR_RESULTS.search(name_of(folder_of(path)))
    )
    if not (is_near_top or _NAMED_FOR_RESULTS.search(name_of(place.test_folder))):
        return False
    try:
        return may_be_report(tree.root / path) and bool(read_cases(tree.root / path))
    except InputError:
        return False
