"""What the families share: the interface, and each layer's work after attention."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from rel.encoders.dropout import Dropout
from rel.encoders.packing import Packed, pack
from rel.weights.architecture import Architecture


class Layer(nn.Module):
    def __init__(
        self, shape: Architecture, attention_bias: bool, inner_dropout: float, bias: bool = True
    ) -> None:
        super().__init__()
        self.heads, self.gelu = shape.heads, shape.gelu
        self.qkv = nn.Linear(shape.width, 3 * shape.width, bias=attention_bias)
        self.out = nn.Linear(shape.width, shape.width, bias=attention_bias)
        self.attention_norm: nn.Module = nn.LayerNorm(shape.width, shape.norm_eps, bias=bias)
        self.up = nn.Linear(shape.width, shape.inner, bias)
        self.activation: nn.Module = nn.GELU(shape.gelu)
        self.down = nn.Linear(shape.inner, shape.width, bias)
        self.output_norm = nn.LayerNorm(shape.width, shape.norm_eps, bias=bias)
        self.dropout = Dropout(shape.dropout)
        self.attention_dropout = Dropout(shape.attention_dropout)
        self.inner_dropout = Dropout(inner_dropout)

    def split_heads(self, qkv: Tensor) -> tuple[Tensor, ...]:
        """[R, L, 3H] -> queries, keys and values, each [R, A, L, D]."""
        return qkv.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()

    def weigh(self, scores: Tensor, visible: Tensor, values: Tensor, scale: float = 1) -> Tensor:
        """Softmax over the visible cells of [R, A, L, L], applied to values [R, A, L, D]."""
        hidden = torch.where(visible, 0.0, torch.finfo(scores.dtype).min)
        scores = torch.add(hidden, scores.float(), alpha=scale)
        return self.attention_dropout(scores.softmax(-1).to(values.dtype)) @ values

    def finish(self, states: Tensor, attended: Tensor) -> Tensor:
        states = self.attention_norm(states + self.dropout(self.out(attended)))
        inner = self.inner_dropout(self.activation(self.up(states)))
        return self.output_norm(states + self.dropout(self.down(inner)))


class Encoder(nn.Module):
    """`encoder(packed, rows)` gives the top layer, [T, H], or only its `rows`, which costs less."""

    layers: nn.ModuleList
    lm_head: nn.Module | None  # only for pretraining

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.words = empty_embedding(shape.vocabulary, shape.embedding_width or shape.width)
        self.summary = nn.Linear(shape.width, shape.width)
        self.dropout = Dropout(shape.dropout)  # of the embeddings
        self.gradient_checkpointing = False

    def pack(self, sequences: Sequence[Sequence[int]]) -> Packed:
        """Pack sequences that `Subwords.frame` has given their special pieces."""
        return self.with_segments(pack(sequences, self.words.weight.device))

    def forward(self, packed: Packed, rows: Tensor | None = None) -> Tensor:
        return self.run(self.embed(packed), packed, slice(None), rows)

    def embed(self, packed: Packed) -> Tensor:
        """[T, H], the input of the first layer."""
        raise NotImplementedError

    def run(
        self, states: Tensor, packed: Packed, layers: slice, rows: Tensor | None = None
    ) -> Tensor:
        """Pass states [T, H] through some of the layers."""
        raise NotImplementedError

    def with_segments(self, packed: Packed) -> Packed:
        return packed

    def summarise(self, cls_states: Tensor) -> Tensor:
        """BERT's pooler, and XLNet's sequence summary."""
        return self.summary(cls_states).tanh()

    def add_words(self, count: int, like: Sequence[int] = ()) -> None:
        """Append rows to the embeddings: fresh ones, or copies of the pieces `like`."""
        old = self.words.weight.detach()
        fresh = old[list(like)] if like else old.mean(0) + 0.02 * torch.randn(count, old.shape[1])
        self.words = nn.Embedding.from_pretrained(torch.cat([old, fresh]), freeze=False)
        self.shape = replace(self.shape, vocabulary=len(old) + count)

    def depth_of(self, name: str) -> int:
        """Of a parameter: 0 in the embeddings, then each layer's number, and one more in a head."""
        part, *rest = name.split(".")
        if part == "layers":
            return int(rest[0]) + 1
        return len(self.layers) + 1 if part in ("final_norm", "summary", "lm_head") else 0

    def freeze_lowest(self, count: int) -> None:
        """The embeddings, then layers. What cannot learn needs no dropout either."""
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(self.depth_of(name) >= count)
        for module in nn.ModuleList([self.dropout, *self.layers][:count]).modules():
            if isinstance(module, Dropout):
                module.p = 0

    def run_layer(self, layer: Callable[..., Any], *inputs: Any) -> Any:
        if self.gradient_checkpointing and self.training:
            return checkpoint(layer, *inputs, use_reentrant=False)
        return layer(*inputs)


def empty_embedding(rows: int, width: int) -> nn.Embedding:
    """Skips a random start that is always overwritten, and slow even on the meta device."""
    return nn.Embedding.from_pretrained(torch.empty(rows, width), freeze=False)


def layer_products(model: nn.Module) -> list[nn.Parameter]:
    """The weights of the encoder layers' matrix products: nearly all that autocast converts."""
    layers = [module for module in model.modules() if isinstance(module, Layer)]
    linears = [part for layer in layers for part in layer.modules() if isinstance(part, nn.Linear)]
    return [parameter for linear in linears for parameter in linear.parameters(recurse=False)]
