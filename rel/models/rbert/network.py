"""R-BERT with the shortest dependency path (Karaevli 2022, section 4.5)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rel.encoders import Encoder, Subwords, empty_encoder, folder_subwords, load_encoder
from rel.encoders.fixed_grid import FixedGrid
from rel.example import Example
from rel.models.rbert import RBertSettings
from rel.models.rbert.head import EncoderClassifier
from rel.models.rbert.marking import Marked, Marker, Pieces, stand_ins
from rel.parsers.batches import token_batches
from rel.weights.architecture import Architecture

MARKERS = (" @", " @", " #", " #")  # the signs that the four start as, except in the thesis


class RBert(EncoderClassifier):
    def __init__(
        self,
        encoder: Encoder,
        subwords: Subwords,
        settings: RBertSettings,
        labels: int,
        signs: dict[str, str],
    ) -> None:
        """With plain markers, the last four rows of the encoder's embeddings are theirs."""
        shape, path = encoder.shape, None if settings.parser == "none" else settings.path
        super().__init__(encoder, subwords, labels, has_path=bool(path))
        marker_ids = range(shape.vocabulary)[-len(MARKERS) :] if settings.markers == "plain" else []
        self.marker = Marker(subwords, settings.markers, marker_ids, path, shape.max_pieces, signs)
        self.cuda_graphs = settings.cuda_graphs

    @classmethod
    def create(
        cls, settings: RBertSettings, train: Sequence[Example], labels: Sequence[str]
    ) -> "RBert":
        encoder, subwords = load_encoder(settings.plm)
        subwords.warn_of_unknown([example.text for example in train])
        if settings.markers == "plain":
            fresh = settings.recipe == "thesis" and not settings.frozen_layers
            signs = [] if fresh else subwords.split(MARKERS)
            encoder.add_words(len(MARKERS), like=[pieces[-1] for pieces in signs])
        encoder.gradient_checkpointing = settings.gradient_checkpointing
        return cls(encoder, subwords, settings, len(labels), stand_ins(subwords))

    @classmethod
    def restore(
        cls, settings: RBertSettings, labels: int, description: dict[str, Any], folder: Path
    ) -> "RBert":
        signs = description.get("signs", {})  # a run that recorded none was trained without
        shape = Architecture(**{name: v for name, v in description.items() if name != "signs"})
        encoder = empty_encoder(shape)
        encoder.gradient_checkpointing = settings.gradient_checkpointing
        return cls(encoder, folder_subwords(folder), settings, labels, signs)

    def describe(self, folder: Path) -> dict[str, Any]:
        return super().describe(folder) | {"signs": self.marker.signs}

    def encode(self, examples: Sequence[Example]) -> list[Marked]:
        return self.marker.mark(examples)

    def forward(self, inputs: Sequence[Marked]) -> Tensor:
        """Encode each distinct sentence and path once, in one pass, and only the rows to read."""
        sequences = _distinct_sequences(inputs)
        packed = self.encoder.pack(sequences)
        bags = self._bags(inputs, dict(zip(sequences, packed.starts, strict=True)))
        rows, members = torch.tensor(list(chain.from_iterable(bags))).unique(return_inverse=True)
        offsets = self.indices([0, *accumulate(map(len, bags[:-1]))])
        states = self.encoder(packed, self.indices(rows)).float()
        means = F.embedding_bag(self.indices(members), states, offsets, mode="mean")
        return self._classify(means.unflatten(0, (len(inputs), -1)))

    def collate(self, items: Sequence[tuple[Marked, int]]) -> tuple[Tensor, ...]:
        """The arguments of `collated_loss`, which is `loss` in few shapes and with no host work."""
        inputs, labels = zip(*items, strict=True)
        sequences = _distinct_sequences(inputs)
        grid, starts = FixedGrid.of(sequences, most=2 * len(inputs))
        bags = self._bags(inputs, dict(zip(sequences, starts, strict=True)))
        shares = np.zeros((len(bags), grid.ids.numel()), np.float32)
        for row, bag in zip(shares, bags, strict=True):
            row[bag] = 1 / len(bag)
        return torch.tensor(labels), torch.from_numpy(shares), *grid

    def collated_loss(self, labels: Tensor, shares: Tensor, *grid: Tensor) -> Tensor:
        states = self.encoder(self.encoder.with_segments(FixedGrid(*grid).packed()))
        with torch.autocast(states.device.type, enabled=False):
            means = shares @ states.float()
        return self.cross_entropy(self._classify(means.unflatten(0, (len(labels), -1))), labels)

    def _bags(self, inputs: Sequence[Marked], start: dict[Pieces, int]) -> list[list[int]]:
        """For each input: the sentence, e1, e2 and any path, each as rows of the pass."""

        def summary_row(sequence: Pieces) -> int:
            return start[sequence] + (len(sequence) - 1 if self.marker.subwords.cls_last else 0)

        bags = []
        for x in inputs:
            first = start[x.sentence]
            bags.append([summary_row(x.sentence)])
            bags += ([first + at for at in bag] for bag in (x.e1, x.e2, x.pooled) if bag)
            if x.path:
                bags.append([summary_row(x.path)])
        return bags

    def _classify(self, means: Tensor) -> Tensor:
        return self.head(means, path_is_sequence=self.marker.path in ("words", "labelled"))

    def shared_passes(self, items: Sequence[tuple[Marked, int]]) -> list[list[int]] | None:
        if self.marker.markers != "none":
            return None
        by_sentence = defaultdict(list)
        for index, (x, _) in enumerate(items):
            by_sentence[x.sentence].append(index)
        return list(by_sentence.values())

    def batches(self, inputs: Sequence[Marked]) -> Iterator[list[int]]:
        keys = [(len(x.sentence), x.sentence) for x in inputs]
        order = sorted(range(len(inputs)), key=keys.__getitem__)
        pieces, previous = {}, None
        for index in order:  # a sentence that is read again costs nothing
            x = inputs[index]
            pieces[index] = len(x.path) + (0 if x.sentence == previous else len(x.sentence))
            previous = x.sentence
        return token_batches(order, pieces.__getitem__, self.batch_pieces)


def _distinct_sequences(inputs: Sequence[Marked]) -> list[Pieces]:
    return list(dict.fromkeys(s for x in inputs for s in (x.sentence, x.path) if s))
