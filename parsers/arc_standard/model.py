"""The trainable parser: tagger, transitions and classifier together.

One departure from Chen and Manning: a word's vector is computed from the tagger's state at that
word (as in Zhang and Weiss, 2016), which does the work of their pretrained word vectors.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.parsers.arc_standard.classifier import ActionScorer
from rel.parsers.arc_standard.tagger import Tagger, spelling_features
from rel.parsers.arc_standard.transitions import (
    Configurations,
    Derivation,
    Integers,
    Machine,
    derive,
    projectivise,
)
from rel.parsers.batches import token_batches
from rel.parsers.conllu import known_tags
from rel.parsers.tree import Tree

ANY_LABEL = "dep"  # for a label that training never saw, and for a second root
WORDS_AT_ONCE = 4_096  # padding included


@dataclass(frozen=True, slots=True)
class ArcStandardSettings:
    min_count: int = 3  # of a spelling feature in the training trees
    spelling_size: int = 80
    tagger_size: int = 128  # in each direction
    tagger_layers: int = 2
    word_size: int = 48
    symbol_size: int = 12  # of a tag or label
    hidden_size: int = 200
    dropout: float = 0.3


@dataclass(frozen=True, slots=True)
class OracleSentence:
    features: Integers  # [n, 8]
    tags: Integers  # [n]
    derivation: Derivation

    def __len__(self) -> int:
        return len(self.tags)


def collect_vocabularies(trees: Sequence[Tree], settings: ArcStandardSettings) -> dict[str, Any]:
    features: Counter[str] = Counter()
    for word, count in Counter(word for tree in trees for word in tree.words).items():
        features.update(dict.fromkeys(spelling_features(word), count))
    arcs = [arc for tree in trees for arc in zip(tree.heads, tree.deprels, strict=True)]
    return {
        "features": sorted(name for name, count in features.items() if count >= settings.min_count),
        "tags": sorted({tag for tree in trees for tag in _tags(tree)}),
        "labels": sorted({label for head, label in arcs if head} | {ANY_LABEL}),
        "root_label": Counter(label for head, label in arcs if not head).most_common(1)[0][0],
    }


class ArcStandard(nn.Module):
    def __init__(self, vocabularies: dict[str, Any], settings: ArcStandardSettings) -> None:
        super().__init__()
        self.vocabularies, self.settings = vocabularies, settings
        self.feature_ids = {name: i for i, name in enumerate(vocabularies["features"], 1)}
        tags, labels = len(vocabularies["tags"]), len(vocabularies["labels"])
        self.tagger = Tagger(
            len(self.feature_ids),
            tags,
            settings.spelling_size,
            settings.tagger_size,
            settings.tagger_layers,
            settings.dropout,
        )
        self.word_vector = nn.Linear(2 * settings.tagger_size, settings.word_size)
        self.classifier = ActionScorer(
            tags, labels, settings.word_size, settings.symbol_size, settings.hidden_size
        )

    @classmethod
    def from_trees(cls, trees: Sequence[Tree], settings: ArcStandardSettings) -> "ArcStandard":
        return cls(collect_vocabularies(trees, settings), settings)

    def prepare(self, trees: Sequence[Tree]) -> list[OracleSentence]:
        """The oracle's steps for each tree, once crossing arcs are lifted."""
        tag_ids = {tag: i for i, tag in enumerate(self.vocabularies["tags"])}
        label_ids = {label: i for i, label in enumerate(self.vocabularies["labels"], 1)}
        labels = [[label_ids.get(d, label_ids[ANY_LABEL]) for d in tree.deprels] for tree in trees]
        derivations = derive([projectivise(tree.heads) for tree in trees], labels)
        features = self._features(word for tree in trees for word in tree.words)
        ends = list(accumulate(len(tree.words) for tree in trees))
        return [
            OracleSentence(
                spelt, np.array([tag_ids.get(tag, -1) for tag in _tags(tree)]), derivation
            )
            for tree, spelt, derivation in zip(
                trees, np.split(features, ends[:-1]), derivations, strict=True
            )
        ]

    def loss(self, items: Sequence[OracleSentence]) -> Tensor:
        """The cross-entropy of every tag and action, summed."""
        lengths = [len(item) for item in items]
        features = np.concatenate([item.features for item in items])
        vectors, tags, tag_scores = self._read(features, lengths)
        steps = [item.derivation.configurations for item in items]
        seen = Configurations(*map(np.concatenate, zip(*steps, strict=True)))
        offsets = np.repeat(np.cumsum(lengths) - lengths, [len(part.words) for part in steps])
        seen = seen._replace(words=np.where(seen.words, seen.words + offsets[:, None], 0))
        scores = self.classifier(vectors, tags, seen)
        actions = self._tensor(np.concatenate([item.derivation.actions for item in items]))
        gold_tags = self._tensor(np.concatenate([item.tags for item in items]))
        tagging = F.cross_entropy(tag_scores.float(), gold_tags, ignore_index=-1, reduction="sum")
        return tagging + F.cross_entropy(scores, actions, reduction="sum")

    @torch.inference_mode()
    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """One projective tree with one root for each sentence. Call `eval` first."""
        table = self.classifier.precompute()
        trees = [Tree([], [], [])] * len(sentences)
        for batch in _batches([len(words) for words in sentences]):
            parsed = self._parse_batch([sentences[index] for index in batch], table)
            for index, tree in zip(batch, parsed, strict=True):
                trees[index] = tree
        return trees

    def _parse_batch(self, sentences: Sequence[Sequence[str]], table: Tensor) -> Iterator[Tree]:
        lengths = [len(words) for words in sentences]
        vectors, tags, _ = self._read(self._features(chain.from_iterable(sentences)), lengths)
        machine = Machine(lengths)
        for rows in machine.steps():
            scores = self.classifier(vectors, tags, machine.configurations(rows), table)
            machine.apply(rows, scores.cpu().numpy().argmax(1))

        label_names = [self.vocabularies["root_label"], *self.vocabularies["labels"]]
        deprels = [label_names[label] for label in machine.labels[1:].tolist()]
        tag_names = [name.split("\t") for name in self.vocabularies["tags"]]
        xpos, upos = zip(*(tag_names[tag - 1] for tag in tags[1:].tolist()), strict=True)
        heads = machine.heads[1:].tolist()
        for words, end in zip(sentences, accumulate(lengths), strict=True):
            start = end - len(words)
            own_heads = [head and head - start for head in heads[start:end]]
            own_tags = known_tags(xpos[start:end]), known_tags(upos[start:end])
            yield Tree(list(words), own_heads, deprels[start:end], *own_tags)

    def _read(self, features: Integers, lengths: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
        """Each word's vector and predicted tag, after those of the absent word; and tag scores.

        Training too sees predicted tags, so that the classifier learns how far to trust them.
        """
        states, tag_scores = self.tagger(self._tensor(features), lengths)
        vectors = F.pad(self.word_vector(states), (0, 0, 1, 0))
        return vectors, F.pad(tag_scores.argmax(1) + 1, (1, 0)), tag_scores

    def _features(self, words: Iterable[str]) -> Integers:
        distinct: dict[str, int] = {}
        rows = [distinct.setdefault(word, len(distinct)) for word in words]
        ids = [[self.feature_ids.get(name, 0) for name in spelling_features(w)] for w in distinct]
        return np.array(ids, dtype=np.int64)[rows]

    def _tensor(self, array: Integers) -> Tensor:
        return torch.from_numpy(array).to(self.word_vector.weight.device)


def _tags(tree: Tree) -> list[str]:
    """XPOS and UPOS are predicted as one tag, so that they never contradict each other."""
    absent = ["_"] * len(tree.words)
    return [f"{x}\t{u}" for x, u in zip(tree.xpos or absent, tree.upos or absent, strict=True)]


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Indices of the sentences that have words, in groups of like length."""
    order = sorted(filter(lengths.__getitem__, range(len(lengths))), key=lambda i: -lengths[i])
    return token_batches(order, lengths.__getitem__, WORDS_AT_ONCE, padded=True)
