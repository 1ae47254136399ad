"""`--seeds`: a run for each seed, and their summary."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from rel.data.streaming import is_live
from rel.models.registry import run_settings
from rel.outputs import MODEL_MARKS
from rel.reports.summary import NO_SCORE, headline_lines
from rel.reports.table import figure
from rel.run_folder import IDENTITY, SEED_PREFIX
from rel.weights.errors import UserError


def train_seeds(flags: Mapping[str, Any], seeds: Sequence[int]) -> dict[str, Any]:
    """Each run is that of `--seed`, so the same command resumes, and more seeds can be added."""
    first = run_settings(**flags)
    if "seed" in flags or len(set(seeds)) < len(seeds):
        raise UserError("--seeds: name each seed once, and leave out --seed")
    if is_live(first.data):
        raise UserError("--seeds reads the data once a seed, so it needs a file and not a pipe")
    if first.out and any(Path(first.out, name).exists() for name in (IDENTITY, *MODEL_MARKS)):
        raise UserError(f"{first.out}: another model is there; choose another --out, or delete it")
    outs = [first.out and Path(first.out, f"{SEED_PREFIX}{seed}") for seed in seeds]
    each = [
        run_settings(**{**flags, "seed": n, "out": o}) for n, o in zip(seeds, outs, strict=True)
    ]
    from rel.runtime import process_group
    from rel.training.classifier.run import train_classifier

    runs = []
    with process_group(first.device, first.precision):  # under torchrun, one for all the runs
        for number, settings in enumerate(each, 1):
            logging.getLogger("rel").info("Run %d of %d: seed %d", number, len(each), settings.seed)
            runs.append(train_classifier(settings))
    scores = [run["official"] for run in runs if run["official"] is not None]
    mean, deviation = fmean(scores) if scores else None, stdev(scores) if scores[1:] else None
    return {"seeds": list(seeds), "mean": mean, "deviation": deviation, "runs": runs}


def format_seeds(summary: Mapping[str, Any]) -> str:
    runs = summary["runs"]
    if summary["mean"] is None:
        lines = [NO_SCORE]
    else:
        mean = figure([run["official"] for run in runs])
        lines = [f"Mean of {len(runs)} seed(s): {mean}"]
        each = dict(zip(summary["seeds"], map(headline_lines, runs), strict=True))
        lines += [f"Seed {seed}: {own[0]}" for seed, own in each.items()]
        lines += dict.fromkeys(caveat for own in each.values() for caveat in own[1:])
    return "\n".join([*lines, "", f"Runs: {' '.join(run['folder'] for run in runs)}"])
