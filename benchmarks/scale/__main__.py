"""Run `link`, `explain` and `check` on a synthetic project, and on one ten times as large."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.clones import make_parser
from benchmarks.footprint import measure_command
from benchmarks.history.projects import ORIGINS, load_history
from benchmarks.scale.synthetic import write_project
from benchmarks.scoring import Metrics

OUTPUTS = {"link": "links.csv", "explain": "report.html", "check": "audit.json"}


def ensure_project(issues: int, clones: Path, folder: Path) -> Path:
    project = folder / str(issues)
    if not (project / "issues.jsonl").exists():
        write_project([load_history(name, clones) for name in ORIGINS], issues, project)
    return project


def time_cold_and_warm(verb: str, project: Path) -> list[Metrics]:
    arguments = (verb, "--issues", "issues.jsonl", "--commits", "repo", "--out", OUTPUTS[verb])
    with TemporaryDirectory(dir=project) as cache:
        os.environ["TRACEMEND_CACHE"] = cache
        return [measure_command(project, *arguments) for _ in range(2)]


def precision_at_one(project: Path) -> float:
    """Among the issues whose commits do not cite them."""
    hidden = pl.read_csv(project / "hidden.csv", infer_schema=False)
    firsts = pl.read_csv(project / OUTPUTS["link"], infer_schema=False).filter(rank="1")
    return firsts.join(hidden, ["source", "target"]).height / hidden["source"].n_unique()


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="keeps the projects, 1 GB")
    parser.add_argument("--issues", type=int, default=50_000, help="of the larger one")
    parser.add_argument("--only", nargs="+", choices=list(OUTPUTS), default=list(OUTPUTS))
    given = parser.parse_args()
    sizes = (given.issues // 10, given.issues)
    projects = [ensure_project(size, given.clones, given.folder.resolve()) for size in sizes]
    print("| | {:,} issues | {:,} issues | ratio | cores busy | peak GB |".format(*sizes))
    print("|---|---|---|---|---|---|")
    for verb in given.only:
        runs = [time_cold_and_warm(verb, project) for project in projects]
        for state, small, large in zip(("cold", "warm"), *runs, strict=True):
            before, (after, cores, peak) = small["seconds"], large.values()
            times = f"{before:.1f} s | {after:.1f} s | {after / before:.1f}"
            print(f"| `{verb}`, {state} | {times} | {cores:.1f} | {peak:.2f} |", flush=True)
    if "link" in given.only:
        print("\nP@1 of `link`: {:.3f} and {:.3f}".format(*map(precision_at_one, projects)))


if __name__ == "__main__":
    main()
