"""The text of an end as a person decides on it, and where a decision keeps that text."""

import textwrap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tracemend.core.files import atomic_write, data_folder
from tracemend.decisions.attributes import list_covered
from tracemend.decisions.code_text import strip_tags
from tracemend.decisions.store import Fingerprint
from tracemend.readers.files import normalize_newlines
from tracemend.readers.git.repository import find_work_tree, run_git

_MAX_RECORDED_CHARACTERS = 100_000


def format_item(title: str, body: str, attributes: Iterable[Mapping[str, str]] | None = ()) -> str:
    """Join what a decision covers of a requirement or an issue into one text."""
    fields = (f"{name}: {value}" for name, value in list_covered(attributes))
    return normalize_newlines("\n".join(filter(None, (title.strip(), body.strip(), *fields))))


def format_code(body: str) -> str:
    """Return a file or a function without its tags, its blank lines and its margin."""
    return textwrap.dedent(strip_tags(body))


class TextRecorder:
    """Keeps the text of each end that is accepted, to show it once that end has changed.

    The decisions file is committed, and must not publish what its clone does not hold anyway, such
    as a private tracker's issues. Those texts are kept in the user's own data folder.
    """

    def __init__(self, decisions: Path) -> None:
        folders = (folder for folder in decisions.resolve().parents if folder.is_dir())
        self._clone = find_work_tree(next(folders))
        self._is_shared: dict[Path, bool] = {}

    def record(self, end: Fingerprint, text: str, file: Path) -> Fingerprint:
        """Keep the text of an end that was read from `file`, and return the end to store."""
        if len(text) > _MAX_RECORDED_CHARACTERS:
            return end
        if file not in self._is_shared:
            self._is_shared[file] = self._may_share(file.resolve())
        if self._is_shared[file]:
            return replace(end, text=text)
        with suppress(OSError):  # the decision holds without its text
            _private_file(end).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(_private_file(end)) as private:
                private.write(text.encode(errors="replace"))
        return end

    def _may_share(self, file: Path) -> bool:
        if file.is_relative_to(data_folder().resolve()):  # a live tracker's snapshot
            return False
        if self._clone is None:
            return True
        if not file.is_relative_to(self._clone):
            return False
        # Git answers with 1 for a file that it tracks or would add, and with 128 in a submodule.
        return run_git(self._clone, "check-ignore", "--quiet", "--", str(file)).returncode == 1


def read_private_text(end: Fingerprint) -> str | None:
    """Return an accepted text that was kept out of the decisions file, if this user has it."""
    with suppress(OSError):
        return _private_file(end).read_bytes().decode(errors="replace")
    return None


def _private_file(end: Fingerprint) -> Path:
    return data_folder() / "accepted" / f"{end.text_key}.txt"
