"""A transformer and its tokenizer: from texts to the means of their token vectors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from tracemend.core.arrays import slices
from tracemend.core.errors import InputError

# A text is padded to the next multiple, whatever others it is batched with. So they do not change
# its vector, and the processor's kernels are compiled for few shapes.
_PADDING = 16
# Tokens × width × layers whose activations are kept for the backward pass. The rest are computed
# again then, so that a larger batch takes no more memory.
_CELLS_KEPT = 1 << 23
_TOKENS_IN_A_BATCH = 1024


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

    def forward(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> Tensor:
        """Rows × 2 × width: the means of two texts that are read as one input, or of one, and 0."""
        encodings = self.tokenizer.encode_batch(list(texts))
        order: list[int] = []
        means, room = [], self._tokens_kept
        for rows, length in self._batches(encodings):
            inputs = self.tensors([encodings[row] for row in rows], length)
            room -= len(rows) * length
            if room < 0 and torch.is_grad_enabled():
                means.append(checkpoint(self.means, *inputs, use_reentrant=False))
            else:
                means.append(self.means(*inputs))
            order += rows
        return torch.cat(means)[torch.from_numpy(np.argsort(order))]

    def activations(self) -> int:
        """About the most bytes that training holds for a call, beside the weights."""
        heads = getattr(self.transformer.config, "num_attention_heads", self.width // 64)
        of_a_token = self.layers * (48 * self.width + 8 * heads * self.max_tokens)
        return int(of_a_token * (self._tokens_kept + _TOKENS_IN_A_BATCH // 2))

    def freeze(self, layers: int) -> None:
        """Train all but the lowest `layers`, and the embeddings beneath them."""
        self.requires_grad_(True)
        if not layers:
            return
        stacks = (part for part in self.modules() if isinstance(part, nn.ModuleList))
        stack = next((stack for stack in stacks if len(stack) == self.layers), nn.ModuleList())
        if layers >= len(stack):
            raise InputError(
                f"--frozen-layers must be below {max(len(stack), 1)} for this encoder, not {layers}"
            )
        lowest_trained = next(stack[layers].parameters())
        for parameter in takewhile(lambda p: p is not lowest_trained, self.parameters()):
            parameter.requires_grad_(False)

    @property
    def _tokens_kept(self) -> int:
        return _CELLS_KEPT // (self.width * self.layers)

    def _batches(self, encodings: list[Encoding]) -> Iterator[tuple[list[int], int]]:
        """Rows of like length, and the length that they are padded to."""
        by_length = defaultdict(list)
        for row, encoding in enumerate(encodings):
            padded = -(-max(len(encoding), 1) // _PADDING) * _PADDING
            by_length[min(padded, self.max_tokens)].append(row)
        for length, rows in by_length.items():
            for batch in slices(len(rows), max(1, _TOKENS_IN_A_BATCH // length)):
                yield rows[batch], length

    def tensors(self, encodings: list[Encoding], length: int) -> list[Tensor]:
        """Token ids, type ids, and for each of the two texts a mask of its tokens."""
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

    def means(self, ids: Tensor, types: Tensor, masks: Tensor) -> Tensor:
        is_pair = bool(masks[:, 1].any())
        typed = {"token_type_ids": types} if self.config.get("type_vocab_size", 0) > 1 else {}
        output = self.transformer(
            input_ids=ids, attention_mask=masks.sum(dim=1), output_hidden_states=is_pair, **typed
        )
        states: Tensor = output.last_hidden_state.float()
        if is_pair:  # by the last layer the two texts have blended, so their own words are added
            states = (states + output.hidden_states[0]) / 2
        with torch.autocast(ids.device.type, enabled=False):
            return masks.float() @ states / masks.sum(dim=2, keepdim=True).clamp(min=1)
