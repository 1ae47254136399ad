"""The scores of a model that finds its own entities: every gold relation is in the denominator."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from rel.data.candidates import candidate_pairs, within_types
from rel.data.direction import in_text_order, is_reversed
from rel.data.fields import MAX_ENTITIES
from rel.data.labels import Answer, Labels
from rel.data.streaming import chunked
from rel.example import Entity, Example, Passage
from rel.models.answers import Answered
from rel.scoring import Scores
from rel.scoring.counting import precision_recall_f1

SENTENCES_AT_ONCE = 256
EntityFinder = Callable[[Sequence[Passage]], list[list[Entity]]]


@dataclass(frozen=True)
class EndToEnd(Answered):
    """Beside the answers for the gold entities, what the model finds in the bare sentences."""

    sentences: Sequence[tuple[Passage, Sequence[Entity]]]  # with the entities found
    found: Sequence[tuple[Example, Answer]]  # the pairs of those
    directed: bool

    @classmethod
    def of(
        cls,
        given: Answered,
        sentences: Sequence[Passage],
        labels: Labels,
        find: EntityFinder,
        answer: Callable[[list[Example]], Sequence[Answer]],
    ) -> Self:
        entities: list[tuple[Passage, list[Entity]]] = []
        found: list[tuple[Example, Answer]] = []
        for chunk in chunked(sentences, SENTENCES_AT_ONCE):
            tagged = list(zip(chunk, find(chunk), strict=True))
            candidates = (
                within_types(pair, labels.type_pairs)
                for sentence, own in tagged
                if len(own) <= MAX_ENTITIES  # prediction refuses the others
                for _, _, pair in candidate_pairs(
                    replace(sentence, entities=own), not labels.directed
                )
            )
            pairs = [pair for pair in candidates if not pair.skipped]
            entities += tagged
            found += zip(pairs, answer(pairs), strict=True)
        return cls(given.examples, given.answers, given.dataset, entities, found, labels.directed)

    def scores(self) -> Scores:
        given = super().scores()
        gold = {_placed(s, e) for s, _ in self.sentences for e in s.entities or ()}
        figures = {
            "entities": _figures(gold, {_placed(s, e) for s, own in self.sentences for e in own})
        }
        predicted = [replace(example, label=answer.label) for example, answer in self.found]
        for name, typed in ("boundaries", False), ("strict", True):
            figures[name] = _figures(
                *(self._relations(x, typed) for x in (self.examples, predicted))
            )
        official = {
            "official": figures["strict"]["f1"],
            "official_given_entities": given["official"],
        }
        return given | figures | official

    def above(self, threshold: float) -> Self:
        found = [(x, answer.above(threshold, self.dataset.negative)) for x, answer in self.found]
        return replace(super().above(threshold), found=found)

    def without(self, was_seen: Callable[[str], bool]) -> Self:
        return replace(
            super().without(was_seen),
            sentences=[one for one in self.sentences if not was_seen(one[0].text)],
            found=[one for one in self.found if not was_seen(one[0].text)],
        )

    def _relations(self, examples: Iterable[Example], typed: bool) -> set[object]:
        relations: set[object] = set()
        for number, x in enumerate(examples):
            if x.label in (None, self.dataset.negative):
                continue
            if is_reversed(x) and (self.directed or x.label in self.dataset.symmetric):
                x = in_text_order(x)
            ends = (_placed(x, e if typed else replace(e, type=None)) for e in (x.e1, x.e2))
            relations.add((*ends, x.label) if x.text else number)  # a bad row matches nothing
        return relations


def _placed(sentence: Passage | Example, entity: Entity) -> tuple[object, ...]:
    return sentence.where, sentence.offset + entity.start, sentence.offset + entity.end, entity.type


def _figures(gold: set, predicted: set) -> dict[str, float]:
    return precision_recall_f1(len(gold & predicted), len(predicted), len(gold))
