"""Outline files as JSON. Run as a module, it does so in a process of its own."""

import gc
import json
import sys
from collections.abc import Iterable

from tracemend.readers.code.outline import outline


def outline_as_json(files: Iterable[tuple[str, str, bool]]) -> list[str]:
    """Return a line for each file, given the arguments of `outline`."""
    return [json.dumps([entry._asdict() for entry in outline(*file)]) for file in files]


if __name__ == "__main__":
    gc.disable()
    sys.stdout.buffer.write("\n".join(outline_as_json(json.load(sys.stdin.buffer))).encode())
