from dataclasses import replace

import pytest
import torch

import rel
from rel.data.rows import parse_row
from rel.models.registry import run_settings
from rel.runtime import Runtime
from rel.schedule import Schedule
from rel.training.classifier.learner import Learner
from rel.training.classifier.prepared import PreparedRun
from tests.tiny import toy_rows, write_rows


def learner_for(data, plm, **settings):
    config = run_settings(data=str(data), plm=plm, parser="given", **settings)
    return Learner(config, PreparedRun.prepare(config).dataset, Runtime.choose("cpu", "fp32"))


def largest_changes(learner, schedule):
    before = {name: weight.clone() for name, weight in learner.network.state_dict().items()}
    learner.schedule = schedule
    learner.fit()
    return {n: (w - before[n]).abs().max().item() for n, w in learner.network.state_dict().items()}


@pytest.mark.parametrize("plm", ["tiny_bert", "tiny_xlnet"])
@pytest.mark.parametrize("frozen", [0, 1, 2, 3])
def test_each_layer_moves_at_its_own_rate_or_not_at_all(request, toy_data, plm, frozen):
    """Adam's first step moves a weight by its rate."""
    learner = learner_for(toy_data, request.getfixturevalue(plm))
    schedule = Schedule(1, 97, 0.01, warmup=0, layer_decay=0.5, frozen_layers=frozen)
    changes = largest_changes(learner, schedule)
    names = ("encoder.words", "encoder.layers.0.up", "encoder.layers.1.up", "classifier")
    expected = [0] * frozen + [0.0025, 0.005, 0.01, 0.01][frozen:]
    assert [changes[f"{name}.weight"] for name in names] == pytest.approx(expected, rel=0.02)
    assert changes["encoder.summary.weight"] > 0


def test_more_frozen_layers_than_there_are_is_refused(toy_data, toy_settings, tmp_path):
    with pytest.raises(rel.UserError, match="only its embeddings and 2 layers"):
        rel.train(toy_data, out=tmp_path / "run", frozen_layers=4, **toy_settings)
    assert not (tmp_path / "run").exists()


def test_the_thesis_recipe_takes_nothing_from_the_default(toy_data, tiny_bert):
    learner = learner_for(toy_data, tiny_bert, recipe="thesis")
    schedule = learner.schedule
    assert schedule == Schedule(10, 16, 2e-5, warmup=0, checkpoints=5, select="accuracy")
    assert len(learner.network.encoder.words.weight.unique(dim=0)) == 604  # fresh markers


def test_markers_start_as_signs(toy_data, tiny_bert):
    network = learner_for(toy_data, tiny_bert).network
    (at,), (hash_sign,) = network.marker.subwords.split(["@", "#"])
    rows = network.encoder.words.weight
    assert torch.equal(rows[-4:], rows[[at, at, hash_sign, hash_sign]])


def test_labels_are_smoothed_in_training_but_a_high_threshold_can_be_passed(toy_run):
    model, rows = rel.load(toy_run, precision="fp32"), toy_rows(20)
    network = model.predictor.first.network
    raw = network(network.encode([parse_row(row, "", "") for row in rows])).softmax(1).amax(1)
    given = torch.tensor([answer["probability"] for answer in model.predict(rows)])
    assert raw.mean() < 0.94
    assert (given > raw).all()
    assert given.max() > 0.99


def test_without_markers_a_sentence_is_encoded_once_a_batch(tmp_path, tiny_bert):
    entities = [{"start": at, "end": at + 1} for at in range(5)]
    rows = [
        {"tokens": row["tokens"], "heads": row["heads"], "entities": entities}
        | {"relations": [{"e1": 1, "e2": 3, "label": "near"}]}
        for row in toy_rows(40)
    ]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    learner, passes = learner_for(data, tiny_bert, markers="none", path="pooled"), []
    learner.network.encoder.register_forward_pre_hook(lambda _, x: passes.append(len(x[0].starts)))
    schedule = learner.schedule
    learner.schedule = replace(schedule, epochs=1)
    learner.fit()
    assert schedule.batch_size >= 4 * 20
    assert sum(passes) < len(learner.items) / 20 + len(passes)


@pytest.mark.parametrize(("plm", "outer"), [("tiny_bert", []), ("tiny_xlnet", ["outer_dropout"])])
def test_only_frozen_parts_lose_their_dropout(request, toy_data, plm, outer):
    encoder = learner_for(toy_data, request.getfixturevalue(plm)).network.encoder
    encoder.freeze_lowest(2)
    active = {
        name.rpartition(".")[0] or name for name, m in encoder.named_modules() if getattr(m, "p", 0)
    }
    assert active == {"layers.1", *outer}
