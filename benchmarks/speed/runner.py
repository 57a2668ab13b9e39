"""Time scenarios and their baselines from the shell and from Python, as rows of one table."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import tracemend
from benchmarks.speed import baselines
from benchmarks.speed.projects import SpeedProject
from benchmarks.speed.scenarios import BASELINES, Baseline, Scenario, clear_cache, warm_cache
from benchmarks.timing import Cost, best_of, time_call, time_command

HEADER = (
    "| Feature | Input | Beside | Shell or page, s | Beside, s | Ratio | Python, s | Beside, s "
    "| Ratio | Cores | GB |\n" + "|---" * 11 + "|"
)

TRACEMEND = (sys.executable, "-m", "tracemend")


class Times(NamedTuple):
    shell: Cost
    python: Cost | None = None  # a call, with its imports done


def format_row(feature: str, on: str, ours: Times, baseline: str, theirs: Times) -> str:
    cells = [feature, on, baseline]
    for own, other in zip(ours, theirs, strict=True):
        if own and other:
            cells += map(_format_number, (own.seconds, other.seconds, own.seconds / other.seconds))
        else:
            cells += [""] * 3
    seconds, busy, gigabytes = ours.shell
    cells += [f"{busy / seconds:.1f}", f"{gigabytes:.2f}"] if busy else [""] * 2
    return f"| {' | '.join(cells)} |"


def _format_number(number: float) -> str:
    return f"{number:.0f}" if number >= 10 else f"{number:#.2g}"


@contextmanager
def temp_workspace() -> Iterator[None]:
    """Enter a new working directory, with a cache and a data folder of its own."""
    with TemporaryDirectory() as top:
        for name in ("cache", "data"):
            os.environ[f"TRACEMEND_{name.upper()}"] = str(Path(top, name))
        Path(top, "work").mkdir()
        with chdir(Path(top, "work")):
            yield


def time_verb(
    verb: str,
    arguments: Sequence[str],
    options: Mapping[str, str | float],
    prepare: Callable[[], object] = lambda: None,
) -> Times:
    def call() -> None:
        result = getattr(tracemend, verb)(*arguments, **options)
        if "out" not in options:
            str(result)  # it is computed when it is asked for

    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]
    shell = best_of(partial(time_command, *TRACEMEND, verb, *arguments, *flags), prepare)
    return Times(shell, best_of(partial(time_call, call), prepare))


def time_baseline(baseline: Baseline, *paths: str, python: str | None = None) -> Times:
    """Time a baseline both ways or, with another `python`, only from the shell."""
    script = (python or sys.executable, "-P", baselines.__file__, baseline.__name__, *paths)
    shell = best_of(partial(time_command, *script))
    if python or baseline is baselines.patches:  # git is no faster from Python
        return Times(shell, None if python else shell)
    return Times(shell, best_of(partial(time_call, partial(baseline, *paths))))


@dataclass(frozen=True)
class ProjectTimer:
    """A project in the working directory. Each baseline is timed once."""

    name: str
    project: SpeedProject
    minilm: str | None  # a Python that has sentence-transformers
    _baseline_times: dict[Baseline, Times] = field(default_factory=dict)

    def __str__(self) -> str:
        return "{}, {:,} × {:,}".format(self.name, *self.project.sizes)

    def rows(self, scenario: Scenario) -> Iterator[str]:
        if scenario.setup is not clear_cache:
            warm_cache(self.project)
        pair = self.project.pair
        ours = time_verb(
            scenario.verb,
            [pair.get(argument, argument) for argument in scenario.arguments],
            {name: pair.get(str(value), value) for name, value in scenario.options.items()},
            partial(scenario.setup, self.project),
        )
        for baseline in scenario.baselines:
            if baseline is not baselines.minilm or self.minilm:
                yield format_row(
                    scenario.name,
                    str(self),
                    ours,
                    BASELINES[baseline],
                    self.baseline_times(baseline),
                )

    def baseline_times(self, baseline: Baseline) -> Times:
        if baseline not in self._baseline_times:
            python = self.minilm if baseline is baselines.minilm else None
            self._baseline_times[baseline] = time_baseline(
                baseline, *self.project.sides, python=python
            )
        return self._baseline_times[baseline]
