"""The links that requirement tools and sheets hold, whichever end holds them."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.links import DECLARED
from tracemend.read.tools.items import FILE, KEYWORD
from tracemend.references.declared import Declarations
from tracemend.references.names import Names, dangling
from tracemend.references.roles import usual_relation


class _Side:
    def __init__(self, artifacts: Artifacts) -> None:
        self.names, self._table = Names(artifacts), artifacts.table
        # A path that is still as written was not found among the other side's files.
        self.cites: list[tuple[str, str | None, str, str | None]] = (
            artifacts.table.filter(pl.col("cites").list.len() > 0, kind="document")
            .select("collection", "cites", holder="id")
            .explode("cites")
            .unnest("cites")
            .filter(~pl.col("relation").is_in([FILE, KEYWORD]).fill_null(False))
            .select("holder", "collection", "id", "relation")
            .rows()
        )

    @cached_property
    def identities(self) -> dict[str, int]:
        """Equal for one document that was read on both sides."""
        same = pl.struct(unqualified_ids(), "title", "body").hash()
        return dict(self._table.select("id", same.alias("same")).iter_rows())


def find_cited(sources: Artifacts, targets: Artifacts) -> Declarations:
    left, right = _Side(sources), _Side(targets)
    upward = [(other, holder, how, holder) for holder, other, how in _across(right, left)]
    # Where one tree is given on both sides, a link would come out a second time, upside down.
    seen = {(right.identities[target], left.identities[source]) for source, target, *_ in upward}
    downward = [
        (holder, other, how, holder)
        for holder, other, how in _across(left, right)
        if (left.identities[holder], right.identities[other]) not in seen
    ]
    columns = dict.fromkeys(("source", "target", "relation", "holder"), pl.String)
    found = pl.DataFrame(upward + downward, columns, orient="row")
    linked = targets.table.filter(pl.col("id").is_in(found["target"].implode()))
    links = found.join(
        linked.select(target="id", usual=usual_relation()), "target", maintain_order="left"
    ).with_columns(
        relation=pl.coalesce("relation", "usual"),
        origin="link in " + pl.col("holder"),
        inherited=False,
    )
    cited = ((holder, name) for holder, _, name, _ in left.cites + right.cites)
    return Declarations(
        links.select(*DECLARED).sort(pl.col("relation") == "mentions", maintain_order=True),
        dangling(cited, left.names, right.names),
    )


def _across(own: _Side, other: _Side) -> Iterator[tuple[str, str, str | None]]:
    """Each of one side's cites that means a document of the other."""
    for holder, collection, name, relation in own.cites:
        if (found := other.names.find(name, collection)) is None:
            continue
        # Two files can both number from 1. A link then stays within its own.
        is_rival = own.names.has_as_written(name) or not other.names.has_as_written(name)
        nearer = own.names.find(name, collection) if is_rival else None
        is_another = nearer and own.identities[nearer] != other.identities[found]
        if not is_another and own.identities[holder] != other.identities[found]:
            yield holder, found, relation
