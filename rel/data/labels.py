"""A model's labels, and how they deal with the order of a pair in its sentence."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rel.data.datasets import Dataset
from rel.data.direction import carries_direction, flipped, in_text_order, is_reversed
from rel.data.pairs import TypePairs
from rel.example import Example
from rel.weights.errors import UserError


@dataclass(frozen=True)
class Answer:
    label: str | None  # None: no label applies, and there is no negative class to say so
    probability: float | None  # None: the model has no class for this answer
    probabilities: dict[str, float]

    def above(self, threshold: float, negative: str | None) -> "Answer":
        """This answer if it is sure enough, and otherwise that there is no relation."""
        if self.probability is None or self.probability >= threshold:
            return self
        return Answer(negative, self.probabilities.get(negative or ""), self.probabilities)


@dataclass(frozen=True)
class Labels:
    names: Sequence[str]  # in the order of the logits
    negative: str | None
    directed: bool  # whether labels carry the direction (SemEval), or arguments do (TACRED)
    e1_first: Sequence[str]  # the labels seen in training with e1 before e2
    e2_first: Sequence[str]
    types: Sequence[Sequence[str]] | None  # the pairs of entity types that held a relation

    @classmethod
    def of(cls, dataset: Dataset) -> "Labels":
        directed = carries_direction(str(example.label) for example in dataset.train)
        train = [in_text_order(example) if directed else example for example in dataset.train]
        e1_first = {str(example.label) for example in train if not is_reversed(example)}
        e2_first = {str(example.label) for example in train if is_reversed(example)}
        types = sorted(dataset.type_pairs) if dataset.type_pairs else None
        names = sorted(e1_first | e2_first)
        return cls(names, dataset.negative, directed, sorted(e1_first), sorted(e2_first), types)

    @cached_property
    def type_pairs(self) -> TypePairs | None:
        return frozenset((first, second) for first, second in self.types) if self.types else None

    @property
    def answerable(self) -> list[str]:
        """Every label that an answer can have."""
        return sorted({*self.names, *map(flipped, self.names)})

    def as_read(self, examples: Sequence[Example]) -> list[Example]:
        """A model whose labels carry the direction reads every pair in text order."""
        return [in_text_order(example) if self.directed else example for example in examples]

    def check_gold(self, examples: Sequence[Example]) -> None:
        """Gold labels that the model cannot give count as missed, which the user should know."""
        unknown = [x for x in self.as_read(examples) if x.label not in self.names]
        if unknown:
            first, count = unknown[0], len(unknown)
            known = ", ".join(self.names)
            if count == len(examples):
                raise UserError(f"{first.where}: the model has none of these labels, only {known}")
            logging.getLogger("rel").warning(
                "%s: the model has no label %r; %d such example(s) will count as missed.",
                first.where, first.label, count,
            )  # fmt: skip

    def answer(self, example: Example, probabilities: Sequence[float]) -> Answer:
        """From the probabilities of the example as it was read, to its own e1 and e2."""
        if example.findable is False:
            return Answer(self.negative, None, {})
        scores = dict(zip(self.names, probabilities, strict=True))
        if self.directed:
            if is_reversed(example):
                scores = {flipped(label): score for label, score in scores.items()}
        else:
            seen = self.e2_first if is_reversed(example) else self.e1_first
            if not seen:
                return Answer(self.negative, None, {})
            # Nothing has taught the model that a label fails in an order it never met it in.
            for label in sorted(scores.keys() - seen - {self.negative}):
                if self.negative in scores:
                    scores[self.negative] += scores[label]
                scores[label] = 0.0
        best = max(scores, key=scores.__getitem__)
        return Answer(best, scores[best], scores)
