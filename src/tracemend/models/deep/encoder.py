"""Transformer encoders: loading them, the texts that they read, and the hardware they run on."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import psutil
import torch
import transformers
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers.utils.hub import cached_file

from tracemend.core.arrays import slices
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Device, NotDownloadedError
from tracemend.models.base import Project
from tracemend.models.storage import hub_offline
from tracemend.text.fields import COMMIT_TRAILERS, MERGE_PREFIX

# A text is padded to the next multiple, whatever others it is batched with. So they do not change
# its vector, and the processor's kernels are compiled for few shapes.
_PADDING = 16
# Tokens × width × layers whose activations are kept for the backward pass. The rest are computed
# again then, so that a larger batch takes no more memory.
_CELLS_KEPT = 1 << 23
_TOKENS_IN_A_BATCH = 1024

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_REMEDY = "choose a smaller --encoder, more --frozen-layers or fewer --max-tokens"

# Named, or else a model's own settings could ask for a kernel to be downloaded.
MODEL_KWARGS: dict[str, Any] = {"trust_remote_code": False, "attn_implementation": "eager"}

_CHARACTERS_IN_A_TOKEN = 10  # seldom more
_MAX_PATHS = 8  # more would crowd out the changes

_PATHS = pl.col("paths").list.head(_MAX_PATHS).list.join(" ")
_SUBJECT = pl.col("title").str.replace(MERGE_PREFIX, "")
_MESSAGE = [_SUBJECT, pl.col("body").str.replace_all(COMMIT_TRAILERS, "")]
_CHANGES = pl.col("diff")


class TransformerEncoder(nn.Module):
    """A transformer and its tokenizer, which turn a text into a vector.

    That is the mean of the token vectors or, with `uses_cls_token`, the first of them. Two texts
    that are read together each get their mean.
    """

    def __init__(
        self, transformer: Any, tokenizer: Tokenizer, max_tokens: int, uses_cls_token: bool
    ) -> None:
        super().__init__()
        self.config: dict[str, Any] = transformer.config.to_dict() | {"_name_or_path": ""}
        if transformer.config.is_encoder_decoder:
            transformer = transformer.get_encoder()
        transformer.pooler = None
        self.transformer, self.tokenizer, self.max_tokens = transformer, tokenizer, max_tokens
        self.uses_cls_token = uses_cls_token
        self.width: int = transformer.config.hidden_size
        self.layers: int = transformer.config.num_hidden_layers
        # While no layer is trained, each text's vector is kept. Copies share this dictionary.
        self.kept_vectors: dict[str, Tensor] | None = None
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)

    def forward(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> Tensor:
        """Return rows × 2 × width: a vector for each text of a pair, or for one text and zeros."""
        encodings = self.tokenizer.encode_batch(list(texts))
        order: list[int] = []
        vectors, room = [], self._tokens_kept
        for rows, length in self._batches(encodings):
            inputs = self.to_tensors([encodings[row] for row in rows], length)
            room -= len(rows) * length
            if room < 0 and torch.is_grad_enabled():
                vectors.append(checkpoint(self.pool, *inputs, use_reentrant=False))
            else:
                vectors.append(self.pool(*inputs))
            order += rows
        return torch.cat(vectors)[torch.from_numpy(np.argsort(order))]

    def encode(self, texts: list[str]) -> Tensor:
        """Return a vector for each text. An encoder that is all frozen reads a text only once."""
        if (kept := self.kept_vectors) is None:
            vectors: Tensor = self(texts)
            return vectors[:, 0]
        if unread := [text for text in dict.fromkeys(texts) if text not in kept]:
            kept.update(zip(unread, self(unread)[:, 0].clone(), strict=True))
        return torch.stack([kept[text] for text in texts])

    def activation_bytes(self) -> int:
        """Estimate the most bytes that training holds for a call, beside the weights."""
        if self.kept_vectors is not None:  # nothing is kept for a backward pass
            return 0
        heads = getattr(self.transformer.config, "num_attention_heads", self.width // 64)
        per_token = self.layers * (48 * self.width + 8 * heads * self.max_tokens)
        return int(per_token * (self._tokens_kept + _TOKENS_IN_A_BATCH // 2))

    def freeze(self, layers: int) -> None:
        """Keep the lowest `layers` and the embeddings beneath them from being trained."""
        self.requires_grad_(layers != self.layers)
        if layers == self.layers:
            self.kept_vectors = {}
            if self.transformer._supports_sdpa:  # it is faster where no gradients are needed
                self.transformer.set_attn_implementation("sdpa")
        if layers in (0, self.layers):
            return
        stacks = (part for part in self.modules() if isinstance(part, nn.ModuleList))
        stack = next((stack for stack in stacks if len(stack) == self.layers), nn.ModuleList())
        if layers >= len(stack):
            allowed = f"0 {'to' if stack else 'or'} {self.layers}"
            raise InputError(f"--frozen-layers must be {allowed} for this encoder, not {layers}")
        lowest_trained = next(stack[layers].parameters())
        for parameter in takewhile(lambda p: p is not lowest_trained, self.parameters()):
            parameter.requires_grad_(False)

    @property
    def _tokens_kept(self) -> int:
        return _CELLS_KEPT // (self.width * self.layers)

    def _batches(self, encodings: list[Encoding]) -> Iterator[tuple[list[int], int]]:
        """Yield rows of similar length, and the length that they are padded to."""
        by_length = defaultdict(list)
        for row, encoding in enumerate(encodings):
            padded = -(-max(len(encoding), 1) // _PADDING) * _PADDING
            by_length[min(padded, self.max_tokens)].append(row)
        for length, rows in by_length.items():
            for batch in slices(len(rows), max(1, _TOKENS_IN_A_BATCH // length)):
                yield rows[batch], length

    def to_tensors(self, encodings: list[Encoding], length: int) -> list[Tensor]:
        """Return token ids, type ids, and for each of the two texts a mask of its tokens."""
        is_pair = encodings[0].n_sequences > 1
        # The first text has the special tokens on either side of it.
        ends = [e.sequence_ids.count(0) + 2 if is_pair else length for e in encodings]
        is_first = np.arange(length) < np.array(ends)[:, None]
        for encoding in encodings:
            encoding.pad(length, pad_id=self.config.get("pad_token_id") or 0)
        ids, types, mask = (
            np.array([getattr(encoding, name) for encoding in encodings], np.int64)
            for name in ("ids", "type_ids", "attention_mask")
        )
        masks = np.stack([mask * is_first, mask * ~is_first], axis=1)
        return [torch.from_numpy(a).to(self.transformer.device) for a in (ids, types, masks)]

    def pool(self, ids: Tensor, types: Tensor, masks: Tensor) -> Tensor:
        """Run the transformer on what `to_tensors` gave, and reduce each text to one vector."""
        is_pair = bool(masks[:, 1].any())
        typed = {"token_type_ids": types} if self.config.get("type_vocab_size", 0) > 1 else {}
        output = self.transformer(
            input_ids=ids, attention_mask=masks.sum(dim=1), output_hidden_states=is_pair, **typed
        )
        states: Tensor = output.last_hidden_state.float()
        if is_pair:  # by the last layer the two texts have blended, so their own words are added
            states = (states + output.hidden_states[0]) / 2
        elif self.uses_cls_token:
            states, masks = states[:, :1], masks[:, :, :1]
        with torch.autocast(ids.device.type, enabled=False):
            return masks.float() @ states / masks.sum(dim=2, keepdim=True).clamp(min=1)


def load_encoder(name: str, max_tokens: int, offline: bool = False) -> TransformerEncoder:
    """Load an encoder from Hugging Face or a folder. Neither pickles nor its own code are run."""
    logging: Any = transformers.logging
    logging.set_verbosity_error()  # it would list the weights of the heads that we leave out
    logging.disable_progress_bar()
    try:
        with report_out_of_memory(), hub_offline(offline):
            return _load_checked(name, max_tokens, offline)
    except InputError:
        raise
    except Exception:  # the libraries have no narrower base for their errors
        if offline and not Path(name).exists():
            raise NotDownloadedError(name) from None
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


def _load_checked(name: str, max_tokens: int, offline: bool) -> TransformerEncoder:
    transformer, report = transformers.AutoModel.from_pretrained(
        name,
        use_safetensors=True,
        output_loading_info=True,
        local_files_only=offline,
        **MODEL_KWARGS,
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
    encoder = TransformerEncoder(
        transformer.float(),
        tokenizer.backend_tokenizer,
        max_tokens=min(max_tokens, longest),
        uses_cls_token=_uses_cls_token(name, offline),
    )
    with torch.no_grad():
        encoder(["Fail here, if at all"])
    return encoder


def _uses_cls_token(name: str, offline: bool) -> bool:
    """Tell whether this is a sentence encoder that was trained to sum up in its first token."""
    try:
        path = cached_file(name, "1_Pooling/config.json", local_files_only=offline)
    except OSError:  # only sentence encoders have the file
        return False
    return bool(path and json.loads(Path(path).read_bytes()).get("pooling_mode_cls_token"))


@dataclass(frozen=True, eq=False)
class EncoderTexts:
    """The texts that the encoders read: words alone, as signs would take up half of the tokens."""

    sources: pl.Series
    messages: pl.Series  # of the targets; for a document, its title
    code: pl.Series  # likewise; for a document, its body
    titles: tuple[pl.Series, pl.Series]  # of the sources, and of the targets

    @classmethod
    def from_project(cls, project: Project, tokens: int) -> Self:
        title, body = pl.col("title"), pl.col("body")
        subject, message, code = title, [title], [body]
        if project.kind == "history":
            subject, message, code = _SUBJECT, _MESSAGE, [_PATHS, _CHANGES]
        sources, targets = project.sources.table, project.targets.table
        return cls(
            _join_words(sources, [title, body], tokens),
            _join_words(targets, message, tokens),
            _join_words(targets, code, tokens),
            (_join_words(sources, [title], tokens), _join_words(targets, [subject], tokens)),
        )

    @classmethod
    def from_commits(cls, commits: pl.DataFrame, tokens: int) -> Self:
        """Take messages as sources, and as target `n` the change that message `n` describes."""
        described = commits.filter(
            _CHANGES.str.contains(r"\w"),
            pl.col("title").str.contains(r"\w"),
            pl.col("parents").list.len().fill_null(1) < 2,
        ).unique("title", keep="none", maintain_order=True)
        return cls(
            _join_words(described, _MESSAGE, tokens),
            _join_words(described, [_PATHS], tokens),
            _join_words(described, [_CHANGES], tokens),
            (_join_words(described, [_SUBJECT], tokens), _join_words(described, [_PATHS], tokens)),
        )

    @cached_property
    def targets(self) -> pl.Series:
        return self.messages + " " + self.code

    def digest(self) -> str:
        texts = pl.concat([self.sources, self.messages, self.code, *self.titles])
        return hashlib.sha256(texts.str.join("\n").item().encode()).hexdigest()


def _join_words(table: pl.DataFrame, parts: list[pl.Expr], tokens: int) -> pl.Series:
    longest = tokens * _CHARACTERS_IN_A_TOKEN
    text = pl.concat_str(parts, separator=" ", ignore_nulls=True).str.head(4 * longest)
    words = text.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2").str.replace_all(r"[\W_]+", " ")
    return table.select(text=words.str.strip_chars().str.head(longest)).to_series()


@dataclass(frozen=True)
class Hardware:
    """The device that the encoders run on, and in what precision."""

    device: str
    has_bf16: bool  # natively: where it is emulated it is several times slower than float32

    @classmethod
    def detect(cls, wanted: Device | None) -> Self:
        if wanted != "cpu" and torch.cuda.is_available():
            return cls("cuda", torch.cuda.is_bf16_supported(including_emulation=False))
        if wanted == "cuda":
            raise InputError(
                "--device cuda: PyTorch finds no GPU; install its CUDA build, or use --device cpu"
            )
        return cls("cpu", torch.cpu._is_avx512_bf16_supported())

    def precision(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, self.has_bf16)

    def require_memory(self, needed: int) -> None:
        """Raise `InputError` now for a run that the system would later kill without a message."""
        if needed > (free := self._free_memory()):
            raise InputError(
                f"training needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
                f"are free on the {self.name}; {_REMEDY}"
            )

    @property
    def name(self) -> str:
        return "GPU" if self.device == "cuda" else "CPU"

    def _free_memory(self) -> int:
        if self.device == "cuda":
            kept = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
            return torch.cuda.mem_get_info()[0] + kept
        free = int(psutil.virtual_memory().available)
        with suppress(OSError, ValueError):  # there is no container, or its limit is `max`
            free = min(free, int(_CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
        return free


@contextmanager
def report_out_of_memory() -> Iterator[None]:
    """Turn an out-of-memory error into an `InputError` that says what to change."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only the GPU's allocator has an error of its own.
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not (is_memory or "allocate memory" in str(error) or "not enough memory" in str(error)):
            raise
        raise InputError(f"the model ran out of memory; {_REMEDY}") from None
