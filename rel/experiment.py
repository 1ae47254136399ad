"""One training run, from its config to its finished folder."""

import logging
import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from rel import run_folder
from rel.config import Config
from rel.data.datasets import Dataset, load_dataset
from rel.environment import describe_environment
from rel.evaluation import answer_all, label_texts, score_answers
from rel.example import Example
from rel.labels import Labels
from rel.models.classifier import Classifier
from rel.parsing import ParserRecord, TreeSource
from rel.recipes import plan
from rel.run_folder import INCIDENTAL, MODELS, Record, digest, examples_hash
from rel.runtime import Runtime, process_group
from rel.scoring import Scores, format_answers
from rel.training import History, Schedule, fit
from rel.training.resume import CHECKPOINT
from weights.checkpoint import encoder_identity
from weights.storage import file_hash, read_json, write_json, write_tensors, write_text

log = logging.getLogger("rel")


def run(config: Config) -> dict[str, Any]:
    """Train, score and save; or resume; or, if the run has finished, return its result."""
    started = time.time()
    with process_group(config.device, config.precision) as runtime, ExitStack() as stack:
        dataset, parser = runtime.once(lambda: prepare(config))
        schedule, selected_on = plan(config, dataset)
        fingerprint = _fingerprint(config, dataset, parser, schedule)
        folder = Path(config.out or run_folder.default_folder(config, fingerprint))
        runtime.once(lambda: stack.enter_context(run_folder.claimed(folder, fingerprint)))
        if finished := runtime.once(lambda: _finished_result(folder)):
            return finished | {"folder": str(folder)}

        trainer = Trainer(config, dataset, runtime)
        runtime.once(lambda: _start_folder(folder, fingerprint, trainer, parser, selected_on))
        if runtime.leads:
            log.info(
                "Training on %s examples for %d epochs, in %s on %s; saving to %s",
                f"{len(dataset.train):,}", schedule.epochs, runtime.precision, runtime.device, folder,
            )  # fmt: skip
        history = trainer.fit(schedule, selected_on, folder)
        weights = trainer.network.state_dict()
        runtime.once(lambda: write_tensors(folder / run_folder.WEIGHTS, weights))

        predicted, scores = trainer.test()
        result = {
            **scores,
            "selected_on": selected_on,
            "selected": history.choose(schedule.select)[0],
            **_early_stop(trainer, history, schedule),
            "data": dataset.name,
            "examples": {split: len(getattr(dataset, split)) for split in ("train", "dev", "test")},
            "parser": parser.description,
            "scheme": parser.scheme,
            "schedule": asdict(schedule),
            "curve": history.curve,
            "seconds": time.time() - started,
            "training_seconds": history.seconds,
            "examples_per_second": history.examples / history.seconds,
            **describe_environment(runtime),
        }
        runtime.once(lambda: _finish_folder(folder, dataset, predicted, result))
        return result | {"folder": str(folder)}


def prepare(config: Config) -> tuple[Dataset, ParserRecord]:
    """Read and check every row, then give each its tree."""
    dataset = load_dataset(
        config.data,
        data_dir=Path(config.data_dir) if config.data_dir else None,
        negative=config.negative,
        dev_fraction=config.dev_fraction,
        split_seed=config.split_seed,
        negative_ratio=config.negative_ratio,
    )
    encoder_identity(config.plm)  # a wrong name should not wait for the parses
    source = TreeSource(config.parser, config.scheme, config.lang, config.device, config.precision)
    train, dev, test = (
        source.attach(split, cache=True) for split in (dataset.train, dataset.dev, dataset.test)
    )
    return replace(dataset, train=train, dev=dev, test=test), source.record


class Trainer:
    """A fresh classifier with a data set encoded for it."""

    def __init__(self, config: Config, dataset: Dataset, runtime: Runtime) -> None:
        self.config, self.dataset, self.runtime = config, dataset, runtime
        self.labels = Labels.of(dataset)
        train = self.labels.as_read(dataset.train)
        torch.manual_seed(config.seed)
        self.network: Classifier = MODELS[config.model].create(config, train, self.labels.names)
        targets = [self.labels.names.index(example.label) for example in train]
        self.items = list(zip(self.network.encode(train), targets, strict=True))
        self.inputs = {
            split: self.network.encode(self.labels.as_read(getattr(dataset, split)))
            for split in ("dev", "test")
        }

    def fit(self, schedule: Schedule, selected_on: str | None, folder: Path | None) -> History:
        def validate() -> dict[str, float]:
            _, scores = self.test(str(selected_on))
            return {name: scores[name] for name in ("official", "accuracy")}

        return fit(
            self.network,
            self.items,
            schedule,
            self.runtime,
            validate if selected_on else None,
            folder,
            after_step=self.network.after_step,
        )

    def test(self, split: str = "test") -> tuple[list[str], Scores]:
        examples: Sequence[Example] = getattr(self.dataset, split)
        answers = answer_all(self.network, self.labels, examples, self.inputs[split], self.runtime)
        return label_texts(answers), score_answers(examples, answers, self.dataset)


def _fingerprint(config: Config, dataset: Dataset, parser: ParserRecord, schedule: Schedule) -> str:
    splits = (dataset.train, dataset.dev, dataset.test)
    settings = {name: value for name, value in asdict(config).items() if name not in INCIDENTAL}
    given = parser.name == "given"
    trees = [digest((x.tree.heads, x.tree.deprels)) for s in splits for x in s if given and x.tree]
    data = [dataset.metric, *map(examples_hash, splits), trees]
    return digest([settings, asdict(schedule), asdict(parser), encoder_identity(config.plm), data])


def _finished_result(folder: Path) -> dict[str, Any] | None:
    if not (folder / run_folder.RESULT).exists():
        return None
    log.info("This run has already finished.")
    return read_json(folder / run_folder.RESULT)


def _start_folder(
    folder: Path, fingerprint: str, trainer: Trainer, parser: ParserRecord, selected_on: str | None
) -> None:
    config, data = trainer.config, Path(trainer.config.data)
    for stale in ("tokenizer.json", "spiece.model"):  # of a run that failed before any checkpoint
        (folder / stale).unlink(missing_ok=True)
    record = Record(
        fingerprint,
        config,
        trainer.labels,
        parser,
        trainer.network.describe(folder),
        examples_hash(trainer.dataset.test),
        file_hash(data) if data.is_file() else None,
        selected_on,
    )
    record.save(folder)
    if parser.name == "folder":
        shutil.copytree(config.parser, folder / run_folder.PARSER, dirs_exist_ok=True)


def _early_stop(trainer: Trainer, history: History, schedule: Schedule) -> dict[str, Any]:
    """The result that stopping early would have given, for a run that went on regardless."""
    if not schedule.outlast:
        return {}
    point, _ = history.choose(schedule.select, schedule.patience)
    trainer.network.load_state_dict(history.kept[int(point["step"])], strict=False)
    _, scores = trainer.test()
    return {"early_stopping": {"selected": point, **scores}}


def _finish_folder(
    folder: Path, dataset: Dataset, predicted: list[str], result: dict[str, Any]
) -> None:
    ids = [example.id for example in dataset.test]
    write_text(folder / run_folder.PREDICTIONS, format_answers(ids, predicted, dataset.metric))
    write_json(folder / run_folder.RESULT, result)
    (folder / CHECKPOINT).unlink(missing_ok=True)
