"""One training run, from its config to its finished folder."""

import logging
import shutil
import time
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rel import run_folder
from rel.config import Config
from rel.cross_validation import cross_validate
from rel.data.datasets import Dataset, load_dataset
from rel.environment import describe_environment
from rel.evaluation import answer_records, label_texts
from rel.labels import Answer
from rel.parsing import ParserRecord, TreeSource
from rel.recipes import plan
from rel.run_folder import INCIDENTAL, Record, digest, examples_hash
from rel.runtime import process_group
from rel.scoring import format_answers
from rel.trainer import Trainer
from rel.training import History, Schedule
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
        fingerprint = fingerprint_of(config, dataset, parser, schedule)
        folder = Path(config.out or run_folder.default_folder(config, fingerprint))
        runtime.once(lambda: stack.enter_context(run_folder.locked(folder)))
        runtime.once(lambda: run_folder.check_ownership(folder, fingerprint))
        if finished := runtime.once(lambda: _finished_result(folder)):
            return finished | {"folder": str(folder)}

        trainer = Trainer(config, dataset, runtime)
        runtime.once(lambda: _start_folder(folder, fingerprint, trainer, parser, selected_on))
        folds = cross_validate(config, dataset, runtime, folder) if config.folds else None
        if runtime.leads:
            log.info(
                "Training on %d examples for %d epochs, in %s on %s; saving to %s",
                len(dataset.train), schedule.epochs, runtime.precision, runtime.device, folder,
            )  # fmt: skip
        history = trainer.fit(schedule, selected_on, folder)
        weights = folder / run_folder.WEIGHTS
        runtime.once(lambda: write_tensors(weights, trainer.network.state_dict()))

        early_stop = _early_stop(trainer, history, schedule)
        # As `evaluate` will find it, to the last digit.
        trainer.network.freeze(runtime)
        answers, scores = trainer.test()
        result = {
            **scores,
            "selected_on": selected_on,
            "selected": history.choose(schedule.select)[0],
            **early_stop,
            "cross_validation": folds,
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
        runtime.once(lambda: _finish_folder(folder, dataset, answers, result))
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
    _start_identity(config)  # a wrong name should not wait for the parses
    source = TreeSource(
        config.parser,
        config.scheme,
        config.lang,
        config.device,
        config.precision,
        config.collapse_entities,
    )
    train, dev, test = (
        source.attach(split, cache=True) for split in (dataset.train, dataset.dev, dataset.test)
    )
    return replace(dataset, train=train, dev=dev, test=test), source.record


def fingerprint_of(
    config: Config, dataset: Dataset, parser: ParserRecord, schedule: Schedule
) -> str:
    splits = (dataset.train, dataset.dev, dataset.test)
    settings = {name: value for name, value in asdict(config).items() if name not in INCIDENTAL}
    given = parser.name == "given"
    trees = [digest((x.tree.heads, x.tree.deprels)) for s in splits for x in s if given and x.tree]
    data = [dataset.metric, *map(examples_hash, splits), trees]
    return digest([settings, asdict(schedule), asdict(parser), _start_identity(config), data])


def _start_identity(config: Config) -> str:
    """Of the pretrained weights."""
    return file_hash(Path(config.embeddings)) if config.embeddings else encoder_identity(config.plm)


def _finished_result(folder: Path) -> dict[str, Any] | None:
    if not (folder / run_folder.RESULT).exists():
        return None
    log.info("This run has already finished.")
    return read_json(folder / run_folder.RESULT)


def _start_folder(
    folder: Path, fingerprint: str, trainer: Trainer, parser: ParserRecord, selected_on: str | None
) -> None:
    config, data = trainer.config, Path(trainer.config.data)
    for stale in run_folder.VOCABULARIES:  # of a run that failed before any checkpoint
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
    best, _ = history.choose(schedule.select)
    trainer.network.load_state_dict(history.kept[int(best["step"])], strict=False)
    return {"early_stopping": {"selected": point, **scores}}


def _finish_folder(
    folder: Path, dataset: Dataset, answers: list[Answer], result: dict[str, Any]
) -> None:
    ids = [example.id for example in dataset.test]
    write_text(
        folder / run_folder.PREDICTIONS, format_answers(ids, label_texts(answers), dataset.metric)
    )
    write_json(folder / run_folder.ANSWERS, answer_records(dataset.test, answers))
    write_json(folder / run_folder.RESULT, result)
    (folder / CHECKPOINT).unlink(missing_ok=True)
