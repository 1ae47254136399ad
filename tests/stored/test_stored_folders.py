"""Folders of every released format still open and answer as they did. Never rewrite them."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import rel
from rel.models.registry import MODELS

ANSWERS = sorted(Path(__file__).parent.glob("*.json"))


@pytest.mark.parametrize("answers", ANSWERS, ids=lambda path: path.stem)
def test_a_stored_run_answers_as_it_did(answers):
    model = rel.load(answers.with_suffix(""), device="cpu", precision="fp32")
    for case in json.loads(answers.read_text()):
        (found,) = model.predict(case["row"])
        assert found["label"] == case["label"]
        assert found["probability"] == pytest.approx(case["probability"], abs=1e-4)


@pytest.fixture
def format_1(tmp_path, monkeypatch):
    """Work in a copy of what commit b962956 wrote. Gives the answers that it recorded."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "copy"))
    return json.loads(Path("answers.json").read_text())


TOY = {"data": "toy", "plm": "encoder", "parser": "given", "precision": "fp32", "epochs": 3}


def test_runs_a_search_and_parsers_of_format_1_answer_as_they_did(format_1, command):
    for folder, expected in format_1["predictions"].items():
        found = rel.load(folder, device="cpu", precision="fp32").predict(format_1["rows"])
        assert [[p["label"], pytest.approx(p["probability"], abs=1e-4)] for p in found] == expected
    for folder, expected in format_1["trees"].items():
        parser = rel.load_parser(folder, device="cpu", precision="fp32")
        assert list(map(asdict, parser.parse([tree["words"] for tree in expected]))) == expected
    assert "(tuned)" in command("report", "search", "finished")[1]
    assert rel.load("finished").evaluate("toy/train.jsonl")["training_data"]


def test_a_finished_run_of_format_1_is_known_by_its_command_and_left_alone(format_1, command):
    before = {path: path.read_bytes() for path in Path("finished").iterdir()}
    assert "already finished" in command(out="finished", lr=0.01, **TOY)[2]
    assert "other settings" in command(out="finished", lr=0.01, seed=1, **TOY)[2]
    assert "other settings" in command(out="finished", lr=0.01, symmetric="causes", **TOY)[2]
    assert {path: path.read_bytes() for path in Path("finished").glob("[!.]*")} == before


def test_a_killed_run_of_format_1_resumes_to_the_weights_of_an_unbroken_one(format_1, command):
    assert "Resuming after step 2" in command(lr=0.01, device="cpu", **TOY)[2]
    (resumed,) = Path("runs").glob("*/weights.safetensors")
    expected = load_file("finished/weights.safetensors")
    torch.testing.assert_close(load_file(resumed), expected, atol=2e-3, rtol=0)


def test_a_search_of_format_1_is_extended(format_1, command):
    before = json.loads(Path("search/trials.json").read_text())["trials"]
    flags = {"model": "cnn", "feature_maps": 4, "folds": 2, "out": "search"}
    for iterations in 2, 3, 3:
        assert command("tune", iterations=iterations, **flags, **TOY)[0] == 0
    after = json.loads(Path("search/trials.json").read_text())["trials"]
    assert after[:2] == before and len(after) == 3


def test_a_saved_run_is_not_checked_against_todays_rules(monkeypatch):
    for kind in MODELS.values():
        monkeypatch.setattr(kind, "check", lambda self: pytest.fail("checked"))
    monkeypatch.setattr(MODELS["cnn"].__dataclass_fields__["feature_maps"], "default", 7)
    for answers in ANSWERS:
        test_a_stored_run_answers_as_it_did(answers)
