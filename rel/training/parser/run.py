"""`train-parser`: treebanks in, a parser folder out."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from rel.parsers.arc_standard.model import ArcStandard, ArcStandardSettings
from rel.parsers.evaluation import score_trees
from rel.parsers.folder import Card, write_folder
from rel.parsers.schemes import detect_scheme
from rel.parsers.tree import Tree
from rel.parsers.treebank import read_treebank
from rel.parsing.loading import check_vacant, load_parser
from rel.recipes import overridden
from rel.runtime import Runtime, process_group
from rel.training import Schedule, fit
from rel.training.parser.chart import ChartTraining
from rel.training.parser.settings import ParserConfig
from rel.weights.errors import UserError
from rel.weights.storage import write_json

CHART_SCHEDULE = Schedule(epochs=9, batch_size=24, lr=8e-4, warmup=0.05, betas=(0.9, 0.98))
ARC_STANDARD_SCHEDULE = Schedule(epochs=22, batch_size=32, lr=5e-3, warmup=0.05, betas=(0.9, 0.98))
Treebanks = dict[str, list[Tree]]


def train_parser(config: ParserConfig) -> dict[str, Any]:
    """Train, save and score a parser. A killed run goes on from its last checkpoint.

    Returns what `result.json` holds; `dev` and `test` give each file's scores by the saved parser.
    """
    out = Path(config.out)
    check_vacant(out)
    train, dev, test = (
        {name: read_treebank(Path(name)) for name in names}
        for names in (config.train, config.dev, config.test)
    )
    scheme = _common_scheme(train)
    with process_group(config.device, config.precision) as runtime:
        # Written first, so that a folder that cannot be written fails before the training.
        runtime.once(lambda: write_json(out / "config.json", asdict(config)))
        record = _train(
            config, list(chain(*train.values())), list(chain(*dev.values())), scheme, runtime
        )
    if not runtime.leads:
        return record
    parser = load_parser(str(out.resolve()), device=config.device, precision=config.precision)
    result = {
        "parser": parser.description,
        "scheme": scheme,
        "dev": {name: _scores(parser, trees) for name, trees in dev.items()},
        "test": {name: _scores(parser, trees) for name, trees in test.items()},
        **record,
    }
    write_json(out / "result.json", result)
    return result


def _train(
    config: ParserConfig, trees: list[Tree], dev: list[Tree], scheme: str, runtime: Runtime
) -> dict[str, Any]:
    out, schedule = Path(config.out), _schedule(config)
    torch.manual_seed(config.seed)
    chart = None if config.parser == "arc-standard" else ChartTraining(config, trees, runtime)
    model: Any = chart.model if chart else ArcStandard.from_trees(trees, ArcStandardSettings())
    with runtime.autocast():
        items = model.to(runtime.device).prepare(chart.trees if chart else trees)

    def validate() -> dict[str, float]:
        with runtime.autocast():
            scores = _scores(model, dev)
        return scores | {"score": (scores["las"] + scores.get("bracket_f1", scores["las"])) / 2}

    # A checkpoint serves only the same settings and sentences.
    progress = (
        out / f"progress-{hashlib.sha256(repr((config, trees, dev)).encode()).hexdigest()[:12]}"
    )
    history = fit(
        model,
        items,
        schedule,
        runtime,
        validate if dev else None,
        progress,
        sizes=None if chart else [len(tree.words) for tree in trees],  # only its tagger pads
        rate_scale=chart.rate_scale(schedule.lr) if chart else None,
    )
    if runtime.leads:
        if chart:
            *parts, tensors = chart.finish(out, (lambda: validate()["score"]) if dev else None)
        else:
            parts, tensors = [asdict(model.settings), model.vocabularies], model.state_dict()
        write_folder(
            out, Card(config.parser, scheme, config.lang, "trained", *parts), tensors, config.half
        )
        shutil.rmtree(progress, ignore_errors=True)
    return {"seconds": history.seconds, "curve": history.curve}


def _schedule(config: ParserConfig) -> Schedule:
    default = ARC_STANDARD_SCHEDULE if config.parser == "arc-standard" else CHART_SCHEDULE
    return replace(overridden(default, config), select="score" if config.dev else None)


def _common_scheme(treebanks: Treebanks) -> str:
    schemes = {name: detect_scheme(trees) for name, trees in treebanks.items()}
    if len(set(schemes.values()) - {"other"}) > 1:
        found = ", ".join(f"{name} is {scheme}" for name, scheme in schemes.items())
        raise UserError(f"the training files follow different schemes: {found}")
    return detect_scheme(chain(*treebanks.values()))


def _scores(parser: Any, gold: Sequence[Tree]) -> dict[str, float]:
    return score_trees(gold, parser.parse([tree.words for tree in gold]))
