"""Resolve the ids that people type, on the command line or in a file of links."""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from itertools import product
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, MIN_HASH_LENGTH, Artifacts, unqualified_ids
from tracemend.core.errors import InputError, quoted
from tracemend.readers.code.index import SEPARATOR, FunctionIndex
from tracemend.readers.frames import Frame
from tracemend.readers.git.repository import run_git
from tracemend.readers.input import Input
from tracemend.readers.records import read_ids
from tracemend.readers.table_parsing import Layout
from tracemend.readers.tables import Table, read_table

log = logging.getLogger(__name__)

# Git would take the mistyped issue 1234 for the start of a hash.
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]+")

# What tells functions of one name apart: `stop(int)`, or failing that `stop#2`.
_OVERLOAD = re.compile(r"(?<=.)(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?(?:#\d+)?$")
_MAX_LISTED = 5
_MAX_ID_LENGTH = 200  # in a message

_LINK_LAYOUT = Layout(
    {
        "source": ["source", "source id", "issue", "issue id", "issue key"],
        "target": ["target", "target id", "commit", "commit id", "sha", "hash"],
        "relation": ["relation"],
        "status": ["status"],
        "linked": ["linked", "label"],
    },
    required=["source", "target"],
)
_UNCONFIRMED_STATUSES = ("suggested", "candidate", "rejected", "suspect", "waived")
_FALSE_LABELS = ("0", "0.0", "no", "false")


class UnresolvedIdError(InputError):
    """An id that matches no artifact, or several."""


class IdResolver:
    """Finds an artifact by an id in any case, without its input's name, or by a short hash.

    With `functions`, it also finds those, by the end of their file's path and of their name.
    """

    def __init__(
        self, artifacts: Artifacts, side: str, functions: FunctionIndex | None = None
    ) -> None:
        self.artifacts, self._side, self._exact = artifacts, side, set(artifacts["id"])
        self._functions = functions
        self._in_file: dict[str, list[tuple[str, str, str | None]]] = {}

    def resolve(self, *written: str | None) -> str:
        """Return the one id that matches. Only the last spelling given may match inexactly."""
        for spelling in written:
            if spelling in self._exact:
                return str(spelling)
        text = str(written[-1])
        if len(matches := self.matches(text)) == 1:
            return matches[0]
        problem = (
            f"fits several ids; write it in full, like {list_ids(matches)}"
            if matches
            else f"is not among the {self._side}s; {unknown_id_advice(text, [self])}"
        )
        raise UnresolvedIdError(f"the {self._side} {quoted(text)} {problem}")

    def matches(self, written: str) -> list[str]:
        """Return the ids that match: none, one, or some of several."""
        if written in self._exact:
            return [written]
        text = written.lower()
        typed = text.replace("\\", "/").removeprefix("./").removeprefix("#")
        return self._search(text) or self._search(typed) or self._match_functions(written)

    def nearest_functions(self, written: str) -> list[str]:
        """Return the functions that a mistyped id may mean, the likeliest first."""
        file, has_name, name = written.partition(SEPARATOR)
        if not (self._functions and (has_name or written.isidentifier())):
            return []
        own_name = _own_name(name if has_name else written)
        files = (self._match_files(file) or self._match_files(_file_name(file))) if has_name else []
        functions = [row for each in files for row in self._functions_in(each)]
        if own_name and all(_own_name(other) != own_name for _, other, _ in functions):
            has_it = pl.col("body").str.contains(own_name, literal=True)
            others = self._functions.in_files(self.artifacts.table.filter(has_it)["id"])
            rows = others["id", "name", "signature"].iter_rows()
            functions += [row for row in rows if _own_name(row[1]) == own_name]

        def distance(row: tuple[str, str, str | None]) -> tuple[float, float]:
            pairs = (own_name, _own_name(row[1])), (written, row[0])
            by_name, by_id = (SequenceMatcher(None, a.lower(), b.lower()).ratio() for a, b in pairs)
            return -by_name, -by_id

        return [row[0] for row in sorted(functions, key=distance)[:3]]

    def _match_functions(self, written: str) -> list[str]:
        file, has_name, name = written.partition(SEPARATOR)
        if not (has_name and self._functions):
            return []
        functions = [row for each in self._match_files(file) for row in self._functions_in(each)]
        if exact := [id for id, own, _ in functions if own == name]:
            return exact
        # From the strictest reading to the loosest. Pytest and C++ write `::` within a name too.
        for keeps_case, is_whole in product((True, False), repeat=2):
            wanted = _comparable(name, keeps_case)
            found = [
                id
                for id, own, signature in functions
                for spelling in (_comparable(s, keeps_case) for s in _spellings(own, signature))
                if (spelling == wanted if is_whole else spelling.endswith(wanted))
            ]
            if found:
                return list(dict.fromkeys(found))
        return []

    def _match_files(self, written: str) -> list[str]:
        """Return the file with this id, or else all whose path ends so."""
        if found := self.matches(written):
            return found
        ending = "/" + written.replace("\\", "/").lower()
        return [id for id in self.artifacts["id"] if id.lower().endswith(ending)]

    def _functions_in(self, file: str) -> list[tuple[str, str, str | None]]:
        if self._functions and file not in self._in_file:
            self._in_file[file] = self._functions.in_files([file])["id", "name", "signature"].rows()
        return self._in_file[file]

    def _search(self, text: str) -> list[str]:
        at = bisect_left(self._sorted_spellings, (text,))
        return sorted(
            {
                identifier
                for spelling, identifier, is_commit in self._sorted_spellings[at : at + 2]
                if spelling == text
                or (is_commit and len(text) >= MIN_HASH_LENGTH and spelling.startswith(text))
            }
        )

    @cached_property
    def _sorted_spellings(self) -> list[tuple[str, str, bool]]:
        rows = self.artifacts.table.select(
            "id", unqualified_ids().alias("short"), pl.col("kind") == "commit"
        )
        return sorted(
            {
                (spelling.lower(), identifier, is_commit)
                for identifier, short, is_commit in rows.iter_rows()
                for spelling in (identifier, short)
            }
        )


def read_links(
    source: Path | Frame, sources: Artifacts, targets: Artifacts, encoding: str | None = None
) -> tuple[pl.DataFrame, Table]:
    """Read a table of links, leaving out unconfirmed suggestions and pairs labelled false."""
    table = read_table(source, _LINK_LAYOUT, encoding)
    confirmed = [str(word).lower() not in _UNCONFIRMED_STATUSES for word in table.text("status")]
    if isinstance(source, Frame) and confirmed and not any(confirmed):
        log.warning(
            "%s: no row has the status of a link; to count them all, drop the column 'status'",
            source,
        )
    table = table.filter(confirmed)
    table = table.filter(
        [str(label).lower() not in _FALSE_LABELS for label in table.text("linked")]
    )
    links = {
        "source": _resolve_column(table, "source", sources),
        "target": _resolve_column(table, "target", targets),
        "relation": [relation.lower() if relation else None for relation in table.text("relation")],
        "origin": [table.path.name] * len(table),
        "inherited": [False] * len(table),
    }
    return pl.DataFrame(links, schema=DECLARED_SCHEMA), table


def resolve_revision(written: str, resolvers: Iterable[IdResolver], inputs: Iterable[Input]) -> str:
    """Replace `HEAD`, a branch or a tag by the commit's id, unless it is an artifact's id."""
    if any(resolver.matches(written) for resolver in resolvers):
        return written
    first, *others = sorted(_commits_named(written, inputs)) or [written]
    if others:
        raise UnresolvedIdError(
            f"several repositories have {quoted(written)}; give the commit's hash, or put "
            "its repository's name and a colon before it"
        )
    return first


def unknown_id_advice(unknown: str, resolvers: Sequence[IdResolver]) -> str:
    """Suggest what was meant. A similar id is never just taken: `tests/io.c` is not `src/io.c`."""
    if nearest := [id for resolver in resolvers for id in resolver.nearest_functions(unknown)]:
        return f"did you mean {list_ids(list(dict.fromkeys(nearest)))}?"
    file, is_function, _ = unknown.partition(SEPARATOR)
    if is_function and any(resolver.matches(file) for resolver in resolvers):
        return f"no function is known in that file, so give {quoted(file)} alone"
    known = pl.concat(
        resolver.artifacts.table.select("id", "kind", "paths") for resolver in resolvers
    )
    file, is_heading, _ = unknown.partition("#")
    parts = known.filter(pl.col("paths").list.first() == file, kind="document")["id"]
    if len(parts) and not parts.str.contains(file, literal=True).any():
        split = "heading" if is_heading else "file"
        return f"that file is divided; use an id like {quoted(parts[0])}, or pass --split {split}"
    ids = known.filter(pl.col("kind") != "commit")["id"]
    unknown = unknown.partition(SEPARATOR)[0]
    name = _file_name(unknown)
    same_name = ids.filter(ids.str.replace(r"^.*[/:]", "") == name).to_list()
    # A number that is one digit off is just another issue.
    documents = known.filter(kind="document")["id"].to_list()
    if near := get_close_matches(unknown, same_name or documents, 1, 0 if same_name else 0.8):
        return f"did you mean {quoted(near[0])}?"
    branches = " (for other branches, --all-branches)" if "commit" in known["kind"] else ""
    return f"correct it, or add the input that has it{branches}"


def list_ids(ids: Sequence[str]) -> str:
    """Quote the first of some ids, or for functions, which differ only at the end, several."""
    count = _MAX_LISTED if SEPARATOR in ids[0] else 1
    return " or ".join(quoted(identifier, _MAX_ID_LENGTH) for identifier in ids[:count])


def without_overload(name: str) -> str:
    """Return a function's qualified name without what tells it from its namesakes."""
    return _OVERLOAD.sub("", name, count=1)


def _own_name(name: str) -> str:
    return without_overload(name).replace(SEPARATOR, ".").rpartition(".")[2]


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _spellings(name: str, signature: str | None) -> list[str]:
    """List the ways to write a function's name, with its parameters and without."""
    bare = without_overload(name)
    return [name, bare, f"{bare}({signature or ''})", *([f"{name}()"] if name == bare else [])]


def _comparable(name: str, keeps_case: bool) -> str:
    """Return a name without spaces, and with a dot before each of its parts."""
    dotted = "." + name.replace(SEPARATOR, ".").replace(" ", "")
    return dotted if keeps_case else dotted.lower()


def _commits_named(written: str, inputs: Iterable[Input]) -> set[str]:
    """Return a revision's id in each repository that has it. `api:HEAD` asks only `api`."""
    found = set()
    for input in inputs:
        if not input.is_repository:
            continue
        revision = written.removeprefix(input.prefix)
        is_option = revision.startswith("-")
        if is_option or not revision.isprintable() or _HEXADECIMAL.fullmatch(revision):
            continue
        arguments = ("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        if not (result := run_git(input.path, *arguments)).returncode:
            found.add(input.prefix + result.stdout.decode().strip())
    return found


def _resolve_column(table: Table, column: str, artifacts: Artifacts) -> list[str]:
    written = read_ids(table, column)
    if not len(artifacts):  # `inspect` with one side alone
        return written
    functions = FunctionIndex(artifacts) if column == "target" else None
    resolver, ids = IdResolver(artifacts, column, functions), []
    for row, spellings in enumerate(zip(table.text(column), written, strict=True)):
        try:
            ids.append(resolver.resolve(*spellings))
        except UnresolvedIdError as error:
            raise table.error(row, str(error)) from None
    return ids
