"""Find what a link covers besides its own end: functions within it, and items below it."""

from collections import defaultdict

import polars as pl

from tracemend.readers.code.index import FunctionIndex


def list_owners(functions: FunctionIndex, file_ids: pl.Series) -> pl.DataFrame:
    """Pair each unit of these files, as `id`, with each `owner` whose link or waiver covers it.

    A function's owners are itself, the classes around it and its file. A file without functions is
    a unit itself, and then a class in it stands for it.
    """
    entries = functions.in_files(file_ids)
    units = entries.filter(pl.col("kind") != "class")
    parents = entries.select("parent", owner="id").drop_nulls()
    pairs = [
        file_ids.to_frame("id").with_columns(owner="id"),
        entries.join(units, "file", "anti").select(id="file", owner="id"),
        units.select("id", owner="file"),
    ]
    around = units.select("id", owner="id")
    while around.height:
        pairs.append(around)
        around = around.join(parents, "owner").select("id", owner="parent")
    return pl.concat(pairs)


def carry_upwards(parents: pl.DataFrame, linked: pl.Series) -> pl.DataFrame:
    """List each item that is not linked itself, as `id`, with the `parent` that leads to a link.

    `parents` has the columns `child` and `parent`. A cycle carries nothing by itself.
    """
    children = defaultdict(list)
    for child, parent in parents.select("child", "parent").iter_rows():
        children[parent].append(child)
    reached, carried = set(linked), []
    pending = sorted(reached & children.keys())
    for parent in pending:
        for child in children.get(parent, ()):
            if child not in reached:
                reached.add(child)
                pending.append(child)
                carried.append((child, parent))
    return pl.DataFrame(carried, {"id": pl.String, "parent": pl.String}, orient="row")
