"""Lay out the sets of issues and Java classes from the replication package of TAROT."""

import random
from pathlib import Path, PurePosixPath

import polars as pl

from benchmarks.datasets.clones import iter_files
from benchmarks.datasets.tasks import Task
from tracemend.core.options import InputOptions
from tracemend.readers.project import read_inputs

_SNAPSHOT = "huiAlex/TAROT@869ac1db2f78627bc338736fc47b39d90ff60317"
_MAX_ISSUES = 60

TAROT_SETS = [
    f"tarot-{name}" for name in ("derby", "drools", "groovy", "infinispan", "pig", "seam")
]


def lay_out_tarot(name: str, clones: Path, work: Path) -> Task:
    """Write a seeded sample of a set's issues, and every class that any of its issues changed."""
    top, folder = f"dataset/{name.removeprefix('tarot-')}", work / "documents" / name

    def read_folder(path: str) -> dict[str, bytes]:
        files = iter_files(clones, _SNAPSHOT, f"{top}/{path}/[^/]+")
        return {PurePosixPath(path).stem: content for path, content in files}

    classes = read_folder("unprocessed/code/src")
    rows = map(str.split, read_folder("rtm")["RTM_CLASS"].decode().splitlines())
    links = sorted({(row[0], row[1]) for row in rows if row and row[1] in classes})
    (folder / "targets").mkdir(parents=True, exist_ok=True)
    for _, target in links:
        (folder / "targets" / f"{target}.java").write_bytes(classes[target])

    issues = sorted({issue for issue, _ in links})
    issues = random.Random(0).sample(issues, min(len(issues), _MAX_ISSUES))
    columns = {"id": issues}
    for column, part in (("title", "summary"), ("text", "description")):
        texts = read_folder(f"unprocessed/req/{part}")
        columns[column] = [texts[issue].decode(errors="replace").strip() for issue in issues]
    pl.DataFrame(columns).write_csv(folder / "sources.csv")
    options: InputOptions = {"sources": f"{folder}/sources.csv", "targets": f"{folder}/targets"}
    read = set(read_inputs(options).targets["id"])  # generated classes are skipped
    files = ((issue, f"{target}.java") for issue, target in links)
    sampled = [(issue, file) for issue, file in files if issue in issues and file in read]
    return Task(name, name, options, sampled)
