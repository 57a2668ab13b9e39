"""Real git repositories with set dates and authors, so that their hashes are the same each run."""

import os
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2024, 1, 1, 9, tzinfo=UTC)
AUTHOR = "Author One <one@example.test>"


class Repo:
    """A new repository on the branch `main`. Its clock moves on an hour with each commit."""

    def __init__(self, path: str | Path, *init_options: str, remote: str | None = None) -> None:
        self.path = Path(path).resolve()
        self.path.mkdir(parents=True, exist_ok=True)
        self.now = START
        self.git("init", "--initial-branch=main", "--template=", *init_options)
        if remote:
            self.git("remote", "add", "origin", remote)

    def __fspath__(self) -> str:
        return str(self.path)

    def git(self, *arguments: str | Path, stdin: bytes = b"", author: str = AUTHOR) -> str:
        """Run git without the configuration of whoever runs the tests."""
        name, _, email = author.removesuffix(">").partition(" <")
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"} | {
            f"GIT_{role}_{field}": value
            for role in ("AUTHOR", "COMMITTER")
            for field, value in (("NAME", name), ("EMAIL", email), ("DATE", self.now.isoformat()))
        }
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=environment, input=stdin, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="replace").strip()

    def commit(
        self,
        message: str | bytes,
        files: Mapping[str, str | bytes | None] | None = None,
        *,
        author: str = AUTHOR,
        at: datetime | None = None,
    ) -> str:
        """Write `files`, delete those that are None, commit, and return the hash."""
        for name, content in (files or {}).items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_as_bytes(content))
        if files:
            self.git("add", "--all")
        options = ("--allow-empty", "--allow-empty-message", "--cleanup=verbatim", "--file=-")
        return self._record("commit", *options, stdin=_as_bytes(message), author=author, at=at)

    def switch(self, branch: str, *, create: bool = False) -> None:
        self.git("switch", *(["--create"] if create else []), branch)

    def merge(self, branch: str, message: str, *, author: str = AUTHOR) -> str:
        return self._record("merge", "--no-ff", "--message", message, branch, author=author)

    def cherry_pick(self, commit: str) -> str:
        return self._record("cherry-pick", commit)

    def clone(self, path: str | Path, *options: str) -> Path:
        """A clone over file://, so that `--depth` and `--filter` take effect."""
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("clone", "--template=", *options, self.path.as_uri(), Path(path).resolve())
        return Path(path)

    def _record(
        self, *arguments: str, stdin: bytes = b"", author: str = AUTHOR, at: datetime | None = None
    ) -> str:
        self.now = at or self.now + timedelta(hours=1)
        self.git(*arguments, stdin=stdin, author=author)
        return self.git("rev-parse", "HEAD")


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
