"""Run folders of every released format still open and answer as they did. Never rewrite them."""

import json
from pathlib import Path

import pytest

import rel

ANSWERS = sorted(Path(__file__).with_name("stored").glob("*.json"))


@pytest.mark.parametrize("answers", ANSWERS, ids=lambda path: path.stem)
def test_a_stored_run_answers_as_it_did(answers):
    model = rel.load(answers.with_suffix(""), device="cpu", precision="fp32")
    for case in json.loads(answers.read_text()):
        (found,) = model.predict(case["row"])
        assert found["label"] == case["label"]
        assert found["probability"] == pytest.approx(case["probability"], abs=1e-4)
