"""The metrics by name, and scoring of labels held in memory."""

import logging
from collections.abc import Iterable, Mapping

from rel.scoring import semeval2010, semeval2018, tacred
from rel.scoring.answers import Answer, confusion_of, with_ids
from rel.scoring.counting import Counts, Scores
from rel.scoring.negative import find_negative
from rel.weights.errors import UserError

Labels = Mapping[str, str] | Iterable[str] | Iterable[tuple[str, str]]

_TASKS = {  # the scorer and its fixed negative class
    "semeval2010": (semeval2010.score, semeval2010.NEGATIVE),
    "semeval2018": (semeval2018.score, None),
    "tacred": (tacred.score, tacred.NEGATIVE),
}
METRICS = (*_TASKS, "micro", "macro")


def score(
    gold: Labels, predicted: Labels, metric: str = "micro", negative: str | None = None
) -> Scores:
    """Score labels matched by position, or by id (a mapping, or pairs of id and label).

    Figures are unrounded percentages, and `official` is the metric's headline.
    """
    check_metric(metric)
    return score_answers(_answers(gold, "gold"), _answers(predicted, "predicted"), metric, negative)


def check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise UserError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}")


def score_answers(
    gold: list[Answer], predicted: list[Answer], metric: str, negative: str | None
) -> Scores:
    gold, predicted = with_ids(gold, predicted)
    if metric not in _TASKS:
        return {"metric": metric} | _score_any_labels(gold, predicted, metric, negative)
    scorer, fixed = _TASKS[metric]
    if negative not in (None, fixed):
        rule = f"leaves out {fixed}" if fixed else "has no negative class"
        raise UserError(f"the {metric} metric {rule}; --negative is for micro and macro")
    return {"metric": metric, "negative": fixed} | scorer(gold, predicted)


def _score_any_labels(
    gold: list[Answer], predicted: list[Answer], average: str, negative: str | None
) -> Scores:
    counts = Counts(confusion_of(gold, predicted))
    classes = counts.gold | counts.predicted
    if negative is None:
        negative = find_negative(classes)
    elif negative not in classes:  # no error: a small test set can lack a model's negative class
        logging.getLogger("rel").warning("The negative label %r occurs on neither side.", negative)
    scores = counts.scores(classes, negative)
    return {"negative": negative, "official": scores[average]["f1"], **scores}


def _answers(labels: Labels, side: str) -> list[Answer]:
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise UserError(f"{side}: expected a list of labels or a mapping from id to label")
    answers: list[Answer] = []
    for index, item in enumerate(labels.items() if isinstance(labels, Mapping) else labels):
        where = f"{side}[{index}]"
        id, label = item if isinstance(item, tuple | list) and len(item) == 2 else ("", item)
        if not isinstance(label, str):
            raise UserError(f"{where}: a label must be a string, not {type(label).__name__}")
        answers.append(Answer(str(id), label, where))
        if bool(answers[-1].id) != bool(answers[0].id):
            raise UserError(f"{where}: some labels have an id and some have none")
    if not answers:
        raise UserError(f"{side}: there are no labels to score")
    return answers
