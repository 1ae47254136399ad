"""A finished run in a few kilobytes, fit to commit: its settings, scores, curve and answers."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from string import ascii_letters, digits

from rel.api import load
from rel.data.datasets import examples_hash, load_test
from rel.data.labels import Answer, Labels
from rel.data.sources import NAMED_SETS
from rel.models.answers import Answered
from rel.reports.runs import Outcome, Run, read_runs
from rel.run_folder import SEED_PREFIX, ParserRecord, Record
from rel.scoring.counting import NO_ANSWER
from rel.settings import INCIDENTAL
from rel.weights.errors import UserError
from rel.weights.storage import read_json, write_json, write_text

ENSEMBLES = "ensembles.json"
CODES = "-" + ascii_letters + digits  # for no answer, and then for each label
KEPT = (
    *("official", "metric", "negative", "accuracy", "micro", "macro", "data"),
    *("examples", "selected_on", "selected", "schedule", "curve", "hardware", "versions"),
)


def write_record(folder: Path, records: Path) -> None:
    """It holds no sentence and no gold label."""
    (run,) = read_runs([folder])
    settings, labels = run.settings, Labels(**run.record.labels)
    if settings.data not in NAMED_SETS or run.record.parser.name in ("ready", "folder"):
        raise UserError(f"{folder}: a record needs a named data set and a named parser")
    names = [NO_ANSWER, *labels.answerable]
    fields = {
        "config": {
            n: v for n, v in asdict(settings).items() if n not in settings.tagged(INCIDENTAL)
        },
        "parser": asdict(run.record.parser),
        "labels": asdict(labels),
        "test_hash": run.record.test_hash,
        "trials": run.trials,
        "folds": [fold["official"] for fold in run.folds],
        **{name: dict(run.result)[name] for name in KEPT},
        **{name: value for name, value in run.result.items() if name == "official_given_entities"},
        "answers": "".join(CODES[names.index(item.predicted)] for item in run.answers),
    }
    path = records / f"{record_name(run)}.json"
    rounded = json.loads(json.dumps(fields), parse_float=lambda text: float(f"{float(text):.6g}"))
    if path.exists() and not read_json(path)["config"].items() <= rounded["config"].items():
        raise UserError(f"{folder}: a run with other settings is recorded as {path.name}")
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in rounded.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def record_ensemble(folders: Sequence[Path], records: Path) -> None:
    """Score the runs together, and keep that under their records' names."""
    model, path = load(folders), records / ENSEMBLES
    official = round(model.evaluate(model.result["data"])["official"] or 0, 4)
    known = read_json(path) if path.exists() else {}
    write_json(path, known | {ensemble_name(read_runs(folders)): official})


def record_name(run: Run) -> str:
    """The folder's name, after the data set's: two sets' grids name their folders alike."""
    data, _, _subtask = run.result["data"].partition("-")
    name = run.folder.name.removesuffix(".json")
    if name.startswith(SEED_PREFIX):
        name = f"{run.folder.resolve().parent.name}-seed{run.settings.seed}"
    return f"{data}-{name.removeprefix(f'{data}-')}"


def ensemble_name(runs: Sequence[Run]) -> str:
    return " ".join(sorted(map(record_name, runs)))


def read_recorded_run(path: Path) -> Run:
    """The run as `report` reads it. The gold labels come from the data set itself."""
    fields = read_json(path)
    config, labels = fields["config"], Labels(**fields["labels"])
    dataset = load_test(config["data"])
    examples = dataset.test
    if examples_hash(examples) != fields["test_hash"]:
        raise UserError(f"{path}: the test set of {config['data']} is not the one that was scored")
    names = [None, *labels.answerable]
    answers = [Answer(names[CODES.index(code)], None, {}) for code in fields["answers"]]
    items = [Outcome(**row) for row in Answered(examples, answers, dataset).records()]
    parser = ParserRecord(**fields["parser"])
    record = Record(
        config, fields["labels"], parser, {}, fields["test_hash"], fields["selected_on"]
    )
    folds = [{"official": score} for score in fields["folds"]]
    return Run(path, record, fields, items, folds, fields["trials"])
