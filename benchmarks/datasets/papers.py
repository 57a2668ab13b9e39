"""Load the data sets of the DSSLink paper, with any further unlabelled artifacts."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.datasets.clones import iter_files
from benchmarks.datasets.histories import TBERT_DATA
from tracemend.core.artifacts import Artifacts
from tracemend.evaluation.datasets import Dataset, read_dataset
from tracemend.evaluation.protocols import blank_columns
from tracemend.readers.project import LoadedInputs

_BTLINK_DATA = "onedengyang/PAP-ILR-PE-ILR@1adf51e384ed00d8b3620aecdc216130c0a2b2ba"
SETS = {
    "flask": (TBERT_DATA, r"pallets/flask/clean_\w+\.csv"),
    "pgcli": (TBERT_DATA, r"dbcli/pgcli/clean_\w+\.csv"),
    "keras": (TBERT_DATA, r"keras-team/keras/clean_\w+\.csv"),
    "log4net": (_BTLINK_DATA, r"dataset/logging-log4net_\w+\.csv"),
}


def load_set(name: str, clones: Path, work: Path) -> Dataset:
    """Load one of `SETS`, or the set at this path in either layout."""
    if name not in SETS:
        return read_dataset(Path(name))
    folder = work / name
    folder.mkdir(exist_ok=True)
    for path, content in iter_files(clones, *SETS[name]):
        (folder / Path(path).name).write_bytes(content)
    return read_dataset(folder)


def with_unlabelled(dataset: Dataset, extra: LoadedInputs) -> Dataset:
    """Add those artifacts of `extra` that the set lacks. Their links are not used."""

    def joined(own: Artifacts, more: Artifacts) -> Artifacts:
        rows = pl.concat([own.table, more.table]).unique("id", keep="first").sort("id")
        return Artifacts(rows, own.scope + more.scope)

    loaded = dataset.loaded
    # The sets count pull requests as issues.
    sources = joined(loaded.sources, extra.sources.with_columns(kind=pl.lit("issue")))
    # A test merge would otherwise take the words of its commits, which is no gain from learning.
    targets = joined(loaded.targets, blank_columns(extra.targets, ["parents", "merged_by"]))
    return replace(dataset, loaded=replace(loaded, sources=sources, targets=targets))
