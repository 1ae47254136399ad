"""Which items each step takes, at what rate, and when a checkpoint falls."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

POOL = 20  # batches that are sorted together when batches are grouped by size
AVERAGE_EVERY = 10  # steps


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int  # items an update, over all processes and accumulation steps
    lr: float
    warmup: float = 0.1  # the share of all steps
    decay: bool = True  # linearly, to zero
    clip: float = 1.0  # the gradient's norm; 0 for no clipping
    weight_decay: float = 0.0  # on matrices only
    betas: tuple[float, float] = (0.9, 0.999)
    averaging: float = 0.0  # the final weights are the mean over this last share of the steps
    layer_decay: float = 1.0  # R-BERT: each encoder layer's rate, over that of the one above
    frozen_layers: int = 0  # R-BERT: the lowest, of which the embeddings are the first
    label_smoothing: float = 0.0  # R-BERT
    accumulation: int = 1  # passes that a batch is split into
    checkpoints: int = 1  # an epoch
    select: str | None = None  # the validation figure to maximise; None keeps the last weights
    patience: int = 0  # checkpoints without a gain before an early stop; 0 for never
    outlast: bool = False  # train on past the early stop, and keep its choice beside the best
    seed: int = 0

    def overridden(self, settings: object) -> Self:
        """With each value that the settings give under the same name."""
        flags = {name: getattr(settings, name, None) for name in vars(self)}
        return replace(self, **{name: value for name, value in flags.items() if value is not None})

    def steps_per_epoch(self, items: int) -> int:
        return math.ceil(items / self.batch_size)

    def rate(self, step: int, total: int) -> float:
        """For the update after `step` finished ones."""
        warm = round(self.warmup * total)
        if step < warm:
            return self.lr * (step + 1) / warm
        return self.lr * (total - step) / (total - warm) if self.decay else self.lr

    def share_in_average(self, step: int, total: int) -> float:
        """How far the running mean moves towards the weights after `step` updates."""
        sampled = range(total, total - math.ceil(self.averaging * total), -AVERAGE_EVERY)[::-1]
        return 1 / (sampled.index(step) + 1) if step in sampled else 0

    def checkpoint_number(self, step: int, per_epoch: int) -> int | None:
        """Which of its epoch's checkpoints, from 0, falls after `step` updates."""
        done = (step - 1) % per_epoch + 1
        before, after = (count * self.checkpoints // per_epoch for count in (done - 1, done))
        return after - 1 if after > before else None

    def batches(
        self,
        epoch: int,
        items: int,
        sizes: Sequence[int] | None = None,
        groups: Sequence[Sequence[int]] | None = None,
    ) -> list[list[int]]:
        """An epoch's shuffled indices.

        With `sizes`, a batch holds items of like size. Each of `groups` stays in one stretch.
        """
        shuffler = random.Random(f"{self.seed}/{epoch}")
        order = shuffler.sample(range(items), items)
        if groups is not None:
            place = {index: at for at, index in enumerate(order)}
            shuffled = shuffler.sample(groups, len(groups))
            order = [index for group in shuffled for index in sorted(group, key=place.__getitem__)]
        if sizes is not None:
            pool = POOL * self.batch_size
            for start in range(0, items, pool):
                order[start : start + pool] = sorted(
                    order[start : start + pool], key=sizes.__getitem__
                )
        batches = [order[at : at + self.batch_size] for at in range(0, items, self.batch_size)]
        if sizes is not None or groups is not None:
            shuffler.shuffle(batches)
        return batches
