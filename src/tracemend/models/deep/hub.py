"""Pre-trained encoders, from Hugging Face or a folder. Neither pickles nor their code are run."""

from pathlib import Path
from typing import Any

import torch
import transformers

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import NotDownloaded
from tracemend.models.deep.encoder import Encoder
from tracemend.models.deep.hardware import memory_explained
from tracemend.models.offline import hub_silenced

# Named, or else a model's own settings could ask for a kernel to be downloaded.
BUILD: dict[str, Any] = {"trust_remote_code": False, "attn_implementation": "eager"}


def pretrained(name: str, max_tokens: int, offline: bool = False) -> Encoder:
    logging: Any = transformers.logging
    logging.set_verbosity_error()  # it would list the weights of the heads that we leave out
    logging.disable_progress_bar()
    try:
        with memory_explained(), hub_silenced(offline):
            return _loaded(name, max_tokens, offline)
    except InputError:
        raise
    except Exception:  # the libraries have no narrower base for their errors
        if offline and not Path(name).exists():
            raise NotDownloaded(name) from None
        problem = (
            "is not a folder with a text encoder's config.json, tokenizer and model.safetensors"
            if Path(name).exists()
            else "is no folder, and could not be downloaded from Hugging Face as a text encoder in "
            "safetensors"
        )
        raise InputError(
            f"the encoder {quoted(name)} {problem}; check the name and the connection, or give "
            "another --encoder, such as sentence-transformers/all-MiniLM-L6-v2"
        ) from None


def _loaded(name: str, max_tokens: int, offline: bool) -> Encoder:
    transformer, report = transformers.AutoModel.from_pretrained(
        name, use_safetensors=True, output_loading_info=True, local_files_only=offline, **BUILD
    )
    if any("pooler" not in key and "decoder" not in key for key in report["missing_keys"]):
        raise ValueError("some weights would be random")
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
        name, trust_remote_code=False, local_files_only=offline
    )
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("its files are missing, and an empty tokenizer was made up")
    # Unless the tokenizer knows better, leave the two positions that RoBERTa keeps for itself.
    positions = getattr(transformer.config, "max_position_embeddings", max_tokens + 2)
    longest = tokenizer.model_max_length
    longest = longest if longest <= positions else positions - 2
    encoder = Encoder(transformer.float(), tokenizer.backend_tokenizer, min(max_tokens, longest))
    with torch.no_grad():
        encoder(["Fail here, if at all"])
    return encoder
