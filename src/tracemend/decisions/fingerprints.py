"""What is kept of an artifact, to tell later whether it has changed or moved."""

import hashlib
from collections import Counter
from functools import cached_property

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.decisions.records import End
from tracemend.read.decoding import with_newlines


class Fingerprints:
    """Those of one side, each computed when it is first needed."""

    def __init__(self, artifacts: Artifacts) -> None:
        self.artifacts = artifacts
        self.rows = {identifier: row for row, identifier in enumerate(artifacts["id"])}
        self._columns = artifacts.table.select(
            "kind", "title", "body", "change", "email", pl.col("created").dt.epoch("s")
        )

    def end(self, identifier: str) -> End:
        content, authored = self.of(identifier)
        if not authored:
            return End(identifier, content, has_twin=self._counts[content] > 1)
        # A commit without changed lines goes by its message, which many share.
        changes = self.artifacts["change"]
        change = changes[self.rows[identifier]]
        return End(identifier, content, authored, not change or (changes == change).sum() > 1)

    def of(self, identifier: str) -> tuple[str, str | None]:
        """The hash of the content, and for a commit that of its authorship."""
        return _fingerprint(*self._columns.row(self.rows[identifier]))

    @cached_property
    def table(self) -> pl.DataFrame:
        """`id`, `hash` and `authored` for all."""
        prints = pl.DataFrame(
            [_fingerprint(*row) for row in self._columns.iter_rows()],
            {"hash": pl.String, "authored": pl.String},
            orient="row",
        )
        return prints.with_columns(self.artifacts["id"])

    @cached_property
    def copies(self) -> dict[str, list[str]]:
        """For a commit that was cherry-picked, or rebased and kept, all that are the same."""
        groups = (
            self.artifacts.table.filter(pl.col("change").is_not_null())
            .group_by("collection", "change", "email", "created", "title")
            .agg("id")
            .filter(pl.col("id").list.len() > 1)
        )
        return {identifier: group for group in groups["id"].to_list() for identifier in group}

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.table["hash"])


def _fingerprint(
    kind: str, title: str, body: str, change: str | None, email: str | None, created: int | None
) -> tuple[str, str | None]:
    if kind != "commit":
        return _digest(title, body), None
    content = _digest(change) if change else _digest(title, body)
    return content, _digest(email or "", str(created), title)


def _digest(*texts: str) -> str:
    # Checkouts and exports differ in their line ends, with nothing changed.
    plain = "\0".join(with_newlines(text).strip() for text in texts)
    return hashlib.sha256(plain.encode()).hexdigest()[:20]
