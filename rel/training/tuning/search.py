"""The search itself: trials scored by cross-validation, kept on disk, and a run of the best."""

import logging
from collections.abc import Collection
from dataclasses import replace
from statistics import mean

from tqdm import tqdm

from rel.data.datasets import Dataset
from rel.models.settings import RunSettings
from rel.models.space import Candidate
from rel.outputs import claimed
from rel.run_folder import TRIALS, Result, Trial, best_trial, trial_folder
from rel.runtime import NotFinite, Runtime
from rel.training.classifier.learner import Learner, fold_datasets
from rel.training.classifier.prepared import PreparedRun
from rel.training.classifier.run import train_classifier
from rel.training.tuning.bayes import suggest
from rel.training.tuning.dropping import dropped_score
from rel.weights.errors import UserError
from rel.weights.storage import read_json, write_json

log = logging.getLogger("rel")


def search(settings: RunSettings, fixed: Collection[str], iterations: int) -> Result:
    """The first trial has the default settings. Those `fixed` by the user are not searched."""
    if iterations < 1 or settings.as_published:
        raise UserError("tune needs --iterations of at least 1, and cannot change --recipe thesis")
    space = {name: axis for name, axis in settings.search_space.items() if name not in fixed}
    if not space:
        raise UserError("every setting that tune searches is fixed by a flag")
    settings = replace(settings, folds=settings.folds or 5)
    run = PreparedRun.prepare(settings)
    identity = run.identity("tune")
    defaults = {name: identity.values[name] for name in space}
    identity = replace(identity, values={**identity.values, "searched": list(space)})
    folder, folds = run.folder(identity, "-tuning"), fold_datasets(run.dataset, settings)
    runtime = Runtime.choose(settings.device, settings.precision)

    with claimed(folder, identity, [TRIALS, "trial-*"]):
        trials = read_json(folder / TRIALS)["trials"] if (folder / TRIALS).exists() else []
        left = range(len(trials), iterations)
        bar = tqdm(left, "tuning", iterations, leave=False, initial=len(trials), disable=None)
        for number in bar:
            tried, scores = [t["settings"] for t in trials], [t["score"] for t in trials]
            candidate = suggest(space, tried, scores, settings.seed) if trials else defaults
            trials.append(trial := _trial(settings, candidate, folds, trials, runtime))
            write_json(folder / TRIALS, {"trials": trials})
            bar.clear()
            score, done = trial["score"], len(trial["folds"])
            log.info("trial %d: %.2f in %d fold(s), %s", number + 1, score, done, candidate)
        best = best_trial(trials)
        if best is None:
            raise UserError("no trial's loss stayed finite; try --precision fp32")
        out = trial_folder(folder, trials, best)
        result = train_classifier(replace(settings, out=str(out), **best["settings"]))
    result["tuning"] = {"trials": len(trials), "default": trials[0], "best": best}
    return result


def _trial(
    settings: RunSettings,
    candidate: Candidate,
    folds: list[Dataset],
    earlier: list[Trial],
    runtime: Runtime,
) -> Trial:
    scores: list[float] = []
    for fold in folds:
        learner = Learner(replace(settings, **candidate), fold, runtime)
        try:
            learner.fit(quiet=True)
            scores.append(learner.test().scores()["official"])
        except NotFinite:
            return Trial(settings=candidate, folds=scores, score=0.0, complete=False)
        if (estimate := dropped_score(scores, earlier)) is not None:
            return Trial(settings=candidate, folds=scores, score=estimate, complete=False)
    return Trial(settings=candidate, folds=scores, score=mean(scores), complete=True)
