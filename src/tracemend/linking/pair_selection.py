"""Select the pairs to score, as `--pairing`, `--top` and `--per` ask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import getitem

import numpy as np

from tracemend.candidates import all_pairs, random_pairs, window_pairs
from tracemend.core.arrays import Mask, slices
from tracemend.core.errors import InputError
from tracemend.core.options import LinkSettings, Pairing, Side
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.models.base import Project, Scorer

RANKED_AT_ONCE = 600_000  # pairs; each takes about 200 bytes meanwhile


@dataclass(frozen=True)
class PairBlock:
    """All the pairs of some sources or, with `--per target`, of some targets."""

    pairs: Pairs
    # A pair that only fills up a group is never suggested, whatever `top` and `per` are.
    suggestible: Mask

    def __getitem__(self, keep: Mask) -> "PairBlock":
        return PairBlock(self.pairs[keep], self.suggestible[keep])


def iter_blocks(
    model: Scorer, project: Project, declared: Pairs, reported: Mask, settings: LinkSettings
) -> Iterator[PairBlock]:
    """Yield the pairs to score: the pairing's, the declared ones, and enough to fill `--top`.

    `reported` marks the targets to include.
    """
    if settings.pairing == "all":
        for pairs in _all_reported_pairs(project, reported, settings):
            yield PairBlock(pairs, np.ones(len(pairs), bool))
        return
    is_filled = settings.pairing == "retrieval" and settings.top != "all"
    # First, since a model may serve the shallower search for `paired` from this one.
    filling = model.find_candidates(int(settings.top), settings.per) if is_filled else Pairs.empty()
    paired = Pairs.concat(*iter_pairs(settings.pairing, model, project, settings.seed))
    if settings.top == "all":
        for pairs in _all_reported_pairs(project, reported, settings):
            yield PairBlock(pairs, pairs.is_in(paired))
        return
    for pairs in _union_in_groups([paired, declared, filling], settings.per):
        pairs = pairs[reported[pairs.targets]] - project.self_pairs
        yield PairBlock(pairs, pairs.is_in(paired))


def iter_pairs(pairing: Pairing, model: Scorer, project: Project, seed: int) -> Iterator[Pairs]:
    """Yield the pairs of one pairing, in blocks."""
    sources, targets = len(project.sources), len(project.targets)
    match pairing:
        case "retrieval":
            yield model.find_candidates(1, "source")
        case "window":
            timeline = project.timeline
            if (
                np.isnan(timeline.created + timeline.closed).all()
                or np.isnan(timeline.committed).all()
            ):
                raise InputError(
                    "the window needs issues with opening and closing times, and dated commits; "
                    "use retrieval instead"
                )
            yield window_pairs(project.timeline)
        case "random":
            count = max(len(window_pairs(project.timeline)), sources)
            yield random_pairs(count, sources, targets, np.random.default_rng(seed))
        case "all":
            yield from all_pairs(np.arange(sources), np.arange(targets))


def _union_in_groups(parts: Sequence[Pairs], per: Side) -> Iterator[Pairs]:
    """Yield the union of the parts, for a run of sources or targets at a time."""
    groups = [part.sources if per == "source" else part.targets for part in parts]
    size = 1 + max(int(group.max(initial=0)) for group in groups)
    for run in slices(size, max(1, size * RANKED_AT_ONCE // max(1, *map(len, parts)))):
        inside = ((run.start <= group) & (group < run.stop) for group in groups)
        yield Pairs.concat(*map(getitem, parts, inside)).unique()


def _all_reported_pairs(
    project: Project, reported: Mask, settings: LinkSettings
) -> Iterator[Pairs]:
    sources, targets = np.arange(len(project.sources)), np.flatnonzero(reported)
    if settings.per == "source":
        blocks = all_pairs(sources, targets)
    else:
        blocks = map(Pairs.flipped, all_pairs(targets, sources))
    with progress("Scoring all pairs", len(sources) * len(targets)) as advance:
        for pairs in blocks:
            yield pairs - project.self_pairs
            advance(len(pairs))
