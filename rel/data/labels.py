"""A model's labels, and what training showed of the orders and the types that each can have."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rel.data.candidates import TypePairs
from rel.data.datasets import Dataset
from rel.data.direction import carries_direction, flipped, in_text_order, is_reversed
from rel.data.fields import folded
from rel.example import Example
from rel.scoring.negative import find_negative
from rel.weights.errors import UserError

log = logging.getLogger("rel")

# A label's types are settled if at most this share of its examples has types that no other has.
# That share estimates how many true relations the rule would lose (Good, 1953).
MAX_NOVEL_TYPES = 0.05
UNSEEN_ORDER = "no training example had e1 and e2 in this order"


@dataclass(frozen=True)
class Answer:
    label: str | None  # None: no label applies, and there is no negative class to say so
    probability: float | None  # the model's own for this label; None if a rule gave the label
    probabilities: dict[str, float]  # the model's own, whatever rule applied
    note: str | None = None  # the rule

    def above(self, threshold: float, negative: str | None) -> "Answer":
        """This answer if it is sure enough, and otherwise that there is no relation."""
        if self.probability is None or self.probability >= threshold:
            return self
        return replace(self, label=negative, probability=self.probabilities.get(negative or ""))


@dataclass(frozen=True)
class Labels:
    names: Sequence[str]  # in the order of the logits
    negative: str | None
    directed: bool  # whether labels carry the direction (SemEval), or arguments do (TACRED)
    e1_first: Sequence[str]  # the labels seen in training with e1 before e2
    e2_first: Sequence[str]
    types: Sequence[Sequence[str]] | None  # the pairs of entity types that held a relation
    symmetric: Sequence[str] = ()
    entity_types: Sequence[str] = ()  # all that training saw
    settled_types: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)  # by label

    @classmethod
    def of(cls, dataset: Dataset) -> "Labels":
        directed = carries_direction({str(example.label) for example in dataset.train})
        train = [in_text_order(example) if directed else example for example in dataset.train]
        e1_first = {str(example.label) for example in train if not is_reversed(example)}
        e2_first = {str(example.label) for example in train if is_reversed(example)}
        return cls(
            names=sorted(e1_first | e2_first),
            negative=dataset.negative,
            directed=directed,
            e1_first=sorted(e1_first),
            e2_first=sorted(e2_first),
            types=sorted(dataset.type_pairs) if dataset.type_pairs else None,
            symmetric=list(dataset.symmetric),
            entity_types=sorted({e.type for x in train for e in (x.e1, x.e2) if e.type}),
            settled_types=_settled_types(train, dataset, directed),
        )

    @cached_property
    def type_pairs(self) -> TypePairs | None:
        return frozenset((first, second) for first, second in self.types) if self.types else None

    @property
    def answerable(self) -> list[str]:
        """Every label that an answer can have."""
        return sorted({*self.names, *map(flipped, self.names)})

    def as_read(self, examples: Iterable[Example]) -> list[Example]:
        """Those that a model reads: in text order, if its labels carry the direction."""
        return [in_text_order(x) if self.directed else x for x in examples if not x.skipped]

    def respelt(self, examples: Sequence[Example]) -> list[Example]:
        """Gold that differs from a label only in case, or is another name for no relation."""
        own = {folded(name): name for name in self.answerable}
        renamed: dict[str | None, str] = {}
        for label in sorted({str(example.label) for example in examples} - {*self.answerable}):
            if name := own.get(folded(label)) or (find_negative([label]) and self.negative):
                log.warning("The label %r is read as the model's %r.", label, name)
                renamed[label] = name
        return [replace(x, label=renamed[x.label]) if x.label in renamed else x for x in examples]

    def check_gold(self, examples: Sequence[Example]) -> None:
        """Gold labels that the model cannot give count as missed, which the user should know."""
        unknown = [x for x in self.as_read(examples) if x.label not in self.names]
        if unknown:
            first, count = unknown[0], len(unknown)
            known = ", ".join(self.names)
            if count == len(examples):
                raise UserError(f"{first.where}: the model has none of these labels, only {known}")
            log.warning(
                "%s: the model has no label %r; %d such example(s) will count as missed.",
                first.where, first.label, count,
            )  # fmt: skip

    def answers(
        self, examples: Sequence[Example], probabilities: Iterable[Sequence[float]], rules: bool
    ) -> list[Answer]:
        """From the probabilities of the examples `as_read`, to an answer for every example."""
        rows = iter(probabilities)
        return [
            self._unclassified(x.skipped) if x.skipped else self.answer(x, next(rows), rules)
            for x in examples
        ]

    def answer(
        self, example: Example, probabilities: Sequence[float], rules: bool = True
    ) -> Answer:
        """For the example's own e1 and e2. With `rules`, training's orders and types bind it."""
        scores = dict(zip(self.names, probabilities, strict=True))
        if self.directed and is_reversed(example):
            scores = {flipped(label): score for label, score in scores.items()}
        best = max(scores, key=scores.__getitem__)
        if rules and best not in self.symmetric and not self._in_this_order(example):
            return self._unclassified(UNSEEN_ORDER)
        if not rules or not (objection := self._objection(best, example)):
            return Answer(best, scores[best], scores)
        note = f"the model's choice, {best} at {scores[best]:.3f}, is ruled out: {objection}"
        allowed = [label for label in scores if not self._objection(label, example)]
        if self.negative is not None or not allowed:
            return Answer(self.negative, None, scores, note)
        second = max(allowed, key=scores.__getitem__)
        return Answer(second, scores[second], scores, note)

    def _unclassified(self, reason: str) -> Answer:
        return Answer(self.negative, None, {}, f"not classified: {reason}")

    def _in_this_order(self, example: Example) -> Sequence[str]:
        """The labels that training saw with the entities in this example's order."""
        if self.directed:
            return self.answerable if is_reversed(example) else self.names
        return self.e2_first if is_reversed(example) else self.e1_first

    def _objection(self, label: str, example: Example) -> str | None:
        """Nothing has taught the model that a label fails where it never met that label."""
        if label == self.negative:
            return None
        if label not in self.symmetric and label not in self._in_this_order(example):
            return "it never had e1 and e2 in this order in training"
        e1, e2 = (e.type if e.type in self.entity_types else None for e in (example.e1, example.e2))
        held = self.settled_types.get(label)
        if held and not any(e1 in (a, None) and e2 in (b, None) for a, b in held):
            return f"it never held from {e1 or 'any type'} to {e2 or 'any type'} in training"
        return None


def _settled_types(
    train: Sequence[Example], dataset: Dataset, directed: bool
) -> dict[str, list[list[str]]]:
    """A label's pairs of types, if training is unlikely to have missed any."""
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for x in train:
        if x.label and x.label != dataset.negative and x.e1.type and x.e2.type:
            counts[x.label][x.e1.type, x.e2.type] += 1
            if directed:  # the same fact, with e1 and e2 named the other way round
                counts[flipped(x.label)][x.e2.type, x.e1.type] += 1
    return {
        label: sorted(map(list, pairs))
        for label, pairs in sorted(counts.items())
        if list(pairs.values()).count(1) <= MAX_NOVEL_TYPES * pairs.total()
    }
