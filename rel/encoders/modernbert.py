"""ModernBERT (Warner et al. 2024) on packed sequences.

Unlike BERT, it norms each block's input, gates its feed-forward block, turns queries and keys by
their positions, and has no biases. Most layers see only the pieces nearby.
"""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from rel.encoders.bert import MaskedWordHead, attend
from rel.encoders.encoder import Encoder, Layer
from rel.encoders.packing import Packed
from rel.weights.architecture import Architecture


class View(NamedTuple):
    """What the global layers of one pass share, or the local ones."""

    packed: Packed
    cos: Tensor  # [T, 1, 1, D], of each piece's angles
    sin: Tensor  # the same, with the first half negated


class ModernLayer(Layer):
    def __init__(self, shape: Architecture, depth: int) -> None:
        super().__init__(shape, attention_bias=False, inner_dropout=shape.dropout, bias=False)
        self.is_local = depth % shape.global_every > 0
        self.gate = nn.Linear(shape.width, shape.inner, bias=False)
        self.dropout.p = shape.attention_dropout
        if depth == 0:  # the embeddings have just been normed
            self.attention_norm = nn.Identity()

    def forward(self, states: Tensor, view: View, rows: Tensor | None) -> Tensor:
        qkv = self.qkv(self.attention_norm(states)).unflatten(1, (3, self.heads, -1))
        both, values = qkv.split([2, 1], 1)  # [T, 2 or 1, A, D]
        turned = torch.addcmul(both * view.cos, both.roll(both.shape[-1] // 2, -1), view.sin)
        qkv = torch.cat([turned.to(values.dtype), values], 1).flatten(1)
        attended = self.dropout(self.out(attend(self, qkv, view.packed, rows)))
        states = (states if rows is None else states[rows]) + attended
        normed = self.output_norm(states)
        inner = self.activation(self.up(normed)) * self.gate(normed)
        return states + self.down(self.inner_dropout(inner))


class ModernHead(MaskedWordHead):
    has_biases = False


class ModernBert(Encoder):
    head_type = ModernHead

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.norm = nn.LayerNorm(shape.width, shape.norm_eps, bias=False)
        self.layers = nn.ModuleList(ModernLayer(shape, depth) for depth in range(shape.layers))
        self.final_norm = nn.LayerNorm(shape.width, shape.norm_eps, bias=False)

    def embed(self, packed: Packed) -> Tensor:
        return self.dropout(self.norm(self.words(packed.ids)))

    def run(
        self, states: Tensor, packed: Packed, layers: slice, rows: Tensor | None = None
    ) -> Tensor:
        whole = self._view(packed, self.shape.global_base)
        nearby = self._view(self._windowed(packed), self.shape.local_base)
        chosen = list(self.layers)[layers]
        for layer in chosen:
            view, wanted = (
                nearby if layer.is_local else whole,
                rows if layer is chosen[-1] else None,
            )
            states = self.run_layer(layer, states, view, wanted)
        return self.final_norm(states) if chosen[-1] is self.layers[-1] else states

    def _view(self, packed: Packed, base: float) -> View:
        width = self.shape.width // self.shape.heads
        frequencies = 1 / base ** (torch.arange(0, width, 2, device=packed.ids.device) / width)
        angles = packed.positions[:, None, None, None] * frequencies
        cos, sin = angles.cos(), angles.sin()
        return View(packed, torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1))

    def _windowed(self, packed: Packed) -> Packed:
        """By positions rather than cells, as the pruned path leaves gaps."""
        if (packed.reach or packed.visible.shape[-1]) <= self.shape.window + 1:
            return packed
        positions = packed.to_grid(packed.positions)[:, None]  # [R, 1, L]
        near = (positions[..., None] - positions[:, :, None]).abs() <= self.shape.window
        return replace(packed, visible=packed.visible & near, bounds=None)
