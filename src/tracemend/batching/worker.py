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
from typing import Any

from tracemend.batching.manifest import BatchProject
from tracemend.batching.pool import ProjectJob
from tracemend.core.errors import InputError


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints must not pass for a reply
    lines: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_read_requests, args=[lines], daemon=True).start()
    warnings = BufferingHandler(sys.maxsize)
    logging.getLogger("tracemend").addHandler(warnings)
    while True:
        warnings.flush()
        reply = _handle_request(json.loads(lines.get()))
        if reply.get("record"):
            reply["record"]["warnings"] = [record.getMessage() for record in warnings.buffer]
        print(json.dumps(reply), file=replies, flush=True)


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


def _read_requests(lines: SimpleQueue[str]) -> None:
    """Queue the input's lines, and at its end exit together with any git processes.

    The input ends when the batch does, even if the batch is killed.
    """
    for line in sys.stdin:
        lines.put(line)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGTERM)
    os._exit(0)


if __name__ == "__main__":
    main()
