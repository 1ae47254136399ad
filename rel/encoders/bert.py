"""BERT on packed sequences. MiniLM, RoBERTa and XLM-R are the same network."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.encoders.encoder import Encoder, Layer, empty_embedding
from rel.encoders.packing import Packed
from weights.architecture import Architecture


class BertLayer(Layer):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape, attention_bias=True, inner_dropout=0)

    def forward(self, states: Tensor, packed: Packed, rows: Tensor | None = None) -> Tensor:
        queries, keys, values = self.split_heads(packed.to_grid(self.qkv(states)))  # [R, A, L, D]
        if states.is_cpu:  # where plain products beat the fused kernel, backward most of all
            scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT  # [R, A, L, L]
            attended = self.weigh(scores, packed.visible, values)
        else:
            dropout = self.attention_dropout.p if self.training else 0
            attended = F.scaled_dot_product_attention(
                queries, keys, values, packed.visible, dropout
            )
        return self.finish(
            states if rows is None else states[rows], packed.from_grid(attended, rows)
        )


class MaskedWordHead(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.gelu = shape.gelu
        self.dense = nn.Linear(shape.width, shape.width)
        self.norm = nn.LayerNorm(shape.width, shape.norm_eps)
        self.bias = nn.Parameter(torch.zeros(shape.vocabulary))

    def forward(self, states: Tensor, embeddings: Tensor) -> Tensor:
        states = self.norm(F.gelu(self.dense(states), approximate=self.gelu))
        return F.linear(states, embeddings, self.bias)  # [targets, vocabulary]


class Bert(Encoder):
    head_type = MaskedWordHead

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.positions = empty_embedding(shape.max_pieces, shape.width)
        self.segment = nn.Parameter(torch.zeros(shape.width))
        self.norm = nn.LayerNorm(shape.width, shape.norm_eps)
        self.layers = nn.ModuleList(BertLayer(shape) for _ in range(shape.layers))

    def forward(self, packed: Packed, rows: Tensor | None = None) -> Tensor:
        states = self.words(packed.ids) + self.segment + self.positions(packed.positions)
        states = self.dropout(self.norm(states))  # [T, H]
        for layer in self.layers:
            states = self.run_layer(
                layer, states, packed, rows if layer is self.layers[-1] else None
            )
        return states
