"""A run folder: its files, and the two records in it. They are read without torch."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from rel.weights.errors import UserError, located
from rel.weights.storage import read_json, write_json

FORMAT = 2
IDENTITY = "identity.json"  # written first: whose folder this is
CHECKPOINT = "checkpoint.safetensors"  # only until the run has finished
FOLDS = "folds"
DOUBTS = "doubts.csv"  # with folds: the training rows whose labels are most likely wrong
RECORD = "config.json"
WEIGHTS = "weights.safetensors"
VOCABULARIES = ("tokenizer.json", "spiece.model")
PARSER = "parser"  # a copy of the parser, if it came from a folder
SEEN = "seen.json"  # a short hash of each training and dev sentence
PREDICTIONS = "predictions.txt"
ANSWERS = "answers.json"  # for `report`
RESULT = "result.json"  # written last: it marks finished work
TRIALS = "trials.json"  # of a search, beside the run folder of its best trial
SEED_PREFIX = "seed-"  # of the run folders that `--seeds` puts in its `--out`

MODEL_FILES = (WEIGHTS, *VOCABULARIES)
RUN_FILES = (
    CHECKPOINT,
    FOLDS,
    DOUBTS,
    RECORD,
    *MODEL_FILES,
    PARSER,
    SEEN,
    PREDICTIONS,
    ANSWERS,
    RESULT,
)


@dataclass(frozen=True)
class ParserRecord:
    """What a run remembers of its trees."""

    name: str  # a named parser, or none, given, ready or folder
    description: str
    identity: str | None = None
    native_scheme: str | None = None
    scheme: str | None = None  # after conversion


@dataclass(frozen=True)
class Record:
    """`config.json`: all that the model is, but for its weights and its tokeniser."""

    config: dict[str, Any]  # the run's settings, by name
    labels: dict[str, Any]
    parser: ParserRecord
    network: dict[str, Any]
    test_hash: str
    selected_on: str | None
    label_smoothing: float = 0.0  # of training, which prediction undoes
    temperature: float | None = None  # chosen on dev; it then takes the place of that undoing
    checksums: dict[str, str] = field(default_factory=dict)  # by file; format 1 has none
    train_hash: str | None = None  # of training and dev; format 1 has none
    format: int = FORMAT

    def save(self, folder: Path) -> None:
        write_json(folder / RECORD, {"format": self.format} | asdict(self))


class Overlap(TypedDict):
    """Of a test split with training's sentences, apart from case, spacing and punctuation."""

    sentences: int
    seen: int
    official_unseen: float | None  # the score without those seen; for a user's own data


class Scored(TypedDict):
    """What `train` and `evaluate` both give. docs/scoring.md lists the metric's other figures."""

    data: str
    parser: str
    metric: str
    negative: str | None
    official: float | None  # None if there was no test split
    selected_on: str | None
    overlap: NotRequired[Overlap]  # format 1 has neither this nor the next
    bad_rows: NotRequired[int]  # of the test split, which count as missed


class Evaluation(Scored):
    left_out: int  # examples, as training saw their sentences
    training_data: bool  # whether it saw them all, so that none is left out
    same_test_set: bool
    threshold: float
    by_threshold: list[dict[str, float]]  # precision, recall and F1


class Result(Scored):
    """`result.json`."""

    selected: dict[str, float]  # the point of the curve whose weights were kept
    early_stopping: NotRequired[dict[str, Any]]
    cross_validation: dict[str, Any] | None
    examples: dict[str, int]  # by split
    scheme: str | None
    schedule: dict[str, Any]
    curve: list[dict[str, float]]
    seconds: float
    training_seconds: float
    examples_per_second: float
    hardware: dict[str, Any]
    versions: dict[str, str]
    # Not stored, as the folder can move:
    folder: NotRequired[str]
    tuning: NotRequired[dict[str, Any]]


class Trial(TypedDict):
    """An entry of `trials.json`."""

    settings: dict[str, Any]
    folds: list[float]
    score: float
    complete: bool


def read_record(folder: Path) -> Record:
    """Of a finished run."""
    path = folder / RECORD
    if (folder / TRIALS).is_file():
        raise UserError(f"{folder}: this is a search; its model is in the folder trial-N inside it")
    has_begun = path.is_file() or (folder / IDENTITY).is_file()
    if has_begun and not any((folder / name).exists() for name in (RESULT, WEIGHTS)):
        raise UserError(f"{folder}: this run has not finished; repeat its command to resume it")
    if not path.is_file():
        raise UserError(f"{folder}: not a run folder, as it has no {RECORD}")
    stored = read_json(path)
    with located(path):
        try:
            if stored["format"] > FORMAT:
                raise UserError(
                    f"its format is {stored['format']}, newer than {FORMAT}; upgrade rel"
                )
            stored.pop("fingerprint", None)  # format 1's identity
            return Record(**stored | {"parser": ParserRecord(**stored["parser"])})
        except (KeyError, TypeError):
            raise UserError("damaged, or not the config of a rel run") from None


def best_trial(trials: list[Trial]) -> Trial | None:
    return max((t for t in trials if t["complete"]), key=lambda t: t["score"], default=None)


def trial_folder(search: Path, trials: list[Trial], trial: Trial) -> Path:
    return search / f"trial-{trials.index(trial) + 1}"
