import copy
import logging
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from rel import UserError
from rel.runtime import Runtime
from rel.schedule import Schedule
from rel.training import loop
from rel.training.history import History
from rel.training.loop import fit
from tests.rel.training.toy import classifier, needs_gpu

CPU = Runtime.choose("cpu", "fp32")
RUNTIMES = [
    *(("cpu", precision) for precision in ("fp32", "bf16", "fp16")),
    *(pytest.param("cuda", precision, marks=needs_gpu) for precision in ("fp32", "bf16", "fp16")),
]


class Killed(Exception):
    pass


def assert_same_weights(first, second, atol=0.0):
    torch.testing.assert_close(
        first.cpu().state_dict(), second.cpu().state_dict(), atol=atol, rtol=0
    )


@pytest.mark.parametrize("accumulation", [1, 3])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_updates_equal_those_of_a_textbook_loop(tiny_bert, accumulation, precision):
    model, items = classifier(tiny_bert, dropout=False)
    start, reference, runtime = (
        copy.deepcopy(model),
        copy.deepcopy(model),
        Runtime.choose("cpu", precision),
    )
    schedule = Schedule(3, 16, 1e-3, 0.34, clip=0.3, weight_decay=0.1, accumulation=accumulation)
    fit(model, items, schedule, runtime)

    groups = [
        [p for p in reference.parameters() if (p.dim() > 1) == matrix] for matrix in (True, False)
    ]
    optimiser = torch.optim.AdamW(
        [{"params": groups[0], "weight_decay": 0.1}, {"params": groups[1]}], weight_decay=0
    )
    batches = [batch for epoch in range(3) for batch in schedule.batches(epoch, 17, None)]
    for batch, share in zip(batches, [0.5, 1, 1, 0.75, 0.5, 0.25], strict=True):
        with runtime.autocast():
            loss = reference.loss([items[index] for index in batch]) / len(batch)
        loss.backward()
        nn.utils.clip_grad_norm_(reference.parameters(), 0.3)
        for group in optimiser.param_groups:
            group["lr"] = 1e-3 * share
        optimiser.step()
        optimiser.zero_grad()
    ours, theirs, before = (
        nn.utils.parameters_to_vector(m.parameters()) for m in (model, reference, start)
    )
    assert (ours - theirs).norm() / (theirs - before).norm() < (
        0.002 if precision == "fp32" else 0.05
    )


@pytest.mark.parametrize(("device", "precision"), RUNTIMES)
@pytest.mark.parametrize("plm", ["tiny_bert", "tiny_xlnet"])
def test_a_killed_run_resumes_to_the_same_weights(
    request, plm, device, precision, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "SAVING_SHARE", float("inf"))
    plm, runtime = request.getfixturevalue(plm), Runtime.choose(device, precision)
    schedule = Schedule(3, 4, 1e-3, averaging=0.8, checkpoints=2, select="gain")
    steps = []

    def train(folder, dies_at=None):
        model, items = classifier(plm)

        def after_step():
            steps.append(len(steps))
            if len(steps) == dies_at:
                raise Killed

        def validate():
            return {"gain": -model.loss(items).item()}

        return model, fit(model, items, schedule, runtime, validate, folder, after_step=after_step)

    with pytest.raises(Killed):
        train(tmp_path, dies_at=9)
    resumed, history = train(tmp_path)
    assert len(steps) == 9 + 15 - 8  # from the checkpoint after step 8
    unbroken, expected = train(None)
    assert_same_weights(resumed, unbroken, 0 if device == "cpu" else 5e-3)
    assert history.curve[-1]["gain"] > history.curve[0]["gain"]
    assert device != "cpu" or history.curve == expected.curve


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_fp16_skips_steps_that_overflow_and_then_learns(device):
    class Steep(nn.Linear):
        def loss(self, items):
            return (
                100 * (self(torch.ones(1, 1, device=self.weight.device)).float() - 3).square().sum()
            )

    torch.manual_seed(0)
    model, weights = Steep(1, 1), []
    schedule, runtime = Schedule(60, 1, 0.1), Runtime.choose(device, "fp16")
    fit(model, [0], schedule, runtime, after_step=lambda: weights.append(model.weight.item()))
    assert weights[0] == weights[3]
    assert (model.weight + model.bias).item() == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("plm", ["tiny_bert", "tiny_xlnet"])
def test_gradient_checkpointing_changes_no_weight(request, plm):
    runs = [
        classifier(request.getfixturevalue(plm), gradient_checkpointing=on) for on in (False, True)
    ]
    passes = []
    for model, items in runs:
        model.encoder.layers[0].register_forward_pre_hook(lambda layer, _: passes.append(layer))
        fit(model, items, Schedule(1, 9, 1e-3), CPU)
    assert_same_weights(runs[0][0], runs[1][0])
    assert [passes.count(model.encoder.layers[0]) for model, _ in runs] == [2, 4]


def test_a_loss_that_is_not_finite_stops_before_any_checkpoint(tiny_bert, tmp_path):
    model, items = classifier(tiny_bert)
    model.classifier.bias.data[0] = torch.inf
    with pytest.raises(UserError, match="not finite"):
        fit(model, items, Schedule(2, 8, 1e-3), CPU, folder=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("outlast", "last", "chosen"), [(False, 4, 2), (True, 6, 5)])
def test_selection_and_early_stopping(tiny_bert, outlast, last, chosen):
    model, items = classifier(tiny_bert)
    gains, biases = iter([1, 3, 3, 2, 4, 0]), {}

    def validate():
        biases[len(biases) + 1] = model.classifier.bias.clone()
        return {"gain": next(gains)}

    history = fit(
        model,
        items,
        Schedule(6, 17, 1e-3, select="gain", patience=2, outlast=outlast),
        CPU,
        validate,
    )
    assert history.step == last
    assert torch.equal(model.classifier.bias, biases[chosen])
    assert torch.equal(history.kept[2]["classifier.bias"], biases[2])
    assert History(curve=history.curve).choose("gain", 2) == (history.curve[1], True)


@pytest.mark.parametrize("sizes", [None, list(range(103))])
def test_an_epoch_takes_each_item_once_and_follows_the_seed(sizes):
    schedule = Schedule(1, 4, 1e-3, checkpoints=5)
    batches = schedule.batches(0, 103, sizes)
    assert sorted(index for batch in batches for index in batch) == list(range(103))
    assert (
        batches
        != schedule.batches(1, 103, sizes)
        != replace(schedule, seed=1).batches(1, 103, sizes)
    )
    numbers = [schedule.checkpoint_number(step, 26) for step in range(27, 53)]
    assert [n for n in numbers if n is not None] == [0, 1, 2, 3, 4]
    assert numbers[-1] == 4


@pytest.mark.parametrize("seed", range(5))
def test_a_group_is_cut_only_where_a_batch_ends(seed):
    owners = random.Random(seed).choices(range(30), k=203)
    groups = [[at for at in range(203) if owners[at] == owner] for owner in range(30)]
    schedule = Schedule(1, 16, 1e-3, seed=seed)
    batches = schedule.batches(0, 203, groups=groups)
    assert sorted(index for batch in batches for index in batch) == list(range(203))
    assert sum(len({owners[index] for index in batch}) for batch in batches) < 30 + len(batches)
    assert batches != schedule.batches(1, 203, groups=groups)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_final_weights_are_the_mean_of_every_tenth_late_step(tiny_bert, precision):
    (model, items), (plain, _), seen = classifier(tiny_bert), classifier(tiny_bert), []
    schedule, runtime = Schedule(4, 1, 1e-3), Runtime.choose("cpu", precision)
    matrix = plain.encoder.layers[0].up.weight
    fit(plain, items, schedule, runtime, after_step=lambda: seen.append(matrix.float().clone()))
    fit(model, items, replace(schedule, averaging=0.4), runtime)
    expected = sum(seen[step - 1] for step in (48, 58, 68)) / 3
    ours = model.encoder.layers[0].up.weight
    assert (ours - expected).norm() < (1e-3 if precision == "fp32" else 0.3) * (
        matrix - expected
    ).norm()


def test_the_time_left_counts_validation(tiny_bert, monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr(loop, "time", SimpleNamespace(time=lambda: now[0]))
    monkeypatch.setattr(loop, "log", logging.getLogger(__name__))

    def validate():
        now[0] += 60
        return {}

    with caplog.at_level(logging.INFO):
        fit(*classifier(tiny_bert), Schedule(3, 16, 1e-3), CPU, validate)
    assert [line[-11:-6] for line in caplog.messages] == ["02:00", "01:00", "00:00"]
