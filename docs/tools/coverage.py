"""How often a gain's interval holds zero, for two made-up methods that are equally good.

It prints the table of docs/reports.md.
"""

from collections import Counter
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rel.reports.interval import gain_between, resampled_scores

SEEDS = (2, 3, 5)
LABELS = ("Other", "a", "b", "c")
SKILL = 1.5  # gives a macro-F1 near 85


class Coverage(NamedTuple):
    """The first three are percentages of the studies, by the number of seeds."""

    ours: dict[int, float]
    bootstrap: dict[int, float]  # of the test set alone
    t_test: dict[int, float]  # over the seeds alone
    deviation: float  # of the score between seeds


def coverage(spread: float, taste: float, studies: int, size: int, resamples: int) -> Coverage:
    """Each study draws a test set and its runs. A run is right where its skill beats the example.

    spread: how much the skill differs between seeds.
    taste: how much a method has easy and hard examples of its own.
    """
    random = np.random.default_rng(0)
    draws = random.multinomial(size, np.full(size, 1 / size), resamples)
    weights = np.vstack([np.ones(size), draws]).T.astype(np.float32, order="C")

    def run(gold: np.ndarray, difficulty: np.ndarray) -> np.ndarray:
        right = random.normal(SKILL + random.normal(0, spread), 0.5, size) > difficulty
        answer = np.where(right, gold, (gold + random.integers(1, len(LABELS), size)) % len(LABELS))
        cells = {
            (true, given): np.flatnonzero((gold == i) & (answer == j)).tolist()
            for i, true in enumerate(LABELS)
            for j, given in enumerate(LABELS)
        }
        return resampled_scores(weights, cells, "macro", LABELS[0]).astype(float)

    held: Counter[tuple[str, int]] = Counter()
    variances = []
    for _ in range(studies):
        gold, shared = random.integers(len(LABELS), size=size), random.normal(size=size)
        difficulties = [shared + random.normal(0, taste, size) for _ in range(2)]
        methods = [np.array([run(gold, own) for _ in range(max(SEEDS))]) for own in difficulties]
        variances.append(methods[0][:, 0].var(ddof=1))
        for seeds in SEEDS:
            first, second = (scores[:seeds] for scores in methods)
            points, margin = gain_between(first, second)
            # With resamples that never differ, only the seeds' margin is left.
            _, of_seeds = gain_between(first[:, [0, 0]], second[:, [0, 0]])
            low, high = np.percentile((first - second).mean(0)[1:], [2.5, 97.5])
            held["ours", seeds] += abs(points) <= (margin or 0)
            held["t_test", seeds] += abs(points) <= (of_seeds or 0)
            held["bootstrap", seeds] += bool(low <= 0 <= high)
    shares = {way: {n: 100 * held[way, n] / studies for n in SEEDS} for way, _ in held}
    return Coverage(**shares, deviation=fmean(variances) ** 0.5)


def main() -> None:
    for spread in 0, 0.15:
        for taste in 0, 0.5:
            found = coverage(spread, taste, studies=2000, size=1000, resamples=500)
            figures = (*found.ours.values(), found.bootstrap[3], found.t_test[3])
            seeds = f"{'yes' if spread else 'no'} (± {found.deviation:.1f})"
            row = [seeds, "yes" if taste else "no", *(f"{share:.1f}" for share in figures)]
            print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
