"""When a trial is so far behind that its other folds need not be trained."""

from collections.abc import Sequence
from statistics import fmean, variance

from rel.run_folder import Trial, best_trial

STANDARD_ERRORS = 2


def dropped_score(scores: Sequence[float], earlier: list[Trial]) -> float | None:
    """From its first folds' `scores`, a hopeless trial's likely mean. None: it must go on."""
    best = best_trial(earlier)
    if best is None or len(scores) == len(best["folds"]):
        return None
    behind = fmean(best["folds"][: len(scores)]) - fmean(scores)
    # How far the gap on these folds may lie from the gap on all of them.
    error = (_gap_variance(best, earlier) * (1 / len(scores) - 1 / len(best["folds"]))) ** 0.5
    return best["score"] - behind if behind > STANDARD_ERRORS * error else None


def _gap_variance(best: Trial, trials: list[Trial]) -> float:
    """Of the gap between two trials, from fold to fold.

    The best trial's own spread counts as one more, so that the first trials have a cautious figure.
    """
    gaps = [
        [ours - theirs for ours, theirs in zip(best["folds"], trial["folds"], strict=True)]
        for trial in trials
        if trial["complete"] and trial is not best
    ]
    return fmean([2 * variance(best["folds"]), *map(variance, gaps)])
