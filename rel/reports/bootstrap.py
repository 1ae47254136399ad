"""A paired bootstrap of the official metric.

Every metric is a function of three counts for each class, and a resample is a weight for each
example, so one matrix product scores many resamples at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rel.reports.runs import Item

RESAMPLES = 2000
AT_ONCE = 50  # resamples, which bounds the memory


class Gain(NamedTuple):
    points: float
    low: float
    high: float


def tallies(runs: Sequence[Sequence[Item]], metric: str, negative: str | None) -> np.ndarray:
    """[examples, runs, 3, classes]: whether each class is gold, is predicted, and is both."""

    def class_of(label: str) -> str | None:
        if label == negative:
            return None
        # SemEval averages over relations, with both directions in one; micro-F1 pools them all.
        return label.partition("(")[0] if metric.startswith("semeval") else "any"

    classes = np.array(sorted({class_of(item.gold) or "" for item in runs[0]} - {""}), dtype=str)
    marks = []
    for items in runs:
        gold = np.array([class_of(item.gold) or "" for item in items])[:, None] == classes
        given = np.array([class_of(item.predicted) or "" for item in items])[:, None] == classes
        right = np.array([item.gold == item.predicted for item in items])[:, None]
        marks.append(np.stack([gold, given, gold & right], axis=1))
    return np.stack(marks, axis=1).astype(float)


def official(weights: np.ndarray, marks: np.ndarray, metric: str) -> np.ndarray:
    """From weights [resamples, examples] and `tallies` to percentages [resamples, runs]."""
    gold, given, right = np.moveaxis(np.tensordot(weights, marks, 1), 2, 0)
    precision, recall = _ratio(right, given), _ratio(right, gold)
    classes = (gold > 0).sum(-1)  # one that a resample lacks is left out, as the scorers do
    if metric == "semeval2018":
        return 100 * _ratio(_harmonic(precision.sum(-1), recall.sum(-1)), classes)
    return 100 * _ratio(_harmonic(precision, recall).sum(-1), classes)


def paired_gain(
    ours: Sequence[Sequence[Item]],
    baseline: Sequence[Sequence[Item]],
    metric: str,
    negative: str | None,
) -> Gain | None:
    """The difference of the means over runs, with its 95% percentile interval.

    All runs answer the same examples, and each resample serves them all. None: no example holds
    a relation, so there is no score.
    """
    marks = tallies([*ours, *baseline], metric, negative)
    if not marks.size:
        return None

    def gains(weights: np.ndarray) -> np.ndarray:
        scores = official(weights, marks, metric)
        return scores[:, : len(ours)].mean(1) - scores[:, len(ours) :].mean(1)

    size, random, resampled = len(marks), np.random.default_rng(0), []
    for _ in range(RESAMPLES // AT_ONCE):
        draws = random.integers(size, size=(AT_ONCE, size))
        resampled.append(gains(np.array([np.bincount(row, minlength=size) for row in draws])))
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Gain(gains(np.ones((1, size))).item(), float(low), float(high))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)  # where the whole is 0, so is the part


def _harmonic(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return _ratio(2 * precision * recall, precision + recall)
