"""Arrange the files of requirements in levels, and relate those to each other and to the code."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from tracemend.core.artifacts import RequiredSide
from tracemend.discovery.code import CODE, TESTS, CodeLevel
from tracemend.discovery.levels import ProposedRelation
from tracemend.discovery.requirements import RequirementFile
from tracemend.readers.tools.base import CITES_CHILD, CITES_FILE
from tracemend.references.requirement_ids import TEST_TYPE

# The usual names of levels, from the top down. They order the series that no link orders.
_USUAL_ORDER = [
    re.compile(rf"(?i)(?<![a-z])(?:{words})s?(?![a-z])")
    for words in (
        "risk|hazard|haz",
        "stakeholder|customer|user|urs|feature|feat",
        "system|sys|syrs?|sss|high[-_ ]level|hlr",
        "software|swr?|swrs|srs",
        "low[-_ ]level|llr|design|dsn|sdd",
    )
]
_RISKS = 0  # their place in that order
_RESERVED_NAMES = (CODE, TESTS, "issues", "commits", "sources", "targets", "id")
# How many of a level's items must have links, for those to be the project's practice.
_MIN_LINKED_SHARE, _MIN_LINKED_SHARE_ABOVE_LOWEST = 0.1, 0.25

_Series: TypeAlias = Mapping[str, Sequence[RequirementFile]]


@dataclass(frozen=True, eq=False)
class Group:
    """The files of one level of requirements, or of test cases."""

    name: str
    files: Sequence[RequirementFile]
    is_tests: bool = False
    is_lowest: bool = False  # no other requirements refine these

    @cached_property
    def ids(self) -> set[str]:
        return {id for file in self.files for id in file.ids}

    def is_usually_in(self, linked: set[str]) -> bool:
        """Whether so many items are among the linked ones that it is no accident."""
        least = _MIN_LINKED_SHARE if self.is_lowest else _MIN_LINKED_SHARE_ABOVE_LOWEST
        return len(self.ids & linked) >= least * len(self.ids)


class Hierarchy:
    """The levels of requirements, from the top down."""

    def __init__(self, files: Sequence[RequirementFile], *, has_code: bool) -> None:
        self._links = set(_list_links(files))
        series: dict[str, list[RequirementFile]] = defaultdict(list)
        for file in files:
            series[file.series].append(file)
        tests = {file.series for file in files if file.is_among_tests}
        tests |= {name for name in series if re.search(TEST_TYPE, name)}
        if tests == series.keys():
            tests = set()
        others = {name: own for name, own in series.items() if name not in tests}
        layers = _order_by_links(others, self._links) or _order_by_names(others)
        rest = [name for name in others if not any(name in layer for layer in layers)]
        if rest and layers and not has_code:  # they could not be in any relation of their own
            layers[-1] += rest
            rest = []
        self._chain = len(layers)
        self.groups: list[Group] = []
        for number, names in enumerate(filter(None, [*layers, rest, sorted(tests)]), 1):
            members = [file for name in names for file in series[name]]
            is_tests = names[0] in tests
            name = "test-cases" if is_tests else _name_level(members) if layers else "requirements"
            if names is rest and layers and len(names) > 1:
                name = "other-requirements"
            while name in (*_RESERVED_NAMES, *(group.name for group in self.groups)):
                name += "-items"
            is_lowest = number >= len(layers) and not is_tests
            self.groups.append(Group(name, members, is_tests, is_lowest))

    def relate(self, code_levels: Sequence[CodeLevel]) -> list[ProposedRelation]:
        """Propose the relations in which every level takes part."""
        chain = self.groups[: self._chain]
        relations = list(map(self._relate_groups, chain, chain[1:]))
        requirements = [group for group in self.groups if not group.is_tests]
        for cases in (group for group in self.groups if group.is_tests):
            verified = {id for pair in self._links if not cases.ids.isdisjoint(pair) for id in pair}
            relations += self._relate_to_work(requirements, cases.name, "verifies", verified)
        for code in code_levels:
            name = "implements" if code.level.name == CODE else "verifies"
            groups = self.groups if code.level.name == TESTS else requirements
            linked = code.named_ids | _find_citing(groups, code.level.files)
            related = {level for each in relations for level in (each.source, each.target)}
            alone = [group for group in requirements if group.name not in related]
            relations += self._relate_to_work(groups, code.level.name, name, linked, alone)
        return relations

    def _relate_groups(self, upper: Group, lower: Group) -> ProposedRelation:
        pairs = [(a, b) for a, b in self._links if a in upper.ids and b in lower.ids]
        refined = len({parent for parent, _ in pairs}) / len(upper.ids)
        derived = len({child for _, child in pairs}) / len(lower.ids)
        # Where few items of one side are linked, the project does not mean all to be.
        required: RequiredSide = "both"
        if min(refined, derived) < 0.5 <= max(refined, derived):
            required = "source" if refined > derived else "target"
        if _usual_rank(upper.files[0].series, upper.files) == _RISKS:
            required = "source"  # not every requirement controls a risk
        comments = {
            "both": "Each item of either level needs a link to the other.",
            "source": f"Each item of {upper.name} needs a link to {lower.name}.",
            "target": f"Each item of {lower.name} needs a parent in {upper.name}.",
        }
        shares = {"both": min(refined, derived), "source": refined, "target": derived}
        return ProposedRelation(
            upper.name, lower.name, required, comments[required], has_gaps=shares[required] < 1
        )

    @staticmethod
    def _relate_to_work(
        groups: Sequence[Group],
        target: str,
        name: str,
        linked: set[str],
        alone: Sequence[Group] = (),
    ) -> Iterator[ProposedRelation]:
        """Relate code or tests to the levels that they are linked with, or else to the lowest."""
        chosen = [group for group in groups if group.is_usually_in(linked)]
        need = "code that implements it" if name == "implements" else "a test that verifies it"
        for group in groups:
            if group in chosen or group in alone or (group.is_lowest and not chosen):
                comment = f"Each item of {group.name} needs {need}."
                has_gaps = not group.ids <= linked
                yield ProposedRelation(group.name, target, "source", comment, name, has_gaps)


def _list_links(files: Sequence[RequirementFile]) -> Iterator[tuple[str, str]]:
    """Yield the ids of the parent and the child of each link between two items."""
    ids = {id for file in files for id in file.ids}
    for file in files:
        for item, cited in zip(file.items, file.cited, strict=True):
            children = {citation.id for citation in item.cites if citation.relation == CITES_CHILD}
            for other in (cited & ids) - {item.id}:
                yield (item.id, other) if other in children else (other, item.id)


def _find_citing(groups: Sequence[Group], files: Collection[str]) -> set[str]:
    """Return the ids of the items that name one of these files themselves."""
    paths = set(files)
    return {
        item.id
        for group in groups
        for file in group.files
        for item in file.items
        if any(c.relation == CITES_FILE and c.id.partition("::")[0] in paths for c in item.cites)
    }


def _order_by_links(series: _Series, links: Collection[tuple[str, str]]) -> list[list[str]]:
    """Put the linked series into layers, with each parent one above its child.

    The strongest links are followed first, so a stray one cannot move a series.
    """
    owners = {id: name for name, files in series.items() for file in files for id in file.ids}
    counts = Counter((owners[a], owners[b]) for a, b in links if a in owners and b in owners)
    sizes = Counter(owners.values())
    ranks = {name: _usual_rank(name, files) for name, files in series.items()}
    edges = []
    for (parent, child), count in sorted(counts.items(), key=lambda edge: (-edge[1], edge[0])):
        if parent != child and count >= _MIN_LINKED_SHARE * min(sizes[parent], sizes[child]):
            # A sheet of risks lists the requirements below them, in a column that has no direction.
            is_reversed = ranks[child] == _RISKS != ranks[parent]
            edges.append((child, parent) if is_reversed else (parent, child))
    depths: dict[str, int] = {}
    while edges:
        parent, child = next((e for e in edges if not depths.keys().isdisjoint(e)), edges[0])
        edges.remove((parent, child))
        depths.setdefault(parent, depths.get(child, 1) - 1)
        depths.setdefault(child, depths[parent] + 1)
    return _to_layers(depths)


def _order_by_names(series: _Series) -> list[list[str]]:
    ranks = {name: _usual_rank(name, files) for name, files in series.items()}
    # A few telling names among many are chance, as is the `system` of `file_system.md`.
    if None in ranks.values():
        return []
    layers = _to_layers({name: rank for name, rank in ranks.items() if rank is not None})
    return layers if len(layers) > 1 else []


def _usual_rank(series: str, files: Sequence[RequirementFile]) -> int | None:
    """Return the place in the usual order that a series' name gives it, or else its file's."""
    for text in (series, files[0].path):
        for rank, words in enumerate(_USUAL_ORDER):
            if words.search(text):
                return rank
    return None


def _to_layers(depths: Mapping[str, int]) -> list[list[str]]:
    return [
        sorted(name for name in depths if depths[name] == depth)
        for depth in sorted(set(depths.values()))
    ]


def _name_level(files: Sequence[RequirementFile]) -> str:
    """Name a level after the series that has the most items in it."""
    sizes = Counter(file.series for file in files for _ in file.items)
    words = re.findall(r"[A-Z]*[a-z0-9]+|[A-Z]+", sizes.most_common(1)[0][0])
    return "-".join(words).lower() or "requirements"
