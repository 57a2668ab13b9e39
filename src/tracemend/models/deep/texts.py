"""The texts that the encoders read: words alone, as signs would take up half of the tokens."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from tracemend.models.project import Project
from tracemend.text.commits import BOOKKEEPING, MERGE_FORMULA

_CHARACTERS_IN_A_TOKEN = 10  # seldom more
_MOST_PATHS = 8  # more would crowd out the changes

_PATHS = pl.col("paths").list.head(_MOST_PATHS).list.join(" ")
_MESSAGE = [
    pl.col("title").str.replace(MERGE_FORMULA, ""),
    pl.col("body").str.replace_all(BOOKKEEPING, ""),
]
_CHANGES = pl.col("diff")


@dataclass(frozen=True, eq=False)
class Texts:
    sources: pl.Series
    messages: pl.Series  # of the targets; for a document, its title
    code: pl.Series  # likewise; for a document, its body

    @classmethod
    def of(cls, project: Project, tokens: int) -> Self:
        title, body = pl.col("title"), pl.col("body")
        message, code = [title], [body]
        if project.kind == "history":
            message, code = _MESSAGE, [_PATHS, _CHANGES]
        sources, targets = project.sources.table, project.targets.table
        return cls(
            _joined(sources, [title, body], tokens),
            _joined(targets, message, tokens),
            _joined(targets, code, tokens),
        )

    @classmethod
    def of_changes(cls, commits: pl.DataFrame, tokens: int) -> Self:
        """Messages as sources, and as target `n` the change that message `n` describes."""
        described = commits.filter(
            _CHANGES.str.contains(r"\w"),
            pl.col("title").str.contains(r"\w"),
            pl.col("parents").list.len().fill_null(1) < 2,
        ).unique("title", keep="none", maintain_order=True)
        return cls(
            _joined(described, _MESSAGE, tokens),
            _joined(described, [_PATHS], tokens),
            _joined(described, [_CHANGES], tokens),
        )

    @cached_property
    def targets(self) -> pl.Series:
        return self.messages + " " + self.code

    def digest(self) -> str:
        texts = pl.concat([self.sources, self.messages, self.code])
        return hashlib.sha256(texts.str.join("\n").item().encode()).hexdigest()


def _joined(table: pl.DataFrame, parts: list[pl.Expr], tokens: int) -> pl.Series:
    longest = tokens * _CHARACTERS_IN_A_TOKEN
    text = pl.concat_str(parts, separator=" ", ignore_nulls=True).str.head(4 * longest)
    words = text.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2").str.replace_all(r"[\W_]+", " ")
    return table.select(text=words.str.strip_chars().str.head(longest)).to_series()
