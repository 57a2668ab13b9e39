"""Fit a model to one project: choose a learner, train, and calibrate the scores."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from tracemend.core.arrays import Floats, Mask
from tracemend.core.errors import InputError, printable
from tracemend.core.files import remove_temp_files
from tracemend.core.options import Learning, LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.core.progress import print_notice
from tracemend.learning.loop import TrainingData, TrainingState, iter_rounds, train_rounds
from tracemend.learning.pseudo_labels import require_neighbour_index
from tracemend.linking.calibration import calibrate, choose_threshold
from tracemend.linking.pair_selection import PairBlock
from tracemend.linking.training_data import build_training_data, trainable_artifacts
from tracemend.models.base import Model, Project, Scorer, Tunable, Workload
from tracemend.models.evidence.change_model import ChangeModel
from tracemend.models.evidence.document_model import DocumentModel
from tracemend.models.evidence.model import EvidenceModel
from tracemend.models.registry import ModelFactory
from tracemend.models.storage import open_saved_model

LONG_RUN_SECONDS = 30

# What `--learner auto` does with an evidence model. On commits, further rounds gain nothing.
MIN_SOURCES_TO_LEARN = 3  # that have declared links
_AUTO_LEARNING = {"history": Learning(rounds=0), "documents": Learning()}

PRETRAINED = "pre-trained"


@dataclass(frozen=True)
class LearnerChoice:
    """The learner that the settings and the known links call for."""

    learner: str  # PRETRAINED for no learning at all
    note: str = ""  # what to tell the user, where the learner's name does not say it


@dataclass(frozen=True)
class FittedModel:
    """A model that is ready to score one project, and how it was trained."""

    model: Scorer
    score: Callable[[Pairs], Floats]  # the model's scores, calibrated to the project
    choice: LearnerChoice | None = None  # None for a model that cannot learn
    pseudo_links: tuple[int, ...] = ()
    threshold: float | None = None  # chosen for this project; otherwise the model decides

    def score_block(self, block: PairBlock, decimals: int | None = None) -> tuple[Floats, Mask]:
        """Return the scores of a block's pairs, and which of the pairs are suggested.

        With `decimals`, the scores are first rounded as they will be written, and kept below 1,
        since only a link that a person declared or accepted is certain.
        """
        scores = self.score(block.pairs).astype(float)
        if decimals is not None:
            scores = np.minimum(scores.round(decimals), 1 - 10.0**-decimals)
        if self.threshold is not None:
            return scores, block.suggestible & (scores >= self.threshold)
        return scores, block.suggestible & self.model.predict(block.pairs, scores)


def fit(
    project: Project,
    make_model: ModelFactory,
    linked: Pairs,
    settings: LinkSettings,
    *,
    pool: Pairs | None = None,
    checkpoint: Path | None = None,
) -> FittedModel:
    """Make a model for the project, train it if it can learn, and calibrate it.

    `linked` holds every pair that is known to be a link; `project.known` are those to train on. A
    `pool` replaces the unlabelled pairs that the settings ask for. A deep model saves its state to
    `checkpoint`, and resumes from there if the file exists.
    """
    model = make_model(project)
    if isinstance(model, ChangeModel):
        return _fit_by_change(model, linked, settings, pool)
    if not isinstance(model, Model):
        if settings.learner not in ("auto", "none"):
            raise InputError(
                f"--learner {settings.learner} needs a model that can learn, such as evidence"
            )
        return FittedModel(model, calibrate(model, project, linked))

    choice = _choose_learner(model, project, settings)
    if settings.learner == "auto" and not isinstance(model, Tunable):
        settings = replace(settings, learning=_AUTO_LEARNING[project.kind])
    state: TrainingState[Any] = TrainingState(model)
    if choice.learner == "label-propagation":
        require_neighbour_index(settings.learning)
    # A deep model may have a warm start to do, even with no learner.
    if choice.learner != PRETRAINED or isinstance(model, Tunable):
        rng = np.random.default_rng(settings.seed)
        data = build_training_data(model, project, linked, settings, choice.learner, pool, rng)
        if isinstance(model, Tunable):
            state = _fine_tune(
                model, project, data, choice.learner, settings, pool, checkpoint, rng
            )
        else:
            state = train_rounds(model, data, choice.learner, rng)
    score = calibrate(state.model, project, linked)
    is_documents = isinstance(model, DocumentModel)
    return FittedModel(
        model=state.model,
        score=score,
        choice=choice,
        pseudo_links=state.pseudo_links,
        threshold=choose_threshold(score, project, linked) if is_documents else None,
    )


def _fit_by_change(
    model: ChangeModel, linked: Pairs, settings: LinkSettings, pool: Pairs | None
) -> FittedModel:
    """Train and calibrate on the project's changes, and give the scores to their commits."""
    linked, pool = model.lift(linked).unique(), None if pool is None else model.lift(pool).unique()
    fitted = fit(model.by_change, lambda _: model.inner, linked, settings, pool=pool)
    assert isinstance(fitted.model, EvidenceModel)
    trained = replace(model, inner=fitted.model)
    return replace(fitted, model=trained, score=partial(model.score_by, fitted.score))


def _choose_learner(model: Model, project: Project, settings: LinkSettings) -> LearnerChoice:
    """Resolve `auto`, and give up a learner that has nothing to learn from.

    `auto` infers no pseudo-links, as they take time and do not improve the evidence model.
    """
    if isinstance(model, Tunable):
        return _choose_deep_learner(model, project, settings)
    if settings.learner == "auto":
        # Accepted links do not count, since their sources may have more that await review.
        sources = len(np.unique((project.known - project.accepted).sources))
        return LearnerChoice("none" if sources >= MIN_SOURCES_TO_LEARN else PRETRAINED)
    has_labels = len(project.known) + len(project.rejected) > 0
    can_learn = has_labels or settings.learner == "self-training"
    return LearnerChoice(settings.learner if can_learn else PRETRAINED)


def _choose_deep_learner(model: Tunable, project: Project, settings: LinkSettings) -> LearnerChoice:
    """Choose a deep model's learner. Under `auto`, a saved model is used as it is."""
    has_links, is_auto = len(project.known) > 0, settings.learner == "auto"
    if not (has_links or model.is_trained or model.wants_warm_start):
        raise InputError(
            f"{model.name} learns from known links, and there are none; add --links, or "
            "--warm-start 200 to learn from the commits alone, or leave --model out"
        )
    is_finished = model.is_trained and not model.wants_warm_start
    if has_links and not (is_auto and is_finished):
        return LearnerChoice("none" if is_auto else settings.learner)
    if settings.learner == "self-training":
        return LearnerChoice(settings.learner)
    if model.wants_warm_start:
        return LearnerChoice(
            PRETRAINED, note="Learnt from the commits' own messages and diffs alone."
        )
    return LearnerChoice(PRETRAINED, note="Used the saved model as it is.")


def _fine_tune(
    model: Tunable,
    project: Project,
    data: TrainingData,
    learner: str,
    settings: LinkSettings,
    pool: Pairs | None,
    checkpoint_path: Path | None,
    rng: np.random.Generator,
) -> TrainingState[Tunable]:
    """Fine-tune a deep model as the DSSLink paper does, saving a checkpoint after each round."""
    checkpoint = resumed = None
    if checkpoint_path:
        checkpoint = Checkpoint.from_run(checkpoint_path, model, data, learner, settings.seed)
        resumed = checkpoint.resume(model, rng)
    state = resumed or TrainingState(model)
    warms_up = model.wants_warm_start and not resumed
    rounds = 0 if learner == PRETRAINED else 1 + settings.learning.rounds - state.rounds_done
    # `train` scores nothing afterwards, and a caller that gives a pool scores its own pairs.
    scored = (0, 0) if checkpoint or pool is not None else _scoring_size(project, settings)
    _announce_duration(model, _estimate_workload(data, warms_up, rounds, scored))

    if warms_up or not state.model.is_trained:
        state = TrainingState(model.prepare(*trainable_artifacts(project, pool), rng))
        if checkpoint:
            checkpoint.save(state, rng)
    for later in iter_rounds(state, data, learner, rng) if rounds else ():
        state = later
        if checkpoint:
            checkpoint.save(state, rng)
    return state


def _estimate_workload(
    data: TrainingData, warms_up: bool, rounds: int, scored: tuple[int, int]
) -> Workload:
    pool, pool_passes = data.pool, min(rounds, data.settings.rounds)
    sources, targets = len(np.unique(pool.sources)), len(np.unique(pool.targets))
    return Workload(
        warm_start=warms_up,
        rounds=rounds,
        examples=max(2 * (len(data.links) + sources) + len(data.rejected), 1),
        pairs=scored[0] + pool_passes * len(pool),
        artifacts=scored[1] + pool_passes * (sources + targets),
    )


def _scoring_size(project: Project, settings: LinkSettings) -> tuple[int, int]:
    """Return how many pairs will be scored in the end, and how many artifacts they hold."""
    sources, targets = len(project.sources), len(project.targets)
    is_all = "all" in (settings.pairing, settings.top)
    return sources * targets if is_all else len(project.candidates), sources + targets


def _announce_duration(model: Tunable, workload: Workload) -> None:
    if (seconds := model.estimate_seconds(workload)) >= LONG_RUN_SECONDS:
        hours, minutes = divmod(max(1, round(seconds / 60)), 60)
        duration = f"{hours} h {minutes} min" if hours else f"{minutes} min"
        print_notice(
            f"{model.name} will take about {duration} here. A smaller --encoder, or fewer "
            "--max-tokens or --updates, takes less."
        )


@dataclass(frozen=True)
class Checkpoint:
    """The state of a long training run, saved after each round so that a killed run can resume."""

    path: Path
    run: str  # a digest of all that the result depends on

    @classmethod
    def from_run(
        cls, path: Path, model: Tunable, data: TrainingData, learner: str, seed: int
    ) -> Self:
        digest = hashlib.sha256(f"{model.fingerprint()} {data.settings} {learner} {seed}".encode())
        for pairs in (data.links, data.excluded_from_negatives, data.rejected, data.pool):
            digest.update(np.r_[len(pairs), pairs.sources, pairs.targets].tobytes())
        return cls(path, digest.hexdigest())

    def save(self, state: TrainingState[Tunable], rng: np.random.Generator) -> None:
        about = {
            "run": self.run,
            "lessons": state.rounds_done,
            "pseudo_links": state.pseudo_links,
            "random": rng.bit_generator.state,
        }
        state.model.save(self.path, checkpoint=about)

    def resume(self, model: Tunable, rng: np.random.Generator) -> TrainingState[Tunable] | None:
        """Return the state that was last saved for this run, and put `rng` back as it was."""
        if not self.path.exists():
            return None
        state, name = _read_checkpoint(self.path), printable(str(self.path))
        if state["run"] != self.run:
            print_notice(f"Starting afresh, as {name} is from other inputs or options.")
            return None
        print_notice(f"Resuming from {name}.")
        rng.bit_generator.state = state["random"]
        return TrainingState(
            model.restore(self.path),
            pseudo_links=tuple(state["pseudo_links"]),
            rounds_done=state["lessons"],
        )


@contextmanager
def checkpoint_beside(out: Path) -> Iterator[Path]:
    """Yield the path of the checkpoint for `out`, and remove the file if the block succeeds."""
    path = out.with_name(f"{out.name}.checkpoint")
    if path.exists():
        _read_checkpoint(path)  # any other file of that name would be lost
    yield path
    path.unlink(missing_ok=True)
    remove_temp_files(path)


def _read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        with open_saved_model(path) as (about, _):
            return dict(about["checkpoint"])
    except InputError:
        raise InputError(f"{path}: not a checkpoint, or damaged; move or delete it") from None
