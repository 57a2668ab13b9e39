"""From an input and a design to trials."""

from dataclasses import replace

import polars as pl

from tracemend.core.errors import InputError
from tracemend.core.options import Settings
from tracemend.evaluation.blind import blind_trials
from tracemend.evaluation.options import Design
from tracemend.evaluation.paper import listed_trials, paper_trials
from tracemend.evaluation.trials import Trial, require_room
from tracemend.linking.pipeline import Problem, pose
from tracemend.read.inputs import Reading
from tracemend.references.sides import masked


def pose_as_published(reading: Reading) -> Problem:
    """A data set's links are those that its authors list, whatever else its messages cite."""
    sources, targets = masked(reading.sources, reading.targets)
    return pose(replace(reading, sources=sources, targets=targets))


def trials_of(
    problem: Problem, design: Design, settings: Settings, listed: pl.DataFrame | None = None
) -> list[Trial]:
    pool, seed = settings.learning.pool, settings.seed
    if design.protocol != "paper":
        trials = list(blind_trials(problem, design, seed))
        if "all" in (settings.top, settings.pairing):
            pairs = sum(len(trial.asked) * int(trial.searched.sum()) for trial in trials)
            require_room(pairs, "give a number as --top, and leave --pairing out")
    elif listed is None:
        trials = list(paper_trials(problem, design, pool, seed))
    else:
        trials = list(listed_trials(problem, listed, design, pool, seed))
    if not trials:
        raise InputError("all links in --range are in the earliest period; use --protocol random")
    return trials
