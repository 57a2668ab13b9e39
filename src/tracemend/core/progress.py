"""Progress bars and notices, on standard error. Bars are shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)
_is_enabled = ContextVar("is_enabled", default=True)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar for the length of the block, and give the function that advances it.

    Without a total, the bar only counts.
    """
    if total == 0 or not _is_enabled.get() or not sys.stderr.isatty():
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
    token = _is_enabled.set(False)
    try:
        yield
    finally:
        _is_enabled.reset(token)


def print_notice(text: str) -> None:
    """Tell the user something that is not a warning, while a command runs."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def _open_display() -> Iterator["Progress"]:
    """Open the display for a bar. Nested bars share that of the outermost."""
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
