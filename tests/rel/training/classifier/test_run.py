import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file

import rel
from rel import UserError
from rel.data.datasets import Dataset, for_training, load_dataset
from rel.models.registry import run_settings
from rel.run_folder import read_record
from rel.training import loop
from rel.training.classifier.learner import fold_datasets
from tests.tiny import toy_rows, write_rows, write_tacred

ROOT = Path(rel.__file__).parent.parent


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_learns_and_its_files_agree(toy_run, toy_data, command, tmp_path):
    result = json.loads((toy_run / "result.json").read_text())
    assert result["official"] > 90
    assert (result["selected_on"], result["selected"]) == (None, result["curve"][-1])
    assert not (toy_run / "checkpoint.safetensors").exists()

    key = tmp_path / "key.txt"
    key.write_text("".join(f"{row['id']}\t{row['label']}\n" for row in toy_rows(31, seed=1)))
    scored = command("score", key, toy_run / "predictions.txt", "--json", metric="micro")[1]
    moved = shutil.copytree(toy_run, tmp_path / "moved")
    evaluated = command("evaluate", moved, "--json", data=toy_data, precision="fp32")[1]
    assert json.loads(scored)["official"] == json.loads(evaluated)["official"] == result["official"]
    assert json.loads(evaluated)["same_test_set"]


def test_a_finished_run_is_returned_and_never_overwritten(
    toy_run, toy_data, toy_settings, tmp_path
):
    before = contents(toy_run)
    rel.train(toy_data, out=toy_run, **toy_settings)
    other = shutil.copytree(toy_data, tmp_path / "other")
    write_rows(other / "train.jsonl", toy_rows(97, seed=5))
    for data, change in [(toy_data, {"seed": 1}), (toy_data, {"path": "pooled"}), (other, {})]:
        with pytest.raises(UserError, match="other settings or data"):
            rel.train(data, out=toy_run, **toy_settings | change)
    assert contents(toy_run) == before


def test_a_folder_in_use_or_with_foreign_files_is_refused(toy_data, toy_settings, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(UserError, match="another process"):
        rel.train(toy_data, out=tmp_path, **toy_settings)
    (tmp_path / "predictions.txt").write_text("mine")
    with pytest.raises(UserError, match="would overwrite"):
        rel.train(toy_data, out=tmp_path, **toy_settings)
    assert (tmp_path / "predictions.txt").read_text() == "mine"


def test_after_a_full_disk_the_last_checkpoint_resumes_to_the_same_weights(
    toy_run, toy_data, toy_settings, tmp_path, monkeypatch
):
    import safetensors.torch

    save, saves = safetensors.torch.save_file, []

    def fills_up(tensors, path):
        saves.append(path)
        if len(saves) == 3:
            path.write_bytes(b"half")
            raise OSError(28, "No space left on device")
        save(tensors, path)

    monkeypatch.setattr(loop, "SAVING_SHARE", float("inf"))
    monkeypatch.setattr(safetensors.torch, "save_file", fills_up)
    with pytest.raises(UserError, match=r"checkpoint\.safetensors: .*No space left"):
        rel.train(toy_data, out=tmp_path, **toy_settings)
    with pytest.raises(UserError, match="has not finished"):
        rel.load(tmp_path)
    rel.train(toy_data, out=tmp_path, **toy_settings)
    assert len(saves) == 3 + 5 + 1  # epochs 3 to 7, and the weights
    assert contents(tmp_path)["weights.safetensors"] == contents(toy_run)["weights.safetensors"]


def test_selection_on_test_is_marked_wherever_it_is_shown(
    toy_data, toy_settings, command, tmp_path
):
    settings = toy_settings | {"epochs": 1, "recipe": "thesis"}
    _, trained, _ = command(data=toy_data, out=tmp_path / "run", **settings)
    _, evaluated, _ = command(
        "evaluate", tmp_path / "run", data=toy_data, html=tmp_path / "page.html"
    )
    assert "selected on test" in trained.splitlines()[0]
    assert "selected on test" in evaluated.splitlines()[0]
    assert "selected on test" in (tmp_path / "page.html").read_text()
    result = rel.load(tmp_path / "run").result
    assert result["selected_on"] == "test"
    assert result["accuracy"] == max(point["accuracy"] for point in result["curve"])
    assert [point["checkpoint"] for point in result["curve"]] == [0, 1, 2, 3, 4]


def test_a_dev_part_is_selected_on_and_a_single_file_keeps_its_test_part(toy_settings, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", toy_rows(60))
    settings = toy_settings | {"epochs": 2, "dev_fraction": 0.2}
    first, second = (
        rel.train(data, out=tmp_path / str(seed), seed=seed, **settings) for seed in (0, 1)
    )
    assert first.result["selected_on"] == "dev"
    assert read_record(first.folder).test_hash == read_record(second.folder).test_hash
    data.write_bytes(data.read_bytes().replace(b"\n", b"\r\n"))
    scores = first.evaluate(data)
    assert scores["same_test_set"]
    assert scores["left_out"] == 60 - first.result["examples"]["test"]


def test_evaluate_marks_training_data_and_overwrites_no_input(toy_run, toy_data, command, tmp_path):
    data = shutil.copy(toy_data / "train.jsonl", tmp_path)
    assert "seen in training" in command("evaluate", toy_run, data=data)[1].splitlines()[0]
    assert "would be overwritten" in command("evaluate", toy_run, data=data, predictions=data)[2]
    assert "not a regular file" in command("evaluate", toy_run, data=data, html=tmp_path)[2]


def test_folds_are_thinned_only_where_they_train(toy_data):
    config = run_settings(data=toy_data, folds=2, negative_ratio=0.1)
    folds = fold_datasets(load_dataset(config.data), config)
    assert sum(len(fold.test) for fold in folds) == 97
    assert [sum(x.label == "Other" for x in for_training(f, config).train) for f in folds] == [3, 3]


def test_a_run_may_go_on_with_more_accumulation(toy_run, toy_data, toy_settings):
    assert (
        rel.train(toy_data, out=toy_run, accumulation=2, **toy_settings).result["schedule"][
            "accumulation"
        ]
        == 1
    )


def test_a_parser_folder_travels_with_the_run(toy_data, toy_settings, tmp_path):
    parser = shutil.copytree(ROOT / "weights/shipped/arc-standard", tmp_path / "parser")
    rel.train(
        toy_data,
        out=tmp_path / "run",
        **toy_settings | {"parser": parser, "epochs": 1, "scheme": "sb"},
    )
    shutil.rmtree(parser)
    assert (
        rel.load(tmp_path / "run").predict("A <e1>pump</e1> in a <e2>cellar</e2>")[0]["path"]
        == "pump in cellar"
    )


@pytest.mark.parametrize(
    "setting", [{"epoch": 1}, {"epochs": "1"}, {"batch_size": 8.0}, {"parser": None}]
)
def test_a_wrong_keyword_is_a_user_error(setting):
    with pytest.raises(UserError, match=next(iter(setting))[:5]):
        rel.train("sample", **setting)


def test_the_thesis_recipe(tiny_bert, tiny_xlnet):
    def schedule(plm, metric, dev=(), **flags):
        dataset = Dataset("set", [None] * 50, list(dev), [None], metric, None, None)
        settings = run_settings(data="set", plm=plm, recipe="thesis", **flags)
        found, split = settings.schedule(dataset), settings.selects_on(dataset)
        assert (found.epochs, found.batch_size, found.warmup, found.weight_decay) == (10, 16, 0, 0)
        return found.lr, found.checkpoints, found.patience, found.select, split

    assert schedule(tiny_bert, "semeval2010") == (2e-5, 5, 0, "accuracy", "test")
    assert schedule(tiny_xlnet, "semeval2010") == (1e-5, 5, 0, "accuracy", "test")
    assert schedule(tiny_bert, "tacred", [None]) == (1e-5, 4, 5, "accuracy", "dev")
    assert schedule(tiny_bert, "tacred", [None], lr=1.0)[0] == 1.0


@pytest.mark.parametrize("parser", ["given", pytest.param("lal", marks=pytest.mark.slow)])
def test_one_tacred_run_gives_both_of_the_thesis_tables(tiny_xlnet, command, tmp_path, parser):
    write_tacred(tmp_path, 64)
    flags = {
        "data": "tacred",
        "data_dir": tmp_path,
        "plm": tiny_xlnet,
        "recipe": "thesis",
        "lr": 3e-3,
    }
    status, out, _ = command(parser=parser, out=tmp_path / "run", **flags)
    result = rel.load(tmp_path / "run").result
    assert (status, len(result["curve"]), result["metric"]) == (0, 40, "tacred")
    assert result["early_stopping"]["selected"]["step"] <= result["selected"]["step"]
    assert result["official"] > 60
    assert "With early stopping" in out


def test_two_processes_give_the_weights_and_predictions_of_one(tmp_path, tiny_bert):
    """17 rows at batch size 16 leave the second process an empty shard. Dropout is off."""
    plm = shutil.copytree(tiny_bert, tmp_path / "plm")
    config = json.loads((plm / "config.json").read_text())
    (plm / "config.json").write_text(
        json.dumps(config | {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0})
    )
    write_rows(tmp_path / "data" / "train.jsonl", toy_rows(17))
    write_rows(tmp_path / "data" / "test.jsonl", toy_rows(331, seed=1))
    script = tmp_path / "no_dropout.py"
    script.write_text(
        "import pathlib, rel.cli, rel.models.rbert.head as m\n"
        "m.DROPOUT = 0\nassert not rel.cli.main()\n"
        # A thread of gloo's that outlives the run can abort the process as it exits.
        "threads = [name.read_text() for name in pathlib.Path('/proc/self/task').glob('*/comm')]\n"
        "assert not any('gloo' in name for name in threads), threads\n"
    )
    flags = "--data data --parser arc-standard --plm plm --epochs 3 --lr 1e-3 --json"
    flags += " --precision fp32 --device cpu"
    launchers = {
        "one": "",
        "two": "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2",
    }
    done = {
        name: subprocess.run(
            [sys.executable, *launcher.split(), script, *flags.split(), "--out", name],
            cwd=tmp_path,
            env=os.environ
            | {"PYTHONPATH": str(ROOT), "XDG_CACHE_HOME": str(tmp_path / f"cache-{name}")},
            capture_output=True,
            text=True,
            timeout=300,
        )
        for name, launcher in launchers.items()
    }
    assert done["two"].returncode == 0, done["two"].stderr
    assert json.loads(done["two"].stdout)["hardware"]["processes"] == 2
    assert done["two"].stderr.count("Parsing") == done["one"].stderr.count("Parsing") > 0
    one, two = (load_file(tmp_path / name / "weights.safetensors") for name in done)
    torch.testing.assert_close(two, one, atol=2e-5, rtol=0)
    assert (
        contents(tmp_path / "one")["predictions.txt"]
        == contents(tmp_path / "two")["predictions.txt"]
    )


def test_a_damaged_checkpoint_is_not_resumed(toy_data, toy_settings, tmp_path, monkeypatch):
    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save = loop.save_progress
    monkeypatch.setattr(loop, "save_progress", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        rel.train(toy_data, out=tmp_path, **toy_settings)
    content = (path := tmp_path / "checkpoint.safetensors").read_bytes()
    path.write_bytes(content[:-20_000] + bytes(4000) + content[-16_000:])
    with pytest.raises(UserError, match="checksum; delete this file"):
        rel.train(toy_data, out=tmp_path, **toy_settings)
