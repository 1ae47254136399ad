from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from docs.tools.coverage import SEEDS, coverage
from rel.reports.interval import cells_of, paired_gain, resampled_scores, student_quantile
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


@pytest.mark.parametrize("freedom", [1, 1.9, 2, 4, 8, 98])
def test_the_quantile_equals_scipy_s(freedom):
    assert student_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)


def test_seeds_that_agree_leave_the_luck_of_the_test_set():
    # With no negative class micro-F1 is accuracy, whose paired standard error has a formula.
    ours, theirs = (items(noisy("micro", 1000, seed, 0.6 + seed / 10)) for seed in (1, 0))
    each = np.subtract(*([100.0 * (x.gold == x.predicted) for x in run] for run in (ours, theirs)))
    gain = paired_gain([ours] * 2, [theirs] * 3, "micro", None)
    assert gain.points == pytest.approx(fmean(each))
    assert gain.margin == pytest.approx(1.96 * stats.sem(each), rel=0.05)
    assert gain == paired_gain([ours] * 2, [theirs] * 3, "micro", None)


def test_seeds_that_differ_give_the_t_test_s_interval():
    rows = [noisy("micro", 1000, n, x) for n, x in enumerate((0.6, 0.7, 0.8, 0.5, 0.62, 0.7))]
    runs, scores = list(map(items, rows)), [scored(run, "micro")["official"] for run in rows]
    points, margin = paired_gain(runs[:3], runs[3:], "micro", "Other")
    expected = stats.ttest_ind(scores[:3], scores[3:]).confidence_interval()
    assert (points - margin, points + margin) == pytest.approx(expected, abs=0.01 * margin)


@pytest.mark.parametrize("spread", [0, 0.15])
def test_a_true_zero_is_held_about_95_times_in_100(spread):
    found = coverage(spread, taste=0.5, studies=200, size=300, resamples=100)
    assert all(91 <= found.ours[seeds] <= 99 for seeds in SEEDS)
    assert not spread or found.bootstrap[3] < 88  # so the simulation can tell a wrong interval


def test_one_seed_on_either_side_gives_no_interval():
    run = items(noisy("semeval2010", 100, 0))
    assert paired_gain([run] * 2, [run] * 2, "semeval2010", "Other") == (0, 0)
    assert paired_gain([run] * 2, [run], "semeval2010", "Other") == (0, None)
    assert paired_gain([run], [run] * 2, "semeval2010", "Other") == (0, None)


def test_examples_without_a_relation_have_no_gain():
    run = items(answers("micro", size=1))
    assert paired_gain([run], [run], "micro", "Other") is None
