"""Chen and Manning's network: 48 embedded features, one hidden layer, the cube activation."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.parsers.arc_standard.transitions import CHILD_POSITIONS, POSITIONS, SHIFT, Configurations


class ActionScorer(nn.Module):
    """Tags and labels count from 1; 0 stands for an absent word."""

    def __init__(self, tags: int, labels: int, word_size: int, symbol_size: int, size: int) -> None:
        super().__init__()
        self.first_label = tags + 1
        self.symbols = nn.Embedding(tags + labels + 2, symbol_size)  # the tags, then the labels
        nn.init.normal_(self.symbols.weight, std=0.3)
        self.from_words = nn.Linear(POSITIONS * word_size, size)
        self.from_symbols = nn.Linear((POSITIONS + CHILD_POSITIONS) * symbol_size, size, bias=False)
        self.output = nn.Linear(size, 2 * labels + 1, bias=False)

    def precompute(self) -> Tensor:
        """What each tag or label adds to the hidden layer from each slot: [30, symbols, size]."""
        by_slot = self.from_symbols.weight.unflatten(1, (-1, self.symbols.embedding_dim))
        return (self.symbols.weight @ by_slot.permute(1, 2, 0)).contiguous()

    def forward(
        self, vectors: Tensor, tags: Tensor, seen: Configurations, table: Tensor | None = None
    ) -> Tensor:
        """Scores [C, actions], illegal ones at -inf, given each word's vector and tag.

        With a precomputed `table`, 30 of the 48 products become look-ups.
        """
        words, labels, can_shift = (torch.from_numpy(part).to(tags.device) for part in seen)
        symbols = torch.cat([tags[words], labels + self.first_label], 1)  # [C, 30]
        hidden = self.from_words(_concatenated(vectors, words))
        if table is None:
            embedded = _concatenated(self.symbols.weight, symbols)
            hidden = hidden + self.from_symbols(embedded)
        else:
            slots = torch.arange(len(table), device=tags.device) * table.shape[1]
            hidden = hidden + F.embedding_bag(symbols + slots, table.flatten(0, 1), mode="sum")
        scores = self.output(hidden**3).float()
        is_shift = torch.arange(scores.shape[1], device=tags.device) == SHIFT
        legal = torch.where(is_shift, can_shift[:, None], words[:, 1:2] > 0)  # an arc needs an s2
        return scores.masked_fill(~legal, -torch.inf)


def _concatenated(vectors: Tensor, ids: Tensor) -> Tensor:
    """[C, slots * width]. The gradient of index_select is much faster than that of indexing."""
    return vectors.index_select(0, ids.flatten()).unflatten(0, ids.shape).flatten(1)
