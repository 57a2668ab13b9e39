"""The targets that a model ranks, files or functions, and how known links map onto them.

A link may end at a file, a class or a function, whichever unit is ranked.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Mask
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import SIDES, Unit
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import KnownLinks
from tracemend.readers.project import LoadedInputs

_IS_FUNCTION = pl.col("target") != pl.col("target_file")
_IS_MENTION = pl.col("relation").eq_missing("mentions")
# In the result of `RankedTargets.overlaps`: the ranked target is the link's end, or its file.
_IS_DIRECT = pl.col("extent") != "wider"


def to_pairs(links: pl.DataFrame, sources: Artifacts, targets: Artifacts) -> Pairs:
    """Convert the ids in the `source` and `target` columns to row numbers."""
    return Pairs(sources.indices(links["source"]), targets.indices(links["target"]))


@dataclass(frozen=True, eq=False)
class RankedTargets:
    """The targets in the unit that is ranked."""

    loaded: LoadedInputs
    unit: Unit
    artifacts: Artifacts  # unmasked, and sorted by id

    @classmethod
    def from_inputs(cls, loaded: LoadedInputs, unit: Unit | None = None) -> Self:
        """Take the targets in this unit, or by default in that of the inputs."""
        unit = unit or loaded.unit
        return cls(loaded, unit, loaded.functions.units() if unit == "function" else loaded.targets)

    @classmethod
    def from_target(cls, loaded: LoadedInputs, target: str) -> Self:
        """Take the targets in a unit that has this one. A class takes the place of its members."""
        if loaded.functions.file_of(target) == target:
            has_functions = not loaded.functions.in_files([target]).is_empty()
            return cls.from_inputs(loaded, "file" if has_functions else None)
        functions = cls.from_inputs(loaded, "function")
        replaced = functions.overlaps(pl.DataFrame({"target": [target]}))["row"]
        others = functions.artifacts.table.remove(pl.int_range(pl.len()).is_in(replaced.implode()))
        table = pl.concat([others, loaded.functions.artifacts([target]).table]).sort("id")
        return cls(loaded, "function", Artifacts(table, loaded.targets.scope))

    @cached_property
    def in_range(self) -> Mask:
        """Mark the targets to report on."""
        return self.is_in_range(self.artifacts)

    def is_in_range(self, targets: Artifacts) -> Mask:
        """Mark those of any targets that are to be reported on, or whose file is."""
        if (ids := self.loaded.in_range) is None:
            return np.ones(len(targets), bool)
        is_named = pl.any_horizontal(pl.col("id", "file").is_in(ids.implode()))
        return targets.table.select(is_named.fill_null(False)).to_series().to_numpy()

    def covered_by(self, ids: pl.Series) -> pl.Series:
        """Return the rows of the targets that are among the ids, or inside one of them."""
        return self.overlaps(ids.to_frame("target")).filter(pl.col("extent") != "narrower")["row"]

    def overlaps(self, ends: pl.DataFrame) -> pl.DataFrame:
        """Repeat each row of `ends` for each ranked target that shares lines with its `target`.

        `row` is that of the ranked target. `extent` says whether the end is the `same` as it,
        `wider` (its file or class) or `narrower` (a function in it).
        """
        ends = ends.with_columns(row=pl.Series(self.artifacts.indices(ends["target"])))
        same = ends.filter(pl.col("row") >= 0).with_columns(extent=pl.lit("same"))
        if (others := ends.filter(pl.col("row") < 0).drop("row")).is_empty():
            return same
        ids = others["target"].unique()
        files = self.loaded.functions.files_of(ids)
        spans = self.loaded.functions.in_files(files.filter(files != ids))
        is_whole, is_end_whole = pl.col("last_line").is_null(), pl.col("target") == pl.col("file")
        is_inside = (pl.col("start") <= pl.col("line")) & (pl.col("last_line") <= pl.col("last"))
        found = (
            pl.DataFrame({"target": ids, "file": files})
            .join(spans.select("start", "last", target="id"), "target", "left")
            .join(self._spans, "file")
            .filter(is_whole | is_end_whole | is_inside)
            .select(
                "target",
                pl.col("row").cast(same["row"].dtype),
                extent=pl.when(is_whole).then(pl.lit("narrower")).otherwise(pl.lit("wider")),
            )
        )
        return pl.concat([same, others.join(found, "target")])

    @cached_property
    def _spans(self) -> pl.DataFrame:
        spans = self.artifacts.table.select("line", "last_line", file=pl.coalesce("file", "id"))
        return spans.with_row_index("row")


@dataclass(frozen=True, eq=False)
class RankedLinks:
    """The known links of some sources, as pairs with the ranked targets."""

    # The rows of `KnownLinks.links` that `link` shows. With the unit `file`, the tags in a file's
    # functions make one row. A row's target need not be a ranked one.
    table: pl.DataFrame
    linked: Pairs  # the pairs whose target is a link's end, or overlaps it
    labels: Pairs  # those of them to train on
    accepted: Pairs  # those of them that nobody declared
    covered: Pairs  # those that are never suggested, as a row of `table` stands for them
    rejected: Pairs

    @classmethod
    def from_known(cls, known: KnownLinks, sources: Artifacts, targets: RankedTargets) -> Self:
        def overlaps(rows: pl.DataFrame) -> pl.DataFrame:
            return targets.overlaps(rows.join(sources.table.select(source="id"), "source", "semi"))

        def pairs(rows: pl.DataFrame) -> Pairs:
            return Pairs(sources.indices(rows["source"]), rows["row"].to_numpy()).unique()

        links, rejections = overlaps(known.links), overlaps(known.rejected)
        # A rejection covers the functions of a file or class, but the narrower decision wins.
        rejected = (pairs(rejections.filter(extent="same")) - pairs(links.filter(_IS_DIRECT))) | (
            pairs(rejections.filter(extent="wider")) - pairs(links)
        )
        # A TODO in a file's header says nothing about its functions.
        links = links.filter(_IS_DIRECT | ~_IS_MENTION)
        linked = pairs(links) - rejected
        # A revert is related to its issue, and a merge's commits share in its link, but neither
        # shows what the commit that authors would cite looks like. Nor does a link to a file tell
        # which of its functions matter, nor a TODO what the code does. Suspect links stay, as most
        # are still right, and the rejections that came with them would mislead on their own.
        labels = links.filter(
            _IS_DIRECT,
            ~pl.col("inherited"),
            pl.col("relation").ne_missing("reverts"),
            ~_IS_MENTION | ("commit" in targets.artifacts["kind"]),
        )
        table = known.links.filter(pl.col("source").is_in(sources["id"].implode()))
        if targets.unit == "file":
            table = _roll_up(table, targets.loaded.links)
        return cls(
            table=table,
            linked=linked,
            labels=pairs(labels),
            accepted=linked - pairs(links.join(known.declared.links, SIDES, "semi")),
            covered=linked - pairs(overlaps(table).filter(extent="same")),
            rejected=rejected,
        )


def _roll_up(links: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
    """Move the links that tags declare on functions to their files, with one row for a pair.

    A person who decided on a function, or listed it in `--links`, meant that function.
    """
    tags = links.filter(_IS_FUNCTION, status="declared").join(given, SIDES, "anti")
    if tags.is_empty():
        return links
    first_line = pl.col("target_lines").str.extract(r"\d+", 0).cast(pl.Int64)
    moved = tags.sort(first_line, "target").with_columns(
        target="target_file", target_lines=pl.lit(None, pl.String)
    )
    is_bare_mention = _IS_MENTION & (pl.col("status") == "declared")
    return (
        pl.concat([links.join(tags, SIDES, "anti"), moved])
        .sort(is_bare_mention, maintain_order=True)
        .unique(SIDES, keep="first")
        .sort(SIDES)
    )
