import csv
import random
from dataclasses import replace

import pytest
import torch

import rel
from rel.data.datasets import build_dataset
from rel.data.labels import Labels
from rel.data.rows import parse_row
from rel.data.settings import DataSettings
from rel.data.sources import find_source
from rel.run_folder import read_record
from rel.training.classifier.calibration import best_temperature
from tests.tiny import VERBS, toy_rows

LABELS = Labels(["Other", "a", "b"], "Other", False, [], [], None)
EXAMPLE = parse_row("<e1>a</e1> <e2>b</e2>", "row", "1")


@pytest.mark.parametrize("factor", [0.5, 1, 2.5])
def test_the_temperature_undoes_a_known_excess_of_confidence(factor):
    torch.manual_seed(0)
    logits = 2 * torch.randn(6000, 3)
    gold = [replace(EXAMPLE, label=LABELS.names[n]) for n in logits.softmax(1).multinomial(1)]
    assert best_temperature(factor * logits, gold, LABELS) == pytest.approx(factor, rel=0.1)
    assert best_temperature(logits[:20], gold[:20], LABELS) is None


def noisy_rows(count, share):
    rows, rng = toy_rows(count), random.Random(0)
    planted = rng.sample(rows, round(share * count))
    for row in planted:
        row["label"] = rng.choice([label for label in VERBS if label != row["label"]])
    return rows, {row["id"] for row in planted}


def test_with_dev_a_model_is_as_sure_as_it_is_right(toy_settings, tmp_path, command):
    rows, _ = noisy_rows(900, 0.2)
    fractions = {"dev_fraction": 0.3, "test_fraction": 0.3}
    model = rel.train(rows, **fractions, out=tmp_path, **toy_settings)
    assert read_record(tmp_path).temperature
    dev = build_dataset(find_source(rows), DataSettings(data="", **fractions)).dev
    answers = zip(
        model.predict([next(r for r in rows if r["id"] == x.id) for x in dev]), dev, strict=True
    )
    returned = [
        (p["probability"], p["label"] == x.label) for p, x in answers if p["label"] != "Other"
    ]
    sure, right = torch.tensor(returned).mean(0).tolist()
    assert sure == pytest.approx(right, abs=0.03)
    scores = model.evaluate(rows)
    steps = {step["threshold"]: step for step in scores["by_threshold"]}
    assert steps[0]["f1"] == scores["official"] and steps[0.99]["r"] == 0
    assert model.evaluate(rows, threshold=0.8)["official"] == steps[0.8]["f1"]


def test_folds_list_the_wrong_labels_first(toy_settings, tmp_path):
    rows, planted = noisy_rows(300, 0.05)
    rel.train(rows, folds=2, test_fraction=0, out=tmp_path, **toy_settings | {"epochs": 12})
    listed = list(csv.DictReader((tmp_path / "doubts.csv").read_text().splitlines()))
    assert len(planted.intersection(row["id"] for row in listed[:30])) >= 12
    assert "<e1>" in listed[0]["text"] and listed[0]["label"] != listed[0]["predicted"]
