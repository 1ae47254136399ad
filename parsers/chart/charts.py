"""From the span scorer to charts, the hinge loss, and decoded trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rel.parsers.chart.brackets import Span
from rel.parsers.chart.decoders import Chart, cky, eisner, joint
from rel.parsers.chart.layers import RowLayout
from rel.parsers.chart.scorers import SpanScorer
from rel.parsers.chart.settings import JOINT_WORDS

SPANS_AT_ONCE = 4096  # bounds memory, and keeps the hidden layer in the cache
Labelled = dict[Span, int]  # the category's number, for each span that has one


@dataclass(frozen=True)
class SpanChart:
    """Each span's best category other than the empty one, and its score, at [i, j, sentence]."""

    scores: Chart
    categories: NDArray[np.int64]
    lengths: list[int]

    def labelled(self, sentence: int, spans: Sequence[Span]) -> Labelled:
        return {(i, j): int(self.categories[i, j, sentence]) for i, j in spans}

    def best_trees(self) -> list[Labelled]:
        """Plain CKY. A span of the tree takes its category if that pays; the whole one must."""
        trees = cky(np.maximum(self.scores, 0), self.lengths)
        return [
            self.labelled(s, [whole, *((i, j) for i, j in rest if self.scores[i, j, s] > 0)])
            for s, (whole, *rest) in enumerate(trees)
        ]


@torch.no_grad()
def span_chart(
    scorer: SpanScorer,
    projected: Tensor,
    layout: RowLayout,
    groups: Tensor,
    gold: Sequence[Mapping[Span, int]] = (),
) -> SpanChart:
    """Score every span. `groups` marks the categories barred to words and whole sentences.

    With `gold`, a score includes the category's Hamming cost less that of the empty category,
    and a sentence with no gold spans is skipped.
    """
    posts = torch.arange(max(layout.lengths) + 1, device=projected.device)
    last = layout.words * layout.words.new_tensor([bool(g) for g in gold] or [1])
    exists = (posts[:, None] < posts)[..., None] & (posts[:, None] <= last)
    scores, categories = projected.new_zeros(exists.shape), posts.new_zeros(exists.shape)
    truth = torch.full_like(categories, -1)
    if gold:
        s, i, j, category = _columns(gold, posts)
        truth[i, j, s] = category
    for cells in exists.nonzero().split(SPANS_AT_ONCE):
        i, j, s = cells.T
        found = scorer(projected, layout.first_row[s] + i, layout.first_row[s] + j)
        if gold:
            wanted = truth[i, j, s, None]
            is_right = wanted == torch.arange(len(groups), device=wanted.device)
            found += (wanted < 0).float() - is_right.float()
        ungrouped = (j - i == 1) | (j - i == last[s])
        found.masked_fill_(ungrouped[:, None] & groups, -torch.inf)
        scores[i, j, s], categories[i, j, s] = found.max(1)
    return SpanChart(scores.cpu().numpy(), categories.cpu().numpy(), layout.lengths)


def hinge_loss(
    scorer: SpanScorer,
    projected: Tensor,
    layout: RowLayout,
    groups: Tensor,
    gold: Sequence[Labelled],
) -> Tensor:
    """The best tree's score plus its Hamming cost, less the gold tree's score, summed.

    Only the spans where the two trees differ are scored again with gradients.
    """
    best = span_chart(scorer, projected, layout, groups, gold).best_trees()
    pairs = [(found if wanted else {}, wanted) for found, wanted in zip(best, gold, strict=True)]
    extra = [dict(found.items() - wanted.items()) for found, wanted in pairs]
    missed = [dict(wanted.items() - found.items()) for found, wanted in pairs]

    def total(trees: Sequence[Labelled]) -> Tensor:
        s, i, j, category = _columns(trees, layout.words)
        scores = scorer(projected, layout.first_row[s] + i, layout.first_row[s] + j)
        return scores.gather(1, category[:, None]).sum()

    cost = sum(len(a.keys() | b.keys()) for a, b in zip(extra, missed, strict=True))
    return total(extra) - total(missed) + cost


def arc_chart(logits: Tensor, layout: RowLayout) -> Chart:
    """[words, heads] to [dependent, head, sentence], with zeros past a sentence's end."""
    chart = logits.new_zeros(logits.shape[1] - 1, logits.shape[1], len(layout.lengths))
    word, sentence = layout.position[layout.word_rows] - 1, layout.sentence[layout.word_rows]
    chart[word, :, sentence] = logits.nan_to_num(neginf=0.0)
    return chart.cpu().numpy()


def decode_jointly(
    spans: SpanChart, arcs: Chart, span_weight: float
) -> list[tuple[list[int], Labelled]]:
    """Heads and phrases: together up to JOINT_WORDS, and each by its own decoder past that."""
    if max(spans.lengths) > JOINT_WORDS or not span_weight:
        return list(zip(eisner(arcs, spans.lengths), spans.best_trees(), strict=True))
    trees = joint(span_weight * spans.scores, (1 - span_weight) * arcs, spans.lengths)
    return [(heads, spans.labelled(s, phrases)) for s, (heads, phrases) in enumerate(trees)]


def _columns(trees: Sequence[Mapping[Span, int]], like: Tensor) -> Tensor:
    """[4, spans]: sentence, start, end and category."""
    cells = [(s, *span, label) for s, tree in enumerate(trees) for span, label in tree.items()]
    return like.new_tensor(cells).view(-1, 4).T
