"""What a deep model is made of and how it is trained, with the defaults of each model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from tracemend.core.options import Architecture, Representation

CODEBERT, ROBERTA = "microsoft/codebert-base", "FacebookAI/roberta-large"
GRANITE = "ibm-granite/granite-embedding-small-english-r2"

# The options that a saved model takes too.
TRAINING_OPTIONS = ("updates", "batch_size", "learning_rate", "frozen_layers", "warm_start")


@dataclass(frozen=True)
class Recipe:
    """A deep model's architecture and hyperparameters. Saved models store these fields by name."""

    model: str
    architecture: Architecture | Literal["btlink"]
    encoders: tuple[str, ...]
    learning_rate: float
    max_tokens: int = 512
    updates: int = 50
    batch_size: int = 64  # the paper's 4 pairs, accumulated 16 times
    frozen_layers: int = 0
    warm_start: int = 0
    title_share: float = 0  # of an artifact's vector, which comes from reading its title alone

    @classmethod
    def from_options(cls, model: str, options: Representation) -> Self:
        own = "architecture" if model == "tbert" else "code_encoder"
        options.allow_only(model, own, "encoder", "max_tokens", "device", *TRAINING_OPTIONS)
        if model == "tbert":
            architecture, encoder = options.architecture or "siamese", options.encoder or GRANITE
            copies = 2 if architecture == "twin" else 1
            recipe = cls(model, architecture, encoders=(str(encoder),) * copies, learning_rate=4e-5)
            if architecture == "siamese" and Path(encoder).name == Path(GRANITE).name:
                # It was trained to match texts with code. Tuning it costs much and gains little.
                recipe = replace(recipe, max_tokens=256, frozen_layers=12, title_share=0.25)
        else:
            text, code = options.encoder or ROBERTA, options.code_encoder or options.encoder
            encoders = (str(text), str(code or CODEBERT))
            recipe = cls(model, "btlink", encoders=encoders, learning_rate=1e-5)
        return recipe.with_options(options)

    def with_options(self, options: Representation) -> Self:
        values = {name: getattr(options, name) for name in ("max_tokens", *TRAINING_OPTIONS)}
        return replace(self, **{name: value for name, value in values.items() if value is not None})

    @property
    def is_bi_encoder(self) -> bool:
        """Whether an artifact has a vector of its own, whatever it is paired with."""
        return self.architecture in ("siamese", "twin")
