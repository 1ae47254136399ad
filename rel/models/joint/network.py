"""The joint model: the pruned one, whose upper layers also read each sentence whole for spans."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from rel.allocator import reused_memory
from rel.data.datasets import Dataset
from rel.example import Entity, Passage
from rel.models.joint.spans import SpanTyper, all_spans, chosen, nests
from rel.models.rbert import RBertSettings
from rel.models.rbert.pruned import PrunedRBert
from rel.models.rbert.pruning import Pruned, Window, windows_of
from rel.parsers.batches import token_batches
from rel.runtime import Runtime
from rel.weights.errors import UserError

MAX_SPAN_WORDS = 40


class Lesson(NamedTuple):
    """A sentence to train on."""

    windows: list[Window]  # one, unless it is over the encoder's limit
    entities: Sequence[Entity]
    pairs: list[tuple[Pruned, int]]


class JointModel(PrunedRBert):
    span_types: Sequence[str | None] = ()
    longest, nested = 0, False  # a span's most words, and whether one may lie in another

    def _add_spans(self, types: Sequence[str | None], longest: int, nested: bool) -> None:
        self.span_types, self.longest, self.nested = list(types), longest, nested
        self.spans = SpanTyper(self.encoder.shape.width, longest, len(types))
        self.is_frozen = False

    @classmethod
    def restore(
        cls, settings: RBertSettings, labels: int, description: dict[str, Any], folder: Path
    ) -> Self:
        model = super().restore(settings, labels, description, folder)
        model._add_spans(**description["spans"])
        return model

    def describe(self, folder: Path) -> dict[str, Any]:
        spans = {"types": self.span_types, "longest": self.longest, "nested": self.nested}
        return super().describe(folder) | {"spans": spans}

    def training_items(self, pairs: list[tuple[Any, int]], dataset: Dataset) -> list[Lesson]:
        """The span layer is made here, as its types and its reach follow from the sentences."""
        sentences = dataset.sentences["train"]
        windows = self._windows(sentences)
        lengths = [n for s, own in zip(sentences, windows, strict=True) for n in _lengths(s, own)]
        found = [length for length in lengths if 0 < length <= MAX_SPAN_WORDS]
        if not found:
            raise UserError("--model joint: no entity of the training data is a run of whole words")
        if missed := len(lengths) - len(found):
            logging.getLogger("rel").warning(
                "%d of the %d entities cannot be found, as they cut a word or a sentence, or are "
                "over %d words long.", missed, len(lengths), MAX_SPAN_WORDS,
            )  # fmt: skip
        types = sorted({e.type for s in sentences for e in s.entities or ()}, key=lambda t: t or "")
        self._add_spans(
            list(dict.fromkeys([*self.span_types, *types])),
            max(self.longest, *found),
            self.nested or any(nests(s.entities or ()) for s in sentences),
        )

        by_sentence = defaultdict(list)
        for example, item in zip(dataset.train, pairs, strict=True):
            by_sentence[example.where, example.offset].append(item)
        lessons = [
            Lesson(own, s.entities or (), by_sentence.pop((s.where, s.offset), []))
            for s, own in zip(sentences, windows, strict=True)
        ]
        return lessons + [Lesson([], (), rest) for rest in by_sentence.values()]

    def sentences_read(self, items: Sequence[Lesson]) -> set[tuple[int, ...]]:
        paired = super().sentences_read([pair for lesson in items for pair in lesson.pairs])
        return paired | {window.pieces for lesson in items for window in lesson.windows}

    def shared_passes(self, items: Sequence[Lesson]) -> None:
        """A sentence comes with all its pairs already."""

    def loss(self, items: Sequence[Any], weights: Tensor | None = None) -> Tensor:
        losses = []
        if pairs := [pair for lesson in items for pair in lesson.pairs]:
            losses.append(super().loss(pairs))
        if windows := [window for lesson in items for window in lesson.windows]:
            targets = [
                gold.get((window.words[start][0], window.words[end][1]), 0)
                for lesson in items
                for gold in [{e.span: 1 + self.span_types.index(e.type) for e in lesson.entities}]
                for window in lesson.windows
                for start, end in all_spans(len(window.words), self.longest)
            ]
            logits = self._span_logits(windows)
            losses.append(F.cross_entropy(logits, self.indices(targets), reduction="sum"))
        return torch.stack(losses).sum()

    def find_entities(self, sentences: Sequence[Passage], runtime: Runtime) -> list[list[Entity]]:
        windows = [(n, w) for n, own in enumerate(self._windows(sentences)) for w in own]
        windows.sort(key=lambda numbered: len(numbered[1].pieces))
        scored: list[list[tuple[float, Entity]]] = [[] for _ in sentences]
        with torch.inference_mode(), runtime.autocast(), reused_memory():
            if self.is_frozen:  # so that the pairs found here need no second lower pass
                self.remembered = {}
                self.remember(list(dict.fromkeys(window.pieces for _, window in windows)))
            for batch in token_batches(windows, lambda one: len(one[1].pieces), self.batch_pieces):
                best = self._span_logits([window for _, window in batch]).softmax(1).max(1)
                spans = [
                    (n, w, span) for n, w in batch for span in all_spans(len(w.words), self.longest)
                ]
                found = best.indices.nonzero().flatten()
                for at, kind, probability in zip(
                    found.tolist(),
                    best.indices[found].tolist(),
                    best.values[found].tolist(),
                    strict=True,
                ):
                    number, window, (start, end) = spans[at]
                    entity = Entity(
                        window.words[start][0], window.words[end][1], self.span_types[kind - 1]
                    )
                    scored[number].append((probability, entity))
        ranked = (sorted(own, key=lambda pair: -pair[0]) for own in scored)
        return [chosen((entity for _, entity in own), self.nested) for own in ranked]

    def freeze(self, runtime: Runtime) -> None:
        super().freeze(runtime)
        self.is_frozen = True

    def _windows(self, sentences: Sequence[Passage]) -> list[list[Window]]:
        return windows_of(sentences, self.subwords, self.encoder.shape.max_pieces)

    def _span_logits(self, windows: Sequence[Window]) -> Tensor:
        """[spans, 1 + types], in the order of the windows and of `all_spans`."""
        packed = self.encoder.pack([window.pieces for window in windows])
        states = self.kept_states([(w.pieces, range(len(w.pieces))) for w in windows])
        states = self.encoder.run(states, packed, slice(self.lower, None))
        ends: list[tuple[int, int]] = []  # each word's first and last row
        spans: list[tuple[int, int]] = []
        for start, window in zip(packed.starts, windows, strict=True):
            spans += [
                (len(ends) + a, len(ends) + b)
                for a, b in all_spans(len(window.words), self.longest)
            ]
            ends += [(start + places[0], start + places[-1]) for places in window.places]
        firsts, lasts = (states.index_select(0, rows) for rows in self.indices(ends).unbind(1))
        return self.spans(firsts, lasts, self.indices(spans))


def _lengths(sentence: Passage, windows: Sequence[Window]) -> list[int]:
    """Of each entity, in words; 0 if it is no run of whole words."""
    words = list(chain.from_iterable(window.words for window in windows))
    starts, ends = ({word[side]: at for at, word in enumerate(words)} for side in (0, 1))
    return [
        ends[e.end] - starts[e.start] + 1 if e.start in starts and e.end in ends else 0
        for e in sentence.entities or ()
    ]
