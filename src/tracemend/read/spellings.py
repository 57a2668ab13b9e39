"""Ids as people type them."""

from bisect import bisect_left
from functools import cached_property

import polars as pl

from tracemend.core.artifacts import SHORTEST_HASH, Artifacts, unqualified_ids
from tracemend.core.errors import InputError, quoted


class Unresolved(InputError):  # noqa: N818
    """An id that fits no artifact, or several."""


class Spellings:
    """Case, an input's name and the end of a hash may be left out, if only one id fits."""

    def __init__(self, artifacts: Artifacts, side: str) -> None:
        self._artifacts, self._side, self._exact = artifacts, side, set(artifacts["id"])

    def full(self, *written: str | None) -> str:
        """The one id that fits. Of several ways to read what was written, the last is loosest."""
        for spelling in written:
            if spelling in self._exact:
                return str(spelling)
        text = str(written[-1])
        if len(fits := self.fitting(text)) == 1:
            return fits[0]
        problem = (
            f"fits several ids; write it in full, like {quoted(fits[0])}"
            if fits
            else f"is not among the {self._side}s; correct it, or add the input that has it"
            + (" (for other branches, --all-branches)" * ("commit" in self._artifacts["kind"]))
        )
        raise Unresolved(f"the {self._side} {quoted(text)} {problem}")

    def fitting(self, written: str) -> list[str]:
        """The ids that fit: none, one, or the first two."""
        if written in self._exact:
            return [written]
        text = written.lower()
        at = bisect_left(self._sorted, (text,))
        return sorted(
            {
                identifier
                for spelling, identifier, is_commit in self._sorted[at : at + 2]
                if spelling == text
                or (is_commit and len(text) >= SHORTEST_HASH and spelling.startswith(text))
            }
        )

    @cached_property
    def _sorted(self) -> list[tuple[str, str, bool]]:
        rows = self._artifacts.table.select(
            "id", unqualified_ids().alias("short"), pl.col("kind") == "commit"
        )
        return sorted(
            {
                (spelling.lower(), identifier, is_commit)
                for identifier, short, is_commit in rows.iter_rows()
                for spelling in (identifier, short)
            }
        )
