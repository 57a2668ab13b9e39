"""A sentence encoder, run by ONNX Runtime so that it needs no PyTorch."""

import hashlib
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from tokenizers import Tokenizer

from tracemend.core.arrays import Floats
from tracemend.core.cache import cached_rows
from tracemend.core.errors import InputError, import_optional, quoted
from tracemend.core.options import NotDownloadedError, StrPath
from tracemend.core.parallel import thread_map
from tracemend.core.progress import progress
from tracemend.text.modernbert import build_graph

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers' model

_DEFAULT_MAX_TOKENS = 256  # the default model's, whose export does not state it
_NETWORK, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"
_POOLING, _LENGTH = "1_Pooling/config.json", "sentence_bert_config.json"
_CONFIG, _CHECKPOINT = "config.json", "model.safetensors"
_TEXTS_AT_ONCE = 1000
_MAX_TOKEN_CHARACTERS = 50  # with indentation


class SentenceEncoder:
    """A model in the layout of sentence-transformers, from a folder or by its Hugging Face name."""

    def __init__(self, name: StrPath, offline: bool = False, max_tokens: int | None = None) -> None:
        """Load the model. It reads a text up to its own limit, or `max_tokens` if that is lower."""
        runtime = import_optional("onnxruntime")
        folder = Path(name) if Path(name).is_dir() else _download(str(name), offline)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # texts are spread over the cores instead
        try:
            own_limit = _read_config(folder / _LENGTH).get("max_seq_length", _DEFAULT_MAX_TOKENS)
            self._max_tokens = min(own_limit, max_tokens or own_limit)
            if _needs_building(folder):
                weights = folder / _CHECKPOINT
                network = build_graph(weights, _read_config(folder / _CONFIG), self._max_tokens)
                self._session = runtime.InferenceSession(network, options)
            else:
                weights = folder / _NETWORK
                self._session = runtime.InferenceSession(weights, options)
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
            self._uses_cls_token = _read_config(folder / _POOLING).get(
                "pooling_mode_cls_token", False
            )
        except InputError:  # a missing extra
            raise
        except Exception:  # these libraries have no narrower base for their errors
            raise InputError(
                f"--encoder {quoted(name)} has no usable {_NETWORK} and {_TOKENIZER}; "
                f"give a model that is exported to ONNX, such as {DEFAULT_ENCODER}"
            ) from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._max_tokens)
        with weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(self._tokenizer.to_str().encode())
        self._identity = f"{runtime.__version__} {self._uses_cls_token} {digest.hexdigest()}"

    def encode(self, texts: pl.Series, scope: str) -> Floats:
        """Embed the start of each text. A blank text gets zeros."""
        starts = texts.str.strip_chars().str.head(self._max_tokens * _MAX_TOKEN_CHARACTERS)
        wanted = pl.DataFrame({"key": starts.hash(), "text": starts})
        rows = cached_rows(f"sentences 1 {self._identity} {scope}", wanted, self._encode_rows)
        return np.asarray(rows["vector"].to_numpy() * (starts != "").to_numpy()[:, None])

    def _encode_rows(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        names = [wanted.name for wanted in self._session.get_inputs()]

        # One text at a time: padding wastes work, and lets a batch change a text's last digits.
        def encode(text: str) -> Floats:
            tokens = self._tokenizer.encode(text)
            given = {
                "input_ids": tokens.ids,
                "attention_mask": tokens.attention_mask,
                "token_type_ids": tokens.type_ids,
            }
            inputs = {name: np.array([given[name]], np.int64) for name in names}
            (states,), *_ = self._session.run(None, inputs)
            advance(1)
            return np.array(states[0] if self._uses_cls_token else states.mean(axis=0))

        with progress("Encoding texts", rows.height) as advance:
            for block in rows.iter_slices(_TEXTS_AT_ONCE):
                vectors = np.stack(thread_map(encode, block["text"]))
                yield block.select("key", vector=pl.Series(vectors))


def _needs_building(folder: Path) -> bool:
    """Tell whether a model has no ONNX export, but is of the kind whose graph we can build."""
    if (folder / _NETWORK).exists():
        return False
    return _read_config(folder / _CONFIG).get("model_type") == "modernbert"


def _download(name: str, offline: bool) -> Path:
    hub = import_optional("huggingface_hub")
    try:
        files = [_NETWORK, _TOKENIZER, _POOLING, _LENGTH]
        folder = Path(hub.snapshot_download(name, allow_patterns=files, local_files_only=offline))
        if not (folder / _NETWORK).exists():
            add = partial(hub.hf_hub_download, name, revision=folder.name, local_files_only=offline)
            add(_CONFIG)
            if _needs_building(folder):
                add(_CHECKPOINT)
        return folder
    except (OSError, ValueError):
        if offline:
            raise NotDownloadedError(name) from None
        raise InputError(
            f"the encoder {quoted(name)} could not be downloaded from Hugging Face; check the name "
            "and the connection, or give a folder with the model as --encoder"
        ) from None


def _read_config(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}
