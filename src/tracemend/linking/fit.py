"""Fit a model to one project."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask
from tracemend.core.errors import InputError, printable
from tracemend.core.files import remove_temp_files
from tracemend.core.linalg import pair_dots
from tracemend.core.options import LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.core.progress import print_notice
from tracemend.learning.loop import (
    FOLDS,
    PRETRAINED,
    LearnerChoice,
    TrainingData,
    TrainingState,
    choose_learner,
    iter_rounds,
    train_rounds,
)
from tracemend.learning.pseudo_labels import PSEUDO_LABELLERS, inherit_links
from tracemend.learning.sampling import (
    hard_negatives,
    pool_depth,
    random_negatives,
    sample_pool,
)
from tracemend.linking.calibration import calibrate
from tracemend.linking.pair_selection import PairBlock, iter_pairs
from tracemend.metrics.splits import assign_folds
from tracemend.models.base import Model, Project, Scorer, Tunable, Workload
from tracemend.models.registry import ModelFactory
from tracemend.models.storage import open_saved_model

# MERGED:
# What a model may learn from, in one project.


def trainable_artifacts(project: Project, pool: Pairs | None) -> tuple[Indices, Indices]:
    """The sources and the targets that training may see: all, unless a `pool` confines it."""
    if pool is None:
        return np.arange(len(project.sources)), np.arange(len(project.targets))
    pairs = Pairs.concat(pool, project.known, project.rejected)
    return np.unique(pairs.sources), np.unique(pairs.targets)


def build_pool(
    model: Scorer,
    likeness: Callable[[Pairs], Floats],
    project: Project,
    settings: LinkSettings,
    given: Pairs | None,
    rng: np.random.Generator,
) -> Pairs:
    """The unlabelled pairs. Where they are too many, those that are most alike are kept."""
    pairing, size = settings.learning.pool or settings.pairing, settings.learning.pool_size
    depth = pool_depth(size, len(project.sources), project.known)
    blocks: Iterable[Pairs]
    if given is not None:
        blocks = [given]
    elif pairing == "retrieval":
        blocks = [model.find_candidates(depth, "source")]
    else:
        blocks = iter_pairs(pairing, model, project, settings.seed)
    unrejected = (block - project.rejected for block in blocks)
    return sample_pool(unrejected, project.known, likeness, size, rng, depth)


def look_alikes(project: Project, pool: Pairs | None) -> Callable[[Pairs, Pairs, int], Pairs]:
    """TraceFUN's links, from the labelled links, the pairs that are barred, and how many to add."""
    return lambda links, barred, count: inherit_links(
        project.tfidf_vectors,
        links,
        trainable_artifacts(project, pool),
        Pairs.concat(barred, project.self_pairs),
        count,
    )


# MERGED:
# The state of a long training run, kept after each lesson so that a killed run can go on.


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: str  # a digest of all that the result depends on

    @classmethod
    def from_run(
        cls, path: Path, model: Tunable, course: TrainingData, learner: str, seed: int
    ) -> Self:
        digest = hashlib.sha256(
            f"{model.fingerprint()} {course.settings} {learner} {seed}".encode()
        )
        for pairs in (course.links, course.excluded_from_negatives, course.rejected, course.pool):
            digest.update(np.r_[len(pairs), pairs.sources, pairs.targets].tobytes())
        return cls(path, digest.hexdigest())

    def save(self, learnt: TrainingState[Tunable], rng: np.random.Generator) -> None:
        state = {
            "run": self.run,
            "lessons": learnt.rounds_done,
            "pseudo_links": learnt.pseudo_links,
            "random": rng.bit_generator.state,
        }
        learnt.model.save(self.path, checkpoint=state)

    def resume(self, model: Tunable, rng: np.random.Generator) -> TrainingState[Tunable] | None:
        """The state that was last kept for this run, with `rng` put back as it was then."""
        if not self.path.exists():
            return None
        state, name = _read_checkpoint(self.path), printable(str(self.path))
        if state["run"] != self.run:
            print_notice(f"Starting afresh, as {name} is from other inputs or options.")
            return None
        print_notice(f"Resuming from {name}.")
        rng.bit_generator.state = state["random"]
        return TrainingState(
            model.restore(self.path), tuple(state["pseudo_links"]), state["lessons"]
        )


@contextmanager
def checkpoint_beside(out: Path) -> Iterator[Path]:
    """Where to keep the state on the way to `out`. It is removed once the block has succeeded."""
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


# MERGED:
# Fine-tune a deep model on one project, as the DSSLink paper does.

LONG_RUN_SECONDS = 30  # seconds


def fine_tune(
    model: Tunable,
    project: Project,
    spared: Pairs,
    settings: LinkSettings,
    pool: Pairs | None = None,
    checkpoint: Path | None = None,
) -> tuple[LearnerChoice, TrainingState[Tunable]]:
    """With a `checkpoint` the model is only trained, and no pair is expected to be scored."""
    choice, rng = (
        _choose_deep_learner(model, project, settings),
        np.random.default_rng(settings.seed),
    )
    (sources, targets), unlabelled = trainable_artifacts(project, pool), Pairs.empty()
    if choice.learner in PSEUDO_LABELLERS:
        unlabelled = build_pool(
            model, partial(_lexical_score, project), project, settings, pool, rng
        )
    course = TrainingData(
        project.known,
        Pairs.concat(spared, project.self_pairs),
        unlabelled - project.self_pairs,
        random_negatives(targets),
        settings.learning,
        project.rejected,
        look_alikes(project, pool),
    )
    kept = checkpoint and Checkpoint.from_run(
        checkpoint, model, course, choice.learner, settings.seed
    )
    resumed = kept.resume(model, rng) if kept else None
    learnt, warms_up = resumed or TrainingState(model), model.wants_warm_start and not resumed
    left = 0 if choice.learner == PRETRAINED else 1 + settings.learning.rounds - learnt.rounds_done
    asked = (0, 0) if kept or pool is not None else _scoring_size(project, settings)
    _announce_duration(model, _estimate_workload(course, warms_up, left, asked))

    def stages() -> Iterator[TrainingState[Tunable]]:
        start = learnt
        if warms_up or not start.model.is_trained:
            yield (start := TrainingState(model.prepare(sources, targets, rng)))
        if left:
            yield from iter_rounds(start, course, choice.learner, rng)

    for stage in stages():
        learnt = stage
        if kept:
            kept.save(learnt, rng)
    return choice, learnt


def _choose_deep_learner(model: Tunable, project: Project, settings: LinkSettings) -> LearnerChoice:
    """Trying each learner, as `auto` does for the evidence model, would take ten times as long."""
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


def _lexical_score(project: Project, pairs: Pairs) -> Floats:
    """What a large pool is cut by: the model is slow, and has yet to be trained."""
    vectors = project.fields.vectors
    return np.asarray(pair_dots([vectors["source"]], vectors["target"], pairs)[0])


def _scoring_size(project: Project, settings: LinkSettings) -> tuple[int, int]:
    """How many pairs will be scored in the end, and how many artifacts they hold."""
    sources, targets = len(project.sources), len(project.targets)
    is_all = "all" in (settings.pairing, settings.top)
    return sources * targets if is_all else len(project.candidates), sources + targets


def _estimate_workload(
    course: TrainingData, warms_up: bool, left: int, asked: tuple[int, int]
) -> Workload:
    pool, rounds = course.pool, min(left, course.settings.rounds)
    sources, targets = len(np.unique(pool.sources)), len(np.unique(pool.targets))
    examples = 2 * (len(course.links) + sources) + len(course.rejected)
    pairs, artifacts = asked[0] + rounds * len(pool), asked[1] + rounds * (sources + targets)
    return Workload(warms_up, left, max(examples, 1), pairs, artifacts)


def _announce_duration(model: Tunable, work: Workload) -> None:
    if (seconds := model.estimate_seconds(work)) >= LONG_RUN_SECONDS:
        hours, minutes = divmod(max(1, round(seconds / 60)), 60)
        time = f"{hours} h {minutes} min" if hours else f"{minutes} min"
        print_notice(
            f"{model.name} will take about {time} here. A smaller --encoder, or fewer --max-tokens "
            "or --updates, takes less."
        )


# MERGED:
# Fit a model to one project.


@dataclass(frozen=True)
class FittedModel:
    model: Scorer
    score: Callable[[Pairs], Floats]  # the model's, calibrated
    choice: LearnerChoice | None = None  # None for a model that cannot learn
    pseudo_links: tuple[int, ...] = ()

    def score_block(self, block: PairBlock, decimals: int | None = None) -> tuple[Floats, Mask]:
        """Return the scores of a block's pairs, and which of the pairs are suggested.

        With `decimals`, the scores are first rounded as they will be written, and kept below 1,
        since only a link that a person declared or accepted is certain.
        """
        scores = self.score(block.pairs).astype(float)
        if decimals is not None:
            scores = np.minimum(scores.round(decimals), 1 - 10.0**-decimals)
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
    """`linked` holds all that is known to be a link, of which `project.known` are the labels.

    A `pool` takes the place of the unlabelled pairs that the settings ask for. A model that is slow
    to train keeps its state in `checkpoint`, and goes on from there if it finds one.
    """
    model = make_model(project)
    if not isinstance(model, Model):
        if settings.learner not in ("auto", "none"):
            raise InputError(
                f"--learner {settings.learner} needs a model that can learn, such as evidence"
            )
        return FittedModel(model, calibrate(model, project, linked))
    spared = linked - project.known
    choice, learnt = (
        fine_tune(model, project, spared, settings, pool, checkpoint)
        if isinstance(model, Tunable)
        else adapt(model, project, spared, settings, pool)
    )
    score = calibrate(learnt.model, project, linked)
    return FittedModel(learnt.model, score, choice, learnt.pseudo_links)


def adapt(
    model: Model, project: Project, spared: Pairs, settings: LinkSettings, pool: Pairs | None = None
) -> tuple[LearnerChoice, TrainingState[Model]]:
    """Run the DSSLink loop with the learner that was asked for, or that proves best."""
    if not len(project.known) + len(project.rejected) and settings.learner != "self-training":
        return LearnerChoice(PRETRAINED), TrainingState(model)
    rng, learning = np.random.default_rng(settings.seed), settings.learning
    unlabelled = build_pool(model, model.score, project, settings, pool, rng)
    # A link that retrieval missed would only teach that poor matches are good ones.
    links = project.known[project.known.is_in(project.candidates)]
    # Of a source with only accepted links, more may be waiting for their turn.
    unfinished = np.setdiff1d(project.known.sources, (project.known - project.accepted).sources)
    candidates = project.candidates[~project.candidates.has_source_in(unfinished)]
    negatives = hard_negatives(
        candidates[np.isin(candidates.targets, trainable_artifacts(project, pool)[1])]
    )
    course = TrainingData(
        links, spared, unlabelled, negatives, learning, project.rejected, look_alikes(project, pool)
    )
    choice = LearnerChoice(settings.learner)
    if settings.learner == "auto":
        folds, can_judge = np.full(len(links), -1), ~links.has_source_in(unfinished)
        folds[can_judge] = assign_folds(links[can_judge], project.targets, FOLDS, rng)
        choice = choose_learner(model, course, project.candidates, folds, rng)
    if choice.learner == PRETRAINED:
        return choice, TrainingState(model)
    return choice, train_rounds(model, course, choice.learner, rng)
