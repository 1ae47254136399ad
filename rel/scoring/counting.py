"""The counting core: from a confusion matrix to precision, recall and F1, as percentages.

A count may be an array, with an entry for each resample of a bootstrap.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

Scores = dict[str, Any]
Confusion = Counter[tuple[str, str]]  # (gold, predicted) -> count

NO_ANSWER = "(no answer)"  # a prediction that there is no relation, with no negative class
UNREADABLE = "(unreadable)"  # the gold label of a bad row; it lowers recall, and is no class

# Rows and columns of a confusion matrix that are not classes.
SKIPPED = "(skipped)"
WRONG_DIRECTION = "(wrong direction)"
NOT_IN_GOLD = "(not in gold)"


def ratio(part: Any, whole: Any) -> Any:
    """Zero for nothing over nothing, with no branch, so that it serves arrays too."""
    return part / (whole + (whole == 0))


def percent(part: int, whole: int, if_empty: float = 0.0) -> float:
    return ratio(100 * part, whole) + if_empty * (whole == 0)


def harmonic_mean(precision: float, recall: float) -> float:
    return ratio(2 * precision * recall, precision + recall)


def precision_recall_f1(
    correct: int, predicted: int, gold: int, empty_precision: float = 0.0
) -> dict[str, float]:
    precision, recall = percent(correct, predicted, empty_precision), percent(correct, gold)
    return {"p": precision, "r": recall, "f1": harmonic_mean(precision, recall)}


class Counts:
    """How often each class is the gold label, is predicted, and is both."""

    def __init__(self, confusion: Confusion) -> None:
        self.confusion = confusion
        self.gold: Counter[str] = Counter()
        self.predicted: Counter[str] = Counter()
        self.correct: Counter[str] = Counter()
        self.answered = 0  # gold items that have a prediction
        for (gold, predicted), count in confusion.items():
            if gold != NOT_IN_GOLD:
                self.gold[gold] += count
            if predicted != SKIPPED:
                self.predicted[gold if predicted == WRONG_DIRECTION else predicted] += count
            if gold != NOT_IN_GOLD and predicted != SKIPPED:
                self.answered += count
            if gold == predicted:
                self.correct[gold] += count

    @property
    def labels(self) -> list[str]:
        return sorted({*self.gold, *self.predicted})

    def averaged(
        self, classes: Mapping[str, Any], negative: str | None = None, empty_precision: float = 0.0
    ) -> dict[str, float]:
        """The macro average over those classes whose count is above zero."""
        counted = {c: classes[c] > 0 for c in sorted(classes) if c not in (negative, UNREADABLE)}
        figures = {label: self.pooled([label], empty_precision) for label in counted}
        return {
            name: ratio(sum(figures[c][name] * counted[c] for c in counted), sum(counted.values()))
            for name in ("p", "r", "f1")
        }

    def pooled(self, classes: Iterable[str], empty_precision: float = 0.0) -> dict[str, float]:
        """The micro average over some classes."""
        correct = predicted = gold = 0
        for label in classes:
            correct += self.correct[label]
            predicted += self.predicted[label]
            gold += self.gold[label]
        return precision_recall_f1(correct, predicted, gold, empty_precision)

    def scores(
        self, classes: Mapping[str, int], negative: str | None = None, empty_precision: float = 0.0
    ) -> Scores:
        """Each class's figures, and their averages without the negative class."""
        per_class = {
            label: self.pooled([label], empty_precision) | {"support": self.gold[label]}
            for label in sorted(classes, key=lambda label: (label == negative, label))
        }
        relations = [label for label in per_class if label != negative]
        matrix: dict[str, dict[str, int]] = {}
        for (gold, predicted), count in sorted(self.confusion.items()):
            matrix.setdefault(gold, {})[predicted] = count
        return {
            "coverage": percent(self.answered, self.gold.total()),
            "accuracy": percent(self.correct.total(), self.answered),
            "micro": self.pooled(relations, empty_precision),
            "macro": self.averaged(classes, negative, empty_precision),
            "per_class": per_class,
            "confusion": matrix,
        }
