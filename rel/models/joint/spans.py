"""Entities as spans of words: a score for each span and type, and the spans that are chosen."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.example import Entity

HIDDEN, DROPOUT = 256, 0.1


class SpanTyper(nn.Module):
    """Reads a span's first word, its last word and its length. Type 0 is no entity."""

    def __init__(self, width: int, longest: int, types: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(width, HIDDEN), nn.Linear(width, HIDDEN, bias=False)
        self.lengths = nn.Parameter(torch.zeros(longest, HIDDEN))
        self.output = nn.Linear(HIDDEN, 1 + types)
        self.dropout = nn.Dropout(DROPOUT)
        with torch.no_grad():
            self.output.bias[0] = 4  # nearly every span is none, which need not be learnt

    def forward(self, firsts: Tensor, lasts: Tensor, spans: Tensor) -> Tensor:
        """From each word's first and last piece [W, H], and spans [S, 2], to logits [S, types]."""
        start, end = spans.unbind(1)  # words; the end is inclusive
        hidden = self.first(self.dropout(firsts)).index_select(0, start)
        hidden = hidden + self.last(self.dropout(lasts)).index_select(0, end)
        return self.output(F.gelu(hidden + self.lengths.index_select(0, end - start))).float()


def all_spans(words: int, longest: int) -> list[tuple[int, int]]:
    return [
        (start, end) for start in range(words) for end in range(start, min(start + longest, words))
    ]


def nests(entities: Sequence[Entity]) -> bool:
    spans = sorted({entity.span for entity in entities})
    return any(second[0] < first[1] for first, second in pairwise(spans))


def chosen(likeliest_first: Iterable[Entity], nested: bool) -> list[Entity]:
    """Those that overlap no likelier one; or, if entities may nest, that cross none."""
    kept: list[Entity] = []
    for entity in likeliest_first:
        if not any(_clash(entity, other, nested) for other in kept):
            kept.append(entity)
    return sorted(kept, key=lambda entity: entity.span)


def _clash(a: Entity, b: Entity, nested: bool) -> bool:
    overlaps = a.start < b.end and b.start < a.end
    contains = (a.start - b.start) * (a.end - b.end) <= 0
    return overlaps and not (nested and contains)
