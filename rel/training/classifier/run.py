"""One training run, from its config to its finished folder."""

import logging
import time
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rel import run_folder, run_record
from rel.config import Config
from rel.cross_validation import cross_validate, fold_datasets
from rel.data.datasets import Dataset, load_dataset, thinned
from rel.data.labels import Answer
from rel.data.splits import sentence_key
from rel.environment import describe_environment
from rel.models.answers import answer_records, label_texts
from rel.parsing.loading import copy_parser
from rel.parsing.tree_source import ParserRecord, TreeSource
from rel.recipes import plan
from rel.run_folder import INCIDENTAL, digest, examples_hash
from rel.run_record import Record
from rel.runtime import process_group
from rel.scoring import format_answers
from rel.training import History, Schedule
from rel.training.classifier.learner import Trainer
from rel.training.graphs import check_graphs
from rel.training.resume import CHECKPOINT
from rel.weights.checkpoint import encoder_identity
from rel.weights.storage import file_hash, read_json, write_json, write_tensors, write_text

log = logging.getLogger("rel")


def run(config: Config) -> dict[str, Any]:
    """Train, score and save; or resume; or, if the run has finished, return its result."""
    started = time.time()
    with process_group(config.device, config.precision) as runtime, ExitStack() as stack:
        if config.cuda_graphs:
            check_graphs(runtime)
        whole, parser = runtime.once(lambda: prepare(config))
        dataset = thinned(whole, config.negative_ratio, config.split_seed)
        folds = fold_datasets(whole, config) if config.folds else []
        schedule, selected_on = plan(config, dataset)
        fingerprint = fingerprint_of(config, dataset, parser, schedule)
        folder = Path(config.out or run_folder.default_folder(config, fingerprint))
        runtime.once(lambda: stack.enter_context(run_folder.locked(folder)))
        runtime.once(lambda: run_folder.check_ownership(folder, fingerprint))
        if finished := runtime.once(lambda: _finished_result(folder)):
            return finished | {"folder": str(folder)}

        trainer = Trainer(config, dataset, runtime)
        runtime.once(
            lambda: _start_folder(folder, fingerprint, trainer, parser, schedule, selected_on)
        )
        validation = cross_validate(config, folds, runtime, folder) if folds else None
        if runtime.leads:
            log.info(
                "Training on %d examples for %d epoch(s), in %s on %s; saving to %s",
                len(dataset.train), schedule.epochs, runtime.precision, runtime.device, folder,
            )  # fmt: skip
        history = trainer.fit(schedule, selected_on, folder)
        weights = folder / run_record.WEIGHTS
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
            "cross_validation": validation,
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
    return digest(
        [
            settings,
            asdict(replace(schedule, accumulation=1)),
            asdict(parser),
            _start_identity(config),
            data,
        ]
    )


def _start_identity(config: Config) -> str:
    """Of the pretrained weights."""
    return file_hash(Path(config.embeddings)) if config.embeddings else encoder_identity(config.plm)


def _finished_result(folder: Path) -> dict[str, Any] | None:
    if not (folder / run_record.RESULT).exists():
        return None
    log.info("This run has already finished.")
    return read_json(folder / run_record.RESULT)


def _start_folder(
    folder: Path,
    fingerprint: str,
    trainer: Trainer,
    parser: ParserRecord,
    schedule: Schedule,
    selected_on: str | None,
) -> None:
    config, dataset = trainer.config, trainer.dataset
    if parser.name == "ready":  # for `evaluate`, from any working directory
        config = replace(config, parser=str(Path(config.parser).resolve()))
    for stale in run_record.VOCABULARIES:  # of a run that failed before any checkpoint
        (folder / stale).unlink(missing_ok=True)
    network, test_hash = trainer.network.describe(folder), examples_hash(dataset.test)
    labels, smoothing = trainer.labels, schedule.label_smoothing
    Record(fingerprint, config, labels, parser, network, test_hash, selected_on, smoothing).save(
        folder
    )
    write_json(
        folder / run_record.SEEN, sorted(set(map(sentence_key, dataset.train + dataset.dev)))
    )
    if parser.name == "folder":
        copy_parser(Path(config.parser), folder / run_record.PARSER)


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
        folder / run_record.PREDICTIONS, format_answers(ids, label_texts(answers), dataset.metric)
    )
    write_json(folder / run_record.ANSWERS, answer_records(dataset.test, answers))
    write_json(folder / run_record.RESULT, result)
    (folder / CHECKPOINT).unlink(missing_ok=True)
