"""Roughly how long a run takes: its arithmetic, over this hardware's matrix-product speed.

The sizes are written here because a forecast must download nothing.
"""

import time
from typing import NamedTuple

import torch

from rel.models.cnn import CNN_SCHEDULE, CnnSettings
from rel.reports.reproduction.grid import Job
from rel.runtime import Runtime


class Work(NamedTuple):
    train: int
    validated: int  # examples scored at each checkpoint
    checkpoints: int  # an epoch
    sentence: int  # pieces on average; for the CNN, words
    path: int


WORK = {
    "semeval2010": Work(8_000, 2_717, 5, 27, 7),
    "tacred": Work(68_124, 22_631, 4, 50, 9),
    "semeval2018": Work(2_476, 0, 0, 28, 8),
    "semeval2018-1.1": Work(1_228, 0, 0, 28, 8),
}
SHAPES = {"minilm": (6, 384), "base": (12, 768), "large": (24, 1024)}  # layers, width
THESIS_EPOCHS, THESIS_BATCH = 10, 16
EFFICIENCY = 0.69  # bert-base: 19 examples of 34 pieces a second, where products reach 480 GFLOP/s
LAYER_SECONDS = 2e-3  # assumed for Python to start one layer's work in a step; it limits a GPU
TRIAL_FOLDS = 10  # assumed: a trial costs as much as this many folds with the default settings


def product_speed(runtime: Runtime, seconds: float = 0.5) -> float:
    """FLOP/s in the fastest of many products, sized as in a feed-forward layer of bert-base."""
    rows, width, inner = 512, 768, 3072
    left, right = (
        torch.randn(size, width, device=runtime.device).to(runtime.dtype) for size in (rows, inner)
    )
    timings: list[float] = []
    while sum(timings[1:]) < seconds:  # the first one sets the kernels up
        started = time.perf_counter()
        (left @ right.T)[0, 0].item()  # which waits for a GPU
        timings.append(time.perf_counter() - started)
    return 2 * rows * width * inner / min(timings)


def seconds_for(job: Job, speed: float) -> float:
    work = WORK[job.flags["data"]]
    layers, width = SHAPES[job.flags["plm"].split("-")[-1]]
    if job.encoder == "cnn":
        sizes = sum(map(int, CnnSettings.filters.split("-")))
        weights = (
            sizes
            * CnnSettings.feature_maps
            * width
            * job.flags.get("channels", CnnSettings.channels)
        )
        length = work.sentence if job.parser == "none" else work.path
        folds = job.flags["folds"]
        # The folds' training parts and the final model's add up to `folds` whole sets.
        sets = folds + job.trials * TRIAL_FOLDS * (folds - 1) / folds
        trained, scored = sets * CNN_SCHEDULE.epochs * work.train, 0
        layer_steps = trained / CNN_SCHEDULE.batch_size
    else:
        weights = layers * 12 * width**2
        length = work.sentence + (0 if job.parser == "none" else work.path)
        epochs = job.flags.get("epochs", THESIS_EPOCHS)
        trained, scored = epochs * work.train, epochs * work.checkpoints * work.validated
        layer_steps = layers * trained / THESIS_BATCH
    # A weight costs 2 operations a piece going forward, and 4 more going back.
    operations = weights * length * (6 * trained + 2 * scored)
    return max(operations / (EFFICIENCY * speed), layer_steps * LAYER_SECONDS)


def roughly(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return "a minute"
