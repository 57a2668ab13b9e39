"""Find the files that a report means by a path, a module, a package or a suite."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from tracemend.audit.verification.catalog import CodeFile, NameParts

_SEPARATOR = re.compile(r"\s*[/\\.$+:]+\s*")
_ARGUMENTS = re.compile(r"(?<=\w)(?:[(<\[].*[)>\]]|`\d+)")
# Data files and headers, which often lie beside a test under the same name.
_COMPANION_FILE = re.compile(
    r"\.(?:json|ya?ml|toml|xml|csv|txt|md|rst|html|snap|golden|out|h|hpp)$"
)
_MANIFESTS = (
    *("pom.xml", "build.gradle", "build.gradle.kts", "package.json", "pyproject.toml"),
    *("setup.py", "Cargo.toml", "go.mod", "composer.json"),
)
_GO_MODULE = re.compile(r'(?m)^module\s+"?([^\s"]+)')
_CRATE = re.compile(r"""(?ms)^\[package\].*?^name\s*=\s*["']([^"']+)""")


class FileLocator:
    """Looks up files by the end of any name under which a runner may know them."""

    def __init__(self, files: Iterable[CodeFile]) -> None:
        self._by_end: dict[NameParts, list[CodeFile]] = defaultdict(list)
        self._by_own_path: dict[NameParts, list[CodeFile]] = defaultdict(list)
        self._by_root_path: dict[NameParts, list[CodeFile]] = defaultdict(list)
        self._by_folder_end: dict[NameParts, list[CodeFile]] = defaultdict(list)
        self._in_any_root: dict[NameParts, list[CodeFile]] = defaultdict(list)
        self._manifests: dict[tuple[Path, str], tuple[Path, str] | None] = {}
        self._found: dict[tuple[NameParts, bool], list[CodeFile]] = {}
        self._cwd = Path.cwd().resolve()
        for file in files:
            self._add(file)

    def at_path(self, path: str) -> list[CodeFile]:
        """Return the files at a path, which may be another machine's, or that of compiled code."""
        written = PureWindowsPath(path.removeprefix("file://"))
        for spelling in (path, path.removesuffix(written.suffix)):
            if found := self.at(split_name(spelling), is_absolute=bool(written.anchor)):
                return found
        return []

    def at(self, location: NameParts, is_absolute: bool = False) -> list[CodeFile]:
        """Return the files that a location names. For a Go package, those are all its files."""
        if (key := (location, is_absolute)) not in self._found:
            files = (
                self._by_end.get(location)
                or self._under_another_root(location, is_absolute)
                or self._in_any_root.get(location[1:], [])
            )
            code = [file for file in files if not _COMPANION_FILE.search(file.relative_path)]
            self._found[key] = list(dict.fromkeys(code or files))
        return self._found[key]

    def in_package(self, location: NameParts) -> list[CodeFile]:
        """Return the files of Java and the like whose folder a package's name stands for."""
        return self._by_folder_end.get(location, [])

    def _under_another_root(self, location: NameParts, is_absolute: bool) -> list[CodeFile]:
        for start in range(len(location)):
            files = self._by_own_path.get(location[start:], [])
            at_root = self._by_root_path.get(location[start:], [])
            files = files + [file for file in at_root if is_absolute or file.language == "go"]
            if files:
                return [file for file in files if not _is_another_file(location, start, file)]
        return []

    def _add(self, file: CodeFile) -> None:
        folder, relative = split_name(str(file.folder)), split_name(file.relative_path)
        stem = split_name(file.relative_path.removesuffix(file.path.suffix))
        directory = split_name(file.relative_path.rpartition("/")[0])
        is_root = self._cwd.is_relative_to(file.folder)
        for own in dict.fromkeys((relative, stem, directory if file.language == "go" else stem)):
            # An ending alone, such as `py`, names no file.
            for start in range(len(folder) + min(len(own), len(stem))):
                self._by_end[(folder + own)[start:]].append(file)
            if own == directory and self._find_go_module(file):
                continue  # a package with another start is another module's
            self._by_own_path[split_name(file.folder.name) + own].append(file)
            if is_root and own:
                is_nested = directory and own != directory
                (self._by_own_path if is_nested else self._by_root_path)[own].append(file)
        if file.language == "java":
            for start in range(len(folder + directory)):
                self._by_folder_end[(folder + directory)[start:]].append(file)
        for name in self._other_names(file):
            for start in range(len(name)):
                self._by_end[name[start:]].append(file)

    def _other_names(self, file: CodeFile) -> Iterator[NameParts]:
        """Yield the names that are not the file's path, and note those whose root is unknown."""
        path = file.path
        if path.name == "__init__.py":
            yield split_name(str(path.parent))
        elif module := self._find_go_module(file):
            yield split_name(f"{module[1]}/{path.parent.relative_to(module[0])}")
        elif file.language == "rust":
            crate = self._find_manifest(path.parent, "Cargo.toml", _CRATE)
            if crate:
                yield crate[1], *_rust_modules(path.relative_to(crate[0]))
            else:
                is_root = file.relative_path.startswith(("src/", "tests/"))
                modules = _rust_modules(
                    path.relative_to(file.folder if is_root else file.folder.parent)
                )
                yield modules
                self._in_any_root[modules].append(file)
        elif path.suffix == ".robot":
            folders = path.with_suffix("").parts[1:]
            yield split_name(".".join(map(_robot_suite_name, folders)))
            # `--name` renames the outermost suite.
            depth = len(path.relative_to(file.folder).parts)
            below = ".".join(map(_robot_suite_name, folders[-depth:]))
            self._in_any_root[split_name(below)].append(file)

    def _find_go_module(self, file: CodeFile) -> tuple[Path, str] | None:
        is_go = file.language == "go"
        return self._find_manifest(file.path.parent, "go.mod", _GO_MODULE) if is_go else None

    def _find_manifest(
        self, folder: Path, name: str, pattern: re.Pattern[str]
    ) -> tuple[Path, str] | None:
        """Return the nearest folder with this manifest, and the name that it gives the project."""
        if (folder, name) not in self._manifests:
            manifest = folder / name
            if manifest.is_file() and (found := pattern.search(_read_start(manifest))):
                self._manifests[folder, name] = folder, found[1]
            elif folder.parent != folder:
                self._manifests[folder, name] = self._find_manifest(folder.parent, name, pattern)
        return self._manifests.get((folder, name))


@lru_cache(maxsize=4096)  # the cases of a class follow each other
def split_name(name: str) -> NameParts:
    """Split a path or a qualified name into its parts."""
    return tuple(filter(None, _SEPARATOR.split(name.strip())))


def split_class_name(name: str) -> NameParts:
    """Split a class's name without its arguments, as in `Pump<int>` and `Pump("left")`."""
    return split_name(_ARGUMENTS.sub("", name))


def find_project_folder(report: Path) -> Path | None:
    """Return the nearest folder around a report that is a project or a module of one."""
    folders = report.resolve().parents
    return next((f for f in folders if any((f / name).is_file() for name in _MANIFESTS)), None)


def _is_another_file(location: NameParts, start: int, file: CodeFile) -> bool:
    """Whether a location that ends like a file's path leads to its namesake in another folder."""
    own = file.path.parent if file.language == "go" else file.path
    inside = own.relative_to(file.folder).parts
    is_bare = split_name("/".join(inside))[:1] == location[start : start + 1]
    tail = inside if is_bare else (file.folder.name, *inside)
    return any(
        (other := folder.joinpath(*location[first:start], *tail)).exists()
        and not other.samefile(own)
        for first in range(start)
        for folder in (file.folder, *file.folder.parents[:-1])
    )


def _rust_modules(path: Path) -> NameParts:
    """Return the modules that a file is, given its path from the folder of its crate."""
    _, *parts = path.with_suffix("").parts
    return tuple(parts[:-1] if parts[-1:] in (["mod"], ["lib"], ["main"]) else parts)


def _robot_suite_name(name: str) -> str:
    """Name a suite after its file or folder, as Robot does: `01__air_line` is `Air Line`."""
    name = (name.partition("__")[2] or name).replace("_", " ").strip()
    return name.title() if name.islower() else name


def _read_start(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(100_000)
