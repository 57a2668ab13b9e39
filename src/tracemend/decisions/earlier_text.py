"""Find in git the text that a decision was made on, where the decision did not record it."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.core.options import Split
from tracemend.core.paths import is_valid_path
from tracemend.decisions.attributes import covered, hash_attributes
from tracemend.decisions.code_text import normalize_function
from tracemend.decisions.recorded_text import format_code, format_item
from tracemend.decisions.store import Fingerprint, digest
from tracemend.readers.code.index import FunctionIndex
from tracemend.readers.files import decode
from tracemend.readers.git.history import read_history
from tracemend.readers.git.repository import (
    Repository,
    find_renames,
    find_work_tree,
    open_repository,
)
from tracemend.readers.git.revisions import FileVersion, list_versions, read_contents
from tracemend.readers.input import Input
from tracemend.readers.issues.reader import read_issue_input

_MAX_VERSIONS = 50  # of one file, from the nearest to the decision's date


@dataclass(frozen=True, eq=False)
class WantedText:
    """An end as a decision stored it, and where that artifact is today."""

    stored: Fingerprint
    decided: datetime
    input: Input
    files: Sequence[Path]  # today's, and any that it may have been in
    is_file: bool  # it is a whole file, and no item or function in one


def find_earlier_texts(wanted: Sequence[WantedText]) -> dict[Fingerprint, str]:
    """Return the texts of those ends that git has with the very hash that was stored."""
    by_input = defaultdict(list)
    for each in wanted:
        by_input[each.input.path].append(each)
    found: dict[Fingerprint, str] = {}
    for path, own in by_input.items():
        with suppress(InputError):  # the link is suspect all the same
            if own[0].input.is_repository:
                found |= _find_commits(path, [each.stored for each in own])
            elif clone := find_work_tree(path if path.is_dir() else path.parent):
                with open_repository(clone) as repository:
                    found |= _VersionSearch(repository, own).find_all()
    return found


def format_commit(title: str, diff: str | None) -> str:
    return format_item(title, diff or "")


def _find_commits(clone: Path, ends: Sequence[Fingerprint]) -> dict[Fingerprint, str]:
    """Read the commits that were amended, as long as the clone still has them."""
    hashes = {end: end.id.rpartition(":")[2] for end in ends}
    with open_repository(clone) as repository:
        present = [hash for hash in set(hashes.values()) if repository.resolve(hash) == [hash]]
    if not present:
        return {}
    commits, _ = read_history(
        clone, ranges=[f"{hash}^!" for hash in present], needs_diff=pl.col("in_range")
    )
    found = commits.filter(pl.col("id").is_in(present)).select("id", "title", "diff")
    texts = {id: format_commit(title, diff) for id, title, diff in found.iter_rows()}
    return {end: texts[hash] for end, hash in hashes.items() if hash in texts}


class _VersionSearch:
    """Searches the earlier versions of some files of one input. Each version is read once."""

    def __init__(self, repository: Repository, wanted: Sequence[WantedText]) -> None:
        self._repository, self._wanted = repository, wanted
        self._artifacts: dict[str, Artifacts] = {}

    def find_all(self) -> dict[Fingerprint, str]:
        top = self._repository.path
        paths = {
            each: {
                file.relative_to(top).as_posix() for file in each.files if file.is_relative_to(top)
            }
            for each in self._wanted
        }
        found = self._search(paths)
        # Finding renames is slow, so the files' former paths are tried last.
        if missing := [each for each in self._wanted if each.stored not in found]:
            renames = find_renames(top).items()
            found |= self._search(
                {each: {old for old, new in renames if new in paths[each]} for each in missing}
            )
        return found

    def _search(self, paths: Mapping[WantedText, set[str]]) -> dict[Fingerprint, str]:
        if not (all_paths := set().union(*paths.values())):
            return {}
        versions = list_versions(self._repository, sorted(all_paths))
        found = {}
        for each, own_paths in paths.items():
            own = [version for version in versions if version.path in own_paths]
            own.sort(key=lambda version: abs(version.committed - each.decided.timestamp()))
            # Each merge lists a version again.
            distinct = list({version.blob: version for version in own}.values())[:_MAX_VERSIONS]
            texts = (text for version in distinct for text in self._find(each, version))
            if (text := next(texts, None)) is not None:
                found[each.stored] = text
        return found

    def _find(self, wanted: WantedText, version: FileVersion) -> Iterator[str]:
        """Yield the end's text if this version has it."""
        stored = wanted.stored
        if version.blob not in self._artifacts:
            self._artifacts[version.blob] = self._read(wanted, version)
        artifacts = self._artifacts[version.blob]
        if stored.is_function:
            index = FunctionIndex(artifacts)
            for body in index.artifacts(index.in_files(artifacts["id"])["id"])["body"]:
                if digest(normalize_function(body, version.path)) == stored.hash:
                    yield format_code(body)
            return
        for title, body, attributes in artifacts.table["title", "body", "attributes"].iter_rows():
            if digest(title, body) != stored.hash:
                continue
            if stored.attributes is None:
                yield format_code(body) if stored.untagged else format_item(title, body)
            elif covered(stored.attributes) == hash_attributes(attributes):
                yield format_item(title, body, attributes)

    def _read(self, wanted: WantedText, version: FileVersion) -> Artifacts:
        """Read a version as its input is read today. One that cannot be read has no artifacts."""
        from tracemend.readers.documents.reader import read_documents  # slow to import

        content = dict(read_contents(self._repository, [version.blob])).get(version.blob, b"")
        name, input = version.path.rpartition("/")[2], wanted.input
        is_code = wanted.is_file or wanted.stored.is_function
        if is_code and (text := decode(content, None, is_code=True)) and "\0" not in text:
            return Artifacts.from_columns({"id": [name], "body": [text], "paths": [[name]]})
        if not is_valid_path(name):
            return Artifacts.from_columns({"id": []})
        with tempfile.TemporaryDirectory(prefix="tracemend-") as folder, suppress(InputError):
            (copy := Path(folder, name)).write_bytes(content)
            if input.option == "issues":
                rows = read_issue_input(None, str(copy), {"column": input.columns}).rows
            else:
                split: Split = "file" if is_code else "auto"
                rows = read_documents(copy, columns=input.columns, split=split).rows
            return Artifacts.from_columns(rows)
        return Artifacts.from_columns({"id": []})
