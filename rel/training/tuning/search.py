"""The search itself: trials scored by cross-validation, kept on disk, and a run of the best."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from statistics import mean
from typing import Any

from tqdm import tqdm

from rel import run_folder
from rel.config import Config
from rel.cross_validation import fold_datasets
from rel.data.datasets import Dataset
from rel.models.space import SPACES, Settings
from rel.recipes import plan
from rel.run_record import TRIALS, best_trial
from rel.runtime import Runtime
from rel.training.classifier import run as experiment
from rel.training.classifier.learner import Trainer
from rel.training.loop import NotFinite
from rel.training.tuning.bayes import suggest
from rel.weights.errors import UserError
from rel.weights.storage import read_json, write_json

log = logging.getLogger("rel")
HOPELESS = 0.25  # points behind the best trial on the first fold, at which a trial is dropped


def tune(config: Config, iterations: int) -> dict[str, Any]:
    """The first trial has the default settings. A setting given as a flag is not searched."""
    if iterations < 1 or config.recipe == "thesis":
        raise UserError("tune needs --iterations of at least 1, and cannot change --recipe thesis")
    config = replace(config, folds=config.folds or 5)
    untouched = Config(data=config.data, model=config.model)
    space = {
        n: axis
        for n, axis in SPACES[config.model].items()
        if getattr(config, n) == getattr(untouched, n)
    }
    if not space:
        raise UserError("every setting that tune searches is fixed by a flag")
    dataset, parser = experiment.prepare(config)
    schedule, _ = plan(config, dataset)
    fingerprint = experiment.fingerprint_of(config, dataset, parser, schedule)
    folder = Path(config.out or f"{run_folder.default_folder(config, fingerprint)}-tuning")
    runtime = Runtime.choose(config.device, config.precision)
    folds = fold_datasets(dataset, config)

    with run_folder.locked(folder):
        trials = _earlier_trials(folder / TRIALS, fingerprint)
        defaults = {name: (asdict(config) | asdict(schedule))[name] for name in space}
        bar = tqdm(
            range(len(trials), iterations),
            "tuning",
            iterations,
            False,
            initial=len(trials),
            disable=None,
        )
        for number in bar:
            tried, scores = [t["settings"] for t in trials], [t["score"] for t in trials]
            settings = suggest(space, tried, scores, config.seed) if trials else defaults
            trials.append(_trial(config, settings, folds, best_trial(trials), runtime))
            write_json(folder / TRIALS, {"fingerprint": fingerprint, "trials": trials})
            bar.clear()
            log.info(
                "trial %d: %.2f in %d fold(s), %s",
                number + 1,
                trials[-1]["score"],
                len(trials[-1]["folds"]),
                settings,
            )
        best = best_trial(trials)
        if best is None:
            raise UserError("no trial's loss stayed finite; try --precision fp32")
        out = folder / f"trial-{trials.index(best) + 1}"
        result = experiment.run(replace(config, out=str(out), **best["settings"]))
    search = {"trials": len(trials), "default": trials[0], "best": best}
    return result | {"tuning": search}


def _trial(
    config: Config, settings: Settings, folds: list[Dataset], best: Any, runtime: Runtime
) -> dict[str, Any]:
    config, scores = replace(config, **settings), list[float]()
    for fold in folds:
        trainer = Trainer(config, fold, runtime)
        try:
            trainer.fit(*plan(config, fold), folder=None, quiet=True)
            scores.append(trainer.test()[1]["official"])
        except NotFinite:
            return {"settings": settings, "folds": scores, "score": 0.0, "complete": False}
        if best and (behind := best["folds"][0] - scores[0]) > HOPELESS:
            # The other folds would probably be as far behind.
            return {
                "settings": settings,
                "folds": scores,
                "score": best["score"] - behind,
                "complete": False,
            }
    return {"settings": settings, "folds": scores, "score": mean(scores), "complete": True}


def _earlier_trials(path: Path, fingerprint: str) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    stored = read_json(path)
    if stored.get("fingerprint") != fingerprint:
        raise UserError(f"{path}: a search with other settings or data; choose another --out")
    return stored["trials"]
