"""Blind tasks: a public project with links hidden and, if wanted, with fields missing."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.history.projects import History
from tracemend.core.arrays import Mask
from tracemend.core.artifacts import DAY, IS_DECLINED, IS_FIXED, Artifacts
from tracemend.core.pairs import Pairs
from tracemend.evaluation.protocols import Fold, blank_columns
from tracemend.models.base import Project
from tracemend.references.masking import mask_references


@dataclass(frozen=True)
class Conditions:
    known: float = 0  # share of the linked issues that keep their links
    decoys: float = 0  # share of the others that are moved a year on, away from their commits
    issues_lack: tuple[str, ...] = ()
    commits_lack: tuple[str, ...] = ()
    dates_only: bool = False
    hours_off: int = 0  # as in an export that gives local times without their zone
    branch_names: bool = False  # they often spell out the issue's title


@dataclass(frozen=True)
class HistoryTask:
    project: Project
    hidden: Pairs
    # By issue. A fixed issue with no recorded link may still have a commit, so it is in none.
    answerable: Mask
    declined: Mask  # closed without a change
    unfinished: Mask  # open, or a duplicate
    decoy: Mask

    @property
    def fold(self) -> Fold:
        asked = np.flatnonzero(self.answerable | self.declined | self.decoy)
        everything = np.ones(len(self.project.targets), bool)
        return Fold(self.project, self.project.known, self.hidden, asked, everything)


def make_task(history: History, conditions: Conditions, seed: int) -> HistoryTask:
    rng = np.random.default_rng(seed)
    issues, links = history.issues, history.links
    linked = np.isin(np.arange(len(issues)), links.sources)
    known = linked & (rng.random(len(issues)) < conditions.known)
    decoy = linked & ~known & (rng.random(len(issues)) < conditions.decoys)
    answerable = linked & ~known & ~decoy
    declined, fixed = issues.table.select(declined=IS_DECLINED, fixed=IS_FIXED).to_numpy().T
    masked = mask_references(
        _degrade_issues(issues, conditions, decoy), _degrade_commits(history.commits, conditions)
    )
    project = Project(*masked, links[known[links.sources]], np.zeros(len(history.commits), bool))
    return HistoryTask(
        project,
        links[answerable[links.sources]],
        answerable,
        ~linked & declined,
        ~linked & ~declined & ~fixed,
        decoy,
    )


def _degrade_issues(issues: Artifacts, conditions: Conditions, decoy: Mask) -> Artifacts:
    shift = pl.duration(
        weeks=pl.lit(pl.Series(decoy * 52)), hours=conditions.hours_off, time_unit="ms"
    )
    issues = issues.with_columns(pl.col("created", "closed") + shift)
    if conditions.dates_only:
        issues = issues.with_columns(
            created=pl.col("created").dt.truncate("1d"),
            closed=pl.col("closed").dt.truncate("1d")
            + pl.duration(seconds=DAY - 1, time_unit="ms"),
            date_only=pl.lit(True),
        )
    return blank_columns(issues, conditions.issues_lack)


def _degrade_commits(commits: Artifacts, conditions: Conditions) -> Artifacts:
    if not conditions.branch_names:
        formula = r"^(Merge (?:pull request|branch|remote-tracking branch))\b.*"
        commits = commits.with_columns(pl.col("title").str.replace(formula, "$1"))
    return blank_columns(commits, conditions.commits_lack)
