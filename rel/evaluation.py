"""A classifier's answers for some examples, and their scores."""

from collections.abc import Sequence
from typing import Any

from rel.data.datasets import Dataset
from rel.example import Example
from rel.labels import Answer, Labels
from rel.models.classifier import Classifier
from rel.runtime import Runtime
from rel.scoring import Scores, score
from weights.errors import UserError

NO_ANSWER = "(no answer)"


def answer_all(
    network: Classifier,
    labels: Labels,
    examples: Sequence[Example],
    inputs: Sequence[Any],
    runtime: Runtime,
) -> list[Answer]:
    probabilities = network.probabilities(inputs, runtime)
    if not probabilities.isfinite().all():
        raise UserError("the model's output is not finite; try --precision fp32, or a lower --lr")
    return list(map(labels.answer, examples, probabilities.tolist()))


def label_texts(answers: Sequence[Answer]) -> list[str]:
    return [answer.label or NO_ANSWER for answer in answers]


def score_answers(
    examples: Sequence[Example], answers: Sequence[Answer], dataset: Dataset
) -> Scores:
    gold = [str(example.label) for example in examples]
    return score(gold, label_texts(answers), dataset.metric, dataset.negative)
