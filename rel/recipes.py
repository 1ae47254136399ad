"""From a recipe's name and the flags that override it to a training schedule."""

import math
from dataclasses import replace

from rel.config import Config, LoopConfig
from rel.data.datasets import Dataset
from rel.training import Schedule
from rel.weights.architecture import Architecture
from rel.weights.checkpoint import load_architecture
from rel.weights.errors import UserError
from rel.weights.hub import ALIASES

RATES = {
    ALIASES["bert-base"]: 5e-5,
    ALIASES["bert-large"]: 2e-5,
    ALIASES["xlnet-base"]: 2e-5,
    ALIASES["xlnet-large"]: 1e-5,
    ALIASES["roberta-base"]: 3e-5,
    ALIASES["roberta-large"]: 1e-5,
    ALIASES["minilm"]: 2e-4,
}
# The paper's rate and Kim's batch size. The paper gives no number of epochs.
CNN_SCHEDULE = Schedule(12, 50, 1e-3, warmup=0, clip=0, select="official")
SMALL_DATA = 4_000  # examples; fewer get smaller batches and more epochs
MIN_STEPS, MAX_EPOCHS = 300, 20
MIN_SENTENCES = 4  # in a batch, on average


def plan(config: Config, dataset: Dataset) -> tuple[Schedule, str | None]:
    """The schedule, and the split on which it selects a checkpoint: dev, test or None."""
    split = "dev" if dataset.dev else "test" if config.recipe == "thesis" else None
    if config.model == "cnn":
        schedule = CNN_SCHEDULE
    else:
        shape, thesis = load_architecture(config.plm), config.recipe == "thesis"
        if (config.frozen_layers or 0) > 1 + shape.layers:
            raise UserError(
                f"--frozen-layers: {config.plm} has only its embeddings and {shape.layers} layers"
            )
        schedule = _thesis(shape, dataset) if thesis else _default(config, shape, dataset)
    if config.patience and not split:
        raise UserError("--patience needs a dev split; hold one out with --dev-fraction")
    schedule = overridden(schedule, config)
    if config.patience is not None:
        schedule = replace(schedule, outlast=False)
    return replace(schedule, select=schedule.select if split else None), split


def overridden(schedule: Schedule, config: LoopConfig) -> Schedule:
    flags = {name: getattr(config, name, None) for name in vars(schedule)}
    return replace(schedule, **{name: value for name, value in flags.items() if value is not None})


def starting_rate(plm: str, shape: Architecture) -> float:
    size = shape.layers * shape.width**2
    by_size = 2e-4 if size < 1e6 else 1e-4 if size < 4e6 else 3e-5 if size < 1e7 else 1e-5
    return RATES.get(ALIASES.get(plm, plm), by_size)


def _thesis(shape: Architecture, dataset: Dataset) -> Schedule:
    """Sections 5.1 and 5.2. Accuracy over all classes is the thesis's 19-class micro-F1."""
    rate = 1e-5 if shape.family == "xlnet" else 2e-5
    schedule = Schedule(10, 16, rate, warmup=0, checkpoints=5, select="accuracy")
    if dataset.metric == "tacred":
        return replace(schedule, lr=1e-5, checkpoints=4, patience=5, outlast=True)
    return schedule


def _default(config: Config, shape: Architecture, dataset: Dataset) -> Schedule:
    """Chosen on data held out from training, with minilm, bert-base and roberta-base."""
    size, narrow = len(dataset.train), shape.width < 768
    batch_size = 16 if size < SMALL_DATA else 32
    if config.markers == "none":  # a sentence's pairs come together, and cost one pass
        sentences = len({example.text for example in dataset.train})
        batch_size = max(batch_size, round(MIN_SENTENCES * size / sentences))
    batch_size = config.batch_size or batch_size
    usual = 5 if narrow or size < SMALL_DATA else 4
    # The top layer's rate is raised to make up for the lower rates beneath it.
    boost = 2 if narrow or shape.layers > 12 else 3
    return Schedule(
        epochs=min(max(usual, math.ceil(MIN_STEPS * batch_size / size)), MAX_EPOCHS),
        batch_size=batch_size,
        lr=round(boost * starting_rate(config.plm, shape), 9),
        averaging=0.4,
        layer_decay=0.8 if shape.layers <= 6 else 0.85 if shape.layers <= 12 else 0.92,
        frozen_layers=1 + shape.layers // 3,
        label_smoothing=0.1,
        checkpoints=1 if size < SMALL_DATA else 2,
        select="official",
    )
