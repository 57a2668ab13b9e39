"""Look at a project, and decide what its config will say."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.discovery.code import TESTS, find_code_levels
from tracemend.discovery.hierarchy import Group, Hierarchy
from tracemend.discovery.history import History, ProposedRule, propose_rules, read_latest_commits
from tracemend.discovery.levels import TOOL_SUFFIXES, Level, ProposedRelation, choose_globs
from tracemend.discovery.reports import find_reports
from tracemend.discovery.requirements import (
    NAMED_FOR_REQUIREMENTS,
    FoundRequirements,
    find_requirement_files,
    states_obligations,
)
from tracemend.discovery.trackers import (
    Tracker,
    find_exports,
    find_live_trackers,
    measure_citing,
)
from tracemend.discovery.tree import (
    Aside,
    Tree,
    common_folder,
    folder_of,
    is_within,
    is_writable,
    name_of,
    suffix_of,
)
from tracemend.output.terminal import format_count
from tracemend.readers.documents.accounting import is_named_by_id
from tracemend.readers.documents.outline import distinctive_ids
from tracemend.readers.documents.purpose import is_document, is_incidental
from tracemend.readers.git.repository import find_work_tree
from tracemend.readers.tools.base import detect_tool_by_start
from tracemend.references.requirement_ids import find_word_ids

_MIN_EXPORTED_ISSUES = 3  # a smaller export is a stray file, and not the project's tracker


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that was found. A project without requirements has no levels, only its history."""

    levels: Sequence[Level]  # of documents
    relations: Sequence[ProposedRelation]
    reports: Sequence[str]
    history: History | None
    clone: str  # the path from the project's folder to the top of its clone
    trackers: Sequence[Tracker]
    other_trackers: Sequence[Tracker]
    rules: Sequence[ProposedRule]
    left_out: Mapping[str, str]  # what might be taken for requirements or issues, with the reason

    @property
    def traces_issues(self) -> bool:
        """Whether issues and commits are in use.

        Beside requirements a live tracker is only offered, as every command would download it.
        """
        has_export = any(not tracker.is_live for tracker in self.trackers)
        return self.history is not None and (has_export or not self.levels)

    @property
    def uses_commits(self) -> bool:
        return self.traces_issues or any(each.target == "commits" for each in self.relations)

    @property
    def has_gaps(self) -> bool:
        """Whether `check` is likely to fail today."""
        if any(relation.has_gaps for relation in self.relations):
            return True
        if self.history is None or not self.traces_issues:
            return False
        return measure_citing(self.history, self.trackers) < 1


def make_plan(root: Path) -> Plan:
    """Find a project's requirements, code, tests, test reports, tracker and housekeeping."""
    tree, top = Tree(root), find_work_tree(root)
    history = read_latest_commits(top) if top else None
    exports = find_exports(tree)
    export_paths = [tracker.location for tracker in (*exports.chosen, *exports.others)]
    export_paths += exports.damaged
    export_files = {path for path in tree.files if any(is_within(path, p) for p in export_paths)}
    found = find_requirement_files(tree, export_files)
    levels, relations = _plan_levels(tree, found, export_files) if found.files else ([], [])
    if levels and not relations and history:
        comment = "There is no code here, so each requirement needs a commit that names it."
        relations = [ProposedRelation(levels[0].name, "commits", "source", comment, has_gaps=True)]
    if not (relations or history):
        lacking = "nothing to link its requirements to" if levels else "no requirements"
        raise InputError(f"{root}: it has no git history, and {lacking}; give a project's folder")
    trackers, others = exports.chosen, exports.others
    if top and history:
        live = find_live_trackers(tree, top, history, found.ids)
        if live.chosen and sum(len(export.ids) for export in trackers) < _MIN_EXPORTED_ISSUES:
            trackers, others = live.chosen, [*trackers, *others, *live.others]
        else:
            others = [*others, *live.chosen, *live.others]
    unreadable = {
        path: f"it cannot be read: {message.rpartition(path)[2].lstrip(',: ')}"
        for path, message in (found.damaged | exports.damaged).items()
    }
    return Plan(
        levels=levels,
        relations=relations,
        reports=find_reports(tree) if any(level.name == TESTS for level in levels) else [],
        history=history,
        clone=Path(os.path.relpath(top or root, root.resolve())).as_posix(),
        trackers=trackers,
        other_trackers=others,
        rules=propose_rules(history) if history else [],
        left_out=unreadable | found.left_out | dict(_list_unsearched(tree, found)),
    )


def _plan_levels(
    tree: Tree, found: FoundRequirements, export_files: Collection[str]
) -> tuple[list[Level], list[ProposedRelation]]:
    taken = {file.path for file in found.files}
    # Other ids, such as `12` or `login`, would be found in any code.
    ids = {id for id in found.ids if "~" in id or "." in id.strip("0123456789.")}
    ids.update(distinctive_ids(found.ids), find_word_ids(found.ids))
    code_levels = find_code_levels(tree, ids, taken)
    hierarchy = Hierarchy(found.files, has_code=bool(code_levels))
    code_files = [path for code in code_levels for path in code.level.files]
    bases = _choose_bases(hierarchy.groups, code_files)
    foreign = {*taken, *code_files, *export_files, *found.left_out}
    owners = _choose_folder_owners(hierarchy.groups)
    levels = [
        _make_level(tree, group, base, found, foreign, owners[group.name])
        for group, base in zip(hierarchy.groups, bases, strict=True)
    ]
    return levels + [code.level for code in code_levels], hierarchy.relate(code_levels)


def _choose_bases(groups: Sequence[Group], code_files: Sequence[str]) -> list[str]:
    """Return the folder that each level names: its own if that is safe, or else the project's.

    The readers leave all of a level's folder out of a level above it, whatever the globs say.
    """
    paths = [[file.path for file in group.files] for group in groups]
    bases = [base if is_writable(base) else "" for base in map(common_folder, paths)]

    def hides_files(base: str) -> bool:
        levels = [("", code_files), *zip(bases, paths, strict=True)]
        outer = (files for other, files in levels if not is_within(other, base))
        return any(is_within(path, base) for files in outer for path in files)

    # A level that moves to the project's folder may now have files within another's.
    while any(map(hides_files, bases)):
        bases = ["" if hides_files(base) else base for base in bases]
    return bases


def _choose_folder_owners(groups: Sequence[Group]) -> dict[str, set[str]]:
    """Return, by level, the folders whose later files it takes, so that none goes unchecked.

    A folder for requirements belongs to the level with most files in it, or to the lowest of those.
    """
    counts = {group.name: Counter(folder_of(file.path) for file in group.files) for group in groups}
    paths = [file.path for group in groups for file in group.files]
    folders = {
        folder_of(path)
        for path in paths
        if path.endswith(TOOL_SUFFIXES) or NAMED_FOR_REQUIREMENTS.search(name_of(folder_of(path)))
    }
    owners: dict[str, set[str]] = {name: set() for name in counts}
    for folder in folders:
        owners[max(reversed(counts), key=lambda name: counts[name][folder])].add(folder)
    return owners


def _make_level(
    tree: Tree,
    group: Group,
    base: str,
    found: FoundRequirements,
    foreign: Collection[str],
    own_folders: Collection[str],
) -> Level:
    """Describe a level by its files' names, or by globs that also take later files like them."""
    files = [file.path for file in group.files]
    by_name = Level(group.name, _describe(group), files, files)
    can_be_named = all(map(is_writable, files))
    if can_be_named and not group.files[0].has_ids:
        return by_name  # only a file that is given by name is divided by its headings
    own, suffixes = set(files), set(map(suffix_of, files))
    beside = (p for p in tree.files if suffix_of(p) in suffixes and is_within(p, base))
    unwanted = [
        path
        for path in beside
        if path not in own and (path in foreign or not _may_stay(tree, path, found))
    ]
    include, exclude = choose_globs(base, own, unwanted, own_folders)
    # One page says nothing of the pages that will be written beside it.
    if can_be_named and len(files) == 1 and not (own_folders and "*" in include[0]):
        return by_name
    return replace(by_name, paths=[base], include=include, exclude=exclude)


def _may_stay(tree: Tree, path: str, found: FoundRequirements) -> bool:
    """Whether a file without requirements may stay among them.

    One that may have some must stay, so that `check` reports what it cannot read.
    """
    place = tree.place(path)
    if place.aside or (place.test_folder and not is_named_by_id(path)):
        return False
    is_harmless = is_incidental(path) or path.endswith(TOOL_SUFFIXES) or is_named_by_id(path)
    return is_harmless or path in found.damaged or states_obligations(tree, path)


def _describe(group: Group) -> str:
    files = [file.path for file in group.files]
    formats = ", ".join(sorted({file.format.partition(" by ")[0] for file in group.files}))
    count = format_count(len(group.ids), "test case" if group.is_tests else "requirement")
    place = files[0] if len(files) == 1 else format_count(len(files), "file")
    if len(files) > 1 and (folder := common_folder(files)):
        place += f" in {folder}"
    return f"{count} ({formats}) in {place}"


def _list_unsearched(tree: Tree, found: FoundRequirements) -> Iterator[tuple[str, str]]:
    """Yield what was not read although it may hold requirements, with the reason."""
    taken = {file.path for file in found.files}
    counts: Counter[tuple[str, Aside]] = Counter()
    for path in tree.files:
        place = tree.place(path)
        if path in taken or not (folder := place.test_folder or place.aside_folder):
            continue
        is_prose = is_document(path) and suffix_of(path) != ".txt"  # pip has a requirements.txt
        is_named = is_prose and NAMED_FOR_REQUIREMENTS.search(name_of(path))
        if detect_tool_by_start(Path(path), b"") or (is_named and not place.test_folder):
            kind = Aside.FIXTURES if place.test_folder or not place.aside else place.aside
            counts[folder, kind] += 1
    for (folder, kind), count in counts.items():
        yield f"{folder}/", f"{format_count(count, 'file')} like requirements, among {kind.value}"
    if found.unopened:
        more = f" and {len(found.unopened) - 1:,} more" if len(found.unopened) > 1 else ""
        yield f"{found.unopened[0]}{more}", "not opened, as nothing in the name says requirements"
