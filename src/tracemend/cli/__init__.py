"""The `tracemend` command."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from tracemend.core.errors import InputError, printable

_STOP_SIGNALS = [
    signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def main() -> None:
    """Run the command line."""
    with prepare_process():
        run_command(sys.argv[1:])


@contextmanager
def prepare_process() -> Iterator[None]:
    """Set up a command's process. Bad input gets one line on standard error, and exit status 2."""
    # Our matrices are small and our own threads fill the cores, so BLAS threads only hinder.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # Imports and readers make many lasting objects and few cycles, so collect garbage seldom.
    gc.set_threshold(100_000)
    _configure_streams()
    logging.basicConfig(format="warning: %(message)s")
    try:
        with _stop_on_signals():
            yield
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory; give less input at a time, or use a larger machine")
    except OSError as error:  # such as a full disk under the temporary files
        prefix = f"{error.filename}: " if error.filename else ""
        _fail(f"{prefix}{error.strerror or error}; mend that, and run it again")


def _configure_streams() -> None:
    """Give files and pipes UTF-8 and LF on every system. A terminal shows `?` for what it lacks."""
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        if stream.isatty():
            stream.reconfigure(errors="replace")
        else:
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")


def run_command(arguments: list[str]) -> None:
    """Run a command, and exit with its status."""
    from tracemend.cli.commands import app

    try:
        # Left to find the arguments itself, typer would expand `--include "*.py"` on Windows.
        app(arguments, prog_name="tracemend")
    finally:
        _flush_stdout()
        gc.freeze()  # skips the last garbage collection, which would slow the exit


def _flush_stdout() -> None:
    """Flush standard output now, since a failure at Python's exit would get a traceback."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)  # as typer does
        raise InputError(f"standard output cannot be written ({error.strerror})") from None


@contextmanager
def _stop_on_signals() -> Iterator[None]:
    """Make every signal to stop unwind the stack as Ctrl-C does, which removes temporary files."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    caught = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    for number in caught:
        signal.signal(number, stop)
    try:
        yield
    except BaseException as error:
        # On its way out of a library, the interrupt may have become any other error.
        if not received or (isinstance(error, SystemExit) and not error.code):
            raise
        print("error: interrupted; nothing was left half written", file=sys.stderr)
        sys.exit(128 + received[0])
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _fail(problem: str) -> NoReturn:
    print(f"error: {printable(problem)}", file=sys.stderr)
    sys.exit(2)
