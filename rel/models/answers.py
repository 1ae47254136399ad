"""A classifier's answers for some examples, matched to their gold labels and scored."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from rel.data.datasets import Dataset
from rel.data.direction import in_text_order, is_reversed
from rel.data.labels import Answer
from rel.data.splits import sentence_letters
from rel.example import Example
from rel.paths import find_path
from rel.run_folder import Overlap
from rel.scoring import Scores, format_answers
from rel.scoring.counting import NO_ANSWER
from rel.scoring.matching import Judgement
from rel.scoring.metrics import TASK_METRICS, score_judgements
from rel.weights.errors import UserError

Claim = tuple[str | None, bool | None]  # a label, and whether e2 comes first; None if symmetric


@dataclass(frozen=True)
class Answered:
    examples: Sequence[Example]
    answers: Sequence[Answer]
    dataset: Dataset  # for its metric and its labels

    @cached_property
    def labels(self) -> list[str]:
        """The predicted label that is scored against each example's gold one."""
        nothing = self.dataset.negative or NO_ANSWER
        labels = [answer.label or nothing for answer in self.answers]
        if self.dataset.metric not in TASK_METRICS:  # whose scorers take each row by itself
            for indices in self._pairs():
                for index, label in self._shared_out(indices).items():
                    labels[index] = label or nothing
        return labels

    def scores(self) -> Scores:
        gold = [Judgement("", str(example.label), example.where) for example in self.examples]
        given = [Judgement("", label, "the model") for label in self.labels]
        return score_judgements(gold, given, self.dataset.metric, self.dataset.negative)

    def overlap(self, was_seen: Callable[[str], bool]) -> Overlap:
        """How many sentences training saw and, for a user's own data, the score without them."""
        overlap = count_overlap(self.examples, was_seen)
        if 0 < overlap["seen"] < overlap["sentences"] and not self.dataset.is_named:
            with suppress(UserError):  # SemEval's score of nothing but Other is undefined
                overlap["official_unseen"] = self.without(was_seen).scores()["official"]
        return overlap

    def above(self, threshold: float) -> Self:
        return replace(
            self, answers=[a.above(threshold, self.dataset.negative) for a in self.answers]
        )

    def without(self, was_seen: Callable[[str], bool]) -> Self:
        new = [at for at, example in enumerate(self.examples) if not was_seen(example.text)]
        examples, answers = [self.examples[at] for at in new], [self.answers[at] for at in new]
        return replace(self, examples=examples, answers=answers)

    def doubts(self) -> list[dict[str, Any]]:
        """The examples whose gold label the model disputes, with that label's probability."""
        return [
            {
                "id": x.id,
                "where": x.where,
                "label": x.label,
                "label_probability": round(answer.probabilities.get(str(x.label), 0.0), 6),
                "predicted": answer.label,
                "text": x.tagged,
            }
            for x, answer, label in zip(self.examples, self.answers, self.labels, strict=True)
            if answer.probabilities and x.label not in (label, answer.label)
        ]

    def answer_file(self) -> str:
        return self._file_of(self.labels)

    def may_replace(self, earlier: str) -> bool:
        """An answer file bears no mark. So it must answer these examples, and not be their key."""
        own, key = self.answer_file(), self._file_of([str(x.label) for x in self.examples])
        ids = [[line.rpartition("\t")[0] for line in x.splitlines()] for x in (earlier, own)]
        return earlier in ("", own) or (ids[0] == ids[1] and earlier != key)

    def _file_of(self, labels: Sequence[str]) -> str:
        return format_answers([x.id for x in self.examples], labels, self.dataset.metric)

    def records(self) -> list[dict[str, Any]]:
        """What `report` needs of each example. `distance` is the words between its entities."""
        records = []
        for example, label in zip(self.examples, self.labels, strict=True):
            text, e1, e2 = example.text, example.e1, example.e2
            records.append(
                {
                    "id": example.id,
                    "gold": example.label,
                    "predicted": label,
                    "words": len(text.split()),
                    "distance": len(text[min(e1.end, e2.end) : max(e1.start, e2.start)].split()),
                    "text": text,
                    "path": find_path(example).labelled
                    if example.tree and not example.skipped
                    else None,
                }
            )
        return records

    def _claim(self, index: int, label: str | None) -> Claim:
        return label, None if label in self.dataset.symmetric else is_reversed(self.examples[index])

    def _pairs(self) -> list[list[int]]:
        """The examples that are one pair of entities, in either order and with any gold label."""
        pairs, repeats = defaultdict(list), Counter[object]()
        for index, example in enumerate(self.examples):
            if not example.skipped:
                x = in_text_order(example)
                pair = (x.where if x.of_passage else None, x.offset, x.text, x.e1, x.e2)
                repeats[pair, claim := self._claim(index, example.label)] += 1
                pairs[pair, repeats[pair, claim]].append(index)  # a repeated row is scored again
        return [indices for indices in pairs.values() if len(indices) > 1]

    def _shared_out(self, indices: list[int]) -> dict[int, str | None]:
        """Each relation found in a pair counts once: beside the gold that it matches, if any."""
        found: dict[Claim, list[int]] = defaultdict(list)
        for index in indices:
            if (label := self.answers[index].label) not in (None, self.dataset.negative):
                found[self._claim(index, label)].append(index)
        shared: dict[int, str | None] = dict.fromkeys(indices)
        for index in indices:
            if found.pop(self._claim(index, gold := self.examples[index].label), None):
                shared[index] = gold
        for (label, _), own in found.items():
            shared[next(index for index in (*own, *indices) if shared[index] is None)] = label
        return shared


def count_overlap(examples: Sequence[Example], was_seen: Callable[[str], bool]) -> Overlap:
    texts = {example.text for example in examples if not example.skipped}
    sentences, seen = ({*map(sentence_letters, some)} for some in (texts, filter(was_seen, texts)))
    return Overlap(sentences=len(sentences), seen=len(seen), official_unseen=None)
