"""Download what a service gives only for one item, or a few, at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from tracemend.core.progress import progress
from tracemend.read.services.failures import ServiceError, WithheldError
from tracemend.read.services.store import Part, Record, Store

# One item that the server always fails on must not keep the others from us.
_FAILURES_BORNE = 3


@dataclass(frozen=True)
class Detail:
    name: str  # the part's
    wanted: Callable[[Record], object]
    fetch: Callable[[list[str]], list[Part]]  # by the items' keys
    batch: int = 1
    workers: int = 1


def each(name: str, value_of: Callable[[str], Any]) -> Callable[[list[str]], list[Part]]:
    def fetch(keys: list[str]) -> list[Part]:
        try:
            return [Part(key, name, value_of(key)) for key in keys]
        except ServiceError as error:
            if error.status not in (404, 410, 422):
                raise
            return [Part(key, name, None) for key in keys]  # deleted since it was listed

    return fetch


def download(detail: Detail, store: Store, title: str) -> None:
    keys = [key for key, record in store.lacking(detail.name) if detail.wanted(record)]
    batches = [keys[start : start + detail.batch] for start in range(0, len(keys), detail.batch)]
    failures: list[ServiceError] = []
    pool = ThreadPoolExecutor(detail.workers)
    try:
        with progress(title.capitalize(), len(keys)) as advance:
            # Only a round's worth is asked at once, so that a refusal is not asked for again.
            for start in range(0, len(batches), detail.workers):
                round_ = batches[start : start + detail.workers]
                parts: list[Part] = []
                for future in [pool.submit(detail.fetch, batch) for batch in round_]:
                    try:
                        parts += future.result()
                    except ServiceError as error:
                        failures.append(error)
                store.save(parts)
                advance(sum(map(len, round_)))
                refused = any(isinstance(failure, WithheldError) for failure in failures)
                if refused or len(failures) >= _FAILURES_BORNE:
                    break
    finally:
        pool.shutdown(wait=False)
    if failures:
        raise WithheldError(str(failures[-1]))
