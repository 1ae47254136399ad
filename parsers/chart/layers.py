"""Partitioned self-attention and label attention, on the packed rows of many sentences."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rel.parsers.chart.settings import ChartSettings


class RowLayout:
    """Where each sentence lies among packed rows: a start row, its words, a stop row."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = list(lengths)
        self.words = torch.tensor(lengths, device=device)
        self.mask = torch.arange(max(lengths) + 2, device=device) < self.words[:, None] + 2
        self.sentence, self.position = self.mask.nonzero(as_tuple=True)
        self.first_row = (self.position == 0).nonzero()[:, 0]
        is_word = (self.position > 0) & (self.position <= self.words[self.sentence])
        self.word_rows = is_word.nonzero()[:, 0]
        self._places = self.mask.flatten().nonzero()[:, 0]

    def pad(self, rows: Tensor) -> Tensor:
        """[rows, ...] to [sentences, longest, ...]."""
        padded = rows.new_zeros(self.mask.numel(), *rows.shape[1:])
        return padded.index_copy_(0, self._places, rows).unflatten(0, self.mask.shape)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._places)


class SentenceDropout(nn.Module):
    """One mask a sentence, shared by all its rows."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, rows: Tensor, layout: RowLayout) -> Tensor:
        if not self.training or not self.rate:
            return rows
        masks = nn.functional.dropout(rows.new_ones(len(layout.lengths), rows.shape[1]), self.rate)
        return rows * masks.index_select(0, layout.sentence)


class Norm(nn.LayerNorm):
    """Layer norm. The authors' form adds its constant to the unbiased standard deviation."""

    def __init__(self, width: int, settings: ChartSettings) -> None:
        super().__init__(width)
        self.as_released = settings.as_released

    def forward(self, input: Tensor) -> Tensor:
        rows = input.float()
        if not self.as_released:
            return super().forward(rows)
        deviation, mean = torch.std_mean(rows, -1, keepdim=True)
        return (rows - mean) / (deviation + 1e-3) * self.weight + self.bias


class Partitioned(nn.Module):
    """Two linear maps side by side, one for the content part and one for the position part."""

    def __init__(self, inputs: Sequence[int], outputs: Sequence[int], bias: bool) -> None:
        super().__init__()
        self.content = nn.Linear(inputs[0], outputs[0], bias)
        self.position = nn.Linear(inputs[1], outputs[1], bias)

    def forward(self, rows: Tensor) -> Tensor:
        content, position = rows.tensor_split([self.content.in_features], -1)
        return torch.cat([self.content(content), self.position(position)], -1)

    def zeroed(self) -> "Partitioned":
        """A residual branch that starts silent lets the encoder's signal reach the scorers."""
        for parameter in self.parameters():
            nn.init.zeros_(parameter)
        return self


class SelfAttention(nn.Module):
    def __init__(self, settings: ChartSettings) -> None:
        super().__init__()
        parts, inner = (settings.content, settings.position), settings.heads * settings.key
        self.heads = settings.heads
        self.qkv = Partitioned(parts, (3 * inner, 3 * inner), bias=False)
        self.output = Partitioned((inner, inner), parts, bias=False).zeroed()
        self.dropout = SentenceDropout(settings.dropout)
        self.norm = Norm(sum(parts), settings)

    def forward(self, rows: Tensor, layout: RowLayout) -> Tensor:
        qkv = layout.pad(self.qkv(rows)).unflatten(-1, (2, 3, self.heads, -1))
        # Each is [sentences, heads, longest, 2 * key]: one softmax covers both parts.
        query, key, value = qkv.permute(3, 0, 4, 1, 2, 5).flatten(-2)
        logits = (query * rows.shape[-1] ** -0.5) @ key.mT
        weights = logits.masked_fill(~layout.mask[:, None, None], -torch.inf).softmax(-1)
        mixed = (weights @ value).unflatten(-1, (2, -1)).permute(0, 2, 3, 1, 4).flatten(2)
        return self.norm(rows + self.dropout(self.output(layout.unpad(mixed)), layout))


class FeedForward(nn.Module):
    def __init__(self, width: int, settings: ChartSettings) -> None:
        super().__init__()
        parts, hidden = (width - settings.position, settings.position), [settings.feed_forward] * 2
        self.expand = Partitioned(parts, hidden, bias=True)
        self.output = Partitioned(hidden, parts, bias=True).zeroed()
        self.dropout = SentenceDropout(settings.dropout)
        self.norm = Norm(width, settings)

    def forward(self, rows: Tensor, layout: RowLayout) -> Tensor:
        hidden = self.dropout(self.expand(rows).relu(), layout)
        return self.norm(rows + self.dropout(self.output(hidden), layout))


class LabelAttention(nn.Module):
    """Each head has one learned query, so it gives one vector a sentence, added to every row."""

    def __init__(self, settings: ChartSettings) -> None:
        super().__init__()
        self.parts = (settings.content, settings.position)
        heads, key, width = settings.label_heads, settings.label_key, sum(self.parts)
        self.queries = nn.Parameter(torch.randn(2, heads, key))
        self.keys = nn.Parameter(torch.randn(heads, width, key) * width**-0.5)
        self.values = nn.Parameter(torch.randn(heads, width, key) * width**-0.5)
        self.output = Partitioned((key, key), self.parts, bias=False)
        self.reduce = nn.Linear(width, settings.label_width, bias=False)
        self.norm = Norm(settings.label_width, settings)

    def forward(self, rows: Tensor, layout: RowLayout) -> Tensor:
        """[rows, width] to [rows, heads * label_width].

        The maps are linear, so the queries meet the key matrices first, rows are pooled before
        the value matrices, and the two terms of the residual sum are reduced apart.
        """
        keys = zip(self.keys.split(self.parts, 1), self.queries, strict=True)
        probes = torch.cat([torch.einsum("hwk,hk->hw", *pair) for pair in keys], 1)
        padded = layout.pad(rows)
        logits = probes @ padded.mT * rows.shape[-1] ** -0.5  # [sentences, heads, longest]
        pooled = logits.masked_fill(~layout.mask[:, None], -torch.inf).softmax(-1) @ padded
        values = zip(pooled.split(self.parts, 2), self.values.split(self.parts, 1), strict=True)
        context = self.output(torch.cat([torch.einsum("shw,hwk->shk", *p) for p in values], 2))
        by_head = self.reduce(context).float().index_select(0, layout.sentence)
        return self.norm(self.reduce(rows)[:, None] + by_head).flatten(1)
