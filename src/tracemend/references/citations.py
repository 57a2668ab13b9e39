"""Find the links that a requirement tool's items and a sheet's rows hold as data."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts, unqualified_ids
from tracemend.readers.code.index import SEPARATOR
from tracemend.readers.tools.base import CITES_CHILD, CITES_FILE, CITES_KEYWORD, CITES_MISSING_FILE
from tracemend.references.commit_links import DANGLING_SCHEMA, DeclaredLinks
from tracemend.references.ends import LinkEnds
from tracemend.references.requirement_ids import NameIndex, find_dangling

_PARENT_SCHEMA = pl.Schema({"child": pl.String(), "parent": pl.String()})


class _Citation(NamedTuple):
    citing: str
    collection: str | None
    name: str  # as it is written
    relation: str | None


def find_citation_links(
    sources: Artifacts, targets: Artifacts, ends: LinkEnds | None = None
) -> DeclaredLinks:
    """Return the links between the sides, on whichever of them they are written."""
    ends = ends or LinkEnds(targets)
    left, right = _CitationIndex(sources), _CitationIndex(targets)
    upward = [(other, citing, how, citing) for citing, other, how in right.resolve(left)]
    # Where one tree is given on both sides, a link would come out a second time, upside down.
    seen = {(right.identities[target], left.identities[source]) for source, target, *_ in upward}
    downward = [
        (citing, other, how, citing)
        for citing, other, how in left.resolve(right)
        if (left.identities[citing], right.identities[other]) not in seen
    ]
    missing = [*left.missing_files]
    for citation, file, function in _cited_functions(left, right, ends):
        found = ends.find(file, function)
        downward += [(citation.citing, end, citation.relation, citation.citing) for end in found]
        missing += [] if found else [(citation.citing, citation.name)]
    rows = [
        (source, target, None if how == CITES_CHILD else how, f"link in {citing}", False)
        for source, target, how, citing in upward + downward
    ]
    cited = (
        (citation.citing, name)
        for own, other in ((left, right), (right, left))
        for citation, name in own.cited_names(other)
    )
    dangling = find_dangling(cited, left.names, right.names)
    return DeclaredLinks(
        ends.with_relations(pl.DataFrame(rows, DECLARED_SCHEMA, orient="row")),
        pl.concat([dangling, pl.DataFrame(missing, DANGLING_SCHEMA, orient="row")]),
    )


def find_parent_links(side: Artifacts) -> pl.DataFrame:
    """Return the `child` and `parent` of each link among one side's items, but for mentions."""
    index = _CitationIndex(side)
    pairs = [
        (cited, citation.citing) if citation.relation == CITES_CHILD else (citation.citing, cited)
        for citation, name in index.cited_names(index)
        if citation.relation != "mentions"
        and (cited := index.names.find(name, citation.collection))
        and cited != citation.citing
    ]
    return pl.DataFrame(pairs, _PARENT_SCHEMA, orient="row").unique(maintain_order=True)


class _CitationIndex:
    """One side's citations, and its artifacts by name."""

    def __init__(self, artifacts: Artifacts) -> None:
        self.names, self._table = NameIndex(artifacts), artifacts.table
        rows = (
            artifacts.table.filter(pl.col("cites").list.len() > 0, kind="document")
            .select("collection", "cites", citing="id")
            .explode("cites")
            .unnest("cites")
            .select("citing", "collection", "id", "relation")
        )
        self.missing_files = rows.filter(relation=CITES_MISSING_FILE).select("citing", "id").rows()
        # A path that is still as written was not found among the other side's files.
        is_path = pl.col("relation").is_in([CITES_FILE, CITES_KEYWORD, CITES_MISSING_FILE])
        self.citations = list(map(_Citation._make, rows.remove(is_path).iter_rows()))

    @cached_property
    def identities(self) -> dict[str, int]:
        """A hash for each id, equal for one document that was read on both sides."""
        same = pl.struct(unqualified_ids(), "title", "body").hash()
        return dict(self._table.select("id", same.alias("same")).iter_rows())

    def cited_names(self, other: "_CitationIndex") -> Iterator[tuple[_Citation, str]]:
        """Yield each citation with its name, or with each of the other side's in its range."""
        for citation in self.citations:
            for name in other.names.expand(citation.name):
                yield citation, name

    def resolve(self, other: "_CitationIndex") -> Iterator[tuple[str, str, str | None]]:
        """Yield citing id, cited id and relation for each citation of the other side."""
        for (citing, collection, _, relation), name in self.cited_names(other):
            if (found := other.names.find(name, collection)) is None:
                continue
            # Two files can both number from 1. A link then stays within its own.
            may_be_own = self.names.has_exact(name) or not other.names.has_exact(name)
            own_match = self.names.find(name, collection) if may_be_own else None
            is_another = own_match and self.identities[own_match] != other.identities[found]
            if not is_another and self.identities[citing] != other.identities[found]:
                yield citing, found, relation


def _cited_functions(
    sources: _CitationIndex, targets: _CitationIndex, ends: LinkEnds
) -> list[tuple[_Citation, str, str]]:
    """Return each citation of a function in the targets, with the file's id and the name."""
    found = []
    for citation in sources.citations:
        path, _, function = citation.name.partition(SEPARATOR)
        is_function = function and not targets.names.has_exact(citation.name)
        if is_function and (file := targets.names.find(path, citation.collection)):
            found.append((citation, file, function))
    ends.load(file for _, file, _ in found)
    return found
