"""The program of a worker process. It reads a job from each line of JSON, and replies with one."""

import json
import logging
import os
import signal
import sys
import threading
from logging.handlers import BufferingHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from tracemend.batching.manifest import BatchProject
from tracemend.batching.pool import ProjectJob
from tracemend.core.errors import InputError


def main() -> None:
    requests, replies = _take_pipes()
    lines: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_read_requests, args=[requests, lines], daemon=True).start()
    warnings = BufferingHandler(sys.maxsize)
    logging.getLogger("tracemend").addHandler(warnings)
    while True:
        warnings.flush()
        reply = _handle_request(json.loads(lines.get()))
        if reply.get("record"):
            reply["record"]["warnings"] = [record.getMessage() for record in warnings.buffer]
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes of requests and replies off the standard streams, away from libraries.

    On Windows, numpy and scipy examine standard input as they load, and hang while a thread waits
    on it (https://github.com/numpy/numpy/issues/24290). What a library prints is no reply.
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _handle_request(request: dict[str, Any]) -> dict[str, Any]:
    from tracemend.batching.link_project import run_job

    project = BatchProject.from_dict(request["job"]["project"])
    job = ProjectJob(**request["job"] | {"project": project})
    try:
        return {"record": run_job(job, Path(request["folder"]))}
    except MemoryError:
        raise  # as if the system had killed it, so that it is tried again alone
    except (InputError, OSError) as error:
        return {"error": str(error)}
    except Exception as error:
        return {"error": f"tracemend failed on it ({type(error).__name__}: {error})"}


def _read_requests(requests: BinaryIO, lines: SimpleQueue[bytes]) -> None:
    """Queue the input's lines, and at its end exit together with any git processes.

    The input ends when the batch does, even if the batch is killed.
    """
    for line in requests:
        lines.put(line)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGTERM)
    os._exit(0)


if __name__ == "__main__":
    main()
