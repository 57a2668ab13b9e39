"""The `tracemend` command."""

import logging
import os
import sys

from tracemend.cli.commands import app
from tracemend.core.errors import InputError, printable


def main() -> None:
    # Our matrices are small and our own threads fill the cores, so BLAS threads only hinder.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    logging.basicConfig(format="warning: %(message)s")
    try:
        app(prog_name="tracemend")
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
