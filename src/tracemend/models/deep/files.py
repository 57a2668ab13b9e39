"""A deep model's file. It holds the encoders whole, so it opens with no download."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from tracemend.core.options import Representation
from tracemend.models.deep.encoder import Encoder
from tracemend.models.deep.hardware import Hardware, memory_explained
from tracemend.models.deep.hub import BUILD
from tracemend.models.deep.network import Network
from tracemend.models.deep.recipe import Recipe
from tracemend.models.files import save_model, saved_model


def save_network(path: Path, network: Network, about: dict[str, Any]) -> None:
    encoders = [
        {"config": encoder.config, "max_tokens": encoder.max_tokens} for encoder in network.encoders
    ]
    arrays = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    for number, encoder in enumerate(network.encoders):
        arrays[f"tokenizer.{number}"] = np.frombuffer(encoder.tokenizer.to_str().encode(), np.uint8)
    described = {"model": network.recipe.model, "recipe": asdict(network.recipe)}
    with memory_explained():
        save_model(path, described | {"encoders": encoders} | about, arrays)


def load_network(path: Path, hardware: Hardware, options: Representation) -> Network:
    """With the settings that it was trained with, but for a warm start and any `options`."""
    with memory_explained(), saved_model(path) as (about, file):
        names = tuple(about["recipe"]["encoders"])
        recipe = Recipe(**about["recipe"] | {"encoders": names, "warm_start": 0})
        encoders = [
            _untrained(encoder, file.get_tensor(f"tokenizer.{number}").tobytes())
            for number, encoder in enumerate(about["encoders"])
        ]
    network = Network(recipe.given(options), encoders, hardware)
    load_weights(path, network)
    return network


def load_weights(path: Path, network: Network) -> None:
    with saved_model(path) as (_, file):
        for name, tensor in network.state_dict().items():
            tensor.copy_(torch.from_numpy(file.get_tensor(name).reshape(tensor.shape)))


def _untrained(about: dict[str, Any], tokenizer: bytes) -> Encoder:
    config = transformers.AutoConfig.for_model(**about["config"])
    builder: Any = transformers.AutoModel
    transformer = builder.from_config(config, **BUILD).float()
    return Encoder(transformer, Tokenizer.from_buffer(tokenizer), about["max_tokens"])
