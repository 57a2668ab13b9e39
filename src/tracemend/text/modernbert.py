"""Build an ONNX graph from a ModernBERT checkpoint, with its matrices rounded to eight bits.

IBM publishes its small Granite encoder only as such a checkpoint. Building the graph takes a tenth
of a second, and eight bits make it more than twice as fast.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from tracemend.core.errors import import_optional

# Processors without VNNI instructions overflow on larger weights.
_LARGEST_WEIGHT = 64

# The graph is written in ONNX's textual syntax. A local layer attends only within a window.
_GRAPH = """
<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
modernbert (int64[1, n] input_ids) => (float[1, n, width] states)
<int64[1] zero = {{0}}, int64[2] batch_and_heads = {{0, 1}}, int64[1] last = {{-1}},
 int64 start = {{0}}, int64 step = {{1}}, int64 reach = {{{reach}}},
 float visible = {{0}}, float hidden = {{-1e9}}>
{{
    count = Size(input_ids)
    columns = Range(start, count, step)
    rows = Unsqueeze(columns, last)
    offsets = Sub(rows, columns)
    distances = Abs(offsets)
    is_near = LessOrEqual(distances, reach)
    square = Where(is_near, visible, hidden)
    window = Unsqueeze(square, batch_and_heads)
    stored = Gather(token_vectors, input_ids)
    embedded = Cast<to = 1>(stored)
    {steps}
}}
"""

# Each token is scaled by itself before it is rounded, since a few have very large values.
_PRODUCT = """
{out}_sizes = Abs({x})
{out}_largest = ReduceMax<axes = [-1]>({out}_sizes)
{out}_scaled = Div({x}, {out}_largest)
{out}_product = com.microsoft.DynamicQuantizeMatMul({out}_scaled, {out}_weights, {out}_scales)
{out} = Mul({out}_product, {out}_largest)
"""


def build_graph(checkpoint: Path, config: Mapping[str, Any], max_tokens: int) -> bytes:
    """Return an ONNX model that turns one text's `input_ids` into a state for each token."""
    onnx = import_optional("onnx")  # first, as it lets numpy read bfloat16
    weights = load_file(checkpoint)
    biases = any(name.endswith(".bias") for name in weights)
    if biases or config["hidden_activation"] != "gelu":
        raise ValueError("this variant of ModernBERT is not supported")
    graph = _GraphWriter(weights, config, max_tokens)
    states = graph.normalise("embedded", "embeddings.norm")
    for layer in range(config["num_hidden_layers"]):
        states = graph.feed_forward(graph.attend(states, layer), layer)
    graph.steps.append(f"states = Identity({graph.normalise(states, 'final_norm')})")
    text = _GRAPH.format(reach=config["local_attention"] // 2, steps="\n".join(graph.steps))
    model = onnx.parser.parse_model(text)
    for name, values in graph.constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return bytes(model.SerializeToString())


class _GraphWriter:
    """Collects a graph's steps and constants. Each method returns the name of its result."""

    def __init__(
        self, weights: Mapping[str, NDArray[Any]], config: Mapping[str, Any], max_tokens: int
    ) -> None:
        self._weights, self._config = weights, config
        self.steps: list[str] = []
        self.constants = {"token_vectors": weights["embeddings.tok_embeddings.weight"]}
        half = config["hidden_size"] // config["num_attention_heads"] // 2
        for kind in ("global", "local"):
            periods = config[f"{kind}_rope_theta"] ** (np.arange(half) / half)
            angles = np.arange(max_tokens)[:, None] / periods
            self.constants[f"{kind}_cos"] = np.cos(angles).astype(np.float32)
            self.constants[f"{kind}_sin"] = np.sin(angles).astype(np.float32)

    def attend(self, x: str, layer: int) -> str:
        is_local = layer % self._config["global_attn_every_n_layers"] != 0
        kind, mask = ("local", ", , , window") if is_local else ("global", "")
        normalised = self.normalise(x, f"layers.{layer}.attn_norm") if layer else x
        joined = self._multiply(normalised, f"layers.{layer}.attn.Wqkv")
        query, key, value = self._split(joined, 3)
        query, key = (
            self._add_step(f"com.microsoft.RotaryEmbedding({part}, zero, {kind}_cos, {kind}_sin)")
            for part in (query, key)
        )
        heads = self._config["num_attention_heads"]
        mixed = self._add_step(
            f"com.microsoft.MultiHeadAttention<num_heads = {heads}>({query}, {key}, {value}{mask})"
        )
        return self._add_step(f"Add({x}, {self._multiply(mixed, f'layers.{layer}.attn.Wo')})")

    def feed_forward(self, x: str, layer: int) -> str:
        normalised = self.normalise(x, f"layers.{layer}.mlp_norm")
        value, gate = self._split(self._multiply(normalised, f"layers.{layer}.mlp.Wi"), 2)
        activated = self._add_step(f"com.microsoft.Gelu({value})")
        gated = self._add_step(f"Mul({activated}, {gate})")
        return self._add_step(f"Add({x}, {self._multiply(gated, f'layers.{layer}.mlp.Wo')})")

    def normalise(self, x: str, module: str) -> str:
        scales = module.replace(".", "_")
        self.constants[scales] = self._weights[f"{module}.weight"].astype(np.float32)
        epsilon = self._config["norm_eps"]
        return self._add_step(f"LayerNormalization<epsilon = {epsilon}>({x}, {scales})")

    def _multiply(self, x: str, module: str) -> str:
        out = module.replace(".", "_")
        matrix = self._weights[f"{module}.weight"].astype(np.float32).T
        scales = np.abs(matrix).max(axis=0) / _LARGEST_WEIGHT
        self.constants[f"{out}_weights"] = np.round(matrix / scales).astype(np.int8)
        self.constants[f"{out}_scales"] = scales
        self.steps.append(_PRODUCT.format(x=x, out=out))
        return out

    def _split(self, x: str, count: int) -> list[str]:
        parts = [f"{x}_{number}" for number in range(count)]
        self.steps.append(f"{', '.join(parts)} = Split<axis = -1>({x})")
        return parts

    def _add_step(self, operation: str) -> str:
        out = f"step_{len(self.steps)}"
        self.steps.append(f"{out} = {operation}")
        return out
