"""A deep model: how it is loaded and saved, and how it scores and learns in one project."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from tracemend.core.arrays import Floats, Indices, Mask, rank_within, sigmoid
from tracemend.core.options import Representation, Side
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project, TrainingRound, Workload
from tracemend.models.deep.config import TRAINING_OPTIONS, Recipe
from tracemend.models.deep.encoder import (
    MODEL_KWARGS,
    EncoderTexts,
    Hardware,
    TransformerEncoder,
    load_encoder,
    report_out_of_memory,
)
from tracemend.models.deep.network import EmbeddingCache, PairNetwork
from tracemend.models.deep.training import fit_head, memory_to_train, sample_size, train, warm_up
from tracemend.models.storage import open_saved_model, save_model

THRESHOLD = 0.5

_TIMED_PAIRS = {"cpu": 4, "cuda": 128}  # pairs that are timed for an estimate


class DeepModel:
    """T-BERT or BTLink for one project. It implements `Tunable`."""

    # It is trained on as many links as non-links, so its scores are too high for real pairs.
    is_calibrated = False

    def __init__(
        self, network: PairNetwork, project: Project, texts: EncoderTexts, is_trained: bool
    ) -> None:
        self._network, self._project, self._texts = network, project, texts
        self._cache = EmbeddingCache(network, texts)
        self.is_trained = is_trained
        self.name, self.wants_warm_start = network.recipe.model, network.recipe.warm_start > 0

    def find_candidates(self, count: int, per: Side) -> Pairs:
        return self._project.find_candidates(count, per)

    def score(self, pairs: Pairs) -> Floats:
        with report_out_of_memory():
            return sigmoid(self._cache.logits(pairs).astype(float))

    def embed(self, pairs: Pairs) -> Floats:
        with report_out_of_memory():
            return self._cache.embeddings(pairs)

    def predict(self, pairs: Pairs, scores: Floats) -> Mask:
        """Suggest a pair that reaches the threshold, if it is its source's best candidate."""
        suggested, candidates = (
            scores >= THRESHOLD,
            self._project.candidates - self._project.rejected,
        )
        rivals = candidates[candidates.has_source_in(pairs.sources[suggested])]
        return suggested & pairs.is_in(rivals[rank_within(rivals.sources, self.score(rivals)) == 0])

    def explain(self, pairs: Pairs) -> list[str]:
        shared = self._project.fields.shared_words("target", pairs)
        return [f"shares {words}" if words else "the encoder's judgement alone" for words in shared]

    def prepare(self, sources: Indices, targets: Indices, rng: np.random.Generator) -> Self:
        with self._training(rng) as network:
            if self.wants_warm_start:
                commits = self._project.targets.table[targets]
                changes = EncoderTexts.from_commits(commits, network.recipe.max_tokens)
                warm_up(network, changes, rng, is_trained=self.is_trained)
            # After a warm start too, as issues do not read like messages.
            fit_head(network, self._texts, sources, targets, rng, is_trained=self.wants_warm_start)
        return self._with_network(network)

    def partial_fit(self, training_round: TrainingRound) -> Self:
        with self._training(training_round.rng) as network:
            train(network, self._texts, training_round, network.recipe.updates)
        return self._with_network(network)

    def estimate_seconds(self, workload: Workload) -> float:
        network, recipe, texts = self._network, self._network.recipe, self._texts
        if workload.rounds or workload.warm_start:
            network.hardware.require_memory(memory_to_train(network))
        pairs = self._project.candidates
        pairs = pairs[np.random.default_rng(0).permutation(len(pairs))[:1000]]
        probe = pairs[: _TIMED_PAIRS[network.hardware.device]]
        scale = (
            network.estimate_tokens(texts, pairs).mean()
            / network.estimate_tokens(texts, probe).sum()
        )
        seconds_per_pair = _time_scoring(network, texts, probe) * scale
        frozen = recipe.frozen_layers / network.encoders[0].layers
        distinct = workload.examples * -np.expm1(-recipe.batch_size / workload.examples)
        trained = workload.rounds * recipe.updates * distinct
        if workload.warm_start:
            trained += recipe.warm_start * recipe.batch_size
        sizes = len(texts.sources), len(texts.targets)
        read = workload.artifacts / 2 if recipe.is_bi_encoder else workload.pairs
        if not self.is_trained:
            read += sample_size(recipe, *sizes)
        # The backward pass costs twice the forward one, in the layers that it reaches.
        passes = read + trained * (3 - 2 * frozen)
        if frozen == 1 and recipe.is_bi_encoder:  # no text is read twice
            passes = min(passes, sum(sizes) / 2)
        return float(seconds_per_pair * passes)

    def fingerprint(self) -> str:
        sums = [float(weights.detach().sum()) for weights in self._network.stack.parameters()]
        return f"{self._network.recipe} {self._texts.digest()} {sums}"

    def save(self, path: Path, **about: Any) -> None:
        _save_network(path, self._network, about)

    def restore(self, path: Path) -> Self:
        network = self._network.copy()
        _load_weights(path, network)
        return self._with_network(network)

    @contextmanager
    def _training(self, rng: np.random.Generator) -> Iterator[PairNetwork]:
        """Yield a copy to train. PyTorch's random state follows from `rng`, and is put back."""
        with report_out_of_memory(), torch.random.fork_rng(range(torch.cuda.device_count())):
            torch.manual_seed(int(rng.integers(2**63)))
            yield self._network.copy()

    def _with_network(self, network: PairNetwork) -> Self:
        return type(self)(network, self._project, self._texts, is_trained=True)


def _time_scoring(network: PairNetwork, texts: EncoderTexts, pairs: Pairs) -> float:
    """Return the seconds that these pairs take to score, when none of their texts has been read."""
    with report_out_of_memory():
        network = network.copy()
        for encoder in network.encoders:
            encoder.kept_vectors = None
        EmbeddingCache(network, texts).logits(pairs)  # kernels are compiled on first use
        start = time.perf_counter()
        EmbeddingCache(network, texts).logits(pairs)
        return time.perf_counter() - start


def load_untrained(recipe: Recipe, options: Representation) -> Callable[[Project], DeepModel]:
    """Load the pre-trained encoders of a recipe, under a new head."""
    hardware = Hardware.detect(options.device)
    encoders = [load_encoder(name, recipe.max_tokens, options.offline) for name in recipe.encoders]
    with report_out_of_memory():
        return _make_factory(PairNetwork(recipe, encoders, hardware), is_trained=False)


def load_saved(path: Path, options: Representation) -> Callable[[Project], DeepModel]:
    """Load a deep model that `train` saved."""
    options.allow_only("a saved model", "device", *TRAINING_OPTIONS)
    return _make_factory(
        _load_network(path, Hardware.detect(options.device), options), is_trained=True
    )


def _make_factory(network: PairNetwork, is_trained: bool) -> Callable[[Project], DeepModel]:
    tokens = network.recipe.max_tokens
    return lambda project: DeepModel(
        network, project, EncoderTexts.from_project(project, tokens), is_trained
    )


def _save_network(path: Path, network: PairNetwork, about: dict[str, Any]) -> None:
    """Save the network with its encoders whole, so that the file opens with no download."""
    encoders = [
        {name: getattr(encoder, name) for name in ("config", "max_tokens", "uses_cls_token")}
        for encoder in network.encoders
    ]
    arrays = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    for number, encoder in enumerate(network.encoders):
        arrays[f"tokenizer.{number}"] = np.frombuffer(encoder.tokenizer.to_str().encode(), np.uint8)
    described = {"format": 2, "model": network.recipe.model, "recipe": asdict(network.recipe)}
    with report_out_of_memory():
        save_model(path, described | {"encoders": encoders} | about, arrays)


def _load_network(path: Path, hardware: Hardware, options: Representation) -> PairNetwork:
    """Load a network with its saved recipe, changed by `options` and without its warm start."""
    with report_out_of_memory(), open_saved_model(path) as (about, file):
        names = tuple(about["recipe"]["encoders"])
        recipe = Recipe(**about["recipe"] | {"encoders": names, "warm_start": 0})
        encoders = [
            _build_encoder(encoder, file.get_tensor(f"tokenizer.{number}").tobytes())
            for number, encoder in enumerate(about["encoders"])
        ]
    network = PairNetwork(recipe.with_options(options), encoders, hardware)
    _load_weights(path, network)
    return network


def _load_weights(path: Path, network: PairNetwork) -> None:
    with open_saved_model(path) as (_, file):
        for name, tensor in network.state_dict().items():
            if name == "head.whitening" and "head.spread" in file.keys():  # noqa: SIM118
                array = np.diag(
                    1 / file.get_tensor("head.spread")
                )  # format 1 only scaled each axis
            else:
                array = file.get_tensor(name)
            tensor.copy_(torch.from_numpy(array.reshape(tensor.shape)))


def _build_encoder(about: dict[str, Any], tokenizer: bytes) -> TransformerEncoder:
    config = transformers.AutoConfig.for_model(**about["config"])
    builder: Any = transformers.AutoModel
    transformer = builder.from_config(config, **MODEL_KWARGS).float()
    return TransformerEncoder(
        transformer,
        Tokenizer.from_buffer(tokenizer),
        max_tokens=about["max_tokens"],
        uses_cls_token=about.get("uses_cls_token", False),
    )
