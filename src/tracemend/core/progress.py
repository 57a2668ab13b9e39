"""Progress bars, shown on standard error when a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

# MERGED:
# Progress bars, shown on standard error when a person is watching.

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)
_is_watched = ContextVar("is_watched", default=True)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar for the length of the block, and give the function that advances it.

    Without a total, the bar only counts.
    """
    if total == 0 or not _is_watched.get() or not sys.stderr.isatty():
        yield lambda steps: None
        return
    with _open_display() as display:
        task = display.add_task(description, total=total)
        try:
            yield lambda steps: display.advance(task, steps)
        finally:
            display.remove_task(task)


@contextmanager
def hide_progress() -> Iterator[None]:
    """Show no bars for the work that this thread does in the block."""
    token = _is_watched.set(False)
    try:
        yield
    finally:
        _is_watched.reset(token)


@contextmanager
def _open_display() -> Iterator["Progress"]:
    """Nested bars share the display of the outermost."""
    if (display := _display.get()) is not None:
        yield display
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns, console = (*Progress.get_default_columns(), MofNCompleteColumn()), Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        token = _display.set(display)
        try:
            yield display
        finally:
            _display.reset(token)


# MERGED:
# What a person should know while a verb runs, and that is no warning.


def print_notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
