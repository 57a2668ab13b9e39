"""Find the artifact that a decision was about, after renames and rebases."""

from dataclasses import dataclass
from functools import cached_property

from tracemend.core.artifacts import Artifacts
from tracemend.decisions.fingerprints import Fingerprints
from tracemend.decisions.records import End
from tracemend.read.git.renames import renames_in
from tracemend.read.parts import Input


@dataclass(frozen=True)
class Found:
    id: str
    has_changed: bool


class Side:
    """The sources or the targets as they are now."""

    def __init__(self, artifacts: Artifacts, documents: list[Input]) -> None:
        self.prints, self._documents = Fingerprints(artifacts), documents
        self._found: dict[End, Found | None] = {}

    def find(self, end: End) -> Found | None:
        if end not in self._found:
            self._found[end] = self._search(end)
        return self._found[end]

    def _search(self, end: End) -> Found | None:
        if now := end.id if end.id in self.prints.rows else self._under_another_name(end.id):
            # A commit's id is the hash of its content, however little of that this clone has.
            return Found(now, not end.authored and self.prints.of(now)[0] != end.hash)
        now = self._rebased(end) if end.authored else self._moved(end)
        return None if now is None else Found(now, self.prints.of(now)[0] != end.hash)

    def _under_another_name(self, identifier: str) -> str | None:
        """An input may have gained or lost its name, as when a config gains levels."""
        names = self._names
        options = {f"{name}:{identifier}" for name in names if name}
        if None in names:
            options.add(identifier.partition(":")[2])
        return _only(options & self.prints.rows.keys())

    def _rebased(self, end: End) -> str | None:
        same_change = self._with("hash", end.hash, end)
        same_author = self._with("authored", end.authored, end)
        return _only(same_change & same_author) or _only(same_change) or _only(same_author)

    def _moved(self, end: End) -> str | None:
        same = None if end.has_twin else _only(self._with("hash", end.hash, end))
        renamed = same or self._renames.get(end.id)
        return renamed if renamed in self.prints.rows else None

    def _with(self, column: str, value: str | None, end: End) -> set[str]:
        """Those with this fingerprint. Under another name lies another repository or level."""
        return {
            identifier
            for identifier, name in self._index.get((column, value), ())
            if end.id.startswith(f"{name}:") or ":" not in end.id or name is None
        }

    @cached_property
    def _names(self) -> set[str | None]:
        return set(self.prints.artifacts["collection"].unique())

    @cached_property
    def _index(self) -> dict[tuple[str, str | None], list[tuple[str, str | None]]]:
        artifacts = self.prints.artifacts
        index: dict[tuple[str, str | None], list[tuple[str, str | None]]] = {}
        # Issues keep their ids. One that is absent was left out of the export.
        if "issue" not in artifacts["kind"]:
            table = self.prints.table.with_columns(artifacts["collection"])
            for content, authored, identifier, name in table.iter_rows():
                for key in (("hash", content), ("authored", authored)):
                    index.setdefault(key, []).append((identifier, name))
        return index

    @cached_property
    def _renames(self) -> dict[str, str]:
        return {
            prefix + old: prefix + new
            for part in self._documents
            if part.path.is_dir()
            for prefix in [f"{part.name}:" if part.name else ""]
            for old, new in renames_in(part.path).items()
        }


def _only(ids: set[str]) -> str | None:
    return next(iter(ids)) if len(ids) == 1 else None
