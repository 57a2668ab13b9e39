"""Signs that a source can be traced. They come from the artifacts, not from a model's scores."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, logit, rank_within, slices
from tracemend.core.pairs import Pairs
from tracemend.explain.distributions import sums, times_log
from tracemend.explain.measures import Columns, Measures
from tracemend.models.evidence.history.people import PeopleEvidence
from tracemend.models.project import Project
from tracemend.pairing.retrieval import retrieve
from tracemend.text.vectors import dots, row_sums

_RIVALS, _OTHER_SOURCES = 3, 200


def document_signs(project: Project, measures: Measures) -> Columns:
    """By source. Most are about the few targets that are most like it."""
    views, size = project.views, len(project.sources)
    sources, targets = views.vectors["source"], views.vectors["target"]
    pairs = retrieve(views, project.timeline, _RIVALS + 1, 1) - project.selves
    (cosines,) = dots([sources], targets, pairs)
    ranks = rank_within(pairs.sources, cosines)
    best, few = pairs[ranks == 0], ranks < _RIVALS

    # A target that resembles every source says little by resembling this one.
    others = sources[:: size // _OTHER_SOURCES + 1].T.tocsr()
    usual = (targets[best.targets[span]] @ others for span in slices(len(best), 4096))
    mean, spread = np.hstack([[(c := block.toarray()).mean(1), c.std(1)] for block in usual])
    shared = measures.of(pairs[few])["shared_terms"]
    return {
        "bits given": measures.pointing.beliefs.bits_given / max(measures.pointing.bits_needed, 1),
        "likeness": sums(best.sources, cosines[ranks == 0], size),
        "standing": sums(best.sources, (cosines[ranks == 0] - mean) / (spread + 0.01), size),
        "shared words": sums(pairs.sources[few], np.log1p(shared), size) / _RIVALS,
        "matched words": row_sums(views.vectors["text"] * views.vectors["text"]),
    }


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

    return {
        "words": np.sqrt(dots([vectors["source"]], vectors["target"], pairs)[0]),
        "message": np.sqrt(dots([vectors["title"]], vectors["message"], pairs)[0]),
        "from closing": bits(np.fmin(np.abs(closed - landed), np.abs(closed - committed))),
        "after closing": bits(committed - closed),
        "from opening": bits(np.abs(line.authored[target] - created)),
        "before opening": bits(created - landed),
        "assignee": np.maximum(people["assignee_is_author"], people["assignee_is_committer"]),
    }


def history_signs(project: Project, clues: Columns, weights: dict[str, float]) -> Columns:
    """By source: how much doubt the clues leave about which change is its own."""
    pairs, size = project.candidates, len(project.sources)
    evidence = weighed(clues, weights)
    beliefs, best = softmax(pairs.sources, evidence), rank_within(pairs.sources, evidence) == 0
    changes = Pairs(pairs.sources, _changes(project)[pairs.targets])
    distinct = changes.unique()
    in_changes = sums(changes.positions(distinct), beliefs, len(distinct))
    surest = np.zeros(size)
    np.maximum.at(surest, distinct.sources, in_changes)
    claims = softmax(pairs.targets, evidence)[best]
    return {
        "doubt": np.log(0.02 - sums(distinct.sources, times_log(in_changes), size)),
        "surest change": logit(surest),
        "uncontested": sums(pairs.sources[best], claims, size),
        "likeness": sums(pairs.sources[best], clues["words"][best], size),
    }


def _changes(project: Project) -> Indices:
    """By commit: one number for a merge and its branch, and for the copies of a cherry-pick."""
    merges = project.timeline.merges
    copies = project.targets.table.select(pl.coalesce("change", "id").rank("dense")).to_series()
    return copies.to_numpy()[np.where(merges >= 0, merges, np.arange(len(merges)))].astype(int)


def weighed(columns: Columns, weights: dict[str, float]) -> Floats:
    return np.sum([weight * columns[name].astype(float) for name, weight in weights.items()], 0)


def softmax(groups: Indices, values: Floats) -> Floats:
    """Shares of 1 within each group."""
    best = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, groups, values)
    odds = np.exp(values - best[groups])
    return np.asarray(odds / np.bincount(groups, odds)[groups])
