"""Fine-tune a deep model's network."""

from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from tracemend.core.arrays import Indices
from tracemend.core.errors import InputError
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.models.base import Examples, TrainingRound
from tracemend.models.deep.config import Recipe
from tracemend.models.deep.encoder import EncoderTexts
from tracemend.models.deep.network import PairNetwork

_MAX_IN_BATCH_NEGATIVES = 1024
_MIN_ARTIFACTS = 5  # artifacts from which a side gets a centre of its own
# Random pairs, which tell the head how a project's texts vary and how far apart unrelated ones are.
_MIN_SAMPLE, _MAX_SAMPLE = 64, 1024


def memory_to_train(network: PairNetwork) -> int:
    """Estimate the bytes for two more copies of the weights, gradients, moments and activations."""
    trained = sum(p.numel() * p.element_size() for p in network.parameters() if p.requires_grad)
    return 5 * trained + 2 * max(encoder.activation_bytes() for encoder in network.encoders)


def train(
    network: PairNetwork, texts: EncoderTexts, training_round: TrainingRound, updates: int
) -> None:
    """Train for one round with AdamW, a rate that falls linearly to 0, and clipped gradients."""
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, network.recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, updates)
    examples = training_round.examples
    excluded = Pairs.concat(
        examples.pairs[examples.labels == 1], training_round.excluded_from_negatives
    )
    network.head.train()
    with progress("Fine-tuning", updates) as advance:
        for drawn, factors in islice(
            training_round.iter_batches(network.recipe.batch_size), updates
        ):
            # With few examples, a batch draws many of them twice.
            rows, places = np.unique(drawn, return_inverse=True)
            weights = np.bincount(places, factors).astype(float)
            batch = Examples(examples.pairs[rows], examples.labels[rows], weights)
            if network.recipe.is_bi_encoder:
                batch += _in_batch_negatives(batch, excluded, training_round.rng)
            torch.autograd.backward(loss(network, texts, batch))
            if not nn.utils.clip_grad_norm_(parameters, 1).isfinite():
                raise InputError("training diverged; give a lower --learning-rate")
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            advance(1)
    network.head.eval()


def warm_up(
    network: PairNetwork, changes: EncoderTexts, rng: np.random.Generator, is_trained: bool
) -> None:
    """Train the network to tell a commit message's own change from another's."""
    if len(rows := rng.permutation(len(changes.sources))) < 2:
        raise InputError(
            "--warm-start learns from commits that have a message and a diff, and these targets "
            "have too few; give a repository as --commits, or leave it out"
        )
    fit_head(network, changes, rows, rows, rng, is_trained)
    examples = Examples.from_pairs(Pairs(rows, rows), Pairs(rows, np.roll(rows, 1)))
    training_round = TrainingRound(
        examples, Examples.empty(), unlabelled_weight=0, batch_ratio=1, rng=rng
    )
    train(network, changes, training_round, network.recipe.warm_start)


@torch.no_grad()
def fit_head(
    network: PairNetwork,
    texts: EncoderTexts,
    sources: Indices,
    targets: Indices,
    rng: np.random.Generator,
    is_trained: bool,
) -> None:
    """Standardise the head's inputs by random pairs of these artifacts. Initialise a new head."""
    size = sample_size(network.recipe, len(sources), len(targets))
    sample = (rng.choice(side, size, replace=len(side) < size) for side in (sources, targets))
    vectors = network.encode_pairs(texts, Pairs(*sample))
    centres = vectors.mean(dim=0)
    for side, rows in enumerate((sources, targets)):
        if len(rows) < _MIN_ARTIFACTS:  # their own mean would take away what they say
            centres[side] = vectors[:, 1 - side].mean(dim=0)
    # Whitening did not help where the two texts are read together, so there each axis is scaled.
    is_whitened = network.recipe.is_bi_encoder
    matrix = fit_whitening(vectors) if is_whitened else _fit_scaling(vectors - centres)
    gaps = network.head.standardise(vectors, centres, matrix)
    if not is_trained:
        network.head.initialise(float(gaps.std()))


def sample_size(recipe: Recipe, sources: int, targets: int) -> int:
    """Return how many random pairs `fit_head` reads, given how many artifacts there are."""
    if not recipe.is_bi_encoder:
        return _MIN_SAMPLE
    return min(max(sources, targets, _MIN_SAMPLE), _MAX_SAMPLE)


def fit_whitening(vectors: Tensor) -> Tensor:
    """Return a matrix that evens out the variance of random pairs' vectors in all directions.

    A project's texts differ mostly in a few directions, such as their broad topic. Whitening lets
    the other directions count, which tell an issue from similar ones. It is weaker where there are
    few distinct vectors, as those say little about the covariance.
    """
    centred = torch.unique((vectors - vectors.mean(dim=0)).flatten(end_dim=1), dim=0).double()
    count, width = centred.shape
    variances, axes = torch.linalg.eigh(centred.T @ centred / count)
    variances += variances.mean() * (1 + width / count) / 2 + 1e-12
    matrix: Tensor = axes / variances.sqrt() @ axes.T
    return matrix


def _fit_scaling(centred: Tensor) -> Tensor:
    spread = centred.square().mean(dim=(0, 1)).sqrt()
    return torch.diag(1 / (spread + spread.mean() / 10 + 1e-6))


def loss(network: PairNetwork, texts: EncoderTexts, batch: Examples) -> Tensor:
    logits = network.head(network.encode_pairs(texts, batch.pairs))
    labels, weights = logits.new_tensor(batch.labels), logits.new_tensor(batch.weights)
    return nn.functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")


def _in_batch_negatives(batch: Examples, excluded: Pairs, rng: np.random.Generator) -> Examples:
    """Pair the batch's sources with each other's targets, as non-links that need no encoding.

    Together they weigh as much as the batch. With DRNS alone most targets stand in links only or in
    non-links only, and are learnt by heart.
    """
    weighted = batch.pairs[batch.weights > 0]
    pairs = Pairs.grid(np.unique(weighted.sources), np.unique(weighted.targets)) - excluded
    pairs = pairs[rng.permutation(len(pairs))[:_MAX_IN_BATCH_NEGATIVES]]
    weight = batch.weights.sum() / max(len(pairs), 1)
    return Examples(pairs, np.zeros(len(pairs)), np.full(len(pairs), weight))
