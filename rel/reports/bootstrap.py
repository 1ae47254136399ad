"""A paired bootstrap of the official metric.

A resample is a weight for each example, so a run's confusion matrix holds an array in each cell,
and the scorer's own arithmetic then scores many resamples at once.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rel.reports.runs import Outcome
from rel.scoring.counting import NO_ANSWER, SKIPPED
from rel.scoring.metrics import official_figure

RESAMPLES = 2000
AT_ONCE = 250  # resamples, which bounds the memory
Cells = dict[tuple[str, str], list[int]]  # the examples in each cell of a confusion matrix


class Gain(NamedTuple):
    points: float
    low: float
    high: float


def cells_of(run: Sequence[Outcome]) -> Cells:
    cells = defaultdict(list)
    for index, item in enumerate(run):
        cells[item.gold, SKIPPED if item.predicted == NO_ANSWER else item.predicted].append(index)
    return cells


def resampled_scores(
    weights: np.ndarray, cells: Cells, metric: str, negative: str | None
) -> np.ndarray:
    """From weights [examples, resamples] to percentages [resamples]."""
    confusion = Counter({cell: weights[members].sum(0) for cell, members in cells.items()})
    return official_figure(confusion, metric, negative)


def paired_gain(
    ours: Sequence[Sequence[Outcome]],
    baseline: Sequence[Sequence[Outcome]],
    metric: str,
    negative: str | None,
) -> Gain | None:
    """The difference of the means over runs, with its 95% percentile interval.

    All runs answer the same examples, and each resample serves them all. None: no example holds
    a relation, so there is no score.
    """
    if all(item.gold == negative for item in ours[0]):
        return None
    runs = [cells_of(run) for run in (*ours, *baseline)]

    def gains(weights: np.ndarray) -> np.ndarray:
        scores = np.array([resampled_scores(weights, cells, metric, negative) for cells in runs])
        return scores[: len(ours)].mean(0) - scores[len(ours) :].mean(0)

    size, random, resampled = len(ours[0]), np.random.default_rng(0), []
    for _ in range(RESAMPLES // AT_ONCE):
        draws = random.integers(size, size=(AT_ONCE, size))
        resampled.append(gains(np.stack([np.bincount(row, minlength=size) for row in draws], 1)))
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Gain(gains(np.ones((size, 1))).item(), float(low), float(high))
