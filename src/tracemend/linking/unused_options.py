"""Warn of options that have no effect with the chosen models and learners.

An option of another model is refused instead, when the model is loaded.
"""

import logging
from collections.abc import Sequence
from itertools import product

from tracemend.core.errors import printable
from tracemend.core.model_names import DEEP_MODELS, SENTENCE_ENCODER, SIMILARITIES
from tracemend.core.options import Learner, Learning, LinkSettings, Representation, StrPath, dashed
from tracemend.models.deep.config import TRAINING_OPTIONS
from tracemend.models.registry import resolve_model_name

log = logging.getLogger(__name__)

_POOL_OPTIONS = {"pool", "pool_size", "pairing", "threshold", "unlabelled_weight", "batch_ratio"}
_OPTIONS_BY_LEARNER: dict[Learner, set[str]] = {
    "auto": set(),
    "none": {"rounds"},
    "self-training": {"rounds", *_POOL_OPTIONS},
    "label-propagation": {"rounds", *_POOL_OPTIONS, "neighbours", "alpha"},
    "tracefun": {"rounds", "inherit"},
}


def warn_of_unused_options(
    models: Sequence[StrPath],
    learners: Sequence[Learner],
    settings: LinkSettings,
    representation: Representation,
    *,
    only_trains: bool = False,
) -> None:
    """Warn of each option that was changed, and that none of the models and learners reads.

    The models must have been loaded. `--pairing` also chooses the pairs to suggest, so it is
    checked only for a run that `only_trains`.
    """
    changed = [
        name for name, value in vars(settings.learning).items() if value != getattr(Learning, name)
    ]
    changed += [name for name in TRAINING_OPTIONS if getattr(representation, name) is not None]
    if only_trains and settings.pairing != LinkSettings.pairing:
        changed.append("pairing")
    for option in changed:
        if any(option in _find_used(*run, representation) for run in product(models, learners)):
            continue
        helpful = [
            learner
            for learner in _OPTIONS_BY_LEARNER
            if any(option in _find_used(model, learner, representation) for model in models)
        ]
        flag = "lambda" if option == "unlabelled_weight" else dashed(option)
        if helpful:
            chosen = f"--learner {', '.join(learners)}"
            advice = f"leave it out, or give --learner {' or '.join(helpful)}"
        else:
            chosen, advice = f"--model {', '.join(map(str, models))}", "leave it out"
        log.warning("--%s has no effect with %s; %s", flag, printable(chosen), advice)


def _find_used(model: StrPath, learner: Learner, representation: Representation) -> set[str]:
    """Return the options of learning and training that a model reads under a learner."""
    name = resolve_model_name(model)
    if name in (*SIMILARITIES, SENTENCE_ENCODER):
        return set()
    if name not in DEEP_MODELS:
        return _OPTIONS_BY_LEARNER[learner]
    is_saved = name != model
    if learner == "auto" and is_saved and not representation.warm_start:
        return set()  # it is used as it is
    return _OPTIONS_BY_LEARNER["none" if learner == "auto" else learner] | set(TRAINING_OPTIONS)
