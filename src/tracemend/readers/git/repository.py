"""Run git on a repository's objects, unaffected by the user's configuration.

The user's repository is only asked where its objects are and what its names mean. All reading
happens in an empty repository of our own that borrows those objects. It has no config, attributes,
hooks or remotes, so no setting changes a result, runs a program or downloads a missing blob.
"""

import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from tracemend.core.arrays import slices
from tracemend.core.errors import InputError, quoted
from tracemend.core.parallel import WORKERS

OLDEST_GIT = "2.25"

# Git treats a larger file as binary, and so never loads it.
MAX_DIFFED_FILE_BYTES = 256 * 1024
CONFLICT_MARKER_LENGTH = 31  # longer than any that a file may hold itself
SUBMODULE_MODE = "160000"
OFFLINE_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}

# On Linux, git spends a tenth of its time on returning memory that it needs again at once.
_MALLOC_SETTINGS = f"glibc.malloc.trim_threshold={1 << 28}:glibc.malloc.mmap_threshold={1 << 25}"
_USUAL_BATCH, _MAX_BATCHES = 2000, 64  # each process maps the index of the whole history anew
_REMOTE = re.compile(r"^(?!file:)(?:\w[\w+]*://[^/]+/|[^/:]{2,}:/?)(.+?)(?:\.git)?/?$")

_RENAMES = ("--find-renames", "--diff-filter=R", "--name-status", "-z")


@dataclass(frozen=True)
class Repository:
    """A clone's objects and the isolated environment that reads them. See `open_repository`."""

    path: Path
    objects: Path
    shallow: frozenset[str]  # commits whose parents were not fetched
    _environment: dict[str, str]

    @property
    def namespace(self) -> str:
        """A cache key for the clone, as commits read differently in a shallow or partial one."""
        is_partial = any(self.objects.glob("pack/*.promisor"))
        return f"{self.objects} {sorted(self.shallow)} {is_partial}"

    def resolve(self, revision: str) -> list[str] | None:
        """Return the hashes of a name or a range, with `^` before excluded ones, or None."""
        if revision.startswith("-"):
            return None
        found = run_git(self.path, "rev-parse", "--revs-only", revision, "--")
        hashes = [] if found.returncode else found.stdout.decode().split()
        # Git passes a full hash through without looking for it.
        if not hashes or self.missing_objects(name.lstrip("^") for name in hashes):
            return None
        return hashes

    def list_commits(self, bounds: Iterable[str], *options: str) -> pl.Series:
        """List the commits that these hashes reach and none after a `^` does, newest first."""
        found = self.read_git("rev-list", *options, "--stdin", lines=bounds)
        return pl.Series(found.decode().split(), dtype=pl.String)

    def missing_objects(self, objects: Iterable[str]) -> set[str]:
        arguments = ("cat-file", "--batch-check=%(objectname)", "--buffer")
        lines = self.stream_git(*arguments, lines=objects, separator=b"\n")
        return {line.split()[0].decode() for line in lines if line.endswith(b" missing")}

    def read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Return the content of each of these blobs that the clone has."""
        output = io.BytesIO(self.read_git("cat-file", "--batch", "--buffer", lines=blobs))
        contents = {}
        for header in output:
            if not header.endswith(b" missing\n"):
                blob, _, size = header.decode().split()
                contents[blob] = output.read(int(size) + 1)[:-1]
        return contents

    def merge_texts(self, base: bytes, ours: bytes, theirs: bytes) -> bytes:
        """Merge two edits of a text, and put long markers around each conflict."""
        options = ("--stdout", "--diff3", f"--marker-size={CONFLICT_MARKER_LENGTH}")
        texts = {"ours": ours, "base": base, "theirs": theirs}
        with tempfile.TemporaryDirectory(prefix="tracemend-") as folder:
            for name, text in texts.items():
                Path(folder, name).write_bytes(text)
            return subprocess.run(
                ["git", "merge-file", *options, *texts],
                cwd=folder,
                env=self._environment,
                capture_output=True,
                check=False,  # the status is the number of conflicts
            ).stdout

    def branch_tips(self) -> list[str]:
        """Return the tips of all branches, local and remote, and of all tags."""
        found = run_git(self.path, "rev-parse", "--branches", "--remotes", "--tags")
        return found.stdout.decode().split()

    def project_names(self) -> list[str]:
        """Return each remote's `owner/repo`, or without remotes `*/` and the folder's name."""
        urls = run_git(self.path, "config", "--local", "--get-regexp", r"^remote\..*\.url$").stdout
        settings = urls.decode(errors="replace").splitlines()
        matches = [_REMOTE.match(setting.partition(" ")[2]) for setting in settings]
        names = sorted({match[1].lower() for match in matches if match})
        folder = Path(
            os.fsencode(self.path.resolve()).decode(errors="replace").removesuffix(".git")
        )
        return names or [f"*/{folder.name.lower()}"]

    def read_git(self, *arguments: str, lines: Iterable[str]) -> bytes:
        """Run git with `lines` as its input, and return its output."""
        with self._start_git(arguments, lines) as output:
            return output.read()

    def stream_git(
        self, *arguments: str, lines: Iterable[str], separator: bytes
    ) -> Iterator[bytes]:
        """Run git with `lines` as its input, and yield its output piece by piece."""
        rest = b""
        with self._start_git(arguments, lines) as output:
            while chunk := output.read(max(1 << 18, len(rest))):
                *whole, rest = (rest + chunk).split(separator)
                yield from whole
        if rest:
            yield rest

    @contextmanager
    def _start_git(self, arguments: Iterable[str], lines: Iterable[str]) -> Iterator[IO[bytes]]:
        """Give git's output to read, and raise `InputError` afterwards if git failed."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
            stdin.write("".join(f"{line}\n" for line in lines).encode())
            stdin.seek(0)
            with subprocess.Popen(
                ["git", *arguments],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=self._environment,
                cwd=self._environment["GIT_DIR"],
            ) as process:
                assert process.stdout is not None
                yield process.stdout
            if process.returncode:
                stderr.seek(0)
                cause = _error_message(stderr.read())
                raise InputError(
                    f"{self.path}: git could not read the history ({cause}); "
                    "check the clone with `git fsck`"
                )


@contextmanager
def open_repository(path: Path) -> Iterator[Repository]:
    """Open a clone through a temporary, empty repository that borrows its objects."""
    if not shutil.which("git"):
        raise InputError(f"{path}: reading a repository needs the `git` program; install it")
    found = run_git(
        path,
        *("rev-parse", "--show-object-format", "--show-prefix"),
        *("--git-path", "objects", "--git-path", "shallow"),
    )
    if found.returncode:
        raise InputError(
            f"{path}: git cannot open it ({_error_message(found.stderr)}); "
            "give the folder of a clone, or a file of commits"
        )
    object_format, prefix, *paths = os.fsdecode(found.stdout).splitlines()
    if object_format.startswith("-"):  # git repeats an option that it does not know
        raise InputError(f"{path}: reading it needs git {OLDEST_GIT} or later; upgrade git")
    if prefix:
        raise InputError(
            f"{path}: not a git repository, but the folder {quoted(prefix)} inside one; give the "
            "top folder, or run `git submodule update --init` if this is a submodule"
        )
    objects, shallow = ((path / relative).resolve() for relative in paths)
    with tempfile.TemporaryDirectory(prefix="tracemend-") as git_dir:
        environment = _clean_environment() | {
            "GIT_DIR": git_dir,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GLIBC_TUNABLES": _MALLOC_SETTINGS,
            "GIT_FLUSH": "0",  # or git writes to a pipe after each commit
            "HOME": git_dir,
            "XDG_CONFIG_HOME": git_dir,
        }
        create = ["git", *init_arguments(object_format)]
        created = subprocess.run(create, env=environment, capture_output=True, check=False)
        if created.returncode:
            raise InputError(
                f"{tempfile.gettempdir()}: git cannot make a repository there "
                f"({_error_message(created.stderr)}); free some space, or set TMPDIR"
            )
        with Path(git_dir, "config").open("a") as config:
            config.write(f"[core]\nbigFileThreshold = {MAX_DIFFED_FILE_BYTES}\nquotePath = false\n")
            config.write("packedGitLimit = 1g\npackedGitWindowSize = 32m\n")
        boundary = shallow.read_text().split() if shallow.exists() else []
        if boundary:
            shutil.copyfile(shallow, Path(git_dir, "shallow"))
        environment["GIT_OBJECT_DIRECTORY"] = os.fspath(objects)
        yield Repository(
            path=path, objects=objects, shallow=frozenset(boundary), _environment=environment
        )


def init_arguments(object_format: str) -> list[str]:
    """Return git's arguments for making an empty repository. Older gits know only SHA-1."""
    options = [] if object_format == "sha1" else [f"--object-format={object_format}"]
    return ["init", "--quiet", "--bare", "--template=", *options]


def run_git(
    path: Path, *arguments: str, stdin: bytes = b""
) -> "subprocess.CompletedProcess[bytes]":
    """Run git in the user's own repository, offline. The caller checks the exit status."""
    # The user's config still counts here, for `safe.directory`.
    config = {k: v for k, v in os.environ.items() if k.startswith("GIT_CONFIG_")}
    return subprocess.run(
        ["git", "-C", os.fspath(path), "-c", "core.fsmonitor=false", *arguments],
        env=_clean_environment() | config | OFFLINE_ENVIRONMENT,
        input=stdin,
        capture_output=True,
        check=False,
    )


def find_work_tree(folder: Path) -> Path | None:
    """Return the top of the working tree that holds the folder, if any."""
    top = _git_output(folder, "rev-parse", "--show-toplevel")
    return Path(top).resolve() if top else None


def git_user(folder: Path) -> str | None:
    """Return the name and email that git is configured with in this folder."""
    name, email = (_git_output(folder, "config", f"user.{key}") for key in ("name", "email"))
    return f"{name} <{email}>" if name and email else name or email or None


def find_renames(folder: Path) -> dict[str, str]:
    """Map each earlier path of a file in the folder to its current one, staged moves included."""
    if (top := find_work_tree(folder)) is None:
        return {}
    inside = folder.resolve().relative_to(top)
    options = (*_RENAMES, *([f"--relative={inside.as_posix()}/"] if inside.parts else []))
    staged = run_git(top, "diff-index", "--cached", *options, "HEAD").stdout.split(b"\0")
    current = dict(_parse_renames(staged))
    try:
        with open_repository(top) as repository:
            head = repository.resolve("HEAD") or []
            log = ("log", "--stdin", "--topo-order", "--format=", *options)
            fields = repository.stream_git(*log, lines=head, separator=b"\0")
            for old, new in _parse_renames(fields):
                current.setdefault(old, current.get(new, new))  # the newest come first
    except InputError:  # a partial clone lacks the contents to compare
        pass
    return current


def list_former_files(folder: Path) -> set[str]:
    """Return the paths within a folder that a commit deleted, or that HEAD has."""
    if find_work_tree(folder) is None:
        return set()
    deleted = ("log", "--format=", "--no-renames", "--diff-filter=D", "--relative")
    commands = (
        (*deleted, "--name-only", "-z", "--", "."),
        ("ls-tree", "-rz", "--name-only", "HEAD"),
    )
    listed = (run_git(folder, *command).stdout for command in commands)
    return {os.fsdecode(path) for paths in listed for path in paths.split(b"\0")}


def list_not_checked_out(folder: Path) -> list[str]:
    """List a folder's empty submodules, with a final `/`, and what a sparse checkout lacks."""
    absent = []
    for entry in _git_output(folder, "ls-files", "-z", "-t", "--stage").split("\0"):
        details, _, path = entry.partition("\t")
        if details[2:].startswith(SUBMODULE_MODE):
            if not any((folder / path).glob("*")):
                absent.append(f"{path}/")
        elif details.startswith("S") and not os.path.lexists(folder / path):
            absent.append(path)
    return absent


def commit_batches(commits: int) -> list[slice]:
    """Split commits into batches that are worth a git process each, and enough for all cores."""
    shared = min(_USUAL_BATCH, -(-commits // (2 * WORKERS)))
    return slices(commits, max(100, shared, commits // _MAX_BATCHES))


def _git_output(folder: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    return os.fsdecode(run_git(folder, *arguments).stdout).removesuffix("\n")


def _clean_environment() -> dict[str, str]:
    """Drop git's own variables, which inside a hook would point at another repository."""
    return {k: v for k, v in os.environ.items() if not k.startswith("GIT_")} | {"LC_ALL": "C"}


def _error_message(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").splitlines() or ["no message"]
    message = next((line for line in lines if line.startswith("fatal:")), lines[0])
    return message.removeprefix("fatal: ")


def _parse_renames(fields: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    names = map(os.fsdecode, filter(None, fields))
    return ((old, new) for _, old, new in zip(names, names, names, strict=False))
