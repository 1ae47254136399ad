"""The run folder: what it holds, who may write to it, and how a model comes out of it."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rel.config import CIRCUMSTANCES, Config
from rel.encoders import fill
from rel.example import Example
from rel.models.classifier import Classifier
from rel.models.cnn.network import PathCnn
from rel.models.rbert.network import RBert
from rel.run_record import (
    ANSWERS,
    FOLDS,
    PARSER,
    PREDICTIONS,
    RECORD,
    RESULT,
    SEEN,
    VOCABULARIES,
    WEIGHTS,
    Record,
    read_record,
)
from rel.training.resume import CHECKPOINT
from rel.weights.errors import UserError
from rel.weights.storage import read_tensors

MODELS: dict[str, type[RBert | PathCnn]] = {"rbert": RBert, "cnn": PathCnn}

# A run may resume with other values of these; the last four count by what they hold.
INCIDENTAL = (*CIRCUMSTANCES, "data", "parser", "plm", "embeddings")


def read_network(folder: Path, record: Record) -> Classifier:
    if not (folder / WEIGHTS).exists() and not (folder / RESULT).exists():
        raise UserError(f"{folder}: this run has not finished; repeat its command to resume it")
    config, labels = record.config, len(record.labels.names)
    network = MODELS[config.model].restore(config, labels, record.network, folder)
    fill(network, read_tensors(folder / WEIGHTS), folder / WEIGHTS)
    network.smoothing = record.label_smoothing
    return network


def default_folder(config: Config, fingerprint: str) -> Path:
    parts = (config.data, config.plm if config.model == "rbert" else config.model, config.parser)
    name = "-".join(re.sub(r"[^\w-]", "_", Path(part).stem)[:30] for part in parts)
    return Path("runs") / f"{name}-{fingerprint[:8]}"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"{folder}: another process is training here") from None
    except OSError as error:
        raise UserError(f"{folder}: cannot be a run folder: {error.strerror}") from None
    with lock:
        for leftover in folder.glob(".*.partial"):  # of a killed run
            leftover.unlink()
        yield


def check_ownership(folder: Path, fingerprint: str) -> None:
    """Another run's work, and files that are not ours, are left alone."""
    work = (CHECKPOINT, WEIGHTS, RESULT, PREDICTIONS, ANSWERS, FOLDS)
    advice = "choose another --out, or delete it"
    if (folder / RECORD).exists():
        has_work = any((folder / name).exists() for name in work)
        if read_record(folder).fingerprint != fingerprint and has_work:
            raise UserError(f"{folder}: holds a run with other settings or data; {advice}")
    elif any((folder / name).exists() for name in (*work, PARSER, SEEN, *VOCABULARIES)):
        raise UserError(f"{folder}: holds files that a run would overwrite; {advice}")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def examples_hash(examples: Iterable[Example]) -> str:
    """Of the ids, texts, entities and labels, in order."""
    return digest(
        [
            (x.id, x.text, x.label, [(e.start, e.end, e.type) for e in (x.e1, x.e2)])
            for x in examples
        ]
    )
