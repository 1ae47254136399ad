"""A pretrained encoder in our own names: read from the hub's layout or ours, and saved in ours."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from torch import Tensor

from rel.weights.architecture import ALIASES, ENCODER_FILE, Architecture, read_architecture
from rel.weights.errors import UserError, located
from rel.weights.hub import check_pinned, find_file
from rel.weights.published import read_published, weight_files
from rel.weights.storage import (
    check_files,
    checksums,
    file_hash,
    read_json,
    read_tensors,
    replacing,
    write_json,
    write_tensors,
)
from rel.weights.word_list import read_word_list

FORMAT = 2
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Vocabulary:
    """A subword tokeniser's file: `tokenizer.json` or `spiece.model`."""

    name: str
    content: bytes

    def save(self, folder: Path) -> None:
        with replacing(folder / self.name) as scratch:
            scratch.write_bytes(self.content)


@dataclass(frozen=True)
class Checkpoint:
    architecture: Architecture
    tensors: dict[str, Tensor]
    vocabulary: Vocabulary

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder)
        write_tensors(folder / WEIGHTS, self.tensors)
        seal = {"format": FORMAT, "checksums": checksums(folder, [WEIGHTS, self.vocabulary.name])}
        # Last, as it marks the folder as whole.
        write_json(folder / ENCODER_FILE, seal | asdict(self.architecture))


def load_architecture(plm: str) -> Architecture:
    if run := _run_record(plm):
        shape = run["network"].get("encoder", run["network"])
        if "family" not in shape:
            raise UserError(f"{plm}: this run's model holds no encoder")
        return Architecture(
            **{f.name: shape[f.name] for f in fields(Architecture) if f.name in shape}
        )
    path = find_file(plm, ENCODER_FILE if _is_converted(plm) else "config.json")
    settings = read_json(path)
    with located(path):
        if path.name != ENCODER_FILE:
            return read_architecture(settings)
        if settings.pop("format", None) not in range(1, FORMAT + 1):
            raise UserError("a newer rel wrote this folder; upgrade rel")
    settings.pop("checksums", None)
    return Architecture(**settings)


def load_checkpoint(plm: str) -> Checkpoint:
    """`plm` is an alias, a hub id, a folder in the hub's layout or in ours, or a run's."""
    check_pinned(plm)
    architecture = load_architecture(plm)
    vocabulary = load_vocabulary(plm, architecture.family)
    if run := _run_record(plm):
        check_files(Path(plm), run.get("checksums", {}))
        tensors = read_tensors(Path(plm) / WEIGHTS).items()
        own = {n.removeprefix("encoder."): t for n, t in tensors if n.startswith("encoder.")}
        return Checkpoint(architecture, own, vocabulary)
    if _is_converted(plm):
        check_files(Path(plm), read_json(Path(plm) / ENCODER_FILE).get("checksums", {}))
        return Checkpoint(architecture, read_tensors(Path(plm) / WEIGHTS), vocabulary)
    return Checkpoint(architecture, read_published(plm), vocabulary)


def encoder_identity(plm: str) -> str:
    """A hub id; or for a folder, whose contents can change, a hash of its weights."""
    load_architecture(plm)
    if plm in ALIASES or not Path(plm).is_dir():
        return ALIASES.get(plm, plm)
    files = [Path(plm) / WEIGHTS] if _is_converted(plm) or _run_record(plm) else weight_files(plm)
    return "".join(map(file_hash, files))


def load_vocabulary(plm: str, family: str) -> Vocabulary:
    names = (
        ("spiece.model", "tokenizer.json") if family == "xlnet" else ("tokenizer.json", "vocab.txt")
    )
    path = find_file(plm, *names)
    if path.name != "vocab.txt":
        return Vocabulary(path.name, path.read_bytes())
    return Vocabulary("tokenizer.json", read_word_list(plm, path))


def _is_converted(plm: str) -> bool:
    """An alias is never a folder; `./minilm` is."""
    return plm not in ALIASES and (Path(plm) / ENCODER_FILE).is_file()


def _run_record(plm: str) -> dict[str, Any] | None:
    """A trained classifier's `config.json`, which describes its network."""
    path = Path(plm) / "config.json"
    record = read_json(path) if plm not in ALIASES and path.is_file() else None
    return record if isinstance(record, dict) and isinstance(record.get("network"), dict) else None
