"""`--folds`: stratified cross-validation on the training split."""

import logging
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from rel.config import Config
from rel.data.datasets import Dataset, thinned
from rel.data.splits import stratified_folds
from rel.models.answers import answer_records
from rel.recipes import plan
from rel.run_folder import FOLDS
from rel.runtime import Runtime
from rel.training.classifier.learner import Trainer
from rel.weights.storage import read_json, write_json


def fold_datasets(dataset: Dataset, config: Config) -> list[Dataset]:
    folds = stratified_folds(dataset.train, config.folds, config.split_seed)
    whole = (replace(dataset, train=train, test=held_out) for train, held_out in folds)
    return [thinned(fold, config.negative_ratio, config.split_seed) for fold in whole]


def cross_validate(
    config: Config, datasets: list[Dataset], runtime: Runtime, folder: Path
) -> dict[str, Any]:
    """Each fold's scores and answers go to `folds/N.json`, and a fold that is there is done."""
    folds = []
    for number, fold in enumerate(datasets, 1):
        path, progress = folder / FOLDS / f"{number}.json", folder / FOLDS / str(number)
        if not runtime.once(path.exists):
            trainer = Trainer(config, fold, runtime)
            trainer.fit(*plan(config, fold), folder=progress, quiet=config.model == "cnn")
            answers, scores = trainer.test()
            record = {"scores": scores, "answers": answer_records(fold.test, answers)}
            runtime.once(partial(write_json, path, record))
            runtime.once(partial(shutil.rmtree, progress, ignore_errors=True))
        folds.append(runtime.once(partial(read_json, path))["scores"])
        logging.getLogger("rel").info("fold %d: %.2f", number, folds[-1]["official"])
    figures = [scores["official"] for scores in folds]
    return {
        "mean": mean(figures),
        "deviation": stdev(figures),
        "best": max(figures),
        "folds": folds,
    }
