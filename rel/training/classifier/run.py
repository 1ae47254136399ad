"""One training run, from its settings to its finished folder."""

import logging
import shutil
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from statistics import mean, stdev
from typing import Any, cast

from rel import run_folder
from rel.data.datasets import examples_hash
from rel.data.splits import is_among, sentence_key
from rel.data.spreadsheet import csv_text
from rel.models.answers import Answered
from rel.models.settings import RunSettings
from rel.outputs import claimed
from rel.parsing.parser_folder import copy_parser
from rel.run_folder import Record, Result
from rel.runtime import Runtime, process_group
from rel.training.classifier.earlier_run import EarlierRun
from rel.training.classifier.learner import Learner, fold_datasets
from rel.training.classifier.prepared import PreparedRun
from rel.training.graphs import check_graphs
from rel.training.history import History
from rel.weights.storage import (
    check_files,
    checksums,
    digest,
    read_json,
    write_json,
    write_tensors,
    write_text,
)

log = logging.getLogger("rel")


def train_classifier(settings: RunSettings, rows: object = None) -> Result:
    """Train, score and save; or resume; or, if the run has finished, return its result."""
    started = time.time()
    with process_group(settings.device, settings.precision) as runtime, ExitStack() as held:
        if getattr(settings, "cuda_graphs", False):  # before the parsing, which can take long
            check_graphs(runtime)
        run, folder, result = runtime.once(_open, settings, rows, held)
        if result is None:
            result = _train(run, folder, runtime, started)
    result["folder"] = str(folder)
    return result


def _open(
    settings: RunSettings, rows: object, held: ExitStack
) -> tuple[PreparedRun, Path, Result | None]:
    """The run, its folder, which stays claimed while `held` is open, and any earlier result."""
    run = PreparedRun.prepare(settings, rows)
    identity = run.identity("train")
    folder = run.folder(identity)
    held.enter_context(claimed(folder, identity, run_folder.RUN_FILES))
    if not (folder / run_folder.RESULT).exists():
        return run, folder, None
    check_files(folder, run_folder.read_record(folder).checksums)
    log.info("This run has already finished.")
    return run, folder, read_json(folder / run_folder.RESULT)


def _train(run: PreparedRun, folder: Path, runtime: Runtime, started: float) -> Result:
    validation = _cross_validate(run, folder, runtime) if run.settings.folds else None
    learner = Learner(run.settings, run.dataset, runtime)
    dataset, schedule = learner.dataset, learner.schedule
    if runtime.leads:
        log.info(
            "Training on %d examples for %d epoch(s), in %s on %s; saving to %s",
            len(dataset.train), schedule.epochs, runtime.precision, runtime.device, folder,
        )  # fmt: skip
    history = learner.fit(folder)
    learner.calibrate()
    runtime.once(_save_model, run, learner, folder)

    early_stop = (
        _early_stop(learner, history)
        if schedule.outlast and schedule.select and dataset.test
        else {}
    )
    learner.network.freeze(runtime)  # as `evaluate` will find it, to the last digit
    answered, seen = learner.test(), _seen(run)
    scores: dict[str, Any] = {
        "metric": dataset.metric,
        "negative": dataset.negative,
        "official": None,
    }
    if dataset.test:
        formats = run.settings.key_formats(run_folder.FORMAT)
        overlap = answered.overlap(lambda text: is_among(text, seen, formats))
        scores = answered.scores() | {"overlap": overlap, "bad_rows": dataset.bad_rows["test"]}
    facts = {
        "selected_on": learner.selected_on,
        "selected": history.choose(schedule.select)[0],
        "cross_validation": validation,
        "data": dataset.name,
        "examples": {split: len(getattr(dataset, split)) for split in ("train", "dev", "test")},
        "parser": run.parser.description,
        "scheme": run.parser.scheme,
        "schedule": asdict(schedule),
        "curve": history.curve,
        "seconds": time.time() - started,
        "training_seconds": history.seconds,
        "examples_per_second": history.examples / history.seconds,
    }
    result = cast(Result, scores | early_stop | facts | runtime.environment())
    runtime.once(_save_result, answered, result, folder)
    return result


def _cross_validate(run: PreparedRun, folder: Path, runtime: Runtime) -> dict[str, Any]:
    """Each fold's scores and answers go to `folds/N.json`, and a fold that is there is done."""
    folds, doubts = [], []
    for number, fold in enumerate(fold_datasets(run.dataset, run.settings), 1):
        path = folder / run_folder.FOLDS / f"{number}.json"
        if not runtime.once(path.exists):
            learner = Learner(run.settings, fold, runtime)
            learner.fit(path.with_suffix(""), quiet=learner.network.trains_quickly)
            runtime.once(_save_fold, learner.test(), path)
        stored = runtime.once(read_json, path)
        folds.append(stored["scores"])
        doubts += stored.get("doubts", [])  # format 1 has none
        log.info("fold %d: %.2f", number, folds[-1]["official"])
    figures = [scores["official"] for scores in folds]
    summary = {"mean": mean(figures), "deviation": stdev(figures), "best": max(figures)}
    runtime.once(_save_doubts, doubts, folder / run_folder.DOUBTS)
    return summary | {"doubts": len(doubts), "folds": folds}


def _early_stop(learner: Learner, history: History) -> dict[str, Any]:
    """The result that stopping early would have given, for a run that went on regardless."""
    point, _ = history.choose(learner.schedule.select, learner.schedule.patience)
    learner.network.load_state_dict(history.kept[int(point["step"])], strict=False)
    scores = learner.test().scores()
    best, _ = history.choose(learner.schedule.select)
    learner.network.load_state_dict(history.kept[int(best["step"])], strict=False)
    return {"early_stopping": {"selected": point, **scores}}


def _seen(run: PreparedRun) -> set[str]:
    data = run.dataset
    texts = {example.text for example in data.train + data.dev if example.text}
    texts |= {sentence.text for sentence in data.sentences["train"] + data.sentences["dev"]}
    earlier = EarlierRun(start).seen if (start := run.settings.start_from) else set()
    return earlier | {sentence_key(text, run_folder.FORMAT) for text in texts}


def _save_fold(answered: Answered, path: Path) -> None:
    write_json(
        path,
        {"scores": answered.scores(), "answers": answered.records(), "doubts": answered.doubts()},
    )
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)  # its checkpoint


def _save_doubts(doubts: list[dict[str, Any]], path: Path) -> None:
    columns = ["id", "where", "label", "label_probability", "predicted", "text"]
    rows = (
        [row[name] for name in columns]
        for row in sorted(doubts, key=lambda row: row["label_probability"])
    )
    write_text(path, csv_text(columns, rows))


def _save_model(run: PreparedRun, learner: Learner, folder: Path) -> None:
    config, dataset = asdict(run.settings), run.dataset
    if run.parser.name == "ready":  # for `evaluate`, from any working directory
        config["parser"] = str(Path(run.settings.parser).resolve())
    write_tensors(folder / run_folder.WEIGHTS, learner.network.state_dict())
    network = learner.network.describe(folder)
    if run.parser.name == "folder":
        copy_parser(Path(run.settings.parser), folder / run_folder.PARSER)
    write_json(folder / run_folder.SEEN, sorted(_seen(run)))
    Record(
        config=config,
        labels=asdict(learner.labels),
        parser=run.parser,
        network=network,
        test_hash=examples_hash(dataset.test),
        train_hash=digest([examples_hash(dataset.train), examples_hash(dataset.dev)]),
        selected_on=learner.selected_on,
        label_smoothing=learner.schedule.label_smoothing,
        temperature=learner.network.temperature,
        checksums=checksums(folder, run_folder.MODEL_FILES),
    ).save(folder)


def _save_result(answered: Answered, result: Result, folder: Path) -> None:
    write_text(folder / run_folder.PREDICTIONS, answered.answer_file())
    write_json(folder / run_folder.ANSWERS, answered.records())
    write_json(folder / run_folder.RESULT, result)
    (folder / run_folder.CHECKPOINT).unlink(missing_ok=True)
