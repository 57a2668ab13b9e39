"""Time `batch` beside a loop of `link`, on a projects file whose inputs are all local paths."""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.speed.clock import Cost, of_command
from tracemend.batching.manifest import read_projects
from tracemend.batching.projects import Project

TRACEMEND = (sys.executable, "-m", "tracemend")


def loop(projects: list[Project], folder: Path) -> Cost:
    costs = []
    for number, project in enumerate(projects):
        if project.options or any(source.kind != "path" for source in project.sources):
            raise SystemExit(f"{project.name}: give it only paths, and no other option")
        inputs = [f"--{source.option}={source.location}" for source in project.sources]
        costs.append(of_command(*TRACEMEND, "link", *inputs, "--out", folder / f"{number}.parquet"))
    return Cost(sum(c.seconds for c in costs), sum(c.processor_seconds or 0 for c in costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path)
    file = parser.parse_args().projects.resolve()
    projects = read_projects(file)
    with TemporaryDirectory() as scratch:
        folder, results = Path(scratch), Path(scratch, "results")
        os.environ["TRACEMEND_CACHE"] = str(folder / "cache of the loop")
        costs = {"loop of link": loop(projects, folder)}
        os.environ["TRACEMEND_CACHE"] = str(folder / "cache of the batch")
        for name in ("batch", "batch, unchanged"):
            costs[name] = of_command(*TRACEMEND, "batch", file, "--out", results)
        links = pl.read_parquet(results / "links.parquet")
        equal = sum(
            links.filter(project=project.name)
            .drop("project")
            .equals(pl.read_parquet(folder / f"{number}.parquet"))
            for number, project in enumerate(projects)
        )
    for name, cost in costs.items():
        print(f"{name:18}{cost.seconds:7.1f} s{cost.processor_seconds:7.1f} processor s")
    print(f"The rows are equal for {equal} of {len(projects)} projects.")


if __name__ == "__main__":
    main()
