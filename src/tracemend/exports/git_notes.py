"""Write links as git notes, which stand beside the commits and change none of them."""

import time
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from tracemend.audit.provenance import git_blob_id
from tracemend.core.errors import InputError, printable
from tracemend.decisions.known_links import signature_text
from tracemend.readers.git.repository import run_git

NOTES_REF = "refs/notes/tracemend"


def build_notes(links: pl.DataFrame) -> pl.DataFrame:
    """Return each `target` with its `note`, which has a trailer for each link."""
    how = pl.coalesce(signature_text("accepted"), "status")
    verb = pl.col("relation").fill_null("link").str.to_titlecase().str.replace_all(r"\W+", "-")
    line = pl.format("{}: {} ({})", verb, "source", how).str.replace_all(r"\p{Cc}", " ") + "\n"
    return links.sort("source").group_by("target").agg(note=line.str.join(""))


def write_notes(repository: Path, notes: Mapping[str, str | None]) -> int:
    """Set each commit's note, or with None remove it, in one commit. Return how many changed."""
    listed = run_git(repository, "notes", "--ref", NOTES_REF, "list").stdout.decode().split()
    present = dict(zip(listed[1::2], listed[::2], strict=True))
    commands = []
    for commit, note in notes.items():
        if note is None and commit in present:
            commands.append(f"N {'0' * len(commit)} {commit}\n")
        elif note is not None and present.get(commit) != git_blob_id(note.encode(), commit):
            commands.append(f"N inline {commit}\n{_data_command(note)}")
    if not commands:
        return 0
    parent = run_git(repository, "rev-parse", "--verify", "--quiet", NOTES_REF).stdout.decode()
    stream = [
        f"commit {NOTES_REF}\ncommitter tracemend <> {int(time.time())} +0000\n",
        _data_command("Notes added by 'tracemend export'\n"),
        f"from {parent}" if parent else "",
        *commands,
        "done\n",
    ]
    arguments = ("-c", "core.hooksPath=/dev/null", "fast-import", "--quiet", "--done")
    result = run_git(repository, *arguments, stdin="".join(stream).encode())
    if result.returncode:
        cause = printable(result.stderr.decode(errors="replace").partition("\n")[0])
        raise InputError(
            f"{repository}: git could not write {NOTES_REF} ({cause}); mend that first"
        )
    return len(commands)


def _data_command(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
