"""BERT on packed sequences. MiniLM, DistilBERT, ELECTRA, RoBERTa and XLM-R are the same."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from rel.encoders.encoder import Encoder, Layer, empty_embedding
from rel.encoders.packing import Packed
from rel.weights.architecture import Architecture

FLASH_WIDTHS = range(8, 257, 8)  # of a head
# Not cuDNN's, which recent cards prefer: it plans anew for each of our hundreds of shapes.
MASKED_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class BertLayer(Layer):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape, attention_bias=True, inner_dropout=0)

    def forward(self, states: Tensor, packed: Packed, rows: Tensor | None = None) -> Tensor:
        attended = attend(self, self.qkv(states), packed, rows)
        return self.finish(states if rows is None else states[rows], attended)


def attend(layer: Layer, qkv: Tensor, packed: Packed, rows: Tensor | None) -> Tensor:
    """[T, 3H] -> [T, H], or only its `rows`."""
    dropout = layer.attention_dropout.p if layer.training else 0
    if packed.bounds is not None and qkv.shape[1] // (3 * layer.heads) in FLASH_WIDTHS:
        attended = flash_attention(qkv.unflatten(1, (3, layer.heads, -1)), packed, dropout)
        return attended if rows is None else attended[rows]
    queries, keys, values = layer.split_heads(packed.to_grid(qkv))  # [R, A, L, D]
    if qkv.is_cpu:  # where plain products beat the fused kernel, backward most of all
        grid = layer.weigh(queries @ keys.mT, packed.visible, values, keys.shape[-1] ** -0.5)
    else:
        with sdpa_kernel(MASKED_KERNELS):
            grid = F.scaled_dot_product_attention(queries, keys, values, packed.visible, dropout)
    return packed.from_grid(grid, rows)


def flash_attention(qkv: Tensor, packed: Packed, dropout: float) -> Tensor:
    """[T, 3, A, D] -> [T, H], by the kernel behind torch's `varlen_attn`, which hides dropout."""
    bounds, longest = packed.bounds, packed.visible.shape[-1]
    attended, *_ = torch.ops.aten._flash_attention_forward(
        *qkv.unbind(1), bounds, bounds, longest, longest, dropout, False, False
    )
    return attended.flatten(1)


class MaskedWordHead(nn.Module):
    has_biases = True  # besides that of the logits

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.gelu = shape.gelu
        self.dense = nn.Linear(shape.width, shape.embedding_width or shape.width, self.has_biases)
        self.norm = nn.LayerNorm(self.dense.out_features, shape.norm_eps, bias=self.has_biases)
        self.bias = nn.Parameter(torch.zeros(shape.vocabulary))

    def forward(self, states: Tensor, embeddings: Tensor) -> Tensor:
        states = self.norm(F.gelu(self.dense(states), approximate=self.gelu))
        return F.linear(states, embeddings, self.bias)  # [targets, vocabulary]


class Bert(Encoder):
    head_type = MaskedWordHead

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        width = self.words.embedding_dim
        self.positions = empty_embedding(shape.max_pieces, width)
        self.segment = nn.Parameter(torch.zeros(width))
        self.norm = nn.LayerNorm(width, shape.norm_eps)
        self.widen = nn.Linear(width, shape.width) if shape.embedding_width else nn.Identity()
        self.layers = nn.ModuleList(BertLayer(shape) for _ in range(shape.layers))

    def embed(self, packed: Packed) -> Tensor:
        states = self.words(packed.ids) + self.segment + self.positions(packed.positions)
        return self.widen(self.dropout(self.norm(states)))

    def run(
        self, states: Tensor, packed: Packed, layers: slice, rows: Tensor | None = None
    ) -> Tensor:
        *lower, top = list(self.layers)[layers]
        for layer in lower:
            states = self.run_layer(layer, states, packed)
        return self.run_layer(top, states, packed, rows)
