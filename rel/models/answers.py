"""A classifier's answers for some examples, and their scores."""

from collections.abc import Sequence
from typing import Any

from rel.data.datasets import Dataset
from rel.data.labels import Answer
from rel.example import Example
from rel.paths import find_path
from rel.scoring import Scores, score

NO_ANSWER = "(no answer)"


def label_texts(answers: Sequence[Answer], negative: str | None = None) -> list[str]:
    return [answer.label or negative or NO_ANSWER for answer in answers]


def answer_records(examples: Sequence[Example], answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """What `report` needs of each example. `distance` is the number of words between the two."""
    records = []
    for example, label in zip(examples, label_texts(answers), strict=True):
        text, e1, e2 = example.text, example.e1, example.e2
        records.append(
            {
                "id": example.id,
                "gold": example.label,
                "predicted": label,
                "words": len(text.split()),
                "distance": len(text[min(e1.end, e2.end) : max(e1.start, e2.start)].split()),
                "text": text,
                "path": find_path(example).labelled if example.tree else None,
            }
        )
    return records


def score_answers(
    examples: Sequence[Example], answers: Sequence[Answer], dataset: Dataset
) -> Scores:
    gold = [str(example.label) for example in examples]
    return score(gold, label_texts(answers, dataset.negative), dataset.metric, dataset.negative)
