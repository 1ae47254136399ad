"""A gain's 95% interval, which covers the luck of training and that of the test set.

The seeds show the first, and a paired bootstrap the second. A resample is a weight for each
example, so a run's confusion matrix holds an array in each cell, and the scorer's own arithmetic
then scores many resamples at once.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rel.reports.runs import Outcome
from rel.scoring.counting import NO_ANSWER, SKIPPED
from rel.scoring.metrics import official_figure

RESAMPLES = 2000
AT_ONCE = 250  # resamples, which bounds the memory
NORMAL_QUANTILE = 1.96
Cells = dict[tuple[str, str], list[int]]  # the examples in each cell of a confusion matrix


class Gain(NamedTuple):
    points: float
    margin: float | None  # to either side; None if a side has one seed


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
    """The difference of the means over runs, which all answer the same examples.

    None: no example holds a relation, so there is no score.
    """
    if all(item.gold == negative for item in ours[0]):
        return None
    runs, size = [cells_of(run) for run in (*ours, *baseline)], len(ours[0])

    def scores(weights: np.ndarray) -> np.ndarray:
        return np.array([resampled_scores(weights, cells, metric, negative) for cells in runs])

    columns, random = [scores(np.ones((size, 1)))], np.random.default_rng(0)
    for _ in range(RESAMPLES // AT_ONCE):
        draws = random.integers(size, size=(AT_ONCE, size))
        columns.append(scores(np.stack([np.bincount(row, minlength=size) for row in draws], 1)))
    return gain_between(*np.split(np.hstack(columns), [len(ours)]))


def gain_between(ours: np.ndarray, baseline: np.ndarray) -> Gain:
    """Each holds scores [runs, 1 + resamples]: on the test set, and then on its resamples.

    The two margins add in squares. Satterthwaite's single t would be too narrow whenever two
    seeds happen to agree.
    """
    sides, gains = (ours, baseline), ours.mean(0) - baseline.mean(0)
    if min(map(len, sides)) < 2:
        return Gain(float(gains[0]), None)
    training = sum(_variance_of_mean(side[:, 0]) for side in sides)
    # The seeds' spread already holds each run's own luck with the examples, so it counts once.
    own = sum(_variance_of_mean(s[:, 1:] - s[:, 1:].mean(1, keepdims=True)) for s in sides)
    test_set = max(0, gains[1:].var() - own)
    # Welch's degrees of freedom, for equal spreads: a few seeds cannot tell two spreads apart.
    seeds = np.array([len(side) for side in sides])
    freedom = (1 / seeds).sum() ** 2 / (1 / seeds**2 / (seeds - 1)).sum()
    margin = math.sqrt(student_quantile(freedom) ** 2 * training + NORMAL_QUANTILE**2 * test_set)
    return Gain(float(gains[0]), margin)


def student_quantile(freedom: float) -> float:
    """The 97.5th percentile of t. Written as √freedom · tan(a), its density is a cosine's power."""
    angles = np.linspace(0, np.pi / 2, 2001)
    mass = np.cumsum(np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, angles[1:]))


def _variance_of_mean(scores: np.ndarray) -> float:
    return scores.var(0, ddof=1).mean() / len(scores)
