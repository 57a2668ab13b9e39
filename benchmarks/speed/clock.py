"""How long a command or a call takes."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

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
    costs: list[Cost] = []
    while len(costs) < MAX_RUNS and sum(cost.seconds for cost in costs) < TIME_BUDGET:
        prepare()
        costs.append(measure())
    return min(costs)
