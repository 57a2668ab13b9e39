"""Divide a project's source files into code and tests, and see which requirements they name."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import polars as pl
from pathspec import GitIgnoreSpec

from tracemend.core import limits
from tracemend.core.arrays import slices
from tracemend.discovery.levels import Level
from tracemend.discovery.tree import Tree, escape_glob, name_of, suffix_of
from tracemend.output.terminal import format_count
from tracemend.readers.code.languages import SCANNERS
from tracemend.readers.documents.purpose import is_accessory, is_document, may_hold_items
from tracemend.references.ends import TEST_FOLDER

CODE, TESTS = "code", "tests"

_UNPARSED = "adb ads asm clj dart erl ex exs f90 feature groovy hs jl lua m ml mm pl r rb scala sv "
_UNPARSED += "svelte swift v vb vhd vhdl vue zig"
_SUFFIXES = {f".{extension}" for extension in (*SCANNERS, *_UNPARSED.split())}
_TEST_SUFFIXES = (".robot", ".resource", ".feature")
_TEST_NAMES = (
    *("test_*", "*_test", "*_tests", "*_unittest", "*_spec", "*.test", "*.spec"),
    *("*Test", "*Tests", "*IT", "conftest", "test", "tests"),
)
# What is at the top of a project under these names helps to build it, and is not the product.
_SUPPORT = re.compile(
    r"(?i)(?:docs?|documentation|tools?|scripts?|build|ci|cmake|bazel|dev|developer|bench(?:marks?)?"
    r"|test(?:utils?|tools))/|(?:setup|noxfile|tasks|build\.gradle|settings\.gradle|\w+[._]config)"
    r"\.\w+$"
)
_COMMENT = r"(?m)^[ \t]*(?:#|//|/\*|\*|--|;|%|\{#|<!--).*"
_USUAL_TEST_FOLDERS = ("**/test/", "**/tests/")
_MIN_SHARE = 0.1
_FILES_AT_ONCE = 200
_SEARCHED_BYTES = 100_000  # of a file of unknown kind, which may be large data


@dataclass(frozen=True)
class CodeLevel:
    """The level of code or of tests, and the requirements that its files name."""

    level: Level
    named_ids: set[str]


def find_code_levels(tree: Tree, ids: Collection[str], taken: Collection[str]) -> list[CodeLevel]:
    """Return the levels of code and of tests, as far as the project has such files.

    The code excludes the tests' globs, so no file is in both, now or later. `taken` are the files
    of other levels.
    """
    files = [p for p in tree.own_files if suffix_of(p) and p not in taken and not is_document(p)]
    files = [path for path in files if suffix_of(path) in _SUFFIXES or not is_accessory(path)]
    workflows = _list_workflows(tree)
    named = _find_named_ids(tree, [*files, *workflows], ids)
    test_globs = {path: glob for path in files if (glob := _test_glob(tree, path))}
    others = [path for path in files if path not in test_globs]
    code, include, exclude = _choose_code(tree, others, workflows, named)
    exclude |= _exclude_strays(tree, include, exclude, code, taken)
    levels = [_make_level(CODE, code, include, exclude, named)] if code else []
    test_suffixes = _choose_test_suffixes(list(test_globs), code, named)
    if tests := [path for path in test_globs if suffix_of(path) in test_suffixes]:
        include = {test_globs[path] for path in tests}
        exclude = _exclude_strays(tree, include, set(), tests, taken)
        levels.append(_make_level(TESTS, tests, include, exclude, named))
    return levels


def _choose_code(
    tree: Tree, files: Sequence[str], workflows: Mapping[str, str], tagged: Collection[str]
) -> tuple[list[str], set[str], set[str]]:
    """Return the product's code among files that are no tests, with its `include` and `exclude`.

    A tag makes a file of any kind code, and a folder such as `tools` a part of the product.
    """
    support = {_support_name(path) for path in files} - {""}
    support -= {_support_name(path) for path in files if path in tagged}
    product = [path for path in files if _support_name(path) not in support]
    # Data files are taken one by one, since another of their kind may be a report with every id.
    data = [path for path in (*product, *workflows) if path in tagged and may_hold_items(path)]
    suffixes = _SUFFIXES & set(map(suffix_of, product))
    suffixes |= {suffix_of(path) for path in product if path in tagged and path not in data}
    include = {f"*{escape_glob(suffix)}" for suffix in suffixes}
    include |= {f"/{escape_glob(path)}" for path in data}

    alike = [path for path in tree.own_files if suffix_of(path) in suffixes]
    exclude = {*_USUAL_TEST_FOLDERS, *(_test_glob(tree, path, as_folder=True) for path in alike)}
    exclude |= {f"/{name}" for name in support & set(map(_support_name, alike))}
    exclude |= {f"!/{escape_glob(workflows[path])}" for path in data if path in workflows}
    code = [path for path in product if suffix_of(path) in suffixes]
    return code + data, include, exclude - {""}


def _make_level(
    name: str,
    files: Sequence[str],
    include: Iterable[str],
    exclude: Iterable[str],
    named: dict[str, list[str]],
) -> CodeLevel:
    kinds = ", ".join(suffix for suffix, _ in Counter(map(suffix_of, files)).most_common(4))
    tops = Counter(path.partition("/")[0] if "/" in path else "the top folder" for path in files)
    places = ", ".join(top for top, _ in tops.most_common(3)) + (
        " and more" if len(tops) > 3 else ""
    )
    level = Level(
        name=name,
        description=f"{format_count(len(files), 'file')} ({kinds}) in {places}",
        paths=[""],
        files=files,
        include=sorted(include),
        exclude=sorted(exclude),
        is_code=True,
    )
    return CodeLevel(level, {id for path in files for id in named.get(path, ())})


def _list_workflows(tree: Tree) -> dict[str, str]:
    """Return the YAML files of GitHub's hidden folders, each with that folder. Some have tags."""
    found: dict[str, str] = {}
    for entry in tree.skipped:
        place = tree.place(entry.path)
        if f"/{entry.path}".endswith("/.github/") and not (place.aside or place.test_folder):
            files = tree.folder.files_within(entry)
            found |= {path: entry.path for path in files if suffix_of(path) in (".yml", ".yaml")}
    return found


def _find_named_ids(tree: Tree, files: Sequence[str], ids: Collection[str]) -> dict[str, list[str]]:
    """Return the ids in each file that has any. In a file of unknown kind, only comments count."""
    text = pl.col("text")
    searched = (
        pl.when("is_source").then(text).otherwise(text.str.extract_all(_COMMENT).list.join("\n"))
    )
    # The longest come first, or REQ-1 would be found in REQ-10.
    longest_first = sorted(ids, key=len, reverse=True)
    named: dict[str, list[str]] = {}
    for rows in slices(len(files) if ids else 0, _FILES_AT_ONCE):
        is_source = [suffix_of(path) in _SUFFIXES for path in files[rows]]
        sizes = (limits.TEXT_IN_FOLDER if each else _SEARCHED_BYTES for each in is_source)
        contents = list(map(tree.read_rough_text, files[rows], sizes))
        texts = pl.DataFrame({"text": contents, "is_source": is_source})
        found = texts.select(searched.str.extract_many(longest_first, leftmost=True)).to_series()
        named |= {path: own for path, own in zip(files[rows], found.to_list(), strict=True) if own}
    return named


def _choose_test_suffixes(
    tests: Sequence[str], code: Sequence[str], tagged: Collection[str]
) -> set[str]:
    """Return the kinds of file in which tests are written. A few in another language are data."""
    counts = Counter(suffix for suffix in map(suffix_of, tests) if suffix in _SUFFIXES)
    common = {suffix for suffix in counts if counts[suffix] >= _MIN_SHARE * counts.total()}
    in_code = counts.keys() & set(map(suffix_of, code))
    return common | in_code | {suffix_of(path) for path in tests if path in tagged}


def _support_name(path: str) -> str:
    return found[0] if (found := _SUPPORT.match(path)) else ""


def _test_glob(tree: Tree, path: str, *, as_folder: bool = False) -> str:
    """Return a glob for the tests that are like this file, or nothing if it is no test."""
    suffix = suffix_of(path)
    if folder := tree.place(path).test_folder:
        # A usual name means tests wherever it is, also in a module that is added later.
        is_usual = TEST_FOLDER.fullmatch(name_of(folder))
        start = f"**/{name_of(folder)}" if is_usual else f"/{escape_glob(folder)}"
        return f"{start}/" if as_folder else f"{start}/**/*{escape_glob(suffix)}"
    stem = name_of(path).removesuffix(suffix)
    shapes = ("*",) if suffix in _TEST_SUFFIXES else _TEST_NAMES
    return next((shape + escape_glob(suffix) for shape in shapes if fnmatchcase(stem, shape)), "")


def _exclude_strays(
    tree: Tree, include: set[str], exclude: set[str], wanted: Sequence[str], taken: Collection[str]
) -> set[str]:
    """Return globs for the examples, test data and other levels' files that a level would read."""
    others = (path for path in tree.files if tree.place(path).aside or path in taken)
    included = GitIgnoreSpec.from_lines(include).match_files(others)
    strays = list(map(str, GitIgnoreSpec.from_lines(exclude).match_files(included, negate=True)))
    folders = {tree.place(path).aside_folder for path in strays} - {""}
    # One glob stands for many folders of one name, unless that name is also used for other things.
    used_names = {name for path in wanted for name in path.split("/")}
    repeated = Counter(name for name in map(name_of, folders) if name not in used_names)
    found = {f"/{escape_glob(path)}" for path in strays if path in taken}
    for folder in folders:
        name = name_of(folder)
        found.add(f"**/{escape_glob(name)}/" if repeated[name] > 1 else f"/{escape_glob(folder)}/")
    return found
