"""Keep Hugging Face's libraries off the network."""

from collections.abc import Iterator
from contextlib import contextmanager

from tracemend.core.extras import optional


@contextmanager
def hub_silenced(offline: bool) -> Iterator[None]:
    """Told to use local files only, they would still ask their server for settings of their own."""
    constants = optional("huggingface_hub.constants")
    before = constants.HF_HUB_OFFLINE
    constants.HF_HUB_OFFLINE = before or offline
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
