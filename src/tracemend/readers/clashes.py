"""Keep apart the documents of several inputs that have the same id."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tracemend.readers.documents.outline import Unread
from tracemend.readers.documents.repeats import describe_repeat, make_distinct_id
from tracemend.readers.input import Input
from tracemend.readers.tools.cited_files import base_folder

_PATH = pl.col("paths").list.first()
# Such as `spec.md` or `spec.md#login`, as against an id that somebody chose.
_IS_NAMED_BY_PATH = (pl.col("id") == _PATH) | pl.col("id").str.starts_with(_PATH + "#")


def resolve_clashes(inputs: Sequence[Input]) -> list[Input]:
    """Return inputs of documents whose ids are distinct.

    Inputs with different names never clash. Among the others, a requirement's repeated id is
    recorded as within one input, and files of one name get their folders as names.
    """
    groups: dict[str | None, list[Input]] = defaultdict(list)
    for input in inputs:
        groups[input.name].append(input)
    resolved = []
    for group in groups.values():
        resolved += _name_by_folder(_rename_repeats(group)) if len(group) > 1 else group
    return resolved


def _rename_repeats(inputs: Sequence[Input]) -> list[Input]:
    first_places: dict[str, str] = {}
    renamed = []
    for input in inputs:
        new_ids: dict[str, str] = {}
        unread = list(input.unread)
        items = input.rows.filter(~_IS_NAMED_BY_PATH).select("id", _PATH, "line")
        taken = set(input.rows["id"])
        for id, path, line in items.iter_rows():
            if id not in first_places:
                first_places[id] = input.path_of(path)
                continue
            new_ids[id] = make_distinct_id(path, id, taken)
            reason = describe_repeat(f"in {first_places[id]}", new_ids[id])
            unread.append(
                Unread(path, reason, f"line {line}" if line else None, id, is_repeat=True)
            )
        rows = input.rows.with_columns(pl.col("id").replace(new_ids)) if new_ids else input.rows
        renamed.append(replace(input, rows=rows, unread=unread))
    return renamed


def _name_by_folder(inputs: Sequence[Input]) -> list[Input]:
    """Move each input's clashing documents to an input of their own, such as `src=src`.

    The other documents keep their ids, and so their decisions, when a clash first appears.
    """
    ids = pl.concat(input.rows["id"] for input in inputs)
    is_clash = pl.col("id").is_in(ids.filter(ids.is_duplicated()).implode())
    clashing = [input for input in inputs if input.rows.select(is_clash.any()).item()]
    if not clashing:
        return list(inputs)
    folders = {base_folder(input).parts for input in clashing}
    depth = 1
    while len({parts[-depth:] for parts in folders}) < len(folders):
        depth += 1
    named = []
    for input in inputs:
        name = "/".join(filter(None, (input.name, *base_folder(input).parts[-depth:])))
        own, moved = input.rows.filter(~is_clash), input.rows.filter(is_clash)
        if own.is_empty():
            named.append(replace(input, name=name))
            continue
        named.append(replace(input, rows=own))
        if moved.height:
            named.append(replace(input, name=name, rows=moved, skipped={}, unread=()))
    return named
