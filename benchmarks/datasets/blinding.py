"""Copy a repository so that no revision and no message says which requirement a file meets."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tracemend.core.arrays import slices
from tracemend.readers.git.repository import Repository, open_repository

# Other files are left out of the copy: reports and build outputs among them repeat the links.
_TEXT_FILE = re.compile(r".*\.(c|cpp|go|h|hpp|itest|java|js|lua|md|py|rs|rsl|sdoc|sgra|trlc|ts)")
_SPECIFICATIONS = (".md", ".sdoc", ".trlc", ".yml")  # the files in which ids are defined
_COMMITS_PER_BATCH = 100
_REMOVED = "\uf8ff"  # a private-use character, which stands for a tag until its line is tidied
_COMMENT_MARKS = " \t/*#;,-"


@dataclass(frozen=True)
class TagSyntax:
    """How a project writes its links, as regular expressions."""

    name: str
    tag: str  # all that is to be removed for one or more links
    id: str  # what names a requirement, within a tag or a message
    files: str = _TEXT_FILE.pattern  # the paths to copy


class Tag(NamedTuple):
    """A tag that was removed from a file."""

    path: str
    line: int  # in the file without its tags
    text: str


class _Change(NamedTuple):
    path: str
    blob: str | None  # None if the path is no longer a regular file


class _Commit(NamedTuple):
    author: str
    committer: str
    message: str
    changes: list[_Change]


def remove_tags(text: str, syntax: TagSyntax) -> tuple[str, list[tuple[int, str]]]:
    """Return the text without its tags, and the line that each tag was on or directly above.

    A comment that held nothing else is removed too, as an empty one would give the place away.
    """
    tags: list[str] = []

    def mark(match: re.Match[str]) -> str:
        tags.append(match[0])
        return _REMOVED + "\n" * match[0].endswith("\n")

    marked = re.sub(syntax.tag, mark, text.replace(_REMOVED, ""))
    if not tags:
        return text, []
    lines: list[str] = []
    numbers: list[int] = []
    for line in marked.split("\n"):
        if count := line.count(_REMOVED):
            numbers += [len(lines) + 1] * count
            line = line.replace(_REMOVED, "")
            if not line.strip(_COMMENT_MARKS) and line.count("/*") == line.count("*/"):
                continue
        lines.append(line)
    return "\n".join(lines), list(zip(numbers, tags, strict=True))


def copy_without_tags(clone: Path, head: str, syntax: TagSyntax, out: Path) -> list[Tag]:
    """Check out a copy of the first-parent history up to `head`, and list the tags of `head`.

    The tags are stored beside the copy, and a copy that has them is not made again.
    """
    stored = out.with_name(f"{out.name}.tags")
    if not stored.exists():
        shutil.rmtree(out, ignore_errors=True)
        subprocess.run(["git", "init", "--quiet", "--initial-branch=main", out], check=True)
        with open_repository(clone) as repository:
            tags = _import_history(repository, head, syntax, out)
        subprocess.run(["git", "-C", out, "reset", "--quiet", "--hard"], check=True)
        stored.write_text(json.dumps(tags))
    return [Tag(*fields) for fields in json.loads(stored.read_text())]


def _import_history(repository: Repository, head: str, syntax: TagSyntax, out: Path) -> list[Tag]:
    commits = list(_iter_commits(repository, head, syntax))
    latest_tags: dict[str, list[tuple[int, str]]] = {}
    command = ["git", "-C", str(out), "-c", "core.compression=1", "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as importer:
        assert importer.stdin is not None
        for batch in slices(len(commits), _COMMITS_PER_BATCH):
            changes = (change for commit in commits[batch] for change in commit.changes)
            contents = repository.read_blobs({change.blob for change in changes if change.blob})
            for commit in commits[batch]:
                script = ["commit refs/heads/main", f"author {commit.author}"]
                script += [f"committer {commit.committer}"]
                script += [_as_data(re.sub(syntax.id, "", commit.message))]
                for path, blob in commit.changes:
                    content = contents.get(blob or "", b"").decode(errors="replace")
                    text, latest_tags[path] = remove_tags(content.replace("\r\n", "\n"), syntax)
                    if not path.endswith(_SPECIFICATIONS):  # an id in prose would declare a link
                        text = re.sub(syntax.id, "", text)
                    script += [f"M 644 inline {path}", _as_data(text)] if content else [f"D {path}"]
                importer.stdin.write("\n".join([*script, ""]).encode())
    if importer.returncode:
        raise SystemExit(f"{out}: git could not import the history")
    return [Tag(path, *tag) for path, tags in sorted(latest_tags.items()) for tag in tags]


def _iter_commits(repository: Repository, head: str, syntax: TagSyntax) -> Iterator[_Commit]:
    """Yield the first-parent history, oldest first, with the changes to the files to copy."""
    fields = "%x1e%an <%ae> %ad%x00%cn <%ce> %cd%x00%B"
    log = ("log", "--stdin", "--first-parent", "--reverse", "--date=raw", f"--format={fields}")
    changes = ("--raw", "-z", "--no-abbrev", "--no-renames")
    for record in filter(
        None, repository.stream_git(*log, *changes, lines=[head], separator=b"\x1e")
    ):
        author, committer, message, *rest = record.decode(errors="replace").split("\0")
        entries = zip(map(str.split, rest[::2]), rest[1::2], strict=False)
        yield _Commit(
            author,
            committer,
            message,
            [
                _Change(path, blob if mode.startswith("100") else None)
                for (_, mode, _, blob, _), path in entries
                if re.fullmatch(syntax.files, path)
            ],
        )


def _as_data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}"
