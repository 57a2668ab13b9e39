"""Deep models by name or file, loaded and waiting for a project."""

from collections.abc import Callable
from pathlib import Path

from tracemend.core.options import Representation
from tracemend.models.deep.files import load_network
from tracemend.models.deep.hardware import Hardware, memory_explained
from tracemend.models.deep.hub import pretrained
from tracemend.models.deep.model import DeepModel
from tracemend.models.deep.network import Network
from tracemend.models.deep.recipe import TRAINING, Recipe
from tracemend.models.deep.texts import Texts
from tracemend.models.project import Project


def named(recipe: Recipe, options: Representation) -> Callable[[Project], DeepModel]:
    hardware = Hardware.find(options.device)
    encoders = [pretrained(name, recipe.max_tokens, options.offline) for name in recipe.encoders]
    with memory_explained():
        return _binder(Network(recipe, encoders, hardware), is_trained=False)


def saved(path: Path, options: Representation) -> Callable[[Project], DeepModel]:
    options.allow("a saved model", "device", *TRAINING)
    return _binder(load_network(path, Hardware.find(options.device), options), is_trained=True)


def _binder(network: Network, is_trained: bool) -> Callable[[Project], DeepModel]:
    tokens = network.recipe.max_tokens
    return lambda project: DeepModel(network, project, Texts.of(project, tokens), is_trained)
