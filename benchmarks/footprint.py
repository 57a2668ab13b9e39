"""What one long command costs, with all the processes that it starts."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.scoring import Metrics


def measure_command(folder: Path, *arguments: str | Path) -> Metrics:
    """Of `tracemend ARGUMENTS` in that folder. Memory is sampled 50 times a second."""
    start, before, peak = time.perf_counter(), _processor_seconds(), 0
    command = [sys.executable, "-m", "tracemend", *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                # Between its fork and its exec, a child would count the parent's memory again.
                own = process.cmdline()
                family = [process, *(each for each in process.children() if each.cmdline() != own)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
    if child.returncode not in ((0, 1) if arguments[0] == "check" else (0,)):
        raise SystemExit(child.returncode)
    seconds, busy = time.perf_counter() - start, _processor_seconds() - before
    return {"seconds": seconds, "cores busy": busy / seconds, "peak GB": peak / 1e9}


def _processor_seconds() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system
