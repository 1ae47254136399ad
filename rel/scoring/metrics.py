"""The metrics by name."""

import logging
from collections import Counter
from typing import Any

from rel.scoring import semeval2010, semeval2018, tacred
from rel.scoring.counting import Confusion, Counts, Scores
from rel.scoring.directed import by_relation
from rel.scoring.given import given_judgements
from rel.scoring.matching import Judgement, confusion_of, with_ids
from rel.scoring.negative import GREAT_MAJORITY, find_negative, refuse_unnamed_negative
from rel.weights.errors import UserError

_TASKS = {  # the scorer and its fixed negative class
    "semeval2010": (semeval2010.score_semeval2010, semeval2010.NEGATIVE),
    "semeval2018": (semeval2018.score_semeval2018, None),
    "tacred": (tacred.score_tacred, tacred.NEGATIVE),
}
TASK_METRICS = tuple(_TASKS)
METRICS = (*TASK_METRICS, "micro", "macro", "directed-macro")


def score(
    gold: Any,
    predicted: Any,
    metric: str = "micro",
    negative: str | int | None = None,
    no_negative: bool = False,
) -> Scores:
    """Score labels matched by position, or by id: in a mapping, pairs, rows or a pandas index.

    Figures are unrounded percentages, and `official` is the metric's headline.
    """
    check_metric(metric)
    expected, given = given_judgements(gold, predicted)
    named = None if negative is None else str(negative)
    if named and metric not in _TASKS and all(one.label != named for one in expected + given):
        # No error: a small test set can lack a model's negative class.
        logging.getLogger("rel").warning("The negative label %r occurs on neither side.", named)
    named = settled_negative(expected, given, metric, named, no_negative)
    return score_judgements(expected, given, metric, named)


def check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise UserError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}")


def settled_negative(
    gold: list[Judgement], predicted: list[Judgement], metric: str, named: str | None, denied: bool
) -> str | None:
    """What `--negative` and `--no-negative` come to."""
    if named is not None and denied:
        raise UserError("--negative and --no-negative contradict each other")
    if metric in _TASKS and named is None and not denied:
        return _TASKS[metric][1]
    if named is not None or denied:
        return named
    found = find_negative(one.label for one in gold + predicted)
    if found is None:
        refuse_unnamed_negative(Counter(one.label for one in gold), GREAT_MAJORITY)
    return found


def score_judgements(
    gold: list[Judgement], predicted: list[Judgement], metric: str, negative: str | None
) -> Scores:
    gold, predicted = with_ids(gold, predicted)
    if metric in _TASKS:
        scorer, fixed = _TASKS[metric]
        if negative != fixed:
            rule = f"leaves out {fixed}" if fixed else "has no negative class"
            raise UserError(
                f"the {metric} metric {rule}; --negative is for micro, macro and directed-macro"
            )
        confusion, figures = scorer(gold, predicted)
    else:
        confusion = confusion_of(gold, predicted)
        counts = Counts(by_relation(confusion) if metric == "directed-macro" else confusion)
        classes = counts.gold if metric == "directed-macro" else counts.gold | counts.predicted
        figures = counts.scores(classes, negative)
    headline = official_figure(confusion, metric, negative)
    return {"metric": metric, "negative": negative, "official": headline, **figures}


def official_figure(confusion: Confusion, metric: str, negative: str | None) -> Any:
    """A metric's headline. With an array in each cell, it scores many resamples at once."""
    if metric in ("semeval2010", "directed-macro"):
        counts = Counts(by_relation(confusion))
        return counts.averaged(counts.gold, negative)["f1"]
    counts = Counts(confusion)
    if metric == "semeval2018":
        return semeval2018.macro_figures(counts)["f1"]
    classes = {label: counts.gold[label] + counts.predicted[label] for label in counts.labels}
    if metric == "macro":
        return counts.averaged(classes, negative)["f1"]
    return counts.pooled(classes.keys() - {negative})["f1"]
