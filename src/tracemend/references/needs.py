"""Check OpenFastTrace's `Needs:`, by which an item asks for coverage by artifacts of some types."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import polars as pl

from tracemend.core.artifacts import Artifacts, is_whole_file, unqualified_ids
from tracemend.readers.project import LoadedInputs
from tracemend.readers.tools.base import OFT_ID, normalize_relation
from tracemend.references.citations import find_parent_links
from tracemend.references.commit_links import DeclaredLinks

NEEDS_SCHEMA = pl.Schema(dict.fromkeys(("id", "type", "state"), pl.String()))

# The usual types of documents. Any other that no item has is taken for one of code or tests.
_DOCUMENT_TYPES = ("feat", "req", "arch", "dsn", "uman", "oman")
_TEST_TYPES_BY_PATH = {
    "itest": re.compile(r"(?i:integration|itest)|IT\."),
    "stest": re.compile(r"(?i)system.?test|stest|e2e|end.?(?:2|to).?end"),
}


def find_needs(
    relations: Sequence[tuple[LoadedInputs, pl.DataFrame, DeclaredLinks]],
) -> pl.DataFrame:
    """Return each need of the sources, as `id`, `type` and `state`.

    Each relation comes with the links that count as coverage, and with its declared links. The
    state is `met`, `unmet` or `not given`. The last means that the inputs could not hold that
    type, while they could hold another that the item needs.

    An item that covers another and needs nothing ends its chain. It has a `met` row with no type.
    """
    needs = {id: types for loaded, *_ in relations for id, types in _read_needs(loaded.sources)}
    if not needs:
        return NEEDS_SCHEMA.to_frame()
    sides = [side for loaded, *_ in relations for side in (loaded.sources, loaded.targets)]
    item_types = {id: type for side in sides for id, type in _item_types(side)}
    document_types = {*_DOCUMENT_TYPES, *item_types.values()}

    covered: dict[str, set[str]] = defaultdict(set)
    given = set(item_types.values())
    for loaded, links, declared in relations:
        for child, parent in find_parent_links(loaded.sources).iter_rows():
            covered[parent].add(item_types.get(child, ""))
        given.update(declared.covered_types["type"])
        typed = links.select("source", "target", "relation").join(
            declared.covered_types, ["source", "target"], "left"
        )
        for source, target, relation, type in typed.iter_rows():
            in_code = [need for need in needs.get(source, ()) if need not in document_types]
            covered[source].add(
                type or item_types.get(target) or _infer_type(target, relation, in_code)
            )

    has_code = any(_has_code(loaded) for loaded, *_ in relations)
    rows: list[tuple[str, str | None, str]] = []
    for id, types in needs.items():
        checked = [t for t in types if t in given or (has_code and t not in document_types)]
        for type in types:
            state = "unmet" if type in (checked or types) else "not given"
            rows.append((id, type, "met" if type in covered[id] else state))
    covering = (
        id
        for loaded, *_ in relations
        for id in _items(loaded.sources).filter(pl.col("cites").list.len() > 0)["id"]
    )
    rows += [(id, None, "met") for id in dict.fromkeys(covering) if id not in needs]
    return pl.DataFrame(rows, NEEDS_SCHEMA, orient="row")


def _read_needs(sources: Artifacts) -> Iterator[tuple[str, list[str]]]:
    """Yield each item that needs something, with the types. OpenFastTrace skips rejected items."""
    for id, attributes in _items(sources).select("id", "attributes").iter_rows():
        fields = {field["name"]: field["value"] for field in attributes or ()}
        if fields.get("Needs") and fields.get("Status") != "rejected":
            yield id, list(dict.fromkeys(re.findall(r"[A-Za-z]+", fields["Needs"])))


def _item_types(side: Artifacts) -> Iterator[tuple[str, str]]:
    return _items(side).select("id", "type").iter_rows()


def _items(side: Artifacts) -> pl.DataFrame:
    is_item = unqualified_ids().str.contains(f"{OFT_ID}$") & pl.col("type").is_not_null()
    return side.table.filter(is_item, kind="document")


def _has_code(loaded: LoadedInputs) -> bool:
    """Whether a target is a file other than a page of documentation."""
    is_page = pl.col("id").str.contains(r"(?i)\.(?:md|markdown|rst|rest|txt|adoc|svg)$")
    return bool(loaded.targets.table.select((is_whole_file() & ~is_page).any()).item())


def _infer_type(target: str, relation: str | None, needed: Collection[str]) -> str:
    """Return the needed type that a link without one covers, such as an accepted link.

    One link meets one need. Among several kinds of test, the path decides.
    """
    is_test = relation == "verifies"
    fitting = [type for type in needed if (normalize_relation(type) == "verifies") == is_test]
    if len(fitting) == 1:
        return fitting[0]
    if not is_test:
        return "impl"
    return next(
        (type for type, path in _TEST_TYPES_BY_PATH.items() if path.search(target)), "utest"
    )
