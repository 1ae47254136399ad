import json
import math
import random
import statistics

import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from rel.models.cnn import FILTERS
from rel.models.space import Range
from rel.run_folder import best_trial
from rel.training.tuning.bayes import GaussianProcess, expected_improvement, suggest
from rel.training.tuning.dropping import dropped_score


def test_the_process_equals_that_of_scikit_learn():
    torch.manual_seed(0)
    points, new = torch.rand(2, 12, 3, dtype=torch.float64)
    values = (3 * points[:, 0]).sin()
    ours = GaussianProcess(points, values)
    lengths, noise = ours.log_lengths.detach().exp(), ours.log_noise.exp().item() + 1e-6
    assert lengths.argmin() == 0  # the only coordinate that matters
    theirs = GaussianProcessRegressor(Matern(lengths.numpy(), nu=2.5), alpha=noise, optimizer=None)
    expected = theirs.fit(points.numpy(), values.numpy()).predict(new.numpy(), return_std=True)
    for found, wanted in zip(ours.predict(new), expected, strict=True):
        assert found.tolist() == pytest.approx(wanted.tolist(), abs=1e-5)


def test_expected_improvement_equals_its_sampled_value():
    torch.manual_seed(0)
    mean, deviation, best = torch.tensor([0.3, 2.0, 1.0])
    sampled = (mean + deviation * torch.randn(400_000) - best).clamp(min=0).mean()
    assert expected_improvement(mean, deviation, best).item() == pytest.approx(
        sampled.item(), abs=0.005
    )


def test_it_beats_random_search_on_the_branin_function():
    def gain(x, y):  # its maximum is 0
        valley = (y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6) ** 2
        return 0.397887 - (valley + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10)

    def searched(seed):
        space, tried = {"x": Range(-5, 10), "y": Range(0, 15)}, []
        for _ in range(25):
            tried.append(suggest(space, tried, [gain(**settings) for settings in tried], seed))
        return max(gain(**settings) for settings in tried)

    def at_random(seed):
        chooser = random.Random(seed)
        return max(gain(chooser.uniform(-5, 10), chooser.uniform(0, 15)) for _ in range(25))

    ours, theirs = list(map(searched, range(5))), list(map(at_random, range(200)))
    assert min(ours) > statistics.median(theirs)
    assert statistics.mean(ours) > statistics.mean(theirs) / 5


def simulated(rule, noise, searches=40, size=30):
    """The share of new leaders that the rule drops, and the folds that it trains for a trial.

    Folds differ by 2 points. Half of the trials are within a few points of the best possible.
    """
    chooser, leaders, trained = random.Random(0), [], []
    for _ in range(searches):
        trials, folds = [], [chooser.gauss(78, 2) for _ in range(5)]
        for number in range(size):
            loss = abs(chooser.gauss(0, 15 if number % 2 else 2))
            scores = [chooser.gauss(fold - loss, noise) for fold in folds]
            done = next((n for n in range(1, 5) if rule(scores[:n], trials) is not None), 5)
            if trials and statistics.fmean(scores) > best_trial(trials)["score"]:
                leaders.append(done < 5)
            trained.append(done)
            scores = scores[:done]
            trials.append(
                {"folds": scores, "score": statistics.fmean(scores), "complete": done == 5}
            )
    return statistics.fmean(leaders), statistics.fmean(trained)


@pytest.mark.parametrize("noise", [0.3, 1.2])  # the CNN's on SemEval-2018 is near the second
def test_dropping_saves_folds_and_keeps_the_trials_that_would_lead(noise):
    def fixed_margin(scores, trials):
        return 0 if trials and best_trial(trials)["folds"][0] - scores[0] > 0.25 else None

    lost, trained = simulated(dropped_score, noise)
    assert lost < 0.03 and trained < 3
    assert noise < 1 or simulated(fixed_margin, noise)[0] > 0.15


def test_a_trial_is_dropped_only_beyond_the_noise_and_never_when_whole():
    best = {"folds": [76.0, 80.0, 78.0], "score": 78.0, "complete": True}
    assert dropped_score([73.0], [best]) is None
    assert dropped_score([66.0], [best]) == 68
    assert dropped_score([0.0], []) is dropped_score([75.0, 79.0, 0.0], [best]) is None
    steady = [best | {"folds": [75.0, 79.0, 77.0], "score": 77.0}] * 9  # so 3 points are many
    assert dropped_score([73.0], [best, *steady]) == 75


def test_the_filter_sizes_are_those_of_the_paper():
    assert (
        " ".join(FILTERS) == "3 4 5 6 7 8 9 3-4 4-5 5-6 6-7 7-8 8-9 3-4-5 4-5-6 5-6-7 6-7-8 7-8-9"
    )


@pytest.mark.parametrize("flags", [{"model": "cnn", "feature_maps": 8, "epochs": 2}, {"epochs": 1}])
def test_a_search_resumes_and_trains_its_best(command, tiny_bert, toy_data, tmp_path, flags):
    def search(folder, iterations):
        shared = {
            "data": toy_data,
            "plm": tiny_bert,
            "parser": "given",
            "folds": 2,
            "device": "cpu",
        }
        _, out, err = command(
            "tune", "--json", out=tmp_path / folder, iterations=iterations, **shared, **flags
        )
        return (
            json.loads(out),
            err,
            json.loads((tmp_path / folder / "trials.json").read_text())["trials"],
        )

    search("resumed", 2)
    result, messages, trials = search("resumed", 3)
    assert "trial 3:" in messages
    assert "trial 2:" not in messages
    assert trials == search("unbroken", 3)[2]
    assert all(trial["settings"].keys().isdisjoint(flags) for trial in trials)
    assert result["cross_validation"]["mean"] == pytest.approx(
        max(t["score"] for t in trials if t["complete"])
    )
