"""Fine-tune a network on one lesson."""

from itertools import islice

import numpy as np
import torch
from torch import nn

from tracemend.core.errors import InputError
from tracemend.core.progress import progress
from tracemend.models.deep.network import Network
from tracemend.models.deep.texts import Texts
from tracemend.models.protocol import Examples, Lesson

_ACTIVATIONS = 1_500_000_000  # bytes, at most


def memory_to_train(network: Network) -> int:
    """Bytes, for two copies of the weights, their gradients, AdamW's two moments, and a portion."""
    trained = sum(p.numel() * p.element_size() for p in network.parameters() if p.requires_grad)
    return 5 * trained + min(_ACTIVATIONS, 20 * trained)


def train(network: Network, texts: Texts, lesson: Lesson, updates: int) -> None:
    """AdamW, at a rate that falls linearly to 0, with gradients clipped at 1."""
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, network.recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, updates)
    examples = lesson.examples
    network.head.train()
    with progress("Fine-tuning", updates) as advance:
        for drawn, factors in islice(lesson.batches(network.recipe.batch_size), updates):
            # With few examples, a batch draws many of them twice.
            rows, places = np.unique(drawn, return_inverse=True)
            weights = np.bincount(places, factors)
            add_gradients(
                network, texts, Examples(examples.pairs[rows], examples.labels[rows], weights)
            )
            if not nn.utils.clip_grad_norm_(parameters, 1).isfinite():
                raise InputError("training diverged; give a lower --learning-rate")
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            advance(1)
    network.head.eval()


def add_gradients(network: Network, texts: Texts, batch: Examples) -> None:
    """Of the batch's weighted sum of cross-entropies."""
    for portion in network.portions(texts, batch.pairs):
        logits = network.head(network.vectors(texts, batch.pairs[portion]))
        labels, weights = (logits.new_tensor(v[portion]) for v in (batch.labels, batch.weights))
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits, labels, weights, reduction="sum"
        )
        torch.autograd.backward(loss)
