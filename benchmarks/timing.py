"""Measure the time and memory that a command or a call takes."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.scoring import Metrics

# Short work is repeated, and its best time counts.
MAX_RUNS, TIME_BUDGET = 3, 4.0

# Started from a small process, since a child's peak memory starts at that of its parent.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, use = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, use.ru_utime + use.ru_stime, use.ru_maxrss / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float | None = None
    gigabytes: float | None = None


def time_command(*command: str | Path) -> Cost:
    """Measure a short command, with the peak memory of its largest process."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, *command], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def time_call(work: Callable[[], object]) -> Cost:
    start = time.perf_counter()
    work()
    return Cost(time.perf_counter() - start)


def best_of(measure: Callable[[], Cost], prepare: Callable[[], object] = lambda: None) -> Cost:
    """Return the lowest cost of a few runs, calling `prepare` before each."""
    costs: list[Cost] = []
    while len(costs) < MAX_RUNS and sum(cost.seconds for cost in costs) < TIME_BUDGET:
        prepare()
        costs.append(measure())
    return min(costs)


def profile_tracemend(folder: Path, *arguments: str | Path) -> Metrics:
    """Measure one long command, sampling the memory of all its processes 50 times a second."""
    start, before, peak = time.perf_counter(), _processor_seconds(), 0
    command = [sys.executable, "-m", "tracemend", *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                # Between its fork and its exec, a child would count the parent's memory again.
                own = process.cmdline()
                processes = [
                    process,
                    *(each for each in process.children() if each.cmdline() != own),
                ]
                peak = max(peak, sum(each.memory_info().rss for each in processes))
            time.sleep(0.02)
    if child.returncode not in ((0, 1) if arguments[0] == "check" else (0,)):
        raise SystemExit(child.returncode)
    seconds, busy = time.perf_counter() - start, _processor_seconds() - before
    return {"seconds": seconds, "cores busy": busy / seconds, "peak GB": peak / 1e9}


def _processor_seconds() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system
