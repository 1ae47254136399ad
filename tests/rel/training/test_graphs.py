import copy
import random
from contextlib import nullcontext

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from rel.encoders import bert
from rel.encoders.fixed_grid import FixedGrid
from rel.runtime import Runtime
from rel.schedule import Schedule
from rel.training import graphs
from rel.training.loop import fit
from rel.training.optimiser import Optimiser
from tests.rel.training.toy import classifier, needs_gpu

PLMS = pytest.mark.parametrize("plm", ["tiny_bert", "tiny_modernbert", "tiny_xlnet"])


def attention_by_sequence(qkv, packed, dropout):
    """What the flash kernel is documented to compute."""
    sequences = qkv.permute(1, 2, 0, 3).split(packed.bounds.diff().tolist(), 2)
    attended = [F.scaled_dot_product_attention(*part, dropout_p=dropout) for part in sequences]
    return torch.cat(attended, 1).transpose(0, 1).flatten(1)


@pytest.fixture
def cpu_graphs(monkeypatch):
    """A graph's replay repeats its work on the same tensors, which a CPU can do by calling it."""
    monkeypatch.setattr(bert, "flash_attention", attention_by_sequence)
    monkeypatch.setattr(graphs, "check_graphs", lambda runtime: None)
    monkeypatch.setattr(graphs.GraphedBackward, "_capture", lambda self, work: work)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr("rel.training.loop.lean_gradients", lambda *_: nullcontext())


def distance_from_eager(plm, runtime, **settings):
    """Between the weights after graphed and after plain training, as a share of the update."""
    start, items = classifier(plm, dropout=False, **settings)
    vectors = []
    for graphed in True, False:
        model = copy.deepcopy(start)
        fit(model, items, Schedule(3, 5, 1e-3), runtime, graphs=graphed)
        vectors.append(nn.utils.parameters_to_vector(model.cpu().parameters()))
    update = vectors[1] - nn.utils.parameters_to_vector(start.parameters())
    return (vectors[0] - vectors[1]).norm() / update.norm()


@PLMS
@pytest.mark.parametrize(
    "settings", [{}, {"parser": "none"}, {"markers": "none", "path": "pooled"}]
)
def test_fixed_shapes_give_the_same_updates(request, cpu_graphs, plm, settings):
    runtime = Runtime.choose("cpu", "fp32")
    assert distance_from_eager(request.getfixturevalue(plm), runtime, **settings) < 0.002


@needs_gpu
@PLMS
def test_graphs_give_the_same_updates_on_a_gpu(request, plm):
    assert distance_from_eager(request.getfixturevalue(plm), Runtime.choose("cuda", "bf16")) < 0.2


@needs_gpu
@PLMS
def test_a_replayed_step_never_waits_for_the_gpu_and_draws_new_dropout(request, plm):
    (model, items), runtime = classifier(request.getfixturevalue(plm)), Runtime.choose("cuda")
    optimiser = Optimiser(model.cuda().train(), Schedule(1, 17, 1e-3), runtime)
    backward = graphs.GraphedBackward(model, runtime)
    first = backward(items).clone()
    torch.cuda.set_sync_debug_mode("error")
    try:
        second = backward(items)
        optimiser.step(1e-3)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert first != second


@PLMS
def test_a_pass_reads_no_value_on_the_host(request, plm, monkeypatch):
    """Meta tensors have no values to read, and check each kernel's arguments."""
    model, items = classifier(request.getfixturevalue(plm))
    tensors = model.collate(items)
    model.to("meta").train()
    monkeypatch.setattr(
        torch, "autocast", lambda *_, **__: nullcontext()
    )  # it knows no meta device
    loss = model.collated_loss(*(tensor.to("meta") for tensor in tensors))
    loss.backward()
    assert model.encoder.layers[-1].qkv.weight.grad is not None


@pytest.mark.parametrize("seed", range(5))
def test_batches_fall_into_a_few_shapes_and_keep_their_sequences(seed):
    chooser, shapes = random.Random(seed), set()
    for _ in range(40):
        lengths = [round(chooser.lognormvariate(3.2, 0.4)) for _ in range(16)]
        lengths += [chooser.randint(4, 9) for _ in range(chooser.randint(12, 16))]
        sequences = [[chooser.randint(1, 99) for _ in range(length)] for length in lengths]
        grid, starts = FixedGrid.of(sequences, 32)
        shapes.add(tuple(tensor.shape for tensor in grid))
        packed, bounds = grid.packed(), grid.bounds.tolist()
        assert bounds[-1] == len(packed.ids) < 2 * sum(lengths)
        assert grid.bounds.diff().max() <= grid.ids.shape[1]
        for start, sequence in zip(starts, sequences, strict=True):
            end = bounds[bounds.index(start) + 1]
            assert packed.ids[start:end].tolist() == sequence
            assert packed.positions[start:end].tolist() == list(range(len(sequence)))
    assert len(shapes) <= 6


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"device": "cpu"}, "needs one process on one GPU"),
        ({"accumulation": 2}, "does not go with"),
    ],
)
def test_graphs_are_refused_where_they_cannot_run(command, toy_data, tmp_path, flags, cause):
    status, _, messages = command("--cuda-graphs", data=toy_data, out=tmp_path / "run", **flags)
    assert status == 2
    assert cause in messages
    assert not list(tmp_path.iterdir())
