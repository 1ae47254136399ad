"""The pruned path: the lower layers read a sentence once, and the upper ones only a pair's path.

Shapes: B pairs, K kept pieces in all, H width.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.allocator import reused_memory
from rel.encoders import Encoder, Subwords, empty_encoder, folder_subwords, load_encoder
from rel.example import Example
from rel.models.rbert import RBertSettings
from rel.models.rbert.head import EncoderClassifier
from rel.models.rbert.marking import Pieces
from rel.models.rbert.pruning import Pruned, Reading, prune
from rel.parsers.batches import token_batches
from rel.runtime import Runtime
from rel.weights.architecture import Architecture

MARK_SCALE = 0.3  # of the entities' vectors at the start, where a state's entries are about 1
REMEMBERED_BYTES = 2 * 10**9  # for the frozen layers' output, which is the same in every epoch
Wanted = tuple[Pieces, Sequence[int]]  # a sentence, and places in it


class PrunedRBert(EncoderClassifier):
    def __init__(
        self, encoder: Encoder, subwords: Subwords, labels: int, lower: int, types: Sequence[str]
    ) -> None:
        # A pair's two orders share one pass, so each order has logits of its own too.
        super().__init__(encoder, subwords, 3 * labels, has_path=True)
        self.lower, self.types = lower, {kind: row for row, kind in enumerate(types, 2)}
        # In place of markers: a vector for the first entity, one for the second, one for each type.
        self.marks = nn.Parameter(MARK_SCALE * torch.randn(2 + len(types), encoder.shape.width))
        self.remembered: dict[Pieces, Tensor] = {}  # the lower layers' output, by sentence

    @classmethod
    def create(
        cls, settings: RBertSettings, train: Sequence[Example], labels: Sequence[str]
    ) -> Self:
        encoder, subwords = load_encoder(settings.plm)
        subwords.warn_of_unknown([example.text for example in train])
        encoder.gradient_checkpointing = settings.gradient_checkpointing
        types = sorted({entity.type for x in train for entity in (x.e1, x.e2) if entity.type})
        return cls(encoder, subwords, len(labels), settings.lower_layers_of(encoder.shape), types)

    @classmethod
    def restore(
        cls, settings: RBertSettings, labels: int, description: dict[str, Any], folder: Path
    ) -> Self:
        encoder = empty_encoder(Architecture(**description["encoder"]))
        encoder.gradient_checkpointing = settings.gradient_checkpointing
        return cls(
            encoder, folder_subwords(folder), labels, description["lower"], description["types"]
        )

    @classmethod
    def extended(cls, description: dict[str, Any], types: Sequence[str]) -> dict[str, Any]:
        return description | {"types": list(dict.fromkeys([*description["types"], *types]))}

    def describe(self, folder: Path) -> dict[str, Any]:
        return {"encoder": super().describe(folder), "lower": self.lower, "types": list(self.types)}

    def encode(self, examples: Sequence[Example]) -> list[Pruned]:
        return prune(examples, self.subwords, self.encoder.shape.max_pieces)

    def forward(self, inputs: Sequence[Pruned]) -> Tensor:
        readings = list(dict.fromkeys(x.reading for x in inputs))
        packed = self.encoder.pack([reading.kept for reading in readings])
        reach = max(len(reading.sentence) for reading in readings)
        packed = replace(packed, positions=packed.ids, reach=reach)  # as in their sentences
        starts = dict(zip(readings, packed.starts, strict=True))
        states = self.kept_states([(r.sentence, r.kept) for r in readings])  # [K, H]
        states = self.encoder.run(
            self._marked(states, starts), packed, slice(self.lower, None)
        ).float()
        bags = [bag for x in inputs for bag in self._bags(x, starts[x.reading])]
        members = self.indices(list(chain.from_iterable(bags)))
        offsets = self.indices([0, *accumulate(map(len, bags[:-1]))])
        means = F.embedding_bag(members, states, offsets, mode="mean")
        logits = self.head(means.unflatten(0, (len(inputs), 4)))  # [B, 3 × labels]
        common, forwards, backwards = logits.unflatten(1, (-1, 3)).unbind(2)
        is_reversed = self.indices([x.is_reversed for x in inputs]).bool()
        return common + torch.where(is_reversed[:, None], backwards, forwards)

    def kept_states(self, wanted: Sequence[Wanted]) -> Tensor:
        """[K, H], some rows of each sentence as the lower layers leave them."""
        fresh = [one for one in wanted if one[0] not in self.remembered]
        found = iter(self._lower_pass(fresh) if fresh else ())
        counts = [len(kept) for _, kept in wanted]
        places = self.indices([at for _, kept in wanted for at in kept]).split(counts)
        return torch.cat(
            [
                self.remembered[sentence].index_select(0, rows)
                if sentence in self.remembered
                else next(found)
                for (sentence, _), rows in zip(wanted, places, strict=True)
            ]
        )

    def _lower_pass(self, wanted: Sequence[Wanted]) -> Sequence[Tensor]:
        """Some rows of each sentence. A sentence is read once, however often it is listed."""
        sentences = list(dict.fromkeys(sentence for sentence, _ in wanted))
        packed = self.encoder.pack(sentences)
        start = dict(zip(sentences, packed.starts, strict=True))
        places = [start[sentence] + at for sentence, kept in wanted for at in kept]
        rows, members = torch.tensor(places).unique(return_inverse=True)
        rows, members = self.indices(rows), self.indices(members)
        states = self.encoder.run(self.encoder.embed(packed), packed, slice(self.lower), rows)
        return states.index_select(0, members).split([len(kept) for _, kept in wanted])

    def _marked(self, states: Tensor, starts: dict[Reading, int]) -> Tensor:
        marked = []  # a row, and the vector that is added to it
        for reading, start in starts.items():
            for role, (span, kind) in enumerate(
                zip((reading.first, reading.second), reading.types, strict=True)
            ):
                marks = (role, self.types[kind]) if kind in self.types else (role,)
                marked += [(start + at, mark) for at in span for mark in marks]
        rows, vectors = self.indices(marked).unbind(1)
        return states.float().index_add(0, rows, self.marks.index_select(0, vectors))

    def _bags(self, x: Pruned, start: int) -> list[range]:
        """The rows of the summary piece, of e1, of e2, and of all the kept words."""
        _, kept, first, second, _ = x.reading
        count = len(kept)
        if self.subwords.cls_last:
            summary, words = range(count - 1, count), range(count - 2)
        else:
            summary, words = range(1), range(1, count - 1)
        e1, e2 = (second, first) if x.is_reversed else (first, second)
        return [range(start + bag.start, start + bag.stop) for bag in (summary, e1, e2, words)]

    def prepare_epochs(
        self, items: Sequence[Any], validated: Sequence[Pruned], runtime: Runtime
    ) -> None:
        """In fixed batches, so that a resumed run finds the same digits."""
        named = self.encoder.named_parameters()
        if any(p.requires_grad for name, p in named if self.encoder.depth_of(name) <= self.lower):
            return
        room = REMEMBERED_BYTES // (4 * self.encoder.shape.width)  # rows
        sentences = sorted(
            self.sentences_read(items) | {x.reading.sentence for x in validated},
            key=lambda s: (len(s), s),
        )
        fitting = bisect_right(list(accumulate(map(len, sentences))), room)
        self.to(runtime.device).eval()
        with torch.no_grad(), runtime.autocast(), reused_memory():
            self.remember(sentences[:fitting])

    def sentences_read(self, items: Sequence[Any]) -> set[tuple[int, ...]]:
        return {x.reading.sentence for x, _ in items}

    def remember(self, sentences: Sequence[Pieces]) -> None:
        for batch in token_batches(sentences, len, self.batch_pieces):
            states = self._lower_pass([(sentence, range(len(sentence))) for sentence in batch])
            self.remembered.update(zip(batch, states, strict=True))

    def shared_passes(self, items: Sequence[Any]) -> list[list[int]] | None:
        """A pair's two orders; or a sentence's pairs, if its lower pass must be made each time."""
        groups = defaultdict(list)
        for index, ((reading, _), _) in enumerate(items):
            shared = reading if reading.sentence in self.remembered else reading.sentence
            groups[shared].append(index)
        return list(groups.values())

    def batches(self, inputs: Sequence[Pruned]) -> Iterator[list[int]]:
        keys = [(len(r.sentence), r.sentence, r.kept, r.first.start) for r, _ in inputs]
        order = sorted(range(len(inputs)), key=keys.__getitem__)
        pieces: dict[int, int] = {}
        previous: Reading | None = None
        for index in order:  # what was read for the pair before costs nothing
            reading = inputs[index].reading
            is_same_sentence = previous and previous.sentence == reading.sentence
            cost = len(reading.kept if is_same_sentence else reading.sentence)
            pieces[index], previous = 0 if reading == previous else cost, reading
        return token_batches(order, pieces.__getitem__, self.batch_pieces)

    def freeze(self, runtime: Runtime) -> None:
        self.remembered = {}
        super().freeze(runtime)
