"""What the input options mean for a model."""

from dataclasses import replace

from tracemend.core.options import Inputs, Representation
from tracemend.read.config import load_config, with_config


def representation_for(inputs: Inputs, given: Representation | None = None) -> Representation:
    """A model is loaded before any input is read, so it is told of `offline` here."""
    options = given or Representation()
    is_offline = with_config(inputs, load_config(inputs)).get("offline")
    return replace(options, offline=True) if is_offline else options
