"""Turn a history's commits into its changes, which are what the default model scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, count_matrix, rank_within
from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.references.changes import (
    TRACKER_PATH,
    Housekeeping,
    classify_housekeeping,
    find_changes,
)
from tracemend.text.fields import MERGE_PREFIX


@dataclass(frozen=True, eq=False)
class Changes:
    """The commits, grouped into changes. Changes are numbered in the order of their ids."""

    numbers: Indices  # by commit: its change
    heads: Indices  # by change: its merge, or its only commit
    housekeeping: pl.Series  # by commit
    # By commit: whether it does its change's work. No merge does, unless its branch was not read.
    # Nor does housekeeping, unless the change is nothing else.
    is_work: Mask

    @classmethod
    def from_commits(cls, commits: Artifacts) -> Self:
        heads, numbers = np.unique(find_changes(commits), return_inverse=True)
        housekeeping = classify_housekeeping(commits)
        is_merge = commits["id"].is_in(commits["merged_by"].drop_nulls().implode())
        is_plain = (~is_merge & housekeeping.ne_missing(Housekeeping.SYNC_MERGE)).to_numpy()
        is_ordinary = is_plain & housekeeping.is_null().to_numpy()
        has_ordinary = np.bincount(numbers, is_ordinary) > 0
        is_work = np.where(has_ordinary[numbers], is_ordinary, is_plain)
        return cls(numbers=numbers, heads=heads, housekeeping=housekeeping, is_work=is_work)

    @property
    def are_single_commits(self) -> bool:
        """Whether no branch was merged, so that each commit is the change of the same number."""
        return len(self.heads) == len(self.numbers)

    def lift(self, pairs: Pairs) -> Pairs:
        """Replace each pair's commit by its change."""
        if self.are_single_commits:
            return pairs
        return Pairs(pairs.sources, self.numbers[pairs.targets])

    def expand(self, pairs: Pairs) -> Pairs:
        """Replace each pair's change by all its commits."""
        if self.are_single_commits:
            return pairs
        commits = np.arange(len(self.numbers))
        members = count_matrix(self.numbers, commits, (len(self.heads), len(commits)))
        rows, targets = members[pairs.targets].tocoo().coords
        return Pairs(pairs.sources[rows], targets).unique()

    def is_best_of_change(self, pairs: Pairs, scores: Floats) -> Mask:
        """Mark, for each source and change, the pair with the highest score."""
        if self.are_single_commits:
            return np.ones(len(pairs), bool)
        lifted = self.lift(pairs)
        return np.asarray(rank_within(lifted.positions_in(lifted), scores) == 0)

    def holds_for_all_work(self, holds: Mask) -> Mask:
        """Mark the changes for whose merge, or for all of whose work, something holds."""
        others = np.bincount(self.numbers, self.is_work & ~holds)
        return np.asarray(holds[self.heads] | ((others == 0) & self.has_work))

    @cached_property
    def has_work(self) -> Mask:
        """Mark the changes that are not just a sync merge or the merge of a long branch."""
        return np.bincount(self.numbers, self.is_work) > 0

    @cached_property
    def shares_work(self) -> Mask:
        """Mark the commits that do their change's work together with others."""
        return self.is_work & (np.bincount(self.numbers, self.is_work)[self.numbers] > 1)

    def combine(self, commits: Artifacts) -> Artifacts:
        """Return one artifact for each change, as if its branch had been squashed.

        It has the messages of the merge and of the work, the merge's diff, the branch's main author
        and the merger as its committer. `commits` lists the work, and `type` is any housekeeping.
        """
        table = commits.table.with_columns(
            type=self.housekeeping.cast(pl.String), diff=_remove_tracker_records(commits)
        )
        if self.are_single_commits and self.has_work.all():
            return Artifacts(table, commits.scope)
        branches = self._summarise_branches(table)
        rows = table.with_columns(merged=self._find_landing_times(commits))[self.heads]
        rows = rows.join(branches, "id", "left", suffix="_work", maintain_order="left")
        is_branch, has_work = pl.col("commits_work").is_not_null(), pl.lit(self.has_work)

        def from_work(name: str) -> pl.Expr:
            return pl.when(is_branch).then(f"{name}_work").otherwise(name).alias(name)

        def joined(*texts: pl.Expr | str) -> pl.Expr:
            return pl.concat_str(texts, separator="\n", ignore_nulls=True)

        # GitHub and GitLab put a request's title on the first line of the merge's body.
        request = pl.when(pl.col("title").str.contains("^Merge (?:pull request|branch)")).then(
            pl.col("body").str.extract(r"\A(.*)")
        )
        named = pl.col("title").str.replace(MERGE_PREFIX, "")
        has_files = pl.col("paths").list.len() > 0  # a file of commits may list none for a merge
        rows = rows.with_columns(
            *map(from_work, ("author", "email", "created", "committed", "type", "commits")),
            title=pl.when(is_branch).then(joined("title_work", request, named)).otherwise("title"),
            body=pl.when(has_work).then(joined("body", "body_work")).otherwise(pl.lit("")),
            committer=pl.when(is_branch).then("author").otherwise("committer"),
            paths=pl.when(has_work & has_files).then("paths").otherwise("paths_work"),
            diff=pl.when(has_work).then(pl.coalesce("diff", "diff_work")),
            merged_by=pl.lit(None, pl.String),
        )
        return Artifacts(rows.select(table.columns), commits.scope)

    def _summarise_branches(self, commits: pl.DataFrame) -> pl.DataFrame:
        """Return a row for the work on each merged branch, under the `id` of its merge."""
        heads = self.heads[self.numbers]
        lacks_files = (commits["paths"].list.len().fill_null(0) == 0).gather(heads)
        is_on_branch = self.is_work & (heads != np.arange(len(heads)))
        work = commits.select(
            pl.col("id", "title", "body", "author", "email", "created", "committed", "type"),
            pl.when(lacks_files).then(pl.col("paths", "diff")),
            merge=commits["id"].gather(heads),
        ).filter(is_on_branch)
        by_main_author = work.sort(
            pl.len().over("merge", "author"), "created", "id", descending=[True, False, False]
        )
        return (
            by_main_author.group_by("merge")
            .agg(
                pl.col("title", "body").str.join("\n"),
                pl.col("author", "email", "type").first(),
                pl.col("created").min(),
                pl.col("committed").max(),
                pl.col("paths").explode().drop_nulls().unique(maintain_order=True),
                diff=pl.when(pl.col("diff").count() > 0).then(pl.col("diff").str.join("\n")),
                commits="id",
            )
            .rename({"merge": "id"})
        )

    def _find_landing_times(self, commits: Artifacts) -> pl.Series:
        """Return when each commit was merged. One that a sync merge brought had landed before."""
        merges = commits.indices(commits["merged_by"])
        is_sync = self.housekeeping.eq_missing(Housekeeping.SYNC_MERGE).to_numpy()
        is_alone = np.bincount(self.numbers)[self.numbers] == 1
        waited = is_alone & (merges >= 0) & ~is_sync[merges]
        return commits["committed"].gather(np.where(waited, merges, np.arange(len(merges))))


def _remove_tracker_records(commits: Artifacts) -> pl.Series:
    """Return the diffs without the lines of a tracker's file, which quote whole issues."""
    in_tracker = commits["paths"].list.eval(pl.element().str.contains(TRACKER_PATH)).list.any()
    rows, diffs = in_tracker.arg_true(), commits["diff"]
    if rows.is_empty():
        return diffs
    return diffs.clone().scatter(rows, diffs[rows].str.replace_all(r'(?m)^[+-]\{".*', ""))
