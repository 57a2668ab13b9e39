"""Time one round of self-training with T-BERT on Pgcli, beside the paper's literal procedure."""

import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.papers import load_set
from tracemend.candidates import window_pairs
from tracemend.core.arrays import Floats, slices
from tracemend.core.options import Learning, Representation
from tracemend.core.pairs import Pairs
from tracemend.learning.loop import TrainingData, TrainingState, iter_rounds
from tracemend.learning.sampling import random_negatives
from tracemend.linking.pipeline import prepare
from tracemend.models.base import Project, TrainingRound
from tracemend.models.deep.config import Recipe
from tracemend.models.deep.encoder import EncoderTexts, Hardware, load_encoder
from tracemend.models.deep.model import DeepModel
from tracemend.models.deep.network import PairNetwork
from tracemend.models.deep.training import fit_head

STEP = 4  # pairs at once, as in the paper


class LiteralModel(DeepModel):
    """Both texts of every pair are padded to the full length, and encoded anew."""

    _scored: tuple[Pairs, Floats] = Pairs.empty(), np.empty(0)

    def score(self, pairs: Pairs) -> Floats:
        """Score each pair only once, as the paper does, though the loop asks twice."""
        if not pairs.is_in(self._scored[0]).all():
            self._scored = pairs, self._score_uncached(pairs)
        return self._scored[1][pairs.positions_in(self._scored[0])]

    def _score_uncached(self, pairs: Pairs) -> Floats:
        with torch.no_grad():
            logits = [self._logits(self._network, pairs[step]) for step in slices(len(pairs), STEP)]
        return torch.cat(logits).sigmoid().cpu().numpy()

    def partial_fit(self, training_round: TrainingRound) -> Self:
        network, examples = self._network.copy(), training_round.examples
        recipe = network.recipe
        optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate)
        for rows, factors in islice(training_round.iter_batches(recipe.batch_size), recipe.updates):
            for step in slices(len(rows), STEP):
                logits = self._logits(network, examples.pairs[rows[step]])
                labels, weights = map(logits.new_tensor, (examples.labels[rows], factors))
                loss = nn.functional.binary_cross_entropy_with_logits(
                    logits, labels[step], weights[step], reduction="sum"
                )
                torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            optimiser.zero_grad()
        return self._with_network(network)

    def _logits(self, network: PairNetwork, pairs: Pairs) -> Tensor:
        encoder = network.encoders[0]
        texts = [*self._texts.sources[pairs.sources], *self._texts.targets[pairs.targets]]
        encodings = encoder.tokenizer.encode_batch(texts)
        with network.hardware.precision():
            means = encoder.pool(*encoder.to_tensors(encodings, encoder.max_tokens))[:, 0]
        logits: Tensor = network.head(torch.stack(means.chunk(2), dim=1))
        return logits


def make_training_data(project: Project, pairs: int) -> TrainingData:
    """Take a tenth of the links, and so many pairs from the latest other issues' windows."""
    links = project.known[::10]
    pool = window_pairs(project.timeline)
    pool = pool[~pool.has_source_in(links.sources)]
    pool = pool[np.argsort(-project.timeline.created[pool.sources], kind="stable")[:pairs]]
    negatives = random_negatives(np.arange(len(project.targets)))
    return TrainingData(
        links=links,
        excluded_from_negatives=Pairs.empty(),
        pool=pool,
        sample_negatives=negatives,
        settings=Learning(rounds=1),
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--pairs", type=int, default=120, help="in the unlabelled pool")
    parser.add_argument("--updates", type=int, default=3, help="of 16 pairs each")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = prepare(load_set("pgcli", arguments.clones, Path(folder)).loaded).project
    options = Representation(encoder=arguments.encoder, updates=arguments.updates, batch_size=16)
    recipe, best = Recipe.from_options("tbert", options), Hardware.detect(None)
    network = PairNetwork(recipe, [load_encoder(arguments.encoder, recipe.max_tokens)], best)
    texts = EncoderTexts.from_project(project, recipe.max_tokens)
    data = make_training_data(project, arguments.pairs)
    sides = np.arange(len(project.sources)), np.arange(len(project.targets))
    fit_head(network, texts, *sides, np.random.default_rng(0), is_trained=False)
    plain = Hardware(best.device, has_bf16=False)
    ways = {"literal, float32": (LiteralModel, plain), "ours, float32": (DeepModel, plain)}
    if best.has_bf16:
        ways |= {"literal, bf16": (LiteralModel, best), "ours, bf16": (DeepModel, best)}
    print(f"| On the {best.name} | Seconds | Processor seconds | Pseudo-links |\n|---|---|---|---|")
    for name, (kind, network.hardware) in ways.items():
        start = TrainingState(kind(network, project, texts, is_trained=True), rounds_done=1)
        wall, processor = time.perf_counter(), time.process_time()
        (state,) = iter_rounds(start, data, "self-training", np.random.default_rng(0))
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        print(f"| {name} | {wall:.1f} | {processor:.1f} | {state.pseudo_links[0]} |", flush=True)


if __name__ == "__main__":
    main()
