"""Write the real inputs into the working directory, each with a `tracemend.toml`."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.datasets.clones import find_clone, iter_files
from benchmarks.datasets.histories import ORIGINS, Origin
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import InputOptions
from tracemend.output.tables import write_table
from tracemend.readers.input import TODAY
from tracemend.readers.project import ReadOptions, read_inputs

_KERAS = replace(
    ORIGINS["flask"],
    code="keras-team/keras@3422977a5e38fb2f7709aaa9a08e47f0c43d0f60",
    files=r"keras-team/keras/clean_issue\.csv",
)
_DOORSTOP = "doorstop-dev/doorstop@5875784b9c99bfe653fe2448540997130aaed69c"
_STRICTDOC = "strictdoc-project/strictdoc@860b4912116137bd471fe693e8eb6c72b8fbb152"
_ALWAYS_PASS = "[check]\nsource-coverage = 0\ntarget-coverage = 0\n"


@dataclass(frozen=True)
class SpeedProject:
    sides: tuple[str, str]  # their paths
    sizes: tuple[int, int]
    pair: dict[str, str]  # a source and a target to decide on


def git(*arguments: str) -> str:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.test")
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def write_history(origin: Origin, clones: Path) -> SpeedProject:
    """Write the issues, and a clone in which the pinned commit is staged and not yet made."""
    code, head = origin.code.split("@")
    git("clone", "--quiet", "--shared", "--no-checkout", str(find_clone(clones, code)), ".")
    git("read-tree", head)
    git("update-ref", "HEAD", f"{head}~")
    files = (content for _, content in iter_files(clones, origin.tracker, origin.files))
    # Given no commits, it takes pull requests for issues too. Keras has few others.
    records, _ = origin.read(files, Artifacts.from_columns({"id": []}))
    columns = {name: [record[name] for record in records] for name in records[0]}
    write_table([Artifacts.from_columns(columns).table.select(*columns)], Path("issues.jsonl"))
    return _write_config({"issues": "issues.jsonl", "commits": "."})


def write_documents(snapshot: str, sources: str, targets: str, clones: Path) -> SpeedProject:
    """Write a project's own requirements and code, chosen by patterns for their paths."""
    for side, pattern in (("sources", sources), ("targets", targets)):
        for name, content in iter_files(clones, snapshot, pattern):
            Path(side, name).parent.mkdir(parents=True, exist_ok=True)
            Path(side, name).write_bytes(content)
    return _write_config({"sources": "sources", "targets": "targets"})


def _write_config(inputs: InputOptions) -> SpeedProject:
    settings = "".join(f"{option} = '{path}'\n" for option, path in inputs.items())
    Path("tracemend.toml").write_text(settings + _ALWAYS_PASS)
    loaded = read_inputs(ReadOptions(**inputs, versions=TODAY, diffed=lambda _: pl.lit(False)))
    sources, targets = map(str, inputs.values())
    pair = {"SOURCE": loaded.sources["id"][0], "TARGET": loaded.targets["id"][0]}
    return SpeedProject(
        sides=(sources, targets), sizes=(len(loaded.sources), len(loaded.targets)), pair=pair
    )


HISTORIES: dict[str, Callable[[Path], SpeedProject]] = {
    "Flask": partial(write_history, ORIGINS["flask"]),
    "Keras": partial(write_history, _KERAS),
    "ActiveMQ": partial(write_history, ORIGINS["activemq"]),
}
DOCUMENTS: dict[str, Callable[[Path], SpeedProject]] = {
    "Doorstop": partial(write_documents, _DOORSTOP, r"reqs/.*\.yml", r"doorstop/.*\.py"),
    "StrictDoc": partial(
        write_documents, _STRICTDOC, r"(docs|spec)/.*\.(sdoc|sgra)", r"(strictdoc|tests)/.*\.py"
    ),
}
