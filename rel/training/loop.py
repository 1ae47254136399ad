"""The training loop."""

import logging
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from rel.allocator import reused_memory
from rel.run_folder import CHECKPOINT
from rel.runtime import NotFinite, Runtime
from rel.schedule import Schedule
from rel.training.graphs import GraphedBackward
from rel.training.history import History
from rel.training.optimiser import Optimiser, lean_gradients
from rel.training.resume import load_progress, save_progress
from rel.weights.errors import UserError

log = logging.getLogger("rel")
REPORT_EVERY = 10  # steps; reading the loss makes a GPU's queue run dry
SAVING_SHARE = 0.1  # a checkpoint is not written if saving would take more of the time than this


@contextmanager
def _advice_on_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise UserError(
            "the GPU ran out of memory in training; --accumulation 4 (or more) and, for an "
            "encoder, --gradient-checkpointing need less and give the same result"
        ) from error


@_advice_on_memory()
def fit(
    model: nn.Module,
    items: Sequence[Any],
    schedule: Schedule,
    runtime: Runtime,
    validate: Callable[[], dict[str, float]] | None = None,
    folder: Path | None = None,
    sizes: Sequence[int] | None = None,
    groups: Sequence[Sequence[int]] | None = None,
    rate_scale: Callable[[str], float] | None = None,
    after_step: Callable[[], None] | None = None,
    quiet: bool = False,
    graphs: bool = False,
) -> History:
    """Train `model`, whose `loss(items)` is the sum over those items, and leave it as selected.

    validate: called at each checkpoint, in evaluation mode and under autocast.
    folder: where the checkpoint goes; a run that finds one there goes on from it.
    sizes: each item's length, for models that pad.
    groups: all items' indices, in sets that are cheaper in one batch.
    rate_scale: a factor on the rate, by parameter name.
    graphs: whether to use `GraphedBackward`.
    """
    model.to(runtime.device)
    optimiser = Optimiser(model, schedule, runtime, rate_scale)
    path = folder / CHECKPOINT if folder else None
    history = _resume(path, optimiser, runtime)
    per_epoch = schedule.steps_per_epoch(len(items))
    total = schedule.epochs * per_epoch
    # Gradients that are summed over passes or processes stay in fp32.
    summed = schedule.accumulation > 1 or runtime.processes > 1
    lean = runtime.device.type == "cpu" and not summed
    quiet = quiet or not runtime.leads
    bar = tqdm(
        desc="training", total=total, initial=history.step, disable=quiet or None, leave=False
    )

    with reused_memory(), lean_gradients(model, runtime.dtype) if lean else nullcontext(), bar:
        backward = (
            GraphedBackward(model, runtime) if graphs else _Backward(model, optimiser, runtime)
        )
        batches: list[list[int]] = []
        loss, seen, started, next_save = torch.zeros((), device=runtime.device), 0, time.time(), 0.0
        first_step, first_started = history.step, started
        model.train()
        while history.step < total:
            epoch, position = divmod(history.step, per_epoch)
            if position == 0 or not batches:
                batches = schedule.batches(epoch, len(items), sizes, groups)
            # Seeding each step makes a resumed run repeat the draws of an unbroken one.
            name = f"{schedule.seed}/{history.step}/{runtime.rank}"
            runtime.seed(random.Random(name).getrandbits(63))
            loss += backward([items[index] for index in batches[position]])
            loss.masked_fill_(optimiser.step(schedule.rate(history.step, total)), torch.nan)
            history.step += 1
            optimiser.average(history.step, total)
            if after_step:
                after_step()
            seen += len(batches[position])
            bar.update()

            number = schedule.checkpoint_number(history.step, per_epoch)
            if number is None and history.step % REPORT_EVERY:
                continue
            mean_loss = _finite(sum(runtime.gather(loss.item())) / seen, history.step)
            bar.set_postfix(epoch=epoch + 1, loss=f"{mean_loss:.3f}", refresh=False)
            if number is None:
                continue

            history.seconds += time.time() - started
            history.examples += seen
            figures = {"loss": mean_loss, **_validate(model, validate, runtime)}
            history.curve.append(
                {"step": history.step, "epoch": epoch + 1, "checkpoint": number} | figures
            )
            if not quiet:
                bar.clear()
                pace = (time.time() - first_started) / (history.step - first_step)
                _report(history, figures, total, pace)
            if _keep_chosen(history, optimiser, schedule):
                break
            if path and runtime.leads and history.step < total and time.time() >= next_save:
                saving = time.time()
                save_progress(path, optimiser, history)
                next_save = saving + (time.time() - saving) / SAVING_SHARE
            loss, seen, started = torch.zeros_like(loss), 0, time.time()

    if schedule.select:
        best, _ = history.choose(schedule.select)
        model.load_state_dict(history.kept[int(best["step"])], strict=False)
    model.eval()
    return history


class _Loss(nn.Module):
    """DistributedDataParallel follows `forward` alone."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, items: Sequence[Any]) -> Tensor:
        return self.model.loss(items)


class _Backward:
    """Leaves the gradient of a batch's mean loss, and returns this process's share of its sum."""

    def __init__(self, model: nn.Module, optimiser: Optimiser, runtime: Runtime) -> None:
        self.optimiser, self.runtime = optimiser, runtime
        self.loss: Any = _Loss(model)
        if runtime.processes > 1:
            self.loss = DistributedDataParallel(self.loss, find_unused_parameters=True)

    def __call__(self, batch: list[Any]) -> Tensor:
        runtime = self.runtime
        shard = _split(batch, runtime.processes)[runtime.rank]
        if shard:
            parts = [part for part in _split(shard, self.optimiser.schedule.accumulation) if part]
            weight = 1.0
        else:  # it must still join the exchange of gradients, so it runs an item for nothing
            parts, weight = [batch[:1]], 0.0
        total = torch.zeros((), device=runtime.device)
        for part in parts:
            waits = runtime.processes > 1 and part is not parts[-1]
            with self.loss.no_sync() if waits else nullcontext():
                with runtime.autocast():
                    loss = weight * self.loss(part).float()
                # DistributedDataParallel averages over processes, and we want their sum.
                (loss * self.optimiser.loss_scale * (runtime.processes / len(batch))).backward()
            total += loss.detach()
        return total


def _split(items: list[Any], count: int) -> list[list[Any]]:
    """Into stretches of like length, which keep the items of a group together."""
    cuts = [-(-len(items) * number // count) for number in range(count + 1)]
    return [items[start:end] for start, end in pairwise(cuts)]


def _resume(path: Path | None, optimiser: Optimiser, runtime: Runtime) -> History:
    found = runtime.gather(bool(path and path.exists()))
    if not (path and any(found)):
        return History()
    if not all(found):
        raise UserError(f"{path}: to resume, every machine must see this file")
    history = load_progress(path, optimiser)
    log.info("Resuming after step %d", history.step)
    return history


def _finite(loss: float, step: int) -> float:
    if not abs(loss) < float("inf"):
        raise NotFinite(
            f"the loss or its gradient is not finite by step {step}; "
            "try a lower --lr, or --precision fp32"
        )
    return loss


def _validate(
    model: nn.Module, validate: Callable[[], dict[str, float]] | None, runtime: Runtime
) -> dict[str, float]:
    model.eval()
    with torch.no_grad(), runtime.autocast():
        figures = validate() if validate else {}
    model.train()
    return figures


def _report(history: History, figures: dict[str, float], total: int, pace: float) -> None:
    """pace: seconds a step, with validation and saving, which can be a third of a run."""
    left = tqdm.format_interval(pace * (total - history.step))
    shown = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
    epoch = history.curve[-1]["epoch"]
    log.info("epoch %d, step %d/%d: %s (%s left)", epoch, history.step, total, shown, left)


def _keep_chosen(history: History, optimiser: Optimiser, schedule: Schedule) -> bool:
    """Hold the weights of the best checkpoint and of the early stop's. Returns whether to stop."""
    if not schedule.select:
        return False
    best, _ = history.choose(schedule.select)
    early, exhausted = history.choose(schedule.select, schedule.patience)
    steps = {int(best["step"]), int(early["step"])}
    history.kept = {step: weights for step, weights in history.kept.items() if step in steps}
    if history.step in steps:
        weights = optimiser.weights.items()
        history.kept[history.step] = {name: weight.to("cpu", copy=True) for name, weight in weights}
    return exhausted and not schedule.outlast
