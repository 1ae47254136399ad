"""The path CNN at its default settings, against a plain padded one."""

import random
from dataclasses import replace

import torch
from torch.nn import functional as F

from rel.models.registry import run_settings
from rel.runtime import Runtime
from rel.training.classifier.learner import Learner
from rel.training.classifier.prepared import PreparedRun
from rel.training.loop import fit
from tests.bench.harness import print_table, race
from tests.padded_cnn import PaddedCnn


def compare(rounds):
    contenders = {"rel": (our_training, rounds), "padded PyTorch, fp32": (padded_training, "fp32")}
    if Runtime.choose("cpu").precision == "bf16":
        contenders["padded PyTorch, bf16"] = (padded_training, "bf16")
    print_table("Training the CNN on SemEval-2018", "examples/s", race(contenders, rounds), "rel")


def _start(precision):
    config = run_settings(
        data="semeval2018", model="cnn", parser="arc-standard", scheme="sb", device="cpu"
    )
    dataset = PreparedRun.prepare(config).dataset
    return Learner(config, dataset, Runtime(torch.device("cpu"), precision)), config.schedule(
        dataset
    )


def our_training(turn, rounds):
    learner, schedule = _start(Runtime.choose("cpu").precision)
    network, items = learner.network, learner.items

    def end_of_epoch():
        turn(len(items))
        return {}

    turn()
    schedule = replace(schedule, epochs=rounds + 1)
    fit(
        network,
        items,
        schedule,
        learner.runtime,
        end_of_epoch,
        after_step=network.after_step,
        quiet=True,
    )


def padded_training(turn, precision):
    learner, schedule = _start(precision)
    items, weights = learner.items, learner.network.class_weights
    model = PaddedCnn(learner.network, [x for x, _ in items]).train()
    optimiser = torch.optim.Adam(
        [p for p in model.parameters() if p.requires_grad], 1e-3, fused=True
    )
    random.Random(0).shuffle(items)
    batches = [
        items[at : at + schedule.batch_size] for at in range(0, len(items), schedule.batch_size)
    ]
    batches = [(model.pad([x for x, _ in b]), torch.tensor([y for _, y in b])) for b in batches]
    turn()
    while True:
        for inputs, labels in batches:
            with torch.autocast("cpu", enabled=precision == "bf16"):
                loss = F.cross_entropy(model(*inputs), labels, weights)
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            model.classifier.weight.data.renorm_(2, 0, 3)
        turn(len(items))
