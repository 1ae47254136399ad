import shlex

import pytest

from rel.cli import parse_arguments
from rel.cli.flags import typed
from rel.data.datasets import Dataset, load_dataset
from rel.models.registry import MODELS, run_settings
from rel.reports import published
from rel.reports.reproduction import forecast
from rel.reports.reproduction.grid import narrowed, whole_grid
from rel.weights.errors import UserError


def jobs(**variables):
    return narrowed(whole_grid(variables), variables)


def test_the_grid_has_every_published_row():
    for data, table in (("semeval2010", published.TABLE_5_1), ("tacred", published.TABLE_5_2)):
        assert sorted((job.encoder, job.parser) for job in jobs(DATA=data)) == sorted(table)


@pytest.mark.parametrize("variables", [{}, {"QUICK": "1"}, {"LAL": "it's gone", "OUT": "a b"}])
def test_every_command_is_a_valid_run_with_its_own_folder(variables):
    folders = set()
    for job in (grid := jobs(SEEDS="0,1 1", **variables)):
        python, script, *arguments = shlex.split(job.command)
        flags = parse_arguments(arguments)
        config = run_settings(**typed(flags, *MODELS.values()))
        assert (python, script, config.out) == ("python", "run.py", str(job.folder))
        assert flags.run.__name__ == ("tune" if "tuned" in job.name else "train")
        folders.add(config.out)
    assert len(folders) == len(grid) == (18 if "QUICK" in variables else 66)


def test_narrowing():
    chosen = jobs(DATA="SemEval", ENCODERS="bert-base", PARSERS="none, lal", SEEDS="2")
    assert [job.name for job in chosen] == ["bert-base-none-seed2", "bert-base-lal-seed2"]
    assert {job.flags["plm"] for job in jobs(QUICK="1")} == {"minilm"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"ENCODERS": "bert"}, "ENCODERS=bert: choose from cnn, bert-base"),
        ({"DATA": "tacred", "ENCODERS": "bert-base"}, "no run of the grid fits"),
        ({"SEEDS": "1-3"}, "SEEDS=1-3: give whole numbers"),
        ({"ENCODER": "bert-base"}, "the variable is named ENCODERS"),
        ({"QUICK": "no"}, "QUICK=no: give 1 or 0"),
    ],
)
def test_mistakes(variables, message):
    with pytest.raises(UserError, match=message):
        jobs(**variables)


def test_the_forecast_agrees_with_the_measured_rates():
    [bert] = jobs(ENCODERS="bert-base", PARSERS="lal")
    examples = 10 * 8000 + 50 * 2717 / 3  # scoring takes a third of training's arithmetic
    assert forecast.seconds_for(bert, 480e9) == pytest.approx(examples / 19, rel=0.05)
    cnn = jobs(ENCODERS="cnn", PARSERS="lal")[0]
    assert forecast.seconds_for(cnn, 480e9) == pytest.approx(5 * 12 * 2476 / 3000, rel=0.1)


@pytest.mark.parametrize("data", ["semeval2010", "tacred"])
def test_the_forecast_knows_the_recipe(tiny_bert, data):
    config = run_settings(data=data, plm=tiny_bert, recipe="thesis")
    schedule = config.default_schedule(Dataset(data, [], [], [], data, None, None))
    assumed = (forecast.THESIS_EPOCHS, forecast.THESIS_BATCH, forecast.WORK[data].checkpoints)
    assert assumed == (schedule.epochs, schedule.batch_size, schedule.checkpoints)


@pytest.mark.parametrize("data", ["semeval2010", "semeval2018", "semeval2018-1.1"])
def test_the_forecast_knows_the_data(data_dir, data):
    assert forecast.WORK[data].train == len(load_dataset(data, data_dir=data_dir).train)
