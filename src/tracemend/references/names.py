"""The names of artifacts, and which missing names are certainly mistakes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import polars as pl

from tracemend.core.artifacts import Artifacts, is_whole_file, unqualified_ids
from tracemend.read.documents.ids import file_id
from tracemend.read.tools.items import ALIASES
from tracemend.references.declared import DANGLING

# What a series of ids has in common: `dsn~`, `SYS-REQ-`, `REQ`, or the `R_` of `R_LOGIN`.
_FAMILY = re.compile(r"[A-Za-z]+~|[A-Za-z][\w-]*?[-_.]?(?=\d[\d._-]*[a-z]?$)|[A-Z]+[-_](?=\w+$)")
_PADDING = re.compile(r"(?<=[a-z])[-_.]?0{0,9}(?=\d+$)")
_NUMBER = re.compile(r"#?(\d+)(?:\.0)?")


class Names:
    """One side's artifacts by their ids, their tools' internal ids and their files' names."""

    def __init__(self, artifacts: Artifacts) -> None:
        self._table = artifacts.table

    def find(self, name: str, collection: str | None) -> str | None:
        """The id of the one that has this name. Where several do, the citing input's own."""
        fits = self._fitting(name)
        if len(fits) > 1:
            fits = {identifier: home for identifier, home in fits.items() if home == collection}
        return next(iter(fits)) if len(fits) == 1 else None

    def has_as_written(self, name: str) -> bool:
        return name in self._named

    def __contains__(self, name: str) -> bool:
        return bool(self._fitting(name))

    def _fitting(self, name: str) -> dict[str, str | None]:
        return self._named.get(name) or self._loosely_named.get(_loose(name), {})

    @cached_property
    def _loosely_named(self) -> dict[str, dict[str, str | None]]:
        named: dict[str, dict[str, str | None]] = defaultdict(dict)
        for name, fits in self._named.items():
            named[unpadded(name)] |= fits
        return named

    @cached_property
    def families(self) -> set[str]:
        own = (
            self._table.filter(~is_whole_file(), kind="document")
            .select(unqualified_ids())
            .to_series()
        )
        return set(filter(None, map(family, own)))

    @cached_property
    def _named(self) -> dict[str, dict[str, str | None]]:
        field = pl.element().struct
        aliases = pl.col("attributes").list.eval(
            field["value"].filter(field["name"].is_in(ALIASES))
        )
        rows = self._table.select(
            "id", "collection", own=unqualified_ids(), is_file=is_whole_file(), aliases=aliases
        )
        named: dict[str, dict[str, str | None]] = defaultdict(dict)
        for identifier, collection, own, is_file, others in rows.iter_rows():
            names = [identifier, own, *(others or ())]
            # `REQ-7.md` goes by `REQ-7`, but `login.py` not by `login`.
            if is_file and family(file_id(own)):
                names.append(file_id(own))
            for name in names:
                named[name][identifier] = collection
        return named


def _loose(name: str) -> str:
    """People type `req-1` and `#12`, and a spreadsheet writes `12.0`."""
    return number[1] if (number := _NUMBER.fullmatch(name)) else unpadded(name)


def unpadded(name: str) -> str:
    """Doorstop takes `req-4` for `REQ004`."""
    return _PADDING.sub("", name.lower())


def family(name: str) -> str | None:
    found = _FAMILY.match(name) if len(name) < 300 else None
    return found[0] if found else None


def dangling(cited: Iterable[tuple[str, str]], *sides: Names) -> pl.DataFrame:
    """Of (holder, name), those that nothing has. Another family may be another level's."""
    lacking = [
        (holder, name)
        for holder, name in cited
        if not any(name in side for side in sides)
        and any(family(name) in side.families for side in sides)
    ]
    return pl.DataFrame(lacking, DANGLING, orient="row")
