"""Run jobs from the shell and from Python, and their peers in the same two ways."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import tracemend
from benchmarks.speed import peers
from benchmarks.speed.clock import best_of, time_call, time_command
from benchmarks.speed.jobs import BASELINES, Baseline, Scenario, clear_cache, warm_cache
from benchmarks.speed.projects import SpeedProject
from benchmarks.speed.table import Times, format_row

TRACEMEND = (sys.executable, "-m", "tracemend")


@contextmanager
def temp_workspace() -> Iterator[None]:
    """A new working directory, with a cache and a data folder of its own."""
    with TemporaryDirectory() as top:
        for name in ("cache", "data"):
            os.environ[f"TRACEMEND_{name.upper()}"] = str(Path(top, name))
        Path(top, "work").mkdir()
        with chdir(Path(top, "work")):
            yield


def time_verb(
    verb: str,
    arguments: Sequence[str],
    options: Mapping[str, str | int],
    prepare: Callable[[], object] = lambda: None,
) -> Times:
    def call() -> None:
        result = getattr(tracemend, verb)(*arguments, **options)
        if "out" not in options:
            str(result)  # it is computed when it is asked for

    flags = [f"--{name}={value}" for name, value in options.items()]
    shell = best_of(partial(time_command, *TRACEMEND, verb, *arguments, *flags), prepare)
    return Times(shell, best_of(partial(time_call, call), prepare))


def time_baseline(peer: Baseline, *places: str, python: str | None = None) -> Times:
    """With another `python`, only from the shell."""
    script = (python or sys.executable, "-P", peers.__file__, peer.__name__, *places)
    shell = best_of(partial(time_command, *script))
    if python or peer is peers.patches:  # git is no faster from Python
        return Times(shell, None if python else shell)
    return Times(shell, best_of(partial(time_call, partial(peer, *places))))


@dataclass(frozen=True)
class ProjectTimer:
    """A project in the working directory. Each peer is timed once."""

    name: str
    project: SpeedProject
    minilm: str | None  # a Python that has sentence-transformers
    _baseline_times: dict[Baseline, Times] = field(default_factory=dict)

    def __str__(self) -> str:
        return "{}, {:,} × {:,}".format(self.name, *self.project.sizes)

    def rows(self, job: Scenario) -> Iterator[str]:
        if job.setup is not clear_cache:
            warm_cache(self.project)
        pair = self.project.pair
        ours = time_verb(
            job.verb,
            [pair.get(argument, argument) for argument in job.arguments],
            {name: pair.get(str(value), value) for name, value in job.options.items()},
            partial(job.setup, self.project),
        )
        for peer in job.baselines:
            if peer is not peers.minilm or self.minilm:
                yield format_row(
                    job.name, str(self), ours, BASELINES[peer], self.baseline_times(peer)
                )

    def baseline_times(self, peer: Baseline) -> Times:
        if peer not in self._baseline_times:
            python = self.minilm if peer is peers.minilm else None
            self._baseline_times[peer] = time_baseline(peer, *self.project.sides, python=python)
        return self._baseline_times[peer]
