"""Progress bars and notices, on standard error. Bars are shown on a terminal and in a notebook."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.progress import Progress

_NOTEBOOK_SECONDS = 1.0  # before a bar first shows, and between its updates

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)
_is_enabled = ContextVar("is_enabled", default=True)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar for the length of the block, and give the function that advances it.

    Without a total, the bar only counts.
    """
    if total == 0 or not _is_enabled.get() or not (sys.stderr.isatty() or is_in_notebook()):
        yield lambda steps: None
        return
    if is_in_notebook():
        with closing(_NotebookBar(description, total)) as bar:
            yield bar.advance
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


def is_in_notebook() -> bool:
    """Whether this runs in a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _NotebookBar:
    """A bar in a cell's output, which a quick step never shows. That of rich needs ipywidgets."""

    def __init__(self, description: str, total: int | None) -> None:
        self._description, self._total, self._done = description, total, 0
        self._drawn_at, self._lock = time.monotonic(), Lock()
        self._output: Any = None

    def advance(self, steps: int) -> None:
        with self._lock:
            self._done += steps
            if time.monotonic() - self._drawn_at < _NOTEBOOK_SECONDS:
                return
            self._drawn_at = time.monotonic()
            text = f"{self._description}: {self._done:,}"
            bar = ""
            if self._total:
                text += f" of {self._total:,}"
                bar = f'<progress value="{self._done}" max="{self._total}"></progress> '
            self._draw({"text/plain": text, "text/html": bar + html.escape(text)})

    def close(self) -> None:
        if self._output:
            self._draw({})

    def _draw(self, content: dict[str, str]) -> None:
        if self._output:
            self._output.update(content, raw=True)
        else:
            self._output = sys.modules["IPython.display"].display(
                content, raw=True, display_id=True
            )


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
