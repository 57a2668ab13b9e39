"""Find the files that hold a project's own requirements.

The readers say what a file holds. This module says which files are worth reading, and whether
their items are requirements of this project, or only look like them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.discovery.tree import Tree, folder_of, name_of, suffix_of
from tracemend.readers.documents.accounting import is_named_by_id
from tracemend.readers.documents.files import DocumentFile, FileContents
from tracemend.readers.documents.finder import REQUIREMENT_PREFIX
from tracemend.readers.documents.labels import SHALL, id_prefix
from tracemend.readers.documents.outline import Document, distinctive_ids, file_stem
from tracemend.readers.documents.purpose import (
    is_document,
    is_incidental,
    is_published,
    may_hold_items,
)
from tracemend.readers.documents.splitting import split_file
from tracemend.readers.tools.base import ToolFormat, detect_tool_by_start, detect_tool_by_text
from tracemend.references.changes import CHANGELOG_PATH

NAMED_FOR_REQUIREMENTS = re.compile(
    r"(?i)requirements?|anforderung|exigence|requisit|use[-_ ]?cases?"
    r"|(?<![a-z])(?:reqs?|s[ry]r?s|urs|[fp]rd|specs?|specifications?)(?![a-z])"
)
_PACKED = re.compile(r"(?i)\.(?:pdf|do[ct][xm]|xls[xm])$")  # their text cannot just be searched
_TABLE = re.compile(r"(?i)\.(?:csv|tsv|jsonl|ndjson|xls[xm])$")
_SAMPLE = re.compile(r"(?i)[\W_]*(?:example|sample|template)s?[\W_]*")
_OBLIGATION = re.compile(r"(?i)\b(?:shall|must)\b")
_WORD = re.compile(r"\w[\w~.-]*\w")
_CAPITAL_ID = re.compile(r"\b[A-Z][A-Z_.-][A-Za-z_.-]{0,40}\d[\w.-]{0,40}\b")
_MLX_ITEM = ".. item:: "

_MIN_STATEMENTS = 3
_MIN_OBLIGATION_SHARE = 0.8  # of the items of a file that shows no other sign of requirements
# A project may hold hundreds of data sheets, and a page of PDF is slow to read.
_MAX_UNNAMED_PACKED = 20


@dataclass(frozen=True, eq=False)
class RequirementFile:
    """A file with items, or a specification without ids."""

    path: str
    format: str
    items: Sequence[Document]
    tool: ToolFormat | None = None
    has_ids: bool = True
    is_among_tests: bool = False

    @cached_property
    def ids(self) -> set[str]:
        return {item.id for item in self.items}

    @cached_property
    def cited(self) -> list[set[str]]:
        """For each item, the words that may be the ids of those that it is linked to."""
        return [
            {citation.id for citation in item.cites if citation.relation != "mentions"}
            | set(() if self.tool else _WORD.findall(item.body))
            for item in self.items
        ]

    @cached_property
    def series(self) -> str:
        """What most of its ids start with, such as `SYS-REQ`, or else its items' type."""
        families = distinctive_ids(self.ids)
        names = (families.get(item.id) or item.type or "" for item in self.items)
        return Counter(names).most_common(1)[0][0]

    @property
    def may_be_copy(self) -> bool:
        """Whether its format is one that is often made from other files."""
        is_export = bool(self.tool and self.tool.is_export)
        return is_export or is_published(self.path) or bool(_TABLE.search(self.path))

    @property
    def name_strength(self) -> int:
        """How clearly its path says that it defines requirements, from 0 for a README to 3."""
        if NAMED_FOR_REQUIREMENTS.search(name_of(self.path)):
            return 3
        if self.tool or NAMED_FOR_REQUIREMENTS.search(name_of(folder_of(self.path))):
            return 2
        return 0 if is_incidental(self.path) else 1

    def restates(self, other: "RequirementFile") -> bool:
        """Whether the ids that it shares with another file mean the same requirements.

        If not, both files are read, and `check` reports the repeated ids.
        """
        if suffix_of(self.path) != suffix_of(other.path) and (
            self.may_be_copy or file_stem(self.path) == file_stem(other.path)
        ):
            return True
        if other.tool and not self.tool:
            return True
        if self.name_strength < 2 and self.name_strength < other.name_strength:
            return True
        shared = self.ids & other.ids
        return 2 * sum(self._words[id] == other._words[id] for id in shared) > len(shared)

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        return {item.id: _WORD.findall(f"{item.title} {item.body}") for item in self.items}


@dataclass
class FoundRequirements:
    """The files of requirements, and what was passed over."""

    files: list[RequirementFile] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # files that look alike, with the reason
    damaged: dict[str, str] = field(default_factory=dict)  # with the reader's message
    unopened: list[str] = field(default_factory=list)

    @property
    def ids(self) -> set[str]:
        return {id for file in self.files for id in file.ids}


def find_requirement_files(tree: Tree, other_inputs: Collection[str]) -> FoundRequirements:
    """Find the requirements among a project's files, apart from `other_inputs`."""
    return _Search(tree, other_inputs).run()


def states_obligations(tree: Tree, path: str) -> bool:
    """Whether a text says "shall", so that `check` should account for it among requirements."""
    return is_document(path) and " shall " in tree.read_rough_text(path)


class _Search:
    def __init__(self, tree: Tree, other_inputs: Collection[str]) -> None:
        self._tree, self._found = tree, FoundRequirements()
        self._read_files: dict[str, RequirementFile | None] = {}
        self._candidates = [
            path
            for path in tree.own_files
            if may_hold_items(path)
            and path not in other_inputs
            and not re.search(CHANGELOG_PATH, path)
        ]

    def run(self) -> FoundRequirements:
        outside_tests = [p for p in self._candidates if not self._tree.place(p).test_folder]
        texts = [p for p in outside_tests if not _PACKED.search(p) and self._is_promising(p)]
        packed = self._choose_packed([path for path in outside_tests if _PACKED.search(path)])
        files = [file for path in texts + packed if (file := self._read(path))]
        self._accept(file for file in files if file.has_ids and _holds_requirements(file))
        self._accept(self._find_one_per_file(outside_tests))
        if self._found.files:
            self._accept(self._find_linked())
        else:
            self._accept(file for file in files if not file.has_ids)
        taken = {file.path for file in self._found.files}
        for file in files:
            if file.path not in taken:
                reason = "its items do not read like this project's requirements"
                self._found.left_out.setdefault(
                    file.path, reason if file.has_ids else "it has no ids"
                )
        return self._found

    def _accept(self, files: Iterable[RequirementFile]) -> None:
        """Add the files, but no template, and no copy or summary of what is already there."""
        owners = {id: file for file in self._found.files for id in file.ids}
        # A tool's own files come first, since pages are published from them.
        for file in sorted(
            files, key=lambda f: (f.may_be_copy, not f.tool, -f.name_strength, -len(f.ids))
        ):
            repeated = Counter(owners[id] for id in file.ids if id in owners)
            restated = sum(count for owner, count in repeated.items() if file.restates(owner))
            if _is_sample(file.path):
                self._found.left_out[file.path] = "its name says that it is only a sample"
            elif 2 * restated > len(file.ids):
                self._found.left_out[file.path] = f"it repeats {repeated.most_common(1)[0][0].path}"
            else:
                self._found.files.append(file)
                owners |= dict.fromkeys(file.ids - owners.keys(), file)

    def _is_promising(self, path: str) -> bool:
        """Tell quickly whether a text may hold requirements. Parsing every page takes too long."""
        location = self._tree.root / path
        if detect_tool_by_start(location, self._tree.read_start(path, 2000)):
            return True
        if suffix_of(path).lower() in (".json", ".xml"):
            return False
        text = self._tree.read_rough_text(path).replace("\\_", "_")  # as Markdown escapes it
        if detect_tool_by_text(location, text) or _MLX_ITEM in text:
            return True
        if not is_document(path):
            return False
        if NAMED_FOR_REQUIREMENTS.search(path):
            return True
        families = Counter(distinctive_ids(_CAPITAL_ID.findall(text)).values())
        if any(REQUIREMENT_PREFIX.fullmatch(id_prefix(family)) for family in families):
            return True
        longest_series = max(families.values(), default=0)
        return longest_series >= _MIN_STATEMENTS <= len(_OBLIGATION.findall(text))

    def _choose_packed(self, paths: Sequence[str]) -> list[str]:
        """Choose the Word, Excel and PDF files to open: all with a telling name, and a few more."""
        named = [path for path in paths if NAMED_FOR_REQUIREMENTS.search(path)]
        others = sorted(set(paths) - set(named), key=lambda p: (is_published(p), p.count("/"), p))
        small = [
            path
            for path in others
            if not is_published(path)
            or (self._tree.root / path).stat().st_size < limits.TEXT_IN_FOLDER
        ]
        opened = small[:_MAX_UNNAMED_PACKED]
        self._found.unopened = sorted(set(others) - set(opened))
        return named + opened

    def _find_one_per_file(self, paths: Sequence[str]) -> Iterator[RequirementFile]:
        """Yield the files of folders in which each is one requirement, as `UC-12.md` is."""
        taken = {file.path for file in self._found.files}
        by_folder = defaultdict(list)
        for path in paths:
            if is_document(path) and is_named_by_id(path) and path not in taken:
                by_folder[folder_of(path)].append(path)
        for folder, members in by_folder.items():
            is_named = NAMED_FOR_REQUIREMENTS.search(name_of(folder))
            for path in members:
                prefix = id_prefix(name_of(path))
                is_likely = REQUIREMENT_PREFIX.fullmatch(prefix) or (is_named and prefix != "RFC")
                if len(members) > 1 and is_likely and (contents := self._split(path)):
                    items = [each._replace(id=file_stem(path)) for each in contents.documents[:1]]
                    yield RequirementFile(path, contents.format, items)

    def _find_linked(self) -> Iterator[RequirementFile]:
        """Yield the files of other series whose items are linked with the requirements.

        Risks and test cases are found in this way, the latter also in a folder of tests.
        """
        taken = {file.path for file in self._found.files}
        series = {file.series for file in self._found.files}
        known = set(distinctive_ids(self._found.ids))
        cited = {c.id for file in self._found.files for item in file.items for c in item.cites}
        wanted = known | set(distinctive_ids(cited))
        others = [p for p in self._candidates if p not in taken and p not in self._found.left_out]
        naming = {path for path in others if wanted and self._may_name(path, wanted)}
        # Where each item is a file, those without links belong to the others in their folder.
        folders = {folder_of(path) for path in naming if is_named_by_id(path)}
        naming |= {path for path in others if folder_of(path) in folders and is_named_by_id(path)}
        by_series = defaultdict(list)
        for file in filter(None, map(self._read, sorted(naming))):
            if file.has_ids and file.series not in series and _is_one_series(file):
                by_series[folder_of(file.path), file.series].append(file)
        for files in by_series.values():
            are_linked = [
                item.id in cited or not known.isdisjoint(words)
                for file in files
                for item, words in zip(file.items, file.cited, strict=True)
            ]
            # In prose, a file with one item is a note, such as a decision record.
            is_list = any(file.tool or len(file.items) > 1 for file in files)
            if is_list and 2 * sum(are_linked) >= len(are_linked):
                yield from files

    def _may_name(self, path: str, ids: set[str]) -> bool:
        if path in self._read_files or _PACKED.search(path):
            return path in self._read_files
        words = _WORD.findall(self._tree.read_rough_text(path))
        return not ids.isdisjoint([file_stem(path), *words])

    def _read(self, path: str) -> RequirementFile | None:
        if path not in self._read_files:
            self._read_files[path] = self._read_anew(path)
        return self._read_files[path]

    def _read_anew(self, path: str) -> RequirementFile | None:
        contents = self._split(path)
        if not contents or not contents.documents:
            return None
        if [item.id for item in contents.documents] != [path]:
            return RequirementFile(
                path,
                contents.format,
                contents.documents,
                contents.tool,
                is_among_tests=bool(self._tree.place(path).test_folder),
            )
        # Many a protocol or file format has a "spec", and says "must" in it.
        name, text = name_of(path), contents.documents[0].body
        statements = (_OBLIGATION if "requirement" in name.lower() else SHALL).findall(text)
        if not NAMED_FOR_REQUIREMENTS.search(name) or len(statements) < _MIN_STATEMENTS:
            return None
        contents = self._split(path, is_explicit=True) or contents  # which divides it by heading
        return RequirementFile(path, contents.format, contents.documents, has_ids=False)

    def _split(self, path: str, *, is_explicit: bool = False) -> FileContents | None:
        location = self._tree.root / path
        if self._tree.is_own_output(path):
            return None
        file = DocumentFile(
            path=location,
            name=path,
            split="auto",
            is_explicit=is_explicit,
            skipped=Counter(),
            columns={},
            reads_tools=True,
            unread=[],
            encoding=None,
            may_be_large=True,
        )
        try:
            contents = split_file(file)
        except (InputError, OSError) as error:
            contents, problem = None, str(error)
        else:
            is_empty = not (contents and contents.documents)
            problem = f"{location}: {file.unread[0].reason}" if is_empty and file.unread else ""
        is_meant = NAMED_FOR_REQUIREMENTS.search(path) or detect_tool_by_start(location, b"")
        if problem and is_meant and not self._tree.place(path).test_folder:
            self._found.damaged[path] = problem
        return contents


def _is_sample(path: str) -> bool:
    """Tell `requirements_template.md` or `templates/srs.md` from `sample_rate_requirements.md`."""
    names = NAMED_FOR_REQUIREMENTS.sub("", file_stem(path)), name_of(folder_of(path))
    return any(map(_SAMPLE.fullmatch, names))


def _holds_requirements(file: RequirementFile) -> bool:
    """Tell requirements from other things with ids, such as tickets, references or data."""
    if file.tool or file.format.endswith("by item"):
        return True
    obligations = sum(bool(_OBLIGATION.search(f"{i.title} {i.body}")) for i in file.items)
    is_binding = obligations >= max(_MIN_OBLIGATION_SHARE * len(file.items), _MIN_STATEMENTS)
    if NAMED_FOR_REQUIREMENTS.search(name_of(file.path)):
        return bool(obligations or _is_one_series(file) or re.search("(?i)req", name_of(file.path)))
    has_prefix = REQUIREMENT_PREFIX.fullmatch(id_prefix(file.series))
    is_in_named_folder = obligations and NAMED_FOR_REQUIREMENTS.search(
        name_of(folder_of(file.path))
    )
    return _is_one_series(file) and bool(has_prefix or is_binding or is_in_named_folder)


def _is_one_series(file: RequirementFile) -> bool:
    """Whether most ids belong to a series, unlike the labels of a bibliography."""
    sizes = Counter(map(id_prefix, distinctive_ids(file.ids))).values()
    return 2 * sum(size for size in sizes if size > 1 or len(file.ids) == 1) > len(file.ids)
