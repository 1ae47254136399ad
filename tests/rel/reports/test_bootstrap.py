from statistics import fmean

import numpy as np
import pytest

from rel.reports.bootstrap import cells_of, paired_gain, resampled_scores
from rel.reports.runs import Outcome
from rel.scoring import score
from tests.rel.reports.made_up import LABELS, answers, noisy, scored


def items(rows):
    return [Outcome(**row) for row in rows]


@pytest.mark.parametrize("metric", LABELS)
@pytest.mark.parametrize("size", [7, 40, 300])  # small resamples lack some classes
def test_weighted_metric_equals_the_scorer_on_the_resample(metric, size):
    runs = [noisy(metric, size, seed, accuracy) for seed, accuracy in enumerate((0, 0.5, 1))]
    draws = np.random.default_rng(size).integers(size, size=(15, size))
    weights = np.array([np.bincount(row, minlength=size) for row in draws])
    negative = scored(runs[0], metric)["negative"]
    found = [resampled_scores(weights.T, cells_of(items(run)), metric, negative) for run in runs]
    expected = [[scored([r[i] for i in row], metric)["official"] for r in runs] for row in draws]
    assert np.transpose(found) == pytest.approx(np.array(expected))


def test_labels_unknown_to_gold_cost_precision_without_a_negative_class():
    gold, given = ["a", "b(x)", "a", "b(y)"], ["a", "(no answer)", "c", "b(x)"]
    run = [Outcome("", *pair, 0, 0, "", None) for pair in zip(gold, given, strict=True)]
    found = resampled_scores(np.ones((4, 1)), cells_of(run), "micro", None)
    assert found.item() == pytest.approx(score(gold, given)["official"])


def test_interval_is_seeded_and_agrees_with_the_normal_approximation():
    # With no negative class micro-F1 is accuracy, whose paired standard error has a formula.
    runs = [items(noisy("micro", 1000, seed, 0.6 + 0.1 * (seed < 2))) for seed in range(3)]
    right = np.array([[100.0 * (x.gold == x.predicted) for x in run] for run in runs])
    each = right[:2].mean(0) - right[2]
    centre, margin = fmean(each), 1.96 * each.std() / len(each) ** 0.5
    gain = paired_gain(runs[:2], runs[2:], "micro", None)
    assert gain.points == pytest.approx(centre)
    assert gain[1:] == pytest.approx((centre - margin, centre + margin), abs=0.1 * margin)
    assert gain == paired_gain(runs[:2], runs[2:], "micro", None)


def test_equal_runs_differ_in_no_resample():
    run = items(noisy("semeval2010", 100, 0))
    assert paired_gain([run], [run], "semeval2010", "Other") == (0, 0, 0)


def test_examples_without_a_relation_have_no_gain():
    run = items(answers("micro", size=1))
    assert paired_gain([run], [run], "micro", "Other") is None
