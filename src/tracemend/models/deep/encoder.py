"""A transformer and its tokenizer: from texts to the means of their token vectors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn

from tracemend.core.arrays import slices
from tracemend.core.errors import InputError

# A text is padded to the next multiple, whatever others it is batched with. So they do not change
# its vector, and the processor's kernels are compiled for few shapes.
_PADDING = 16
# Tokens × width × layers. It bounds the activations that are held at once, to about 1.5 GB.
_CELLS_AT_ONCE = 1 << 24
_TOKENS_IN_A_BATCH = 1024  # more would fall out of a CPU's cache


class Encoder(nn.Module):
    def __init__(self, transformer: Any, tokenizer: Tokenizer, max_tokens: int) -> None:
        super().__init__()
        self.config: dict[str, Any] = transformer.config.to_dict() | {"_name_or_path": ""}
        if transformer.config.is_encoder_decoder:
            transformer = transformer.get_encoder()
        transformer.pooler = None
        self.transformer, self.tokenizer, self.max_tokens = transformer, tokenizer, max_tokens
        self.width: int = transformer.config.hidden_size
        self.layers: int = transformer.config.num_hidden_layers
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)

    @property
    def tokens_at_once(self) -> int:
        return _CELLS_AT_ONCE // (self.width * self.layers)

    def forward(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> Tensor:
        """Rows × 2 × width: the means of two texts that are read as one input, or of one, and 0."""
        encodings = self.tokenizer.encode_batch(list(texts))
        batches = list(self._batches(encodings))
        means = [self._means([encodings[row] for row in rows], length) for rows, length in batches]
        order = np.argsort(np.concatenate([rows for rows, _ in batches]))
        return torch.cat(means)[torch.from_numpy(order)]

    def freeze(self, layers: int) -> None:
        """Train all but the lowest `layers`, and the embeddings beneath them."""
        self.requires_grad_(True)
        if not layers:
            return
        stacks = (part for part in self.modules() if isinstance(part, nn.ModuleList))
        stack = next((stack for stack in stacks if len(stack) == self.layers), [])
        if layers >= len(stack):
            raise InputError(
                f"--frozen-layers must be below {max(len(stack), 1)} for this encoder, not {layers}"
            )
        lowest_trained = next(stack[layers].parameters())
        for parameter in takewhile(lambda p: p is not lowest_trained, self.parameters()):
            parameter.requires_grad_(False)

    def _batches(self, encodings: list[Encoding]) -> Iterator[tuple[list[int], int]]:
        """Rows of like length, and the length that they are padded to."""
        by_length = defaultdict(list)
        for row, encoding in enumerate(encodings):
            padded = -(-max(len(encoding), 1) // _PADDING) * _PADDING
            by_length[min(padded, self.max_tokens)].append(row)
        tokens = _TOKENS_IN_A_BATCH * (1 if self.transformer.device.type == "cpu" else 16)
        for length, rows in by_length.items():
            for batch in slices(len(rows), max(1, tokens // length)):
                yield rows[batch], length

    def _means(self, encodings: list[Encoding], length: int) -> Tensor:
        config = self.transformer.config
        for encoding in encodings:
            encoding.pad(length, pad_id=getattr(config, "pad_token_id", None) or 0)

        def column(name: str) -> Tensor:
            rows = np.array([getattr(encoding, name) for encoding in encodings], np.int64)
            return torch.from_numpy(rows).to(self.transformer.device)

        mask = column("attention_mask")
        inputs = {"input_ids": column("ids"), "attention_mask": mask}
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = column("type_ids")
        states = self.transformer(**inputs).last_hidden_state
        # The first text has the special tokens on either side of it.
        ends = [e.sequence_ids.count(0) + 2 if e.n_sequences > 1 else length for e in encodings]
        is_first = (torch.arange(length) < torch.tensor(ends)[:, None]).to(mask.device)
        shares = (torch.stack([is_first, ~is_first], dim=1) * mask[:, None]).float()
        with torch.autocast(mask.device.type, enabled=False):
            return shares @ states.float() / shares.sum(dim=2, keepdim=True).clamp(min=1)
