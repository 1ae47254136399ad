"""Kim's two-channel CNN over the labelled path (Nooralahzadeh and Øvrelid 2018).

Shapes: B paths of T tokens in all, U of them distinct; D is a vector's width, and F the number of
feature maps of each filter size.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.encoders import folder_subwords
from rel.example import Example
from rel.models.classifier import Classifier
from rel.models.cnn import CnnSettings
from rel.models.cnn.static_vectors import Lookup, encoder_vectors, file_vectors
from rel.parsers.batches import token_batches
from rel.parsers.tokeniser import word_spans
from rel.paths import find_path
from rel.runtime import to_device

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "softplus": F.softplus,
    "identity": lambda values: values,
}
SYMBOL = "\t"  # starts an arrow or a label, which no word can do
BATCH_TOKENS = 4096  # for inference


class Token(NamedTuple):
    trained: int  # its row in the trained channel; 0, a row of zeros, if training never met it
    static: tuple[int, ...]  # the rows of the static channel that it is the mean of


class PathCnn(Classifier):
    static: Tensor
    class_weights: Tensor
    trains_quickly = True

    def __init__(
        self,
        settings: CnnSettings,
        labels: int,
        tokens: Sequence[str],
        static: Tensor,
        lookup: Lookup,
    ) -> None:
        """`static` ends in a random row for each of the `tokens` that is an arrow or a label."""
        super().__init__()
        self.settings, self.lookup = settings, lookup
        self.rows = {token: row for row, token in enumerate(tokens, 1)}
        symbols = [token for token in tokens if token.startswith(SYMBOL)]
        self.symbol_rows = dict(
            zip(symbols, range(len(static) - len(symbols), len(static)), strict=True)
        )
        self.sizes = [int(size) for size in settings.filters.split("-")]
        width, maps = static.shape[1], settings.feature_maps
        self.register_buffer("static", static)
        self.register_buffer("class_weights", torch.ones(labels))
        self.trained = None
        if settings.channels == 2:
            table = F.pad(torch.empty(len(tokens), width).uniform_(-0.25, 0.25), (0, 0, 1, 0))
            self.trained = nn.Embedding.from_pretrained(table, freeze=False, padding_idx=0)
        self.filters = nn.ParameterList(  # a matrix for each place in a window
            torch.empty(size * maps, width).uniform_(-0.01, 0.01) for size in self.sizes
        )
        self.bias = nn.Parameter(torch.zeros(len(self.sizes), maps))
        self.dropout = nn.Dropout(1 - settings.keep)
        self.classifier = nn.Linear(len(self.sizes) * maps, labels)

    @classmethod
    def create(
        cls, settings: CnnSettings, train: Sequence[Example], labels: Sequence[str]
    ) -> "PathCnn":
        found = {token for example in train for token in _tokens(example, settings.path)}
        tokens = sorted({token.lower() for token in found})
        if settings.embeddings:
            table, lookup = file_vectors(Path(settings.embeddings), found | set(tokens))
        else:
            table, lookup = encoder_vectors(settings.plm)
        symbols = torch.empty(sum(token.startswith(SYMBOL) for token in tokens), table.shape[1])
        model = cls(
            settings, len(labels), tokens, torch.cat([table, symbols.uniform_(-0.25, 0.25)]), lookup
        )
        counts = Counter(example.label for example in train)
        model.class_weights = torch.tensor(
            [len(train) / len(labels) / counts[label] for label in labels]
        )
        return model

    @classmethod
    def restore(
        cls, settings: CnnSettings, labels: int, description: dict[str, Any], folder: Path
    ) -> "PathCnn":
        words = {word: row for row, word in enumerate(description["words"])}
        subwords = None if words else folder_subwords(folder)
        static = torch.empty(description["static"])
        return cls(settings, labels, description["tokens"], static, Lookup(words, subwords))

    def describe(self, folder: Path) -> dict[str, Any]:
        if self.lookup.subwords:
            self.lookup.subwords.vocabulary.save(folder)
        return {
            "tokens": list(self.rows),
            "words": list(self.lookup.words),
            "static": self.static.shape,
        }

    def encode(self, examples: Sequence[Example]) -> list[list[Token]]:
        paths = [_tokens(example, self.settings.path) for example in examples]
        distinct = list(set(chain.from_iterable(paths)))
        tokens = {}
        for text, rows in zip(distinct, self.lookup.rows(distinct), strict=True):
            if text.startswith(SYMBOL):
                rows = [self.symbol_rows[text]] if text in self.symbol_rows else []
            tokens[text] = Token(self.rows.get(text.lower(), 0), tuple(rows))
        return [[tokens[text] for text in path] for path in paths]

    def forward(self, inputs: Sequence[Sequence[Token]]) -> Tensor:
        """A convolution, with each distinct token multiplied by the filters only once."""
        distinct = {Token(0, ()): 0}  # zeros, which pad each path so that a window may overhang it
        gap = [0] * (max(self.sizes) - 1)
        line = list(gap)  # all paths end to end, with a gap around each
        for path in inputs:
            line += [distinct.setdefault(token, len(distinct)) for token in path] + gap
        vectors = self._embed(list(distinct))  # [U, D]
        tokens, lengths = np.array(line), np.array([len(path) for path in inputs])
        starts = (lengths + len(gap)).cumsum() - lengths

        features = []
        for size, weight, bias in zip(self.sizes, self.filters, self.bias, strict=True):
            counts = lengths + size - 1  # of windows that touch each path
            offsets = counts.cumsum() - counts
            firsts = np.arange(counts.sum()) + (starts - size + 1 - offsets).repeat(counts)
            windows = tokens[firsts[:, None] + np.arange(size)] * size + np.arange(size)
            products = F.linear(vectors, weight).float().view(-1, len(bias))  # [U * size, F]
            features.append(
                self._pool(products, bias, self._tensor(windows), self._tensor(offsets))
            )
        with torch.autocast(vectors.device.type, enabled=False):
            return self.classifier(self.dropout(torch.cat(features, 1)))

    def _embed(self, tokens: list[Token]) -> Tensor:
        """Kim applies each filter to both channels and adds, which equals adding the channels."""
        rows = self._tensor([row for token in tokens for row in token.static])
        offsets = self._tensor([0, *accumulate(len(token.static) for token in tokens[:-1])])
        vectors = F.embedding_bag(rows, self.static, offsets, mode="mean")
        if self.trained:
            return vectors + self.trained(self._tensor([token.trained for token in tokens]))
        return vectors

    def _pool(self, products: Tensor, bias: Tensor, windows: Tensor, offsets: Tensor) -> Tensor:
        """[B, F]. `windows` [windows, size] are rows of `products`; `offsets` start each path's."""
        activation, every = (
            ACTIVATIONS[self.settings.activation],
            self._tensor(np.arange(len(windows))),
        )
        if self.settings.pooling == "avg":
            values = activation(F.embedding_bag(windows, products, mode="sum") + bias)
            return F.embedding_bag(every, values, offsets, mode="mean")
        if not _bags_give_argmax():
            values = F.embedding_bag(windows, products, mode="sum")
            return activation(F.embedding_bag(every, values, offsets, mode="max") + bias)
        # Every activation rises, so it can wait for the maximum; only that window has a gradient.
        with torch.no_grad():
            values = F.embedding_bag(windows, products, mode="sum")  # [windows, F]
            best = torch.embedding_bag(values, every, offsets, mode=2)[3]  # argmax, [B, F]
        winners = windows.T[:, best]  # [size, B, F]
        return activation(products.gather(0, winners.flatten(0, 1)).view_as(winners).sum(0) + bias)

    def _tensor(self, indices: Any) -> Tensor:
        return to_device(torch.as_tensor(indices, dtype=torch.long), self.static.device)

    def loss(self, items: Sequence[tuple[Any, int]], weights: Tensor | None = None) -> Tensor:
        return super().loss(items, self.class_weights)

    @torch.no_grad()
    def after_step(self) -> None:
        """Kim's constraint on the length of each class's weights."""
        self.classifier.weight.renorm_(2, 0, self.settings.max_norm)

    def batches(self, inputs: Sequence[Sequence[Token]]) -> Iterator[list[int]]:
        return token_batches(range(len(inputs)), lambda index: len(inputs[index]), BATCH_TOKENS)


def _tokens(example: Example, form: str | None) -> list[str]:
    """The path's words, arrows and labels; or, with no tree, the sentence's words."""
    if example.tree is None:
        return _words(example.text)
    tokens = []
    for text, is_word in find_path(example).steps():
        if is_word:
            tokens += _words(text)
        elif form == "labelled":
            tokens.append(SYMBOL + text.lower())
    return tokens


def _words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]


@cache
def _bags_give_argmax() -> bool:
    """torch does not document this output."""
    values, offsets = torch.tensor([[1.0, 4], [2, 3], [0, 0]]), torch.tensor([0, 2])
    try:
        best = torch.embedding_bag(values, torch.arange(3), offsets, mode=2)[3]
        return best.tolist() == [[1, 0], [2, 2]]
    except (AttributeError, IndexError, RuntimeError, TypeError):
        return False
