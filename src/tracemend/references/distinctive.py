"""The distinctive ids of one side, and the ways in which they can be spelled."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import Artifacts, is_whole_file, unqualified_ids
from tracemend.read.documents.ids import distinctive, file_id

_PARTS = re.compile(r"[A-Za-z]+|[0-9]+")
_JOINT = r"[-_.\u2010-\u2013]"
_NUMBER = r"[0-9]+(?:[-_.][0-9]+)*"


class Named(NamedTuple):
    id: str
    collection: str | None
    is_document: bool
    file: str | None  # the name of the file that it is in
    digest: int
    is_whole_file: bool
    name: str  # the distinctive id by which others name it
    family: str


def identity() -> dict[str, pl.Expr]:
    """What shows two artifacts to be one, though they were read from different folders."""
    return {
        "file": pl.col("paths").list.first().str.split("/").list.last(),
        "digest": pl.col("body").hash(),
        "is_whole_file": is_whole_file(),
        "own_id": unqualified_ids(),
    }


def named_ones(sources: Artifacts) -> list[Named]:
    rows = sources.table.select(
        "id", "collection", pl.col("kind") == "document", **identity()
    ).rows()
    names = [file_id(own_id) if whole else own_id for *_, whole, own_id in rows]
    families = distinctive(names)
    return [
        Named._make([*row[:-1], name, families[name]])
        for row, name in zip(rows, names, strict=True)
        if name in families
    ]


def spelling_key(name: str) -> tuple[str, ...]:
    """The same for `SYS-REQ-12`, `sys_req_12` and `SysReq12`."""
    return tuple(_PARTS.findall(re.sub(r"(?<=[A-Z])[-_.](?=[A-Z])", "", name.upper())))


def any_spelling(sources: Sequence[Named], *, capitalised: bool = False) -> str:
    """Any id of these sources' families, in a syntax that polars and Python share."""
    families = {"[-_.]?".join(_PARTS.findall(source.family.upper())) for source in sources}
    starts = [
        # One letter and a number, with nothing between them, is a variable or a register.
        (f"{family[0]}(?i:{family[1:]})" if capitalised else f"(?i:{family})")
        + (_JOINT if len(family) == 1 else f"{_JOINT}?")
        for family in sorted(families, key=lambda family: (-len(family), family))
    ]
    return f"(?:{'|'.join(starts)}){_NUMBER}"
