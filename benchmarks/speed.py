"""Time `tracemend link` from the shell, beside the peers in peer.py. For Linux."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.clones import find_clone, parser_with_clones
from benchmarks.documents.sets import SETS, lay_out
from benchmarks.history.measure import MEASURED
from benchmarks.history.projects import ORIGINS, load_history
from benchmarks.scoring import Figures, print_table
from tracemend.write.tables import write_table

PEER = Path(__file__).with_name("peer.py")
# Started from a small process, since a child's peak memory starts at that of its parent.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(folder: Path, *command: str | Path) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    environment = os.environ | {"TRACEMEND_CACHE": str(folder / "cache")}
    start = time.perf_counter()
    kilobytes = subprocess.check_output(
        [sys.executable, "-c", _MEASURE, *command], cwd=folder, env=environment
    )
    return time.perf_counter() - start, int(kilobytes) / 1e6


def compare(
    folder: Path, options: tuple[str, str], sides: tuple[Path, Path], minilm: str | None
) -> Figures:
    link = (sys.executable, "-m", "tracemend", "link", options[0], sides[0], options[1], sides[1])
    cold, memory = timed(folder, *link, "--out", "links.csv")
    figures = {"cold": cold, "warm": timed(folder, *link, "--out", "links.csv")[0], "GB": memory}
    figures["TF-IDF"] = timed(folder, sys.executable, PEER, "tfidf", *sides, "peer.csv")[0]
    if minilm:
        figures["MiniLM"] = timed(folder, minilm, PEER, "minilm", *sides, "peer.csv")[0]
    return figures


def on_history(name: str, clones: Path, folder: Path, minilm: str | None) -> Figures:
    issues = load_history(name, clones).issues.table
    clone = find_clone(clones, ORIGINS[name].code.partition("@")[0]).resolve()
    cited, uncited = folder / "cited.jsonl", folder / "uncited.jsonl"
    write_table([issues], cited)
    write_table([issues.with_columns(id=pl.format("NEW-{}", pl.int_range(pl.len())))], uncited)
    figures = compare(folder, ("--issues", "--commits"), (uncited, clone), minilm)
    learning = (sys.executable, "-m", "tracemend", "link", "--issues", cited, "--commits", clone)
    timed(folder, *learning)
    return figures | {"warm, with learning": timed(folder, *learning, "--out", "links.csv")[0]}


def on_documents(name: str, clones: Path, folder: Path, minilm: str | None) -> Figures:
    lay_out(name, clones, folder)
    return compare(
        folder, ("--sources", "--targets"), (folder / "sources", folder / "targets"), minilm
    )


def main() -> None:
    parser = parser_with_clones(__doc__)
    parser.add_argument("--minilm", metavar="PYTHON", help="one that has sentence-transformers")
    options = parser.parse_args()
    for names, measure in ((MEASURED, on_history), (SETS, on_documents)):
        rows = {}
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                rows[name] = measure(name, options.clones, Path(folder), options.minilm)
        print_table("Seconds", rows, digits=2)


if __name__ == "__main__":
    main()
