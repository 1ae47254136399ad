"""Training under the thesis's recipe, against the same model on transformers."""

import random
import time
from dataclasses import replace
from itertools import count

import torch
from torch.nn import functional as F

from rel.runtime import Runtime
from rel.training.classifier.learner import Learner
from rel.training.loop import fit
from rel.weights.checkpoint import load_architecture
from tests.bench.harness import print_table, race
from tests.bench.materials import padded_model, semeval
from tests.padded_rbert import pad_inputs

BATCH = 16
GRAPHED = "rel, `--cuda-graphs`"


def rounds_of_batches(config, dataset, rounds, steps):
    """The peers' best case: an even spread of batches cut from the whole set in order of length."""
    learner = Learner(config, dataset, Runtime.choose())
    items = sorted(learner.items, key=lambda item: len(item[0].sentence))
    batches = [items[at : at + BATCH] for at in range(0, len(items), BATCH)]
    stride = len(batches) // steps
    return [batches[(stride // 2 + n) % stride :: stride][:steps] for n in range(rounds + 1)]


def tuned_rate(plm, rounds):
    runtime, grouped = Runtime.choose(), rounds_of_batches(*semeval(plm), rounds, 10)
    peer = (transformers_training, plm, "bert", str(runtime.device), grouped, runtime.dtype, True)
    return race({"transformers": peer}, rounds)["transformers"].rate


def compare(plm, title, rounds, all_peers):
    runtime = Runtime.choose()
    config, dataset = semeval(plm, recipe="thesis")
    shape = load_architecture(config.plm)
    steps = 100 if runtime.device.type == "cuda" else 20 if runtime.has_native_bf16 else 4
    grouped = rounds_of_batches(config, dataset, rounds, steps)
    # Whoever does not group by length gets the same examples shuffled.
    shuffled = [random.Random(0).sample([x for b in r for x in b], steps * BATCH) for r in grouped]
    mixed = [[r[at : at + BATCH] for at in range(0, len(r), BATCH)] for r in shuffled]

    peer = (transformers_training, config.plm, shape.family, str(runtime.device))
    ours = (our_training, config, [item for r in shuffled for item in r], steps)
    tuned = f"transformers, tuned: {runtime.precision}, length-grouped, fused AdamW"
    contenders = {"rel": ours, tuned: (*peer, grouped, runtime.dtype, True)}
    if runtime.device.type == "cuda":
        contenders["the same, compiled"] = (*peer, grouped, runtime.dtype, True, 0, True)
        if runtime.precision == "bf16":
            contenders[GRAPHED] = (*ours, True)
    if all_peers:
        contenders["transformers, everyday: fp32, padded to the batch"] = (
            *peer,
            [r[:3] for r in mixed],
        )
        single = [[mixed[0][0][:2]], *(r[:1] for r in mixed[1:])]
        contenders["as R-BERT is published: fp32, padded to 384"] = (
            *peer,
            single,
            torch.float32,
            False,
            384,
        )
    timings = race(contenders, rounds)
    best = GRAPHED if GRAPHED in timings else "rel"
    print_table(title, "examples/s", timings, best)

    pieces = sum(len(x.sentence) + len(x.path) for r in shuffled for x, _ in r) / sum(
        map(len, shuffled)
    )
    ceiling = product_ceiling(shape, round(pieces * BATCH), runtime)
    print(
        f"\nAt {pieces:.1f} pieces an example, the layers' matrix products alone would allow "
        f"{ceiling:.1f} examples/s; rel reaches {timings[best].rate / ceiling:.0%} of that."
    )


def our_training(turn, config, items, steps, graphs=False):
    """The product's own loop, which shuffles `items` again, so rounds match only in total."""
    runtime = Runtime.choose()
    _, dataset = semeval(config.plm)
    network = Learner(config, dataset, runtime).network
    schedule = replace(config.schedule(dataset), epochs=1, checkpoints=1, select=None)
    done = count(1)

    def after_step():
        if next(done) % steps == 0:
            turn(steps * BATCH)

    turn()
    fit(network, items, schedule, runtime, after_step=after_step, quiet=True, graphs=graphs)


def transformers_training(
    turn, plm, family, device, rounds, dtype=torch.float32, fused=False, length=0, compiled=False
):
    model = padded_model(plm, 19, device).train()
    optimiser = torch.optim.AdamW(model.parameters(), 2e-5, weight_decay=0, fused=fused or None)
    forward = torch.compile(model, dynamic=True) if compiled else model
    scaler = torch.amp.GradScaler(enabled=dtype == torch.float16)
    rounds = [
        [
            (
                pad_inputs([x for x, _ in b], family, length, device),
                torch.tensor([y for _, y in b], device=device),
            )
            for b in r
        ]
        for r in rounds
    ]
    turn()
    for batches in rounds:
        for inputs, labels in batches:
            with torch.autocast(device.split(":")[0], dtype, enabled=dtype != torch.float32):
                loss = F.cross_entropy(forward(**inputs), labels)
            scaler.scale(loss).backward()
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
        turn(sum(len(labels) for _, labels in batches))


def product_ceiling(shape, pieces, runtime):
    """Examples a second, if a step were only three products a matrix, each at its best speed."""
    width, inner, seconds = shape.width, shape.inner, 0.0
    for rows, columns in (width, 3 * width), (width, width), (width, inner), (inner, width):
        x, w, g = (
            torch.randn(size, device=runtime.device).to(runtime.dtype)
            for size in ((pieces, rows), (columns, rows), (pieces, columns))
        )
        times = []
        for _ in range(10):
            started = time.perf_counter()
            for _ in range(5):
                _ = x @ w.T, g @ w, g.T @ x
            torch.get_device_module(runtime.device).synchronize()
            times.append((time.perf_counter() - started) / 5)
        seconds += min(times)
    return BATCH / (seconds * shape.layers)
