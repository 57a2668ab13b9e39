"""Assemble what a model may learn from in one project: links, non-links and unlabelled pairs."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from tracemend.core.arrays import Floats, Indices, rank_within
from tracemend.core.linalg import pair_dots
from tracemend.core.options import Learning, LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.learning.loop import TrainingData
from tracemend.learning.pseudo_labels import PSEUDO_LABELLERS, inherit_links
from tracemend.learning.sampling import hard_negatives, map_blocks, random_negatives
from tracemend.linking.pair_selection import iter_pairs
from tracemend.models.base import Model, Project, Tunable

POOL_PAIRS_PER_SOURCE = 5

_MAX_RETRIEVED = 10  # times the pool's size


def build_training_data(
    model: Model,
    project: Project,
    linked: Pairs,
    settings: LinkSettings,
    learner: str,
    given_pool: Pairs | None,
    rng: np.random.Generator,
) -> TrainingData:
    """Return all that the learning loop needs to train `model` with `learner`.

    A deep model gets random non-links, as in the DSSLink paper. The evidence model gets the other
    candidates of each linked source.
    """
    sources, targets = trainable_artifacts(project, given_pool)
    links, excluded = project.known, linked - project.known
    pool = inherited = Pairs.empty()
    if learner in PSEUDO_LABELLERS:
        pool = build_pool(model, project, settings, given_pool, rng)
    if isinstance(model, Tunable):
        pool -= project.self_pairs
        excluded = Pairs.concat(excluded, project.self_pairs)
        sample_negatives = random_negatives(targets)
    else:
        # A link that retrieval missed would only teach that poor matches are good ones.
        links = links[links.is_in(project.candidates)]
        candidates = project.candidates
        candidates = candidates[~candidates.has_source_in(_partly_labelled_sources(project))]
        sample_negatives = hard_negatives(candidates[np.isin(candidates.targets, targets)])
    if learner == "tracefun":
        inherited = inherit_links(
            project.tfidf_vectors,
            links,
            unlabelled=(sources, targets),
            excluded=Pairs.concat(excluded, project.rejected, project.self_pairs),
            count=round(settings.learning.inherit * len(links)),
        )
    return TrainingData(
        links=links,
        excluded_from_negatives=excluded,
        pool=pool,
        sample_negatives=sample_negatives,
        settings=settings.learning,
        rejected=project.rejected,
        inherited_links=inherited,
    )


def trainable_artifacts(project: Project, given_pool: Pairs | None) -> tuple[Indices, Indices]:
    """Return the sources and targets that training may see: all, unless a pool confines it."""
    if given_pool is None:
        return np.arange(len(project.sources)), np.arange(len(project.targets))
    pairs = Pairs.concat(given_pool, project.known, project.rejected)
    return np.unique(pairs.sources), np.unique(pairs.targets)


def _partly_labelled_sources(project: Project) -> Indices:
    """Return the sources with only accepted links. More of their links may await review."""
    return np.setdiff1d(project.known.sources, (project.known - project.accepted).sources)


def build_pool(
    model: Model,
    project: Project,
    settings: LinkSettings,
    given_pool: Pairs | None,
    rng: np.random.Generator,
) -> Pairs:
    """Return the unlabelled pairs. Where they are too many, the likeliest are kept."""
    pairing, size = settings.learning.pool or settings.pairing, settings.learning.pool_size
    depth = pool_depth(size, len(project.sources), project.known)
    blocks: Iterable[Pairs]
    if given_pool is not None:
        blocks = [given_pool]
    elif pairing == "retrieval":
        blocks = [model.find_candidates(depth, "source")]
    else:
        blocks = iter_pairs(pairing, model, project, settings.seed)
    # A deep model is slow, and has yet to be trained.
    score = partial(_lexical_score, project) if isinstance(model, Tunable) else model.score
    unrejected = (block - project.rejected for block in blocks)
    return sample_pool(unrejected, project.known, score, size, rng, depth)


def pool_depth(size: int, sources: int, known: Pairs) -> int:
    """Return how many pairs a source may give: a few, or enough to fill a larger pool."""
    if size <= Learning.pool_size:
        return POOL_PAIRS_PER_SOURCE
    unlabelled = max(sources - len(np.unique(known.sources)), 1)
    # Retrieval goes as deep for the labelled sources, which may be nearly all.
    return max(POOL_PAIRS_PER_SOURCE, min(-(-size // unlabelled), _MAX_RETRIEVED * size // sources))


def sample_pool(
    blocks: Iterable[Pairs],
    known: Pairs,
    score: Callable[[Pairs], Floats],
    size: int,
    rng: np.random.Generator,
    depth: int = POOL_PAIRS_PER_SOURCE,
) -> Pairs:
    """Return up to `size` pairs of the sources that have no known link.

    If there are more, the `depth` likeliest of each source are kept, and then as many sources,
    drawn at random, as fit. A block must hold all the pairs of its sources.
    """
    cut: list[Pairs] = []
    uncut, seen = [], 0
    for block in blocks:
        uncut.append(block[~block.has_source_in(known.sources)])
        seen += len(uncut[-1])
        if seen > size:
            cut += (p[rank_within(p.sources, map_blocks(score, p)) < depth] for p in uncut)
            uncut = []
    pool = Pairs.concat(*cut, *uncut)
    source_order = rng.permutation(int(pool.sources.max(initial=0)) + 1)[pool.sources]
    return pool[np.argsort(source_order, kind="stable")[:size]].unique()


def _lexical_score(project: Project, pairs: Pairs) -> Floats:
    vectors = project.fields.vectors
    return np.asarray(pair_dots([vectors["source"]], vectors["target"], pairs)[0])
