"""The time of `check` and `export` beside that of reading, and the hook's accuracy and time."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.clones import find_clone, parser_with_clones
from benchmarks.history.projects import ORIGINS, History, load_history
from benchmarks.scoring import Figures, print_table
from benchmarks.speed import timed
from tracemend.audit.hints import ranked_issues
from tracemend.audit.options import LEAST_SCORE, MOST_LIKELY
from tracemend.core.artifacts import Artifacts
from tracemend.read.git.staged import RECENT_COMMITS
from tracemend.write.tables import write_table

PROJECTS = ("zookeeper", "activemq")
REPLAYED, RUNS = 100, 3

_COMMANDS = {
    "inspect": ("inspect",),
    "check": ("check",),
    "export to HTML": ("export", "--out", "matrix.html"),
    "export to xlsx": ("export", "--out", "matrix.xlsx"),
    "hook": ("hook",),
}
_SEEN_OF_RECENT = ("id", "kind", "title", "created", "committed", "author", "email", "paths")


def replay(history: History, model: Path) -> Figures:
    """Each drawn commit meets the tracker as it was then. The hook masks the keys."""
    commits, issues, links = history.commits.table, history.issues.table, history.links
    is_merge = pl.col("parents").list.len() > 1
    linked = commits.with_row_index()[np.unique(links.targets)].filter(~is_merge)
    found = []
    for staged in linked.sample(REPLAYED, seed=1).iter_slices(1):
        now, truth = staged["committed"][0], links.sources[links.targets == staged["index"][0]]
        known = issues.filter(pl.col("created") < now).with_columns(
            pl.when(pl.col("closed") < now).then(pl.col("closed", "resolution")), comments=None
        )
        recent = commits.filter(pl.col("committed") < now, ~is_merge).sort("committed")
        rows = [staged.select(*_SEEN_OF_RECENT, "body", "diff"), recent[_SEEN_OF_RECENT]]
        seen = pl.concat([rows[0], rows[1].tail(RECENT_COMMITS)], how="diagonal")
        ranked = ranked_issues(Artifacts.of(known), Artifacts.of(seen), model)
        shown = ranked.filter(pl.col("score") >= LEAST_SCORE).head(MOST_LIKELY)["source"]
        hits = shown.is_in(issues["id"].gather(truth).implode())
        found.append((hits.head(1).any(), hits.any(), shown.is_empty()))
    return dict(zip(("first", "among those shown", "none shown"), np.mean(found, 0), strict=True))


def times(history: History, clone: Path, folder: Path) -> Figures:
    """Warm, with the last commit's changes staged. Each is the best of a few runs."""
    commands = (
        ("clone", "--quiet", "--shared", "--no-checkout", str(clone.resolve()), "."),
        ("read-tree", "HEAD"),
        ("reset", "--soft", "HEAD~"),
    )
    for command in commands:
        subprocess.run(["git", *command], cwd=folder, check=True)
    write_table([history.issues.table], folder / "issues.jsonl")
    config = "issues = 'issues.jsonl'\ncommits = '.'\n[check]\ntarget-coverage = 0\n"
    (folder / "tracemend.toml").write_text(config)

    def seconds(arguments: tuple[str, ...]) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        timed(folder, sys.executable, "-m", "tracemend", *arguments)
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)

    return {name: min(seconds(own) for _ in range(RUNS)) for name, own in _COMMANDS.items()}


def main() -> None:
    parser = parser_with_clones(__doc__)
    parser.add_argument("--held-out", type=Path, help="the `without-NAME` models, for the replay")
    options = parser.parse_args()
    histories = [load_history(name, options.clones) for name in PROJECTS]
    if folder := options.held_out:
        print_table("Hook", {h.name: replay(h, folder / f"without-{h.name}") for h in histories}, 2)
    rows = {}
    for history in histories:
        clone = find_clone(options.clones, ORIGINS[history.name].code.partition("@")[0])
        with tempfile.TemporaryDirectory() as scratch:
            rows[history.name] = times(history, clone, Path(scratch))
    print_table("CPU seconds", rows, digits=2)


if __name__ == "__main__":
    main()
