"""List, name and search the artifacts of one side, for the review page."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tracemend.audit.coverage import natural_sort_key
from tracemend.audit.scope import find_reverted
from tracemend.core.arrays import Mask
from tracemend.core.artifacts import Artifacts, is_whole_file, unqualified_ids
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Side
from tracemend.decisions.changes import list_members
from tracemend.decisions.store import digest
from tracemend.linking.task import LinkingTask
from tracemend.output.terminal import short_id

NAME_COLUMNS = ("id", "label", "title", "is_merge", "range_status")  # for a line of a list
EXACT_MATCH = 5  # the lowest score of a search that names an id

_MAX_TITLE_LENGTH = 300
_PROSE_FILE = r"(?i)\.(md|markdown|rst|txt|adoc|docx?)$|(^|/)[^.]*$"
_IS_FUNCTION = pl.col("file").is_not_null()
# A function is labelled with its name, and has its file's path as its title.
_FUNCTION_PATH = pl.when(_IS_FUNCTION).then(pl.col("paths").list.first())
# Some titles, such as a file's or a function's, are only the label again.
_TITLE = pl.when(
    ~_IS_FUNCTION,
    ~(is_whole_file() & pl.col("id").str.contains(pl.col("title"), literal=True)),
    pl.col("title") != unqualified_ids(),
    pl.col("title") != "",
).then("title")
_IS_CODE = _IS_FUNCTION | (
    is_whole_file() & (pl.col("kind") == "document") & ~pl.col("id").str.contains(_PROSE_FILE)
)


class ArtifactIndex:
    """One side's artifacts, as the page lists and searches them.

    The first rows are the model's. Any after them are files, classes and functions that are not
    ranked, and that a person may link all the same. The commits that one decision covers have
    the same `change`, and any other artifact has its own id there. With a range of documents,
    `touched` has the ids that are in range, each with what became of it.
    """

    def __init__(
        self,
        artifacts: Artifacts,
        side: Side,
        level: str | None,
        exemptions: pl.DataFrame,
        in_range: Mask | None = None,
        ranked: int | None = None,
        changes: pl.Series | None = None,
        touched: Mapping[str, str | None] | None = None,
    ) -> None:
        self.artifacts, self.side = artifacts, side
        self.ranked = len(artifacts) if ranked is None else ranked  # how many rows are the model's
        kind = artifacts["kind"][0]
        self.name = level or f"{side if kind == 'document' else kind}s"
        self._rows = {identifier: row for row, identifier in enumerate(artifacts["id"])}
        short = pl.Series([short_id(identifier) for identifier in artifacts["id"]])
        short = short.str.strip_prefix(f"{level}:") if level else short
        first_line = pl.when(~_IS_CODE).then(pl.col("body").str.extract(r"(\S.*)"))
        self.has_range_status = touched is not None
        if touched is not None:
            in_range = artifacts["id"].is_in(list(touched)).to_numpy()
        table = artifacts.table.select(
            "id",
            heading=_TITLE,
            title=pl.coalesce(_FUNCTION_PATH, _TITLE, first_line).str.head(_MAX_TITLE_LENGTH),
            is_code=_IS_CODE,
            is_ranked=pl.int_range(pl.len()) < self.ranked,
            is_merge=(pl.col("parents").list.len() > 1).fill_null(False),
            label=pl.when(_IS_FUNCTION).then("title").otherwise(short),
            row=np.arange(len(artifacts)),
            position=pl.arg_sort_by(
                -pl.coalesce("committed", "created").dt.epoch(), natural_sort_key("id")
            ).arg_sort(),
            change=pl.col("id") if changes is None else changes,
            range_status=pl.col("id").replace_strict(
                touched or {}, default=None, return_dtype=pl.String
            ),
            in_range=True if in_range is None else in_range,
        )
        self.table = table.with_columns(change_size=pl.len().over("change")).join(
            exemptions, "id", "left", maintain_order="left"
        )

    @classmethod
    def from_targets(
        cls,
        task: LinkingTask,
        level: str | None,
        exemptions: pl.DataFrame,
        touched: Mapping[str, str | None] | None,
    ) -> Self:
        """List the ranked targets, and then all else at which a link may end."""
        targets = task.targets
        files, functions = targets.loaded.targets, targets.loaded.functions
        ranked = targets.artifacts.table
        listed = functions.in_files(files["id"]).join(ranked, "id", "anti")
        others = [files.table.join(ranked, "id", "anti"), functions.artifacts(listed["id"]).table]
        artifacts = Artifacts(pl.concat([ranked, *others]))
        in_range = targets.is_in_range(artifacts)
        changes = None
        if task.project.kind == "history":
            members = list_members(artifacts, task.known.declared.pull_requests)
            changes = artifacts["id"].replace(members["target"], members["change"])
        return cls(
            artifacts, "target", level, exemptions, in_range, ranked.height, changes, touched
        )

    @cached_property
    def reverts(self) -> pl.DataFrame:
        return find_reverted(self.artifacts)

    def __contains__(self, identifier: str) -> bool:
        return identifier in self._rows

    def row(self, identifier: str) -> int:
        if identifier not in self._rows:
            raise InputError(f"{quoted(identifier)} is not among the {self.name}")
        return self._rows[identifier]

    def label(self, identifier: str) -> str:
        return str(self.table["label"][self.row(identifier)])

    def hash_text(self, identifier: str) -> str:
        """Return a hash of what a person reads of an artifact before deciding on it."""
        shown = self.artifacts.table.select("title", "body", "attributes")
        return digest(*map(str, shown.row(self.row(identifier))))

    def match_scores(self, search: str) -> pl.Series:
        """Score how well each artifact fits the words of a search.

        The score is 6 for its whole id, and 5 for the id's last parts, such as `#103` for SHOP-103.
        It is 4 if a file's or function's own name has all the words, 3 if its id does, 2 if that
        needs the title too, 1 if it needs the text, paths or author, and otherwise 0.
        """
        words = [f"(?i){pl.escape_regex(word[:_MAX_TITLE_LENGTH])}" for word in search.split()]
        if not words:
            return pl.repeat(1, len(self.artifacts), eager=True)
        file_name = pl.when(is_whole_file()).then(pl.col("id").str.extract("([^/]*)$"))
        fields = [pl.when(_IS_FUNCTION).then("title").otherwise(file_name).fill_null("")]
        fields += [pl.col(name) for name in ("id", "title", "body", "author")]
        fields.append(pl.col("paths").list.join(" "))

        def within(count: int) -> pl.Expr:
            return pl.all_horizontal(
                pl.any_horizontal(field.str.contains(word) for field in fields[:count])
                for word in words
            )

        typed = pl.escape_regex(search.strip().removeprefix("#")[:_MAX_TITLE_LENGTH])
        score = (
            pl.when(pl.col("id").str.contains(f"(?i)^{typed}$")).then(EXACT_MATCH + 1)
            .when(pl.col("id").str.contains(f"(?i)[-:/#]{typed}$")).then(EXACT_MATCH)
            .otherwise(pl.sum_horizontal(within(1), within(2), within(3), within(len(fields))))
        )  # fmt: skip
        return self.artifacts.table.select(score).to_series()
