"""Find the commits that wrote each requirement, file and function."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from tracemend.core.arrays import Sparse, build_sparse, count_matrix
from tracemend.core.artifacts import IS_ITEM, Artifacts, qualify_ids, unqualified_ids
from tracemend.readers.git.file_history import (
    FileHistory,
    hash_lines,
    hash_phrases,
    read_file_history,
)
from tracemend.readers.git.repository import find_work_tree
from tracemend.readers.input import Input
from tracemend.readers.tools.cited_files import base_folder

_ID_SHAPE = r"^\pL.*[\d._~-]"
_GLOB_CHARACTER = re.compile(r"[*?[\\]")
_NOT_UTF_8 = re.compile("[\ud800-\udfff]")  # how Python holds such bytes of a name; polars cannot
_EXTENSION = pl.col("path").str.extract(r"\.\w+$", 0)


@dataclass(frozen=True, eq=False)
class Provenance:
    """What the commits did to one side. Each matrix has a row for each artifact."""

    written: Sparse  # the share of its text that each commit was the first to add
    changed: Sparse  # 1 where the commit changed its file


@dataclass(frozen=True, eq=False)
class DocumentHistory:
    """The commits that changed the files of two sides, oldest first."""

    commits: pl.DataFrame  # as in `FileHistory`
    sources: Provenance
    targets: Provenance
    cited: Sparse  # for each source, 1 where a commit's message has its id


def read_document_history(
    inputs: Sequence[Input], sources: Artifacts, targets: Artifacts
) -> DocumentHistory | None:
    """Read the history of the work trees that the inputs lie in. It is None if they have none."""
    source_files = _locate(sources, [input for input in inputs if input.option == "sources"])
    target_files = _locate(targets, [input for input in inputs if input.option == "targets"])
    files = pl.concat([source_files.with_columns(is_prose=True), target_files])
    files = files.drop_nulls(["top", "extension"])
    prose = sorted(files.filter("is_prose")["extension"].unique())
    commits: list[pl.DataFrame] = []
    changes = []
    for (top,), own in files.sort("top").group_by("top", maintain_order=True):
        history = read_file_history(Path(top), _pathspecs(own, prose), prose)
        # Ignored or untracked inputs have nothing to do with the repository around them.
        if history and own["path"].is_in(history.changes["path"].implode()).any():
            before = sum(table.height for table in commits)
            changes.append(history.changes.with_columns(pl.col("commit") + before, top=pl.lit(top)))
            commits.append(history.commits)
    if sum(table.height for table in commits) < 2:
        return None
    history = FileHistory(commits=pl.concat(commits), changes=pl.concat(changes))
    added = history.changes.select("commit", hash="hashes").explode("hash").drop_nulls()
    origins = added.group_by("hash").agg(pl.col("commit").min())
    return DocumentHistory(
        commits=history.commits,
        sources=_find_provenance(sources, source_files, prose, history, origins),
        targets=_find_provenance(targets, target_files, prose, history, origins),
        cited=_find_citations(sources, history.commits["message"]),
    )


def _find_citations(sources: Artifacts, messages: pl.Series) -> Sparse:
    ids = sources.table.select(word=unqualified_ids()).with_row_index("source")
    words = messages.str.extract_all(r"\w(?:[\w.~-]*\w)?").to_frame("word").with_row_index("commit")
    # A bare word or number may be an id too, but a message seldom means that by it.
    found = words.explode("word").join(ids.filter(pl.col("word").str.contains(_ID_SHAPE)), "word")
    entries = found["source"].to_numpy(), found["commit"].to_numpy()
    return count_matrix(*entries, (len(sources), len(messages))).sign()


def _locate(artifacts: Artifacts, inputs: Sequence[Input]) -> pl.DataFrame:
    """Return each artifact's work tree `top`, and its input's `folder` and its `path` in there."""
    find_top = cache(find_work_tree)
    schema = dict.fromkeys(["owner", "top", "folder"], pl.String)
    places = [pl.DataFrame(schema=schema)]
    for input in inputs:
        if not input.frame and (top := find_top(folder := base_folder(input))):
            inside = "".join(f"{part}/" for part in folder.relative_to(top).parts)
            if not _NOT_UTF_8.search(f"{top}{inside}"):
                owner = qualify_ids(input.name, pl.col("id"))
                places.append(
                    input.rows.select(owner=owner, top=pl.lit(str(top)), folder=pl.lit(inside))
                )
    rows = artifacts.table.select("paths", owner=pl.coalesce("file", "id"), is_prose=IS_ITEM)
    return (
        rows.join(pl.concat(places), "owner", "left", maintain_order="left")
        .select("top", "folder", "is_prose", path=pl.col("folder") + pl.col("paths").list.first())
        .with_columns(extension=_EXTENSION)
    )


def _pathspecs(files: pl.DataFrame, prose: Sequence[str]) -> list[str]:
    """Match the inputs' kinds of file. Prose is small, and is followed into any folder."""
    pathspecs = set()
    for folder, extension in files["folder", "extension"].unique().iter_rows():
        start = "" if extension in prose else _GLOB_CHARACTER.sub(r"\\\g<0>", folder)
        pathspecs.add(f":(top){start}*{extension}")
    return sorted(pathspecs)


def _find_provenance(
    artifacts: Artifacts,
    files: pl.DataFrame,
    prose: Sequence[str],
    history: FileHistory,
    origins: pl.DataFrame,
) -> Provenance:
    """Match a side's files with the changes, and its texts with the `origins` of their hashes."""
    shape = len(artifacts), history.commits.height
    changed = files.with_row_index("row").join(history.changes.drop("hashes"), ["top", "path"])
    # An item's id is part of its text, and outlasts any rewording.
    item = pl.concat_str(unqualified_ids(), "title", "body", separator="\n")
    text = pl.when(IS_ITEM).then(item).otherwise("body")
    is_prose = pl.lit(files["extension"].is_in(prose))
    phrases, lines = artifacts.table.select(
        phrases=pl.when(is_prose).then(text), lines=pl.when(~is_prose).then(text)
    )
    # What several artifacts have tells little about when any one of them was written.
    weight = 1 / pl.len().over("hash").cast(pl.Float32) ** 2
    written = (
        pl.concat([hash_phrases(phrases), hash_lines(lines)])
        .unique()
        .with_columns(weight=weight)
        .join(origins, "hash")
        .group_by("row", "commit")
        .agg(pl.col("weight").sort().sum())
        .sort("row", "commit")
        .with_columns(share=pl.col("weight") / (pl.col("weight").sum().over("row") + 1))
    )
    shares = written["share"].to_numpy().astype(np.float32)
    return Provenance(
        written=build_sparse(
            shares, written["row"].to_numpy(), written["commit"].to_numpy(), shape
        ),
        changed=count_matrix(changed["row"].to_numpy(), changed["commit"].to_numpy(), shape).sign(),
    )
