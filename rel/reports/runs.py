"""Finished runs as a report reads them, checked to be comparable."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rel.models.registry import stored_settings
from rel.models.settings import RunSettings
from rel.run_folder import (
    ANSWERS,
    FOLDS,
    RECORD,
    RESULT,
    SEED_PREFIX,
    SEEN,
    TRIALS,
    Record,
    Result,
    best_trial,
    read_record,
    trial_folder,
)
from rel.scoring import Scores
from rel.weights.errors import UserError
from rel.weights.storage import digest, read_json

RESULT_KEYS = (
    "official",
    "metric",
    "negative",
    "accuracy",
    "micro",
    "selected",
    "data",
    "schedule",
)


class Outcome(NamedTuple):
    """One example and a run's answer, as `Answered.records` wrote them."""

    id: str
    gold: str
    predicted: str
    words: int
    distance: int
    text: str
    path: str | None


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record
    result: Result
    answers: list[Outcome]  # of the test set
    folds: list[Scores]
    trials: int  # of the search that chose its settings, or 0

    @property
    def settings(self) -> RunSettings:
        return stored_settings(self.record.config)

    @property
    def official(self) -> float:
        assert self.result["official"] is not None  # `read_runs` admits no run without a test split
        return self.result["official"]

    def shares_training(self, other: "Run") -> bool:
        """Whether both had the same training and dev data, as far as their folders show."""
        if self.record.train_hash and other.record.train_hash:
            return self.record.train_hash == other.record.train_hash
        return all(other._traces.get(name, value) == value for name, value in self._traces.items())

    @cached_property
    def _traces(self) -> dict[str, object]:
        """What a folder with no hash shows of that data. Each format has its own sentence keys."""
        traces: dict[str, object] = dict(self.result.get("examples", {}))
        with suppress(UserError):
            traces[f"seen in format {self.record.format}"] = digest(read_json(self.folder / SEEN))
        return traces

    def held_out_answers(self) -> list[Outcome]:
        """Each training example's answer, from the fold that held it out."""
        answers = []
        for number in range(1, len(self.folds) + 1):
            with _reading(self.folder / FOLDS / f"{number}.json") as fold:
                answers += [Outcome(**row) for row in fold["answers"]]
        return answers


def read_runs(folders: Sequence[Path]) -> list[Run]:
    runs = list(map(_read_run, run_folders(folders)))
    first = _shared_facts(runs[0])
    for run in runs[1:]:
        for name, value in _shared_facts(run).items():
            if value != first[name]:
                raise UserError(
                    f"{run.folder} and {runs[0].folder}: their {name} differ, so their scores "
                    "cannot be compared; report them apart"
                )
    return runs


def run_folders(folders: Sequence[Path]) -> list[Path]:
    """A search stands for its best trial, and the folder of `--seeds` for the runs in it."""
    found = []
    for folder in folders:
        seeds = [] if (folder / RECORD).exists() else sorted(folder.glob(f"{SEED_PREFIX}*/"))
        found += [best_of(folder)] if (folder / TRIALS).is_file() else seeds or [folder]
    return found


def _shared_facts(run: Run) -> dict[str, object]:
    return {
        "test sets": (run.record.test_hash, [(item.id, item.gold) for item in run.answers]),
        "labels": (sorted(run.record.labels["names"]), run.result["negative"]),
        "metrics": run.result["metric"],
    }


def best_of(search: Path) -> Path:
    with _reading(search / TRIALS) as stored:
        best = best_trial(stored["trials"])
    folder = best and trial_folder(search, stored["trials"], best)
    if not folder or not (folder / RESULT).exists():
        raise UserError(
            f"{search}: this search has not finished; repeat its command to resume it, "
            f"or end it with --iterations {len(stored['trials'])}"
        )
    return folder


def _read_run(folder: Path) -> Run:
    if not folder.is_dir():
        raise UserError(f"{folder}: {'not a' if folder.exists() else 'no such'} folder")
    record = read_record(folder)
    if not (folder / RESULT).exists():
        raise UserError(f"{folder}: this run has not finished; repeat its command to resume it")
    with _reading(folder / RESULT) as result:
        if result.get("official", 0) is None:
            raise UserError(f"{folder}: this run had no test split, so it has no score to report")
        if missing := [key for key in RESULT_KEYS if key not in result]:
            raise UserError(f"{folder / RESULT}: damaged: it has no `{missing[0]}`")
        size = result["examples"]["test"]
        folds = result["cross_validation"]["folds"] if record.config["folds"] else []
    with _reading(folder / ANSWERS) as rows:
        answers = [Outcome(**row) for row in rows]
    if len(answers) != size:
        raise UserError(f"{folder / ANSWERS}: damaged: {len(answers)} answers to {size} examples")
    trials, place = 0, folder.resolve()
    if place.name.startswith("trial-") and (place.parent / TRIALS).is_file():
        with _reading(place.parent / TRIALS) as stored:
            trials = len(stored["trials"])
    return Run(folder, record, result, answers, folds, trials)


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    try:
        yield read_json(path)
    except (KeyError, TypeError):
        raise UserError(f"{path}: damaged, or not written by rel") from None
