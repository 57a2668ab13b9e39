"""What is asked of a worker, and what it answers."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from tracemend.batching.projects import Project

LINKS, SAMPLE = "links.parquet", "sample.parquet"


@dataclass(frozen=True)
class Job:
    project: Project
    done: str | None  # the key of the result that is kept from an earlier run
    on_cluster: bool = False


@dataclass(frozen=True)
class Reply:
    """With neither an error nor a record, the result that is kept still holds."""

    error: str | None = None
    record: dict[str, Any] | None = None  # its `key`, and its row of the status table
    files: dict[str, bytes] = field(default_factory=dict)


class LostError(Exception):
    """The worker died without an answer."""


class Crew(Protocol):
    """Workers, on this machine or on others."""

    size: int  # how many threads may call `run` at once

    def run(self, job: Job) -> Reply: ...

    def close(self) -> None:
        """End the calls that are waiting."""
