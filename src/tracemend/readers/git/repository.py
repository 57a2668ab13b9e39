"""Run git on a repository's objects, out of reach of anybody's configuration.

The user's repository is only asked where its objects are and what its names mean. All reading
happens in an empty repository of our own that borrows those objects. It has no config, attributes,
hooks or remotes, so no setting changes a result, runs a program or downloads a missing blob.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tracemend.core.arrays import slices
from tracemend.core.errors import InputError, quoted
from tracemend.core.parallel import WORKERS

# MERGED:
# Run git on a repository's objects, out of reach of anybody's configuration.
#
# The user's repository is only asked where its objects are and what its names mean. All reading
# happens in an empty repository of our own that borrows those objects. It has no config,
# attributes,
# hooks or remotes, so no setting changes a result, runs a program or downloads a missing blob.

# Git treats a larger file as binary, and so never loads it.
MAX_DIFFED_FILE_BYTES = 256 * 1024
OFFLINE_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}

_USUAL_BATCH, _MAX_BATCHES = 2000, 64  # each process maps the index of the whole history anew
_REMOTE = re.compile(r"^(?!file:)(?:\w[\w+]*://[^/]+/|[^/:]{2,}:/?)(.+?)(?:\.git)?/?$")


@dataclass(frozen=True)
class Repository:
    path: Path
    objects: Path
    shallow: frozenset[str]  # commits whose parents were not fetched
    _environment: dict[str, str]

    @property
    def namespace(self) -> str:
        """What the cache must tell apart: the same commit reads differently in a lesser clone."""
        is_partial = any(self.objects.glob("pack/*.promisor"))
        return f"{self.objects} {sorted(self.shallow)} {is_partial}"

    def resolve(self, revision: str) -> list[str] | None:
        """The hashes that a name or a range stands for, excluded ones after a `^`."""
        if revision.startswith("-"):
            return None
        found = run_git(self.path, "rev-parse", "--revs-only", revision, "--")
        hashes = [] if found.returncode else found.stdout.decode().split()
        # Git passes a full hash through without looking for it.
        return (
            hashes if hashes and not self.missing_objects(h.lstrip("^") for h in hashes) else None
        )

    def list_commits(self, bounds: Iterable[str]) -> list[str]:
        """The commits that these hashes reach, and that none after a `^` does, newest first."""
        found = self.stream_git("rev-list", "--stdin", lines=bounds, separator=b"\n")
        return [commit.decode() for commit in found]

    def missing_objects(self, objects: Iterable[str]) -> set[str]:
        arguments = ("cat-file", "--batch-check=%(objectname)", "--buffer")
        answers = self.stream_git(*arguments, lines=objects, separator=b"\n")
        return {answer.split()[0].decode() for answer in answers if answer.endswith(b" missing")}

    def branch_tips(self) -> list[str]:
        """The tips of all branches, local and remote, and of all tags."""
        return (
            run_git(self.path, "rev-parse", "--branches", "--remotes", "--tags")
            .stdout.decode()
            .split()
        )

    def project_names(self) -> list[str]:
        """The `owner/repo` of each remote. With none, `*/` and the folder's name."""
        urls = run_git(self.path, "config", "--local", "--get-regexp", r"^remote\..*\.url$").stdout
        settings = urls.decode(errors="replace").splitlines()
        matches = [_REMOTE.match(setting.partition(" ")[2]) for setting in settings]
        names = sorted({match[1].lower() for match in matches if match})
        folder = Path(
            os.fsencode(self.path.resolve()).decode(errors="replace").removesuffix(".git")
        )
        return names or [f"*/{folder.name.lower()}"]

    def stream_git(
        self, *arguments: str, lines: Iterable[str], separator: bytes
    ) -> Iterator[bytes]:
        """Run git with `lines` as its input, and yield its output piece by piece."""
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
                rest = b""
                while chunk := process.stdout.read(max(1 << 18, len(rest))):
                    *whole, rest = (rest + chunk).split(separator)
                    yield from whole
            if process.returncode:
                stderr.seek(0)
                raise InputError(
                    f"{self.path}: git could not read the history ({_error_message(stderr.read())}); "
                    "check the clone with `git fsck`"
                )
            if rest:
                yield rest


@contextmanager
def open_repository(path: Path) -> Iterator[Repository]:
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
    hashing, prefix, *places = os.fsdecode(found.stdout).splitlines()
    if prefix:
        raise InputError(
            f"{path}: not a git repository, but the folder {quoted(prefix)} inside one; give the "
            "top folder, or run `git submodule update --init` if this is a submodule"
        )
    objects, shallow = ((path / place).resolve() for place in places)
    with tempfile.TemporaryDirectory(prefix="tracemend-") as ours:
        environment = _clean_environment() | {
            "GIT_DIR": ours,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "HOME": ours,
            "XDG_CONFIG_HOME": ours,
        }
        create = ["git", "init", "--quiet", "--bare", "--template=", f"--object-format={hashing}"]
        if subprocess.run(create, env=environment, capture_output=True, check=False).returncode:
            raise InputError(
                f"{tempfile.gettempdir()}: git cannot write there; free some space, or set TMPDIR"
            )
        with Path(ours, "config").open("a") as config:
            config.write(f"[core]\nbigFileThreshold = {MAX_DIFFED_FILE_BYTES}\nquotePath = false\n")
            config.write("packedGitLimit = 1g\npackedGitWindowSize = 32m\n")
        boundary = shallow.read_text().split() if shallow.exists() else []
        if boundary:
            shutil.copyfile(shallow, Path(ours, "shallow"))
        environment["GIT_OBJECT_DIRECTORY"] = os.fspath(objects)
        yield Repository(path, objects, frozenset(boundary), environment)


def commit_batches(commits: int) -> list[slice]:
    """Runs of commits that are worth a git process each, and enough of them for all cores."""
    shared = min(_USUAL_BATCH, -(-commits // (2 * WORKERS)))
    return slices(commits, max(100, shared, commits // _MAX_BATCHES))


def find_work_tree(folder: Path) -> Path | None:
    """The top of the working tree that holds the folder."""
    top = _git_output(folder, "rev-parse", "--show-toplevel")
    return Path(top).resolve() if top else None


def git_user(folder: Path) -> str | None:
    """Who git would say made a commit here."""
    name, email = (_git_output(folder, "config", f"user.{key}") for key in ("name", "email"))
    return f"{name} <{email}>" if name and email else name or email or None


def _git_output(folder: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    return os.fsdecode(run_git(folder, *arguments).stdout).removesuffix("\n")


def _clean_environment() -> dict[str, str]:
    """Without git's own variables, which inside a hook would point at another repository."""
    return {k: v for k, v in os.environ.items() if not k.startswith("GIT_")} | {"LC_ALL": "C"}


def run_git(
    path: Path, *arguments: str, stdin: bytes = b""
) -> "subprocess.CompletedProcess[bytes]":
    # The user's config still counts here, for `safe.directory`.
    config = {k: v for k, v in os.environ.items() if k.startswith("GIT_CONFIG_")}
    return subprocess.run(
        ["git", "-C", os.fspath(path), "-c", "core.fsmonitor=false", *arguments],
        env=_clean_environment() | config | OFFLINE_ENVIRONMENT,
        input=stdin,
        capture_output=True,
        check=False,
    )


def _error_message(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").splitlines() or ["no message"]
    return next((line for line in lines if line.startswith("fatal:")), lines[0]).removeprefix(
        "fatal: "
    )


# MERGED:
# Where git says that files have gone.

_RENAMES = ("--find-renames", "--diff-filter=R", "--name-status", "-z")


def find_renames(folder: Path) -> dict[str, str]:
    """For each earlier path of a file in the folder, its present one. Staged moves count too."""
    if (top := find_work_tree(folder)) is None:
        return {}
    inside = folder.resolve().relative_to(top)
    limits = (*_RENAMES, *([f"--relative={inside.as_posix()}/"] if inside.parts else []))
    staged = run_git(top, "diff-index", "--cached", *limits, "HEAD").stdout.split(b"\0")
    present = dict(_parse_renames(staged))
    try:
        with open_repository(top) as repository:
            head = repository.resolve("HEAD") or []
            log = ("log", "--stdin", "--topo-order", "--format=", *limits)
            for old, new in _parse_renames(
                repository.stream_git(*log, lines=head, separator=b"\0")
            ):
                present.setdefault(old, present.get(new, new))  # the newest come first
    except InputError:  # a partial clone lacks the contents to compare
        pass
    return present


def _parse_renames(fields: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    names = map(os.fsdecode, filter(None, fields))
    return ((old, new) for _, old, new in zip(names, names, names, strict=False))
