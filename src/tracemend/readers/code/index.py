"""The functions, classes and test cases of a side's files, parsed when first asked for."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import polars as pl

from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.readers.code.parsing import NO_ENTRIES, parse_files, parsed_extension
from tracemend.readers.input import Input

SEPARATOR = "::"  # between a file's id and a function's name

_TEST_PATH = r"(?:^|[^a-zA-Z])(?:unit)?(?i:test|specs?(?:\b|_))|Test|Specs?\b"
_TEST_FOLDER = re.compile(r"(?:\w+[-_.])?(?:unit)?(?:tests?|testing)", re.IGNORECASE)
_IS_LIVE = pl.col("kind") != "disabled"


class FunctionIndex:
    """Finds the definitions in those artifacts that are whole files.

    A function's id is its file's id, `::` and its qualified name. Here, "function" also stands for
    a class and a test case. Any method may be given ids that are no files of code.
    """

    def __init__(self, artifacts: Artifacts, inputs: Sequence[Input] = ()) -> None:
        """Index the artifacts. Their inputs tell which of them were read from a folder of tests."""
        self._artifacts, self._inputs = artifacts, inputs
        self._parsed: tuple[set[str], pl.DataFrame] = set(), _with_ids(NO_ENTRIES)

    def in_files(self, file_ids: Iterable[str]) -> pl.DataFrame:
        """List the functions of some files, by file and line. A class precedes its members.

        - `id`, `file` and `parent` are ids. `parent` is the class around it, or null.
        - `name` is what follows `::` in the id.
        - `kind` is `function`, `class` or `test`. A suite of tests is a `class`.
        - `start` is the first line of its comments and attributes, `first` its own first line
          and `last` its closing line.
        - `signature` is what the name gains, in brackets, while another function has that name.
        - `report_names` lists the names under which a runner may report a test. Each is a list of
          parts, from the package or namespace to the test's own name. The declared name comes
          first. Classes have them too, and a test that a later one replaces has none.
        - `bases` has the own names of the classes that a class inherits from.
        """
        return self._entries_in(file_ids).filter(_IS_LIVE)

    def locate(self, file_ids: Iterable[str], lines: Iterable[int | None]) -> pl.Series:
        """Return the id of what a tag on each line belongs to.

        That is the innermost function that the line is in or above, or else the file. It is null
        where the line belongs to code that is commented out, as such a tag links nothing.
        """
        places = pl.DataFrame(
            [_strings("file", file_ids), pl.Series("line", list(lines), pl.UInt32)]
        )
        entries = self._entries_in(places["file"])
        owners = (
            entries.select(
                "file",
                owner=pl.when(_IS_LIVE).then("id"),
                is_inside=True,
                line=pl.int_ranges("start", pl.col("last") + 1, dtype=pl.UInt32),
            )
            .explode("line")
            .unique(["file", "line"], keep="last")  # members follow their class
        )
        located = places.join(owners, ["file", "line"], "left", maintain_order="left")
        return located.select(id=pl.when("is_inside").then("owner").otherwise("file")).to_series()

    def file_of(self, id: str) -> str:
        """Return the id of a function's file. Any other id is returned as it is."""
        end = id.find(SEPARATOR)
        while end >= 0:  # both a path and a name may hold the separator
            if id[:end] in self._file_ids and id not in self._file_ids:
                return id[:end]
            end = id.find(SEPARATOR, end + 1)
        return id

    def files_of(self, ids: pl.Series) -> pl.Series:
        """Return `file_of` each id."""
        ids = ids.cast(pl.String)
        functions = ids.filter(ids.str.contains(SEPARATOR, literal=True)).unique()
        return ids.replace({id: self.file_of(id) for id in functions})

    def artifacts(self, ids: Iterable[str]) -> Artifacts:
        """Return the functions among the ids, sorted by id. Other ids are left out.

        The `body` has the lines from `start` to `last`. `line` is `start`, as for any document.
        """
        wanted = _strings("id", ids)
        files = self.files_of(wanted)
        functions = self.in_files(files.filter(files != wanted))
        return self._as_artifacts(functions.filter(pl.col("id").is_in(wanted.implode())))

    def units(self) -> Artifacts:
        """Return the functions and test cases, and whole the artifacts that have none, by id."""
        functions = self.in_files(self._files["file"]).filter(pl.col("kind") != "class")
        others = self._artifacts.filter(~pl.col("id").is_in(functions["file"].unique().implode()))
        table = pl.concat([others.table, self._as_artifacts(functions).table]).sort("id")
        return Artifacts(table, self._artifacts.scope)

    @cached_property
    def _files(self) -> pl.DataFrame:
        """The whole files that are in a language which is parsed."""
        path = pl.col("paths").list.first()
        in_test_folders = [
            input.prefix + id
            for input in self._inputs
            if any(map(_TEST_FOLDER.fullmatch, (input.name or "", *input.path.parts[-2:])))
            for id in input.rows["id"]
        ]
        return self._artifacts.table.select(
            "body",
            "paths",
            "collection",
            file="id",
            is_test=path.str.contains(_TEST_PATH) | pl.col("id").is_in(in_test_folders),
            extension=pl.when(is_whole_file()).then(parsed_extension(path)),
        ).drop_nulls("extension")

    @cached_property
    def _file_ids(self) -> frozenset[str]:
        return frozenset(self._artifacts.table.select(pl.col("id").filter(is_whole_file()))["id"])

    def _entries_in(self, file_ids: Iterable[str]) -> pl.DataFrame:
        """List the functions and the disabled code of some files, parsing those that are new."""
        wanted = _strings("file", file_ids).drop_nulls().unique()
        parsed, entries = self._parsed
        if new := set(wanted) - parsed:
            entries = pl.concat([entries, self._parse(new)])
            self._parsed = parsed | new, entries  # in one step, as threads may share the index
        found = entries.filter(pl.col("file").is_in(wanted.implode()))
        return found.sort("file", maintain_order=True)

    def _parse(self, file_ids: Iterable[str]) -> pl.DataFrame:
        files = self._files.filter(pl.col("file").is_in(_strings("file", file_ids).implode()))
        return _with_ids(parse_files(files, self._artifacts.scope))

    def _as_artifacts(self, functions: pl.DataFrame) -> Artifacts:
        spans = functions.group_by("file", maintain_order=True).agg("start", "last")
        texts = spans.join(self._files, "file", "left", maintain_order="left")
        bodies = []
        for body, starts, lasts in texts["body", "start", "last"].iter_rows():
            lines = body.split("\n")
            bodies += ["\n".join(lines[a - 1 : b]) for a, b in zip(starts, lasts, strict=True)]
        rows = functions.join(self._files.drop("body"), "file", "left", maintain_order="left")
        columns = rows.select(
            "id",
            "file",
            "paths",
            "collection",
            kind=pl.lit("document"),
            title="name",
            body=pl.Series(bodies, dtype=pl.String),
            line="start",
            first_line="first",
            last_line="last",
        )
        return Artifacts.from_columns(columns.sort("id"), self._artifacts.scope)


def _with_ids(entries: pl.DataFrame) -> pl.DataFrame:
    prefix = pl.col("file") + SEPARATOR
    named = entries.select((prefix + pl.col("name")).alias("id"), pl.all())
    return named.with_columns(parent=prefix + pl.col("parent"))


def _strings(name: str, values: Iterable[str]) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.cast(pl.String).alias(name)
    return pl.Series(name, list(values), pl.String)
