"""A run folder's file names and its `config.json`, which can be read without torch."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rel.config import Config
from rel.data.labels import Labels
from rel.parsing.tree_source import ParserRecord
from rel.weights.errors import UserError, located
from rel.weights.storage import read_json, write_json

FORMAT = 1
RECORD = "config.json"  # written first
WEIGHTS = "weights.safetensors"
PREDICTIONS = "predictions.txt"
ANSWERS = "answers.json"  # for `report`
SEEN = "seen.json"  # a short hash of each training and dev sentence
FOLDS = "folds"
VOCABULARIES = ("tokenizer.json", "spiece.model")
PARSER = "parser"  # a copy of the parser, if it came from a folder
RESULT = "result.json"  # written last: it marks a finished run
TRIALS = "trials.json"  # of a tuning folder, beside the run folder of its best trial


@dataclass(frozen=True)
class Record:
    fingerprint: str  # of all that decides the result
    config: Config
    labels: Labels
    parser: ParserRecord
    network: dict[str, Any]
    test_hash: str
    selected_on: str | None
    label_smoothing: float = 0.0  # of training, which prediction undoes

    def save(self, folder: Path) -> None:
        write_json(folder / RECORD, {"format": FORMAT, **asdict(self)})


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    if (folder / TRIALS).is_file():
        raise UserError(f"{folder}: this is a search; its model is in the folder trial-N inside it")
    if not path.is_file():
        raise UserError(f"{folder}: not a run folder, as it has no {RECORD}")
    fields = read_json(path)
    with located(path):
        version = fields.pop("format", None) if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise UserError(f"its format is version {version}, newer than {FORMAT}; upgrade rel")
        try:
            parts = {"config": Config, "labels": Labels, "parser": ParserRecord}
            return Record(**fields | {name: kind(**fields[name]) for name, kind in parts.items()})
        except (KeyError, TypeError):
            raise UserError("damaged, or not the config of a rel run") from None


def best_trial(trials: list[dict[str, Any]]) -> dict[str, Any] | None:
    return max((t for t in trials if t["complete"]), key=lambda t: t["score"], default=None)
