import json
from statistics import fmean, stdev

import pytest

from tests.rel.reports.made_up import cells


@pytest.fixture
def flags(toy_data, toy_settings):
    return toy_settings | {"data": toy_data, "epochs": 2, "train_size": 20}


def test_each_seed_is_an_ordinary_run_and_more_can_be_added(command, flags, tmp_path):
    _, alone, _ = command("--json", seed=3, out=tmp_path / "seed-3", **flags)
    status, output, messages = command("--json", "--seeds", 3, 5, out=tmp_path, **flags)
    summary = json.loads(output)
    scores = [run["official"] for run in summary["runs"]]
    assert status == 0 and messages.count("already finished") == 1
    assert summary["runs"][0] == json.loads(alone) and summary["runs"][1]["schedule"]["seed"] == 5
    assert summary["runs"][1]["examples"]["train"] == 20
    assert (summary["mean"], summary["deviation"]) == (fmean(scores), stdev(scores))

    mean = f"{fmean(scores):.2f} ± {stdev(scores):.2f}"
    first, _, last, *_ = command("--seeds", 3, 5, out=tmp_path, **flags)[1].splitlines()
    assert first.endswith(mean) and last.startswith("Seed 5: ") and f"{scores[1]:.2f}" in last
    (row,) = cells(command("report", tmp_path)[1], "Test scores")
    assert row[2] == "2" and row[3].startswith(mean)
    assert "another model is there" in command(seeds=1, out=tmp_path / "seed-3", **flags)[2]


def test_seeds_with_no_out_and_no_test_split(command, flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags["data"] /= "train.jsonl"
    _, output, _ = command("--seeds", 0, 1, test_fraction=0, **flags)
    assert "no test score" in output and len(list(tmp_path.glob("runs/*/result.json"))) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--data sample --seeds 1 1", "each seed once"),
        ("--data sample --seeds 1 --seed 0", "leave out --seed"),
        ("--data sample --seeds 0 -1", "must be at least 0"),
        ("--data - --seeds 0 1", "not a pipe"),
        ("--data sample --model joint --train-size 50", "trains on sentences"),
    ],
)
def test_mistakes_are_refused_before_any_training(command, arguments, message):
    status, _, error = command(*arguments.split())
    assert (status, error.count("\n")) == (2, 1) and message in error
