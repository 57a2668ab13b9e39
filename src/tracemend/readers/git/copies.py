"""Copy the files of a commit to a temporary folder, where the readers can open them."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tracemend.core.errors import InputError, printable, quoted
from tracemend.core.paths import decode_path, is_valid_path
from tracemend.readers.git.ranges import RangeEnds, Revision
from tracemend.readers.git.repository import Repository, open_repository
from tracemend.readers.git.revisions import (
    TreeEntry,
    find_other_path,
    is_within,
    list_tree,
    read_contents,
)

# The readers look for these in the folders above an input.
_SETTINGS_FILES = (".gitignore", ".doorstop.yml")


class _StoredFile(NamedTuple):
    clone: Path  # that has its content, which may be a submodule
    entry: TreeEntry


class CloneCopy:
    """A folder that holds the inputs of one clone at either end of a range, one after the other.

    Only the files that differ are written again, and `on_change` is told of each. Other paths here
    start at the top of the clone.
    """

    def __init__(
        self,
        repository: Repository,
        ends: RangeEnds,
        resources: ExitStack,
        on_change: Callable[[str], None],
    ) -> None:
        self.ends, self._resources, self._on_change = ends, resources, on_change
        self.uncommitted: list[Path] = []  # the files of HEAD that differ in the work tree
        self._repository, self._repositories = repository, {repository.path: repository}
        self._head = next(iter(repository.resolve("HEAD") or ()), None)
        self._trees: dict[str, dict[str, TreeEntry]] = {}
        self._written: dict[str, _StoredFile] = {}
        folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="tracemend-"))
        # The names of the folders matter to the readers, and so does where the clone starts.
        self._top = Path(folder).resolve() / (repository.path.name or "clone")
        self._top.mkdir()
        (self._top / ".git").touch()

    def has(self, path: Path) -> bool:
        """Whether git has the path at an end of the range, or at HEAD."""
        return self._find_commit_with(self._relative(path)) is not None

    def read_file(self, path: Path, revision: Revision) -> bytes:
        entry = self._tree(revision.commit).get(self._relative(path))
        return b"".join(c for _, c in read_contents(self._repository, [entry.id] if entry else []))

    def copy(self, path: Path, revision: Revision, is_wanted: Callable[[str], bool]) -> Path:
        """Copy a file or a folder of a revision. The copy is absent if the revision lacks it.

        `is_wanted` chooses among a folder's files, by their paths within it.
        """
        today = self._relative(path)
        then = self._locate(today, revision.commit)
        files = {}
        for name, file in self._list_files(then, revision) if then is not None else ():
            if then is None or not is_within(name, then):
                files[name] = file
            elif name == then or is_wanted(name.removeprefix(f"{then}/")):
                files[today + name.removeprefix(then)] = file
        is_needed = _select_for(today)
        # Links are made anew, and last, so that nothing is ever written through one.
        for name, file in list(self._written.items()):
            if file.entry.is_link or (is_needed(name) and files.get(name) != file):
                self._remove(name, prunes=name not in files)
        new = {name: file for name, file in files.items() if name not in self._written}
        try:
            self._write(new, is_head=revision is self.ends.after and revision.commit == self._head)
        except OSError as error:
            raise InputError(
                f"{tempfile.gettempdir()}: the files of {printable(revision.name)} cannot be "
                f"copied there ({error.strerror}); free some space, or set TMPDIR"
            ) from None
        return self._top / today

    def _relative(self, path: Path) -> str:
        return "/".join(path.resolve().relative_to(self._repository.path).parts)

    def _tree(self, commit: str) -> dict[str, TreeEntry]:
        if commit not in self._trees:
            self._trees[commit] = list_tree(self._repository, commit)
        return self._trees[commit]

    def _holds(self, commit: str, path: str) -> bool:
        tree = self._tree(commit)
        submodules = (tree.get(str(folder)) for folder in PurePosixPath(path).parents)
        return any(entry and entry.is_submodule for entry in submodules) or any(
            is_within(name, path) for name in tree
        )

    def _find_commit_with(self, path: str) -> str | None:
        commits = (self.ends.after and self.ends.after.commit, self.ends.before.commit, self._head)
        return next((commit for commit in commits if commit and self._holds(commit, path)), None)

    def _locate(self, path: str, commit: str) -> str | None:
        """Return where a commit has an input, which may have been moved since."""
        if self._holds(commit, path):
            return path
        known = self._find_commit_with(path)
        return find_other_path(self._repository, path, known, commit) if known else None

    def _list_files(self, path: str, revision: Revision) -> Iterator[tuple[str, _StoredFile]]:
        """Yield what an input needs of a revision, also from its submodules."""
        is_needed, top = _select_for(path), self._repository.path
        other = self.ends.after if revision is self.ends.before else self.ends.before
        pending = [("", top, self._tree(revision.commit))]
        for prefix, clone, tree in pending:
            for own, entry in tree.items():
                name = prefix + own
                if not entry.is_submodule:
                    if is_needed(name):
                        yield name, _StoredFile(clone, entry)
                elif is_within(name, path) or is_within(path, name):
                    if (inner := self._list_submodule(top / name, entry.id)) is not None:
                        pending.append((f"{name}/", top / name, inner))
                    # One that is the same at both ends hides no change.
                    elif not prefix and other and self._tree(other.commit).get(name) != entry:
                        raise InputError(
                            f"{top / name}: a submodule that lacks its commit of "
                            f"{printable(revision.name)}; run `git submodule update --init`, "
                            "and `git fetch` in it"
                        )

    def _list_submodule(self, clone: Path, commit: str) -> dict[str, TreeEntry] | None:
        if not (clone / ".git").exists():
            return None
        if clone not in self._repositories:
            self._repositories[clone] = self._resources.enter_context(open_repository(clone))
        repository = self._repositories[clone]
        return None if repository.missing_objects([commit]) else list_tree(repository, commit)

    def _remove(self, name: str, *, prunes: bool) -> None:
        del self._written[name]
        self._on_change(f"{self._top}/{name}")
        (self._top / name).unlink(missing_ok=True)
        if prunes:
            with suppress(OSError):  # the folder holds other files
                os.removedirs((self._top / name).parent)

    def _write(self, files: Mapping[str, _StoredFile], *, is_head: bool) -> None:
        # Paths are plain strings here, as `Path` would take a third of the time.
        if invalid := next((name for name in files if not is_valid_path(name)), None):
            raise self._name_error(invalid, "Windows allows no file of this name")
        for folder in sorted({name.rpartition("/")[0] for name in files}):
            os.makedirs(f"{self._top}/{folder}", exist_ok=True)  # noqa: PTH103
        links = {}
        for name, content in self._read(files):
            self._written[name] = files[name]
            self._on_change(f"{self._top}/{name}")
            if files[name].entry.is_link:
                links[name] = decode_path(content)
                continue
            try:
                with open(f"{self._top}/{name}", "xb") as file:  # noqa: PTH123
                    file.write(content)
            except FileExistsError:  # as names that differ only in case do on Windows and macOS
                raise self._name_error(name, "this disk takes it for another file") from None
            own = f"{self._repository.path}/{name}"
            if is_head and not self.uncommitted and _differs(own, content):
                self.uncommitted.append(Path(own))
        for name, target in links.items():
            with suppress(OSError, ValueError):
                (self._top / name).symlink_to(target)

    def _name_error(self, name: str, problem: str) -> InputError:
        return InputError(
            f"{self._repository.path}: the range has {quoted(name)}, and {problem}; "
            "leave it out with --include"
        )

    def _read(self, files: Mapping[str, _StoredFile]) -> Iterator[tuple[str, bytes]]:
        names: dict[Path, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name, (clone, entry) in files.items():
            names[clone][entry.id].append(name)
        for clone, by_blob in names.items():
            for blob, content in read_contents(self._repositories[clone], by_blob):
                yield from ((name, content) for name in by_blob.pop(blob))
            if by_blob:
                raise InputError(
                    f"{clone}: a partial clone, which lacks files of the range; "
                    "clone it without --filter"
                )


def _select_for(path: str) -> Callable[[str], bool]:
    """Return a test for what is within an input, or is looked at by its readers."""
    folders = PurePosixPath(path).parents
    settings = {str(folder / name) for folder in folders for name in _SETTINGS_FILES}
    if path.endswith(".sdoc"):  # a StrictDoc document may include others
        beside = path.rpartition("/")[0]
        return lambda name: name in settings or (name.endswith(".sdoc") and is_within(name, beside))
    return lambda name: name in settings or is_within(name, path)


def _differs(path: str, committed: bytes) -> bool:
    """Compare the bytes, since `git status` would run the programs that a repository names."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            today = file.read()
    except OSError:
        return True
    return today != committed and today.replace(b"\r\n", b"\n") != committed
