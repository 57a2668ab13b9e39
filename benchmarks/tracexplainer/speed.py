"""The measures beside plain Python and dit, and `explain` on large synthetic projects:
`python -m benchmarks.tracexplainer.speed --clones DIR`."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.documents import load_set
from benchmarks.tracexplainer.corpora import read_cloned_code
from tracemend.core.pairs import Pairs
from tracemend.explanation.measures import PairMeasures
from tracemend.models.similarity.base import TextFeatures
from tracemend.text.term_matrix import BagsOfWords

Counts = Counter[str]


def entropy(counts: Counts) -> float:
    total = sum(counts.values())
    return -sum(count / total * math.log2(count / total) for count in counts.values())


def measure_in_python(x: Counts, y: Counts) -> tuple[float, ...]:
    """The paper's measures alone. Its MI, loss and noise are differences of the first three."""
    least = x & y
    total = sum(least.values())
    rests = [1 - count / total for count in least.values() if count < total]
    extropy = -sum(rest * math.log2(rest) for rest in rests)
    return entropy(x), entropy(y), entropy(x + y), entropy(least), extropy


def measure_with_dit(x: Counts, y: Counts) -> tuple[float, ...]:
    dit = import_module("dit")
    sets = [
        dit.Distribution([(word,) for word in c], [count / c.total() for count in c.values()])
        for c in (x, y, x + y, x & y)
        if c
    ]
    return *map(dit.shannon.entropy, sets), dit.other.extropy(sets[-1])


def time_measures(clones: Path) -> None:
    """All start from each text's counts. The best of several turns is taken, in CPU time."""
    project = load_set("albergate", clones).to_project(Pairs.empty())
    sequences, sources = TextFeatures(project).sequences, len(project.sources)
    bags, counts = (
        BagsOfWords.from_sequences(sequences, sources),
        [Counts(terms) for terms in sequences.to_list()],
    )
    pairs = list(product(counts[:sources], counts[sources:]))
    runners: dict[str, tuple[int, Callable[[], object]]] = {
        "ours": (len(pairs), lambda: list(PairMeasures(bags).with_all_targets(np.arange(sources)))),
        "plain Python": (len(pairs), lambda: [measure_in_python(*pair) for pair in pairs]),
        "dit": (len(pairs[::100]), lambda: [measure_with_dit(*pair) for pair in pairs[::100]]),
    }
    speeds = dict.fromkeys(runners, 0.0)
    for _, (name, (size, run)) in product(range(7), runners.items()):
        for _ in range(3 if name == "ours" else 1):  # the others have just emptied the caches
            start = time.process_time()
            run()
            speeds[name] = max(speeds[name], size / (time.process_time() - start))
    for name, speed in speeds.items():
        print(
            f"{name}: {speed:,.0f} pairs a second; ours is {speeds['ours'] / speed:,.0f} times that"
        )


def write_synthetic(folder: Path, clones: Path, sources: int, targets: int) -> list[str]:
    """Targets are runs of real code's words. Each source draws on one, and half are linked."""
    rng = np.random.default_rng(0)
    words = (
        read_cloned_code(clones).str.extract_all(r"[A-Za-z]{3,}").explode().drop_nulls().to_numpy()
    )
    starts = rng.integers(len(words) - 30, size=(targets, 4, 1))
    code = words[(starts + np.arange(30)).reshape(targets, -1)]
    answers = rng.integers(targets, size=sources)
    prose = np.hstack(
        [rng.permuted(code[answers], axis=1)[:, :12], rng.choice(words, (sources, 12))]
    )
    for side, prefix, texts in (("sources", "R-", prose), ("targets", "T-", code)):
        lines = (
            json.dumps({"id": f"{prefix}{n}", "text": " ".join(t)}) for n, t in enumerate(texts)
        )
        (folder / f"{side}.jsonl").write_text("\n".join(lines))
    links = [(f"R-{source}", f"T-{target}") for source, target in enumerate(answers)][::2]
    pl.DataFrame(links, ["source", "target"], orient="row").write_csv(folder / "links.csv")
    files = {"sources": "jsonl", "targets": "jsonl", "links": "csv"}
    return [f"--{option}={folder}/{option}.{suffix}" for option, suffix in files.items()]


def time_explain(clones: Path, sources: int, targets: int, out: str) -> None:
    if sys.platform == "win32":
        raise SystemExit("measuring a process's memory needs Linux or macOS")
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_synthetic(Path(folder), clones, sources, targets)
        command = [sys.executable, "-m", "tracemend", "explain", *inputs, "--out", out]
        start, cold = time.perf_counter(), os.environ | {"TRACEMEND_CACHE": f"{folder}/cache"}
        with subprocess.Popen(command, cwd=folder, env=cold) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit("explain failed")
        print(
            f"{sources:,} × {targets:,} to {out}: {time.perf_counter() - start:.0f} s, "
            f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {usage.ru_maxrss / 1024:,.0f} MB"
        )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", choices=["race", "pairs", "report"])
    parser.add_argument("--report", type=Path, help="keep the large report as this file")
    options = parser.parse_args()
    if options.only in (None, "race"):
        time_measures(options.clones)
    if options.only in (None, "pairs"):
        time_explain(options.clones, 2_000, 5_000, os.devnull)
    if options.only in (None, "report"):
        out = str(options.report.resolve()) if options.report else "report.html"
        time_explain(options.clones, 20_000, 80_000, out)


if __name__ == "__main__":
    main()
