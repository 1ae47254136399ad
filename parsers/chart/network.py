"""The network of both chart parsers: from a vector a word to the inputs of the scorers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from rel.parsers.chart.layers import (
    FeedForward,
    LabelAttention,
    Norm,
    RowLayout,
    SelfAttention,
    SentenceDropout,
)
from rel.parsers.chart.scorers import ArcScorer, RelationScorer, SpanScorer
from rel.parsers.chart.settings import ChartSettings, Symbols


class WordEncoder(Protocol):
    """A module that turns each sentence of n words into n + 2 rows: start, words, stop."""

    @property
    def width(self) -> int: ...

    def prepare(self, sentences: Sequence[Sequence[str]]) -> list[Any]:
        """For each sentence, the work that training need not repeat every epoch."""

    def __call__(self, prepared: Sequence[Any]) -> Tensor:
        """[rows, width], the sentences end to end."""


@dataclass(frozen=True)
class ReadySentence:
    """One sentence, ready for the network."""

    length: int
    words: Any  # from WordEncoder.prepare
    tags: list[int]  # one a row, if the network reads tags


@dataclass(frozen=True)
class Encoded:
    layout: RowLayout
    rows: Tensor  # what arcs, relations and tags are scored from
    fenceposts: Tensor  # a sentence's row k lies after its word k


class ChartNetwork(nn.Module):
    def __init__(self, settings: ChartSettings, symbols: Symbols, words: WordEncoder) -> None:
        super().__init__()
        self.settings, self.symbols, self.words = settings, symbols, words
        width = settings.content + settings.position
        self.project = nn.Linear(words.width, settings.content, bias=False)
        nn.init.normal_(self.project.weight, std=2 * words.width**-0.5)
        tags = len(symbols.input_tags)
        self.input_tags = nn.Embedding(tags, settings.content) if tags else None
        self.positions = nn.Parameter(_sinusoids(settings.positions, settings.position))
        self.dropout = SentenceDropout(settings.dropout)
        self.norm = Norm(width, settings)
        self.layers = nn.ModuleList()
        for _ in range(settings.layers):
            self.layers += [SelfAttention(settings), FeedForward(width, settings)]
        if settings.label_heads:
            width = settings.label_heads * settings.label_width
            self.layers += [LabelAttention(settings), FeedForward(width, settings)]

        categories = len(symbols.categories)
        self.spans = SpanScorer(width, categories, settings) if categories else None
        self.arcs = None if settings.division else ArcScorer(width, settings)
        self.relations = RelationScorer(width, len(symbols.relations), settings)
        self.tag_sets = {"xpos": symbols.xpos, "upos": symbols.upos}
        self.tags = nn.ModuleDict(
            {name: nn.Linear(width, len(tags)) for name, tags in self.tag_sets.items() if tags}
        )

    def encode(self, sources: Sequence[ReadySentence]) -> Encoded:
        layout = RowLayout([source.length for source in sources], self.positions.device)
        content = self.project(self.words([source.words for source in sources])).float()
        if self.input_tags is not None:
            tags = [tag for source in sources for tag in source.tags]
            content = content + self.input_tags(layout.words.new_tensor(tags))
        position = self.positions.index_select(0, layout.position % len(self.positions))
        rows = self.norm(self.dropout(torch.cat([content, position], 1), layout))
        for layer in self.layers:
            rows = layer(rows, layout)
        fenceposts = self._fenceposts(rows)
        return Encoded(layout, fenceposts if self.settings.as_released else rows, fenceposts)

    def _fenceposts(self, rows: Tensor) -> Tensor:
        """The forward part of each row beside the backward part of the next."""
        if heads := self.settings.label_heads:
            forward, backward = rows.unflatten(1, (heads, 2, -1)).unbind(2)
        else:
            forward, backward = rows.unflatten(1, (-1, 2)).unbind(2)
        return torch.cat([forward.flatten(1), backward.flatten(1).roll(-1, 0)], 1)


def _sinusoids(positions: int, width: int) -> Tensor:
    """A start for the learned positions, from which distances are easy to read."""
    angles = torch.arange(positions)[:, None] * positions ** -torch.linspace(0, 1, width // 2)
    return torch.cat([angles.sin(), angles.cos()], 1) * 2**0.5
