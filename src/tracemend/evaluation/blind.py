"""Trials that are like use: the whole project is searched for links that seem never written."""

from collections.abc import Iterator

import numpy as np

from tracemend.core.arrays import Floats, Indices
from tracemend.core.errors import InputError, quoted
from tracemend.core.pairs import Pairs
from tracemend.core.resolutions import IS_DECLINED
from tracemend.evaluation.options import Design
from tracemend.evaluation.trials import Trial, judged_links, marks, project_without, some_labels
from tracemend.linking.pipeline import Problem
from tracemend.metrics.splits import folds_of, periods_of
from tracemend.models.project import Project


def blind_trials(problem: Problem, design: Design, seed: int) -> Iterator[Trial]:
    """At random, each fold learns from all the others. By time, from the periods before it."""
    rng, by_time = np.random.default_rng(seed), design.protocol == "time"
    parts = design.folds + by_time  # the first period has nothing to learn from
    judged, linked = judged_links(problem, parts), problem.linked
    project = project_without(problem.project, design.without)
    # A link of any kind, also a merge's or a revert's, ties its source to the commit's others.
    part_of = np.full(len(project.sources), -1)
    part_of[linked.sources] = (
        periods_of(linked, project.targets, _times(problem, linked), parts)
        if by_time
        else folds_of(linked, project.targets, parts, rng)
    )
    # An issue that was declined should get nothing, and whatever it gets is an error.
    declined = project.sources.table.select(IS_DECLINED).to_series().to_numpy()
    declined = np.setdiff1d(np.flatnonzero(declined), linked.sources)
    declined_parts = rng.permutation(len(declined)) % parts
    for part in range(by_time, parts):
        if not len(hidden := judged[part_of[judged.sources] == part]):
            continue
        is_training = part_of < part if by_time else part_of != part
        training = project.known[is_training[project.known.sources]]
        labels = some_labels(training, design.shown(len(training)), rng)
        shown = linked[linked.of_sources(labels.sources)]
        asked = np.union1d(hidden.sources, declined[declined_parts == part])
        seen = _seeing(project, labels, linked - shown, asked, rng)
        neutral = linked[linked.of_sources(asked)] - hidden
        yield Trial(seen, shown, hidden, asked, problem.reading.reported(), neutral)


def _times(problem: Problem, links: Pairs) -> Floats:
    line = problem.project.timeline
    times = line.committed[links.targets]
    times = np.where(np.isnan(times), np.fmax(line.created, line.closed)[links.sources], times)
    if np.isnan(times).any():
        source = problem.sources["id"][int(links.sources[np.isnan(times).argmax()])]
        raise InputError(
            f"--protocol time needs dates, and a link of {quoted(source)} has none at either end; "
            "use --protocol random"
        )
    return times


def _seeing(
    project: Project, labels: Pairs, unshown: Pairs, asked: Indices, rng: np.random.Generator
) -> Project:
    """The project as it would be, had nobody written the other links.

    A commit that cites an issue beyond the export is ruled out as a rival. Such citations are
    hidden at the same rate as links, or the hidden links could be found by elimination.
    """
    size = len(project.targets)
    stays = rng.random(size) < len(labels) / len(project.known)
    return project.knowing(
        labels,
        rejected=project.rejected[~project.rejected.of_sources(asked)],
        accepted=project.accepted - unshown,
        cites_unknown=project.cites_unknown & stays & ~marks(unshown.targets, size),
    )
