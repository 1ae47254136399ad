"""Scores of spans, arcs and relations."""

import torch
from torch import Tensor, nn

from rel.parsers.chart.layers import Norm, RowLayout, SentenceDropout
from rel.parsers.chart.settings import ChartSettings


class SpanScorer(nn.Module):
    def __init__(self, width: int, categories: int, settings: ChartSettings) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, settings.span_hidden)
        self.norm = Norm(settings.span_hidden, settings)
        self.output = nn.Linear(settings.span_hidden, categories)

    def project(self, fenceposts: Tensor) -> Tensor:
        """The first map is linear, so it runs once a fencepost instead of once a span."""
        return nn.functional.linear(fenceposts, self.hidden.weight).float()

    def forward(self, projected: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        """[spans, categories], without the empty category, whose score is 0."""
        spans = projected.index_select(0, ends) - projected.index_select(0, starts)
        return self.output(self.norm(spans + self.hidden.bias).relu()).float()


class Roles(nn.Module):
    """Each row as a dependent and as a head, with a 1 appended for the biaffine's linear terms."""

    def __init__(self, width: int, hidden: int, settings: ChartSettings) -> None:
        super().__init__()
        self.both = nn.Linear(width, 2 * hidden)
        self.dropout = SentenceDropout(settings.dropout)

    def forward(self, rows: Tensor, layout: RowLayout) -> tuple[Tensor, ...]:
        both = self.dropout(self.both(rows).relu(), layout).unflatten(1, (2, -1))
        return nn.functional.pad(both, (0, 1), value=1.0).unbind(1)


class ArcScorer(nn.Module):
    def __init__(self, width: int, settings: ChartSettings) -> None:
        super().__init__()
        self.roles = Roles(width, settings.arc_hidden, settings)
        self.weight = nn.Parameter(torch.zeros(settings.arc_hidden + 1, settings.arc_hidden + 1))

    def forward(self, rows: Tensor, layout: RowLayout) -> Tensor:
        """[words, longest + 1]: each word's logits for its head, with 0 the root."""
        dependents, heads = self.roles(rows, layout)
        dependents = nn.functional.linear(dependents, self.weight)
        with torch.autocast(rows.device.type, enabled=False):  # close logits would tie in bf16
            logits = layout.pad(dependents.float()) @ layout.pad(heads.float())[:, :-1].mT
        logits = layout.unpad(logits).index_select(0, layout.word_rows)
        last = layout.words[layout.sentence[layout.word_rows], None]
        return logits.masked_fill(torch.arange(logits.shape[1]).to(last) > last, -torch.inf)


class RelationScorer(nn.Module):
    def __init__(self, width: int, relations: int, settings: ChartSettings) -> None:
        super().__init__()
        size = settings.relation_hidden + 1
        self.sees_head = not settings.as_released
        self.roles = Roles(width, settings.relation_hidden, settings)
        self.weight = nn.Parameter(torch.zeros(relations, size, size))  # [r, head, dependent]

    def forward(self, rows: Tensor, layout: RowLayout, heads: Tensor) -> Tensor:
        """[words, relations], given each word's head."""
        as_dependent, as_head = self.roles(rows, layout)
        words = layout.word_rows
        head_rows = layout.first_row[layout.sentence[words]] + heads if self.sees_head else words
        mapped = nn.functional.linear(
            as_dependent.index_select(0, words), self.weight.flatten(0, 1)
        )
        mapped = mapped.unflatten(1, self.weight.shape[:2])
        return (mapped * as_head.index_select(0, head_rows)[:, None]).sum(-1).float()
