"""A small BiLSTM tagger that reads words by their spelling, so that none is wholly unknown."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.parsers.tokeniser import plain_spelling

LONG_RUNS = re.compile(r"(.)\1{2,}")
DIGITS = re.compile(r"\d")


def spelling_features(word: str) -> list[str]:
    """The word, its shape, two prefixes and four suffixes."""
    word = plain_spelling(word).replace("’", "'")
    lower = DIGITS.sub("0", word.lower())
    shape = "".join("X" if c.isupper() else "x" if c.isalpha() else c for c in word[:20])
    shape = LONG_RUNS.sub(r"\1\1", DIGITS.sub("0", shape))
    prefixes = [f"p{size} {lower[:size]}" for size in (2, 4)]
    suffixes = [f"s{size} {lower[-size:]}" for size in (1, 2, 3, 4)]
    return [f"w {lower}", f"x {shape}", *prefixes, *suffixes]


class Tagger(nn.Module):
    def __init__(
        self, features: int, tags: int, input_size: int, size: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.embedding = nn.Embedding(features + 1, input_size, padding_idx=0)
        with torch.no_grad():
            self.embedding.weight *= 0.05  # small, so that what is learnt soon outweighs it
        self.norm = nn.LayerNorm(input_size)
        # An LSTM for each direction: the bidirectional one would read the padding, and packed
        # sequences are several times slower on a CPU.
        inputs = [input_size] + [2 * size] * (layers - 1)
        self.rightward = nn.ModuleList(nn.LSTM(width, size) for width in inputs)
        self.leftward = nn.ModuleList(nn.LSTM(width, size) for width in inputs)
        self.output = nn.Linear(2 * size, tags)

    def forward(self, features: Tensor, lengths: Sequence[int]) -> tuple[Tensor, Tensor]:
        """From the features [N, 8] of all words in a row: states [N, 2 size] and tag scores."""
        if self.training:
            features = features * (
                torch.rand(features.shape, device=features.device) > self.dropout
            )
        states = self.norm(self.embedding(features).sum(1))
        counts = torch.tensor(lengths, device=features.device)
        sentence = torch.repeat_interleave(counts)
        position = torch.arange(len(features), device=features.device)
        position = position - (counts.cumsum(0) - counts)[sentence]
        cells = [  # where each word lies in a flattened [T, B] grid, for each direction
            time * len(lengths) + sentence for time in (position, counts[sentence] - 1 - position)
        ]
        for layer in zip(self.rightward, self.leftward, strict=True):
            halves = []
            for lstm, cell in zip(layer, cells, strict=True):
                grid = states.new_zeros(max(lengths) * len(lengths), states.shape[1])
                grid = grid.index_copy(0, cell, states).unflatten(0, (-1, len(lengths)))
                halves.append(lstm(grid)[0].flatten(0, 1).index_select(0, cell))
            states = F.dropout(torch.cat(halves, 1), self.dropout, self.training)
        return states, self.output(states)
