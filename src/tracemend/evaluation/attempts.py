"""One method on one trial, through the same steps as `link`."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from tracemend.core.arrays import Indices
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.evaluation.trials import Trial, marks
from tracemend.linking.adaptation import Fitted, fit
from tracemend.linking.pairings import Block, rows_to_score
from tracemend.metrics.scorecard import Answers, Scorecard
from tracemend.models.catalogue import Unbound


@dataclass(frozen=True, eq=False)
class Attempt:
    pairs: Pairs  # those of the card's answers
    card: Scorecard
    learner: str | None  # the one that was used; None for a model that cannot learn
    pseudo_links: tuple[int, ...]
    seconds: float


def attempt(trial: Trial, bind: Unbound, settings: Settings) -> Attempt:
    start = perf_counter()
    fitted = fit(trial.project, bind, trial.linked, settings, pool=trial.pool)
    blocks = _blocks(trial, fitted, settings)
    pairs = Pairs.concat(*(block.pairs for block in blocks))
    scores = np.concatenate([fitted.score(block.pairs) for block in blocks]).astype(float)
    claimable = np.concatenate([block.claimable for block in blocks])
    claimed = claimable & fitted.model.claims(pairs, scores)
    seconds = perf_counter() - start
    links = _counts(trial, trial.hidden)
    answers = Answers(
        np.searchsorted(trial.asked, pairs.sources),
        *(scores, claimed, pairs.within(trial.hidden)),
        *(links, _possible(trial) - links),
    )
    card = Scorecard(answers, is_calibrated=fitted.model.is_calibrated)
    learner = fitted.choice.learner if fitted.choice else None
    return Attempt(pairs, card, learner, fitted.pseudo_links, seconds)


def _blocks(trial: Trial, fitted: Fitted, settings: Settings) -> list[Block]:
    """The pairs to judge, ordered by source and target, so that ties break by id."""
    if trial.pairs is not None:
        return [Block(trial.pairs, np.ones(len(trial.pairs), bool))]
    is_asked = marks(trial.asked, len(trial.project.sources))
    blocks: list[Block] = []
    for block in rows_to_score(fitted.model, trial.project, trial.linked, trial.searched, settings):
        keep = is_asked[block.pairs.sources] & ~block.pairs.within(trial.neutral)
        if keep.any() or not blocks:
            blocks.append(Block(block.pairs[keep], block.claimable[keep]))
    return blocks


def _possible(trial: Trial) -> Indices:
    """How many targets each source could have been given."""
    if trial.pairs is not None:
        return _counts(trial, trial.pairs)
    barred = trial.neutral | trial.project.selves
    return np.asarray(trial.searched.sum() - _counts(trial, barred[trial.searched[barred.targets]]))


def _counts(trial: Trial, pairs: Pairs) -> Indices:
    return np.bincount(pairs.sources, minlength=len(trial.project.sources))[trial.asked]
