"""Workers on this machine.

Each is a process with one project at a time, so one that dies takes no other project with it.
They are started as programs, since a library must be told its number of threads before it loads.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from tracemend.batching.jobs import Job, LostError, Reply

_THREAD_VARIABLES = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS")


class Process:
    def __init__(self, threads: int) -> None:
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads))
        environment |= {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
        self._held = ExitStack()
        # It cannot clear up after a kill, so its temporary files are in a folder of ours.
        scratch = TemporaryDirectory(prefix="tracemend-", ignore_cleanup_errors=True)
        environment["TMPDIR"] = self._held.enter_context(scratch)
        self._said = self._held.enter_context(TemporaryFile())  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "tracemend.batching.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._said,
            env=environment,
            start_new_session=True,  # with no terminal, ssh cannot ask for a password
        )
        self._held.enter_context(self._child)

    def run(self, job: Job) -> Reply:
        asking, answers = self._child.stdin, self._child.stdout
        assert asking is not None
        assert answers is not None
        with TemporaryDirectory(prefix="tracemend-") as folder:
            try:
                asking.write(json.dumps({"job": asdict(job), "folder": folder}).encode() + b"\n")
                asking.flush()
                answer = json.loads(answers.readline())
            except (OSError, ValueError):
                raise LostError(self._cause_of_death()) from None
            files = Path(folder).iterdir() if answer.get("record") else ()
            return Reply(**answer, files={file.name: file.read_bytes() for file in files})

    def stop(self) -> None:
        """Any thread may call this."""
        assert self._child.stdin is not None
        with suppress(OSError):
            self._child.stdin.close()

    def close(self) -> None:
        self.stop()
        self._held.close()

    def _cause_of_death(self) -> str:
        self.stop()
        code = self._child.wait()
        if sys.platform != "win32":
            with suppress(OSError):  # its gits would go on writing to the clone, if it left any
                os.killpg(self._child.pid, signal.SIGTERM)
        if code < 0:
            return f"signal {-code}" + (", as when memory runs out" if code == -9 else "")
        self._said.seek(0)
        last = self._said.read().decode(errors="replace").strip().rpartition("\n")[2]
        return last or f"exit {code}"


class Processes:
    """They are kept from one project to the next, as to start one takes longer than a small job."""

    def __init__(self, size: int, cores: int) -> None:
        self.size, self._threads = size, max(cores // size, 1)
        self._idle: list[Process] = []
        self._busy: set[Process] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def run(self, job: Job) -> Reply:
        with self._lock:
            if self._is_closed:
                raise LostError("the batch was stopped")
            process = self._idle.pop() if self._idle else Process(self._threads)
            self._busy.add(process)
        reply = None
        try:
            reply = process.run(job)
            return reply
        finally:
            with self._lock:
                self._busy.remove(process)
                if reply is None or self._is_closed:
                    process.close()
                else:
                    self._idle.append(process)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for process in (*self._busy, *self._idle):
                process.stop()
            while self._idle:
                self._idle.pop().close()
