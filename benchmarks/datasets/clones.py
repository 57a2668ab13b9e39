"""Read public data from a folder of ordinary clones, at pinned commits."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from tracemend.readers.git.repository import open_repository

_DIVIDER = "\x01\x02\x03"  # no file holds it


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Return an argument parser that has the option `--clones`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--clones", type=Path, required=True, help="the folder with the clones")
    return parser


def find_clone(clones: Path, repository: str) -> Path:
    """Find the clone of `owner/name`, in a folder called `name` or `owner+name`."""
    owner, name = repository.split("/")
    for folder in (f"{owner}+{name}/repo", f"{owner}+{name}", name, f"{name}.git"):
        if (clones / folder).is_dir():
            return clones / folder
    raise SystemExit(f"First run: git -C {clones} clone https://github.com/{repository}")


def iter_files(clones: Path, snapshot: str, pattern: str) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each file of `owner/name@commit` whose path matches."""
    name, commit = snapshot.split("@")
    with open_repository(find_clone(clones, name)) as repository:
        listing = repository.stream_git("ls-tree", "-rz", commit, lines=[], separator=b"\0")
        entries = (entry.decode(errors="replace").split(maxsplit=3) for entry in listing)
        wanted = [f"{blob} {path}" for _, _, blob, path in entries if re.fullmatch(pattern, path)]
        batch = ("cat-file", f"--batch={_DIVIDER}%(objectsize) %(rest)")
        for record in repository.stream_git(*batch, lines=wanted, separator=_DIVIDER.encode()):
            if record:
                header, _, content = record.partition(b"\n")
                size, path = header.decode().split(" ", 1)
                yield path, content[: int(size)]
