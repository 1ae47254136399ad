"""One run of `train-parser`, from its settings to its finished folder."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

from rel.outputs import Identity, claimed
from rel.parsers.arc_standard.model import ArcStandard, ArcStandardSettings
from rel.parsers.evaluation import score_trees
from rel.parsers.folder import CARD_FILE, Card, folder_identity, write_folder
from rel.parsers.schemes import detect_scheme
from rel.parsers.tree import Tree
from rel.parsers.treebank import read_treebank
from rel.parsing.loading import open_parser
from rel.parsing.parser_folder import PARSER_FILES, parser_folder
from rel.run_folder import CHECKPOINT, RESULT
from rel.runtime import Runtime, process_group
from rel.schedule import Schedule
from rel.training.loop import fit
from rel.training.parser.chart import ChartTraining
from rel.training.parser.settings import ParserSettings
from rel.weights.checkpoint import encoder_identity
from rel.weights.errors import UserError
from rel.weights.storage import digest, file_hash, read_json, write_json

HISTORY = "history.json"  # written with the weights, so that scoring alone can be repeated
CHART_SCHEDULE = Schedule(epochs=9, batch_size=24, lr=8e-4, warmup=0.05, betas=(0.9, 0.98))
ARC_STANDARD_SCHEDULE = Schedule(epochs=22, batch_size=32, lr=5e-3, warmup=0.05, betas=(0.9, 0.98))
Treebanks = dict[str, list[Tree]]


def learn_parser(settings: ParserSettings) -> dict[str, Any]:
    """Train, save and score a parser. A killed run goes on from its last checkpoint.

    Returns what `result.json` holds; `dev` and `test` give each file's scores by the saved parser.
    """
    train, dev, test = (
        {name: read_treebank(Path(name)) for name in names}
        for names in (settings.train, settings.dev, settings.test)
    )
    scheme = _common_scheme(train)
    trees, dev_trees = list(chain(*train.values())), list(chain(*dev.values()))
    with process_group(settings.device, settings.precision) as runtime, ExitStack() as held:
        is_trained = runtime.once(_open, settings, trees, dev_trees, held)
        if not is_trained:
            _train(settings, trees, dev_trees, scheme, runtime)
        return runtime.once(_score, Path(settings.out), dev, test, runtime)


def _open(settings: ParserSettings, trees: list[Tree], dev: list[Tree], held: ExitStack) -> bool:
    """Claim the folder while `held` is open. Gives whether the parser is in it already."""
    out, plm = Path(settings.out), settings.plm
    contents = {
        "train": digest([(t.words, t.heads, t.deprels, t.xpos, t.upos, t.brackets) for t in trees]),
        "dev": digest([(t.words, t.heads, t.deprels, t.brackets) for t in dev]),
        "plm": plm if plm in (None, "none") else encoder_identity(str(plm)),
        "vectors": settings.vectors and file_hash(Path(settings.vectors)),
        "tagger": _parser_identity(settings.tagger),
        "start_from": _parser_identity(settings.start_from),
    }
    identity = Identity.of("train-parser", settings, _schedule(settings), contents)
    held.enter_context(claimed(out, identity, (CHECKPOINT, *PARSER_FILES, HISTORY, RESULT)))
    return (out / CARD_FILE).exists()


def _parser_identity(name: str | None) -> str | None:
    return name if name in (None, "stanford") else folder_identity(parser_folder(str(name)))


def _score(out: Path, dev: Treebanks, test: Treebanks, runtime: Runtime) -> dict[str, Any]:
    parser = open_parser(str(out.resolve()), runtime)
    result = {
        "parser": parser.description,
        "scheme": parser.scheme,
        "dev": {name: _scores(parser, trees) for name, trees in dev.items()},
        "test": {name: _scores(parser, trees) for name, trees in test.items()},
        **read_json(out / HISTORY),
    }
    write_json(out / RESULT, result)
    (out / CHECKPOINT).unlink(missing_ok=True)
    return result


def _train(
    settings: ParserSettings, trees: list[Tree], dev: list[Tree], scheme: str, runtime: Runtime
) -> None:
    out, schedule = Path(settings.out), _schedule(settings)
    runtime.seed(settings.seed)
    chart = None if settings.parser == "arc-standard" else ChartTraining(settings, trees, runtime)
    model: Any = chart.model if chart else ArcStandard.from_trees(trees, ArcStandardSettings())
    with runtime.autocast():
        items = model.to(runtime.device).prepare(chart.trees if chart else trees)

    def validate() -> dict[str, float]:
        with runtime.autocast():
            scores = _scores(model, dev)
        return scores | {"score": (scores["las"] + scores.get("bracket_f1", scores["las"])) / 2}

    history = fit(
        model,
        items,
        schedule,
        runtime,
        validate if dev else None,
        out,
        sizes=None if chart else [len(tree.words) for tree in trees],  # only its tagger pads
        rate_scale=chart.rate_scale(schedule.lr) if chart else None,
    )
    if runtime.leads:
        if chart:
            *parts, tensors = chart.finish(out, (lambda: validate()["score"]) if dev else None)
        else:
            parts, tensors = [asdict(model.settings), model.vocabularies], model.state_dict()
        write_json(out / HISTORY, {"seconds": history.seconds, "curve": history.curve})
        card = Card(settings.parser, scheme, settings.lang, "trained", *parts)
        write_folder(out, card, tensors, settings.half)


def _schedule(settings: ParserSettings) -> Schedule:
    default = ARC_STANDARD_SCHEDULE if settings.parser == "arc-standard" else CHART_SCHEDULE
    return replace(default.overridden(settings), select="score" if settings.dev else None)


def _common_scheme(treebanks: Treebanks) -> str:
    schemes = {name: detect_scheme(trees) for name, trees in treebanks.items()}
    if len(set(schemes.values()) - {"other"}) > 1:
        found = ", ".join(f"{name} is {scheme}" for name, scheme in schemes.items())
        raise UserError(f"the training files follow different schemes: {found}")
    return detect_scheme(chain(*treebanks.values()))


def _scores(parser: Any, gold: Sequence[Tree]) -> dict[str, float]:
    return score_trees(gold, parser.parse([tree.words for tree in gold]))
