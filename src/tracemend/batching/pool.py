"""Workers on this machine.

Each is a process with one project at a time, so one that dies takes no other project with it.
They are started as programs, since a library must be told its number of threads before it loads.
"""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, Protocol

from tracemend.batching.manifest import BatchProject
from tracemend.core.errors import InputError, import_optional, quoted
from tracemend.core.progress import print_notice

# MERGED:
# What is asked of a worker, and what it answers.

LINKS_FILE, SAMPLE_FILE = "links.parquet", "sample.parquet"


@dataclass(frozen=True)
class ProjectJob:
    project: BatchProject
    done: str | None  # the key of the result that is kept from an earlier run
    on_cluster: bool = False


@dataclass(frozen=True)
class WorkerReply:
    """With neither an error nor a record, the result that is kept still holds."""

    error: str | None = None
    record: dict[str, Any] | None = None  # its `key`, and its row of the status table
    files: dict[str, bytes] = field(default_factory=dict)


class WorkerDiedError(Exception):
    """The worker died without an answer."""


class Executor(Protocol):
    """Workers, on this machine or on others."""

    size: int  # how many threads may call `run` at once

    def run(self, job: ProjectJob) -> WorkerReply: ...

    def close(self) -> None:
        """End the calls that are waiting."""


# MERGED:
# Workers on this machine.
#
# Each is a process with one project at a time, so one that dies takes no other project with it.
# They are started as programs, since a library must be told its number of threads before it loads.

_THREAD_VARIABLES = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS")


class WorkerProcess:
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

    def run(self, job: ProjectJob) -> WorkerReply:
        asking, answers = self._child.stdin, self._child.stdout
        assert asking is not None
        assert answers is not None
        with TemporaryDirectory(prefix="tracemend-") as folder:
            try:
                asking.write(json.dumps({"job": asdict(job), "folder": folder}).encode() + b"\n")
                asking.flush()
                answer = json.loads(answers.readline())
            except (OSError, ValueError):
                raise WorkerDiedError(self._cause_of_death()) from None
            files = Path(folder).iterdir() if answer.get("record") else ()
            return WorkerReply(**answer, files={file.name: file.read_bytes() for file in files})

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


class LocalExecutor:
    """They are kept from one project to the next, as to start one takes longer than a small job."""

    def __init__(self, size: int, cores: int) -> None:
        self.size, self._threads = size, max(cores // size, 1)
        self._idle: list[WorkerProcess] = []
        self._busy: set[WorkerProcess] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def run(self, job: ProjectJob) -> WorkerReply:
        with self._lock:
            if self._is_closed:
                raise WorkerDiedError("the batch was stopped")
            process = self._idle.pop() if self._idle else WorkerProcess(self._threads)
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


# MERGED:
# Workers on an existing Dask cluster.
#
# A task starts the same process as a local batch does, so a project that crashes it does not take
# the Dask worker down, and the worker's own settings have no say in a result.

_MIN_TASKS = 16  # a cluster that adapts grows only if it sees work waiting


class DaskExecutor:
    def __init__(self, scheduler: str, size: int | None) -> None:
        self._dask, self._version = import_optional("distributed"), version("tracemend")
        where = "scheduler_file" if Path(scheduler).is_file() else "address"
        try:
            self._client = self._dask.Client(**{where: scheduler}, set_as_default=False)
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(
                f"--scheduler {quoted(scheduler)}: no Dask scheduler answers ({error}); give its "
                "address, as in tcp://HOST:8786, or its scheduler file"
            ) from None
        try:
            self._check_workers()
            if not (threads := sum(self._client.nthreads().values())):
                print_notice("The cluster has no worker yet; waiting for one.")
        except BaseException:
            self.close()
            raise
        self.size = size or max(2 * threads, _MIN_TASKS)

    def run(self, job: ProjectJob) -> WorkerReply:
        trackers = (source for source in job.project.sources if source.kind == "tracker")
        snapshots = {source.location: Path(source.location).read_bytes() for source in trackers}
        # Wrapped, so that Dask neither looks into the job nor shows it: a URL may hold a password.
        task, key = _DaskTask(job, snapshots, self._version), f"tracemend-{secrets.token_hex(8)}"
        try:
            reply: WorkerReply = self._client.submit(task, key=key).result()
        except self._dask.KilledWorker:
            raise WorkerDiedError("the Dask workers that took it were killed") from None
        except (CancelledError, OSError, RuntimeError) as error:
            raise WorkerDiedError(f"the cluster gave it up: {error}") from None
        return reply

    def close(self) -> None:
        self._client.close()

    def _check_workers(self) -> None:
        found = self._client.run(version, "tracemend", on_error="return")
        for worker, theirs in sorted(found.items()):
            if theirs != self._version:
                raise InputError(_describe_version_mismatch(worker, theirs, self._version))


class _DaskTask:
    def __init__(self, job: ProjectJob, snapshots: dict[str, bytes], version: str) -> None:
        self._job, self._snapshots, self._version = job, snapshots, version

    def __call__(self) -> WorkerReply:
        if (own := version("tracemend")) != self._version:  # it joined after the start
            return WorkerReply(
                _describe_version_mismatch(f"on {socket.gethostname()}", own, self._version)
            )
        project = self._job.project
        with (
            TemporaryDirectory(prefix="tracemend-") as folder,
            closing(WorkerProcess(1)) as process,
        ):
            copies = {path: Path(folder, Path(path).name) for path in self._snapshots}
            for path, copy in copies.items():
                copy.write_bytes(self._snapshots[path])
            sources = tuple(
                replace(source, location=str(copies.get(source.location, source.location)))
                for source in project.sources
            )
            return process.run(ProjectJob(replace(project, sources=sources), self._job.done, True))


def _describe_version_mismatch(worker: str, theirs: object, ours: str) -> str:
    has = f"tracemend {theirs}" if isinstance(theirs, str) else "no tracemend"
    return f"the worker {worker} has {has}; install {ours} there, as here, and restart it"
