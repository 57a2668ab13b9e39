"""How surely an issue's words, times and people point at one change."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, logit
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.core.threads import in_threads
from tracemend.explanation.distributions import sums
from tracemend.explanation.measures import Columns
from tracemend.explanation.outlook.beliefs import doubt, softmax, weighed
from tracemend.models.evidence.history.people import PeopleEvidence
from tracemend.models.project import Project

_FIELDS = ("target", "subject", "message", "names", "diff")
_RIVALRY = 0.3


def history_clues(project: Project) -> Columns:
    """By candidate pair: what its words, its times and its people say. 0 is for what is absent."""
    pairs, vectors, line = project.candidates, project.views.vectors, project.timeline
    source, target = pairs.sources, pairs.targets
    created, closed = line.created[source], line.closed[source]
    committed, landed = line.committed[target], line.landed[target]
    people = PeopleEvidence(project.sources, project.targets)(pairs)

    def bits(seconds: Floats) -> Floats:
        """It takes these to say how long a gap is, to the minute."""
        return np.log2(1 + np.fmax(seconds, 0) / 60)

    cosines = in_threads(lambda field: dots([vectors["source"]], vectors[field], pairs), _FIELDS)
    return {
        **{f"words in {field}": np.sqrt(c[0]) for field, c in zip(_FIELDS, cosines, strict=True)},
        "from closing": bits(np.fmin(np.abs(closed - landed), np.abs(closed - committed))),
        "after closing": bits(committed - closed),
        "from opening": bits(np.abs(line.authored[target] - created)),
        "before opening": bits(created - landed),
        "assignee": np.maximum(people["assignee_is_author"], people["assignee_is_committer"]),
        "reporter": people["reporter_is_author"],
        "merge": (project.targets["parents"].list.len() > 1).fill_null(False).to_numpy()[target]
        * 1.0,
    }


def history_signs(project: Project, clues: Columns, weights: dict[str, float]) -> Columns:
    """By source: how much doubt the clues leave about which change is its own."""
    pairs, size = project.candidates, len(project.sources)
    evidence = weighed(clues, weights)
    # A commit that fits another issue better is less likely to be this one's.
    evidence += _RIVALRY * np.log(softmax(pairs.targets, evidence) + 1e-3)
    beliefs = softmax(pairs.sources, evidence)
    changes = Pairs(pairs.sources, _changes(project)[pairs.targets])
    distinct = changes.unique()
    in_changes = sums(changes.positions(distinct), beliefs, len(distinct))
    surest = np.zeros(size)
    np.maximum.at(surest, distinct.sources, in_changes)
    return {
        "doubt": np.log(0.02 + doubt(pairs.sources, evidence / 2, size)),
        "surest change": logit(surest),
    }


def _changes(project: Project) -> Indices:
    """By commit: one number for a merge and its branch, and for the copies of a cherry-pick."""
    merges = project.timeline.merges
    copies = project.targets.table.select(pl.coalesce("change", "id").rank("dense")).to_series()
    return copies.to_numpy()[np.where(merges >= 0, merges, np.arange(len(merges)))].astype(int)
