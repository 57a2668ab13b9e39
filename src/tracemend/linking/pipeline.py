"""Declare, mask, pair, learn, score, rank."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.learn.choice import FOLDS, PRETRAINED, Choice, choose
from tracemend.learn.loop import Course, Learnt, learn
from tracemend.learn.negatives import hard_negatives
from tracemend.learn.pool import unlabelled_pool
from tracemend.linking.calibration import calibrated
from tracemend.linking.pairings import pairs_by, rows_to_score
from tracemend.linking.ranking import Ranker, pairs_of
from tracemend.metrics.splits import folds_of
from tracemend.models.catalogue import Unbound
from tracemend.models.project import Project
from tracemend.models.protocol import Model
from tracemend.read.inputs import Reading
from tracemend.references.sides import declarations_between, masked


@dataclass(frozen=True)
class Outcome:
    sources: Artifacts
    targets: Artifacts  # those reported on
    is_range: bool
    choice: Choice | None  # None for a model that cannot learn
    pseudo_links: tuple[int, ...]
    blocks: Callable[[], Iterator[pl.DataFrame]]  # the rows, scored when they are asked for


def find_links(reading: Reading, bind: Unbound, settings: Settings) -> Outcome:
    declarations = declarations_between(reading.sources, reading.targets, reading.links)
    sources, targets = reading.linkable(), reading.targets
    declared = declarations.links.filter(pl.col("source").is_in(sources["id"].implode()))
    # A revert is related to its issue, and a merge's commits share in its link, but neither
    # shows what the commit that authors would cite looks like.
    is_label = ~pl.col("inherited") & pl.col("relation").ne_missing("reverts")
    labels = pairs_of(declared.filter(is_label), sources, targets)
    cites_unknown = targets["id"].is_in(declarations.dangling["target"].implode()).to_numpy()
    project = Project(*masked(sources, targets), labels, cites_unknown)
    if len(project.selves) == len(sources) * len(targets):
        raise InputError("the only target is the source itself; give other --targets")

    pairs = pairs_of(declared, sources, targets)
    model, choice, pseudo_links = bind(project), None, tuple[int, ...]()
    if isinstance(model, Model):
        choice, learnt = adapt(model, project, pairs - labels, settings)
        model, pseudo_links = learnt.model, learnt.pseudo_links
    elif settings.learner not in ("auto", "none"):
        raise InputError(
            f"--learner {settings.learner} needs a model that can learn, such as evidence"
        )

    reported = reading.reported()
    score = calibrated(model, project, pairs)
    ranker = Ranker(sources, targets, declared, pairs, model, score, settings)
    return Outcome(
        sources,
        targets.filter(pl.Series(reported)),
        reading.in_range is not None,
        choice,
        pseudo_links,
        lambda: map(ranker.rank, rows_to_score(model, project, pairs, reported, settings)),
    )


def adapt(
    model: Model, project: Project, spared: Pairs, settings: Settings
) -> tuple[Choice, Learnt]:
    """Run the DSSLink loop with the learner that was asked for, or that proves best."""
    if not len(project.known) and settings.learner != "self-training":
        return Choice(PRETRAINED), Learnt(model)
    rng, learning = np.random.default_rng(settings.seed), settings.learning
    blocks = pairs_by(learning.pool or settings.pairing, model, project, settings.seed)
    pool = unlabelled_pool(blocks, project.known, model, learning.pool_size, rng)
    # A link that retrieval missed would only teach that poor matches are good ones.
    links = project.known[project.known.within(project.candidates)]
    course = Course(links, spared, pool, hard_negatives(project.candidates), learning)
    choice = Choice(settings.learner)
    if settings.learner == "auto":
        folds = folds_of(links, project.targets, FOLDS, rng)
        choice = choose(model, course, project.candidates, folds, rng)
    if choice.learner == PRETRAINED:
        return choice, Learnt(model)
    return choice, learn(model, course, choice.learner, rng)
