"""A pretrained encoder in our own names: read from the hub's layout or ours, and saved in ours."""

import pickle
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from rel.weights.architecture import Architecture, first_position, read_architecture
from rel.weights.convert import convert_tensors
from rel.weights.errors import UserError, located
from rel.weights.hub import ALIASES, find_file
from rel.weights.storage import (
    file_hash,
    read_json,
    read_tensors,
    replacing,
    write_json,
    write_tensors,
)
from rel.weights.word_list import is_cased, wordpiece_json

FORMAT = 1
DESCRIPTION = "encoder.json"
WEIGHTS = "weights.safetensors"
HUB_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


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
        # Last, as it marks the folder as whole.
        write_json(folder / DESCRIPTION, {"format": FORMAT, **asdict(self.architecture)})


def check_vacant(folder: Path) -> None:
    names = (DESCRIPTION, "config.json", "parser.json")
    if folder.is_file() or any((folder / name).exists() for name in names):
        raise UserError(f"{folder}: a model is already there; remove it, or choose another folder")


def load_architecture(plm: str) -> Architecture:
    path = find_file(plm, DESCRIPTION if _is_converted(plm) else "config.json")
    settings = read_json(path)
    with located(path):
        if path.name != DESCRIPTION:
            return read_architecture(settings)
        if settings.pop("format", None) != FORMAT:
            raise UserError("a newer rel wrote this folder; upgrade rel")
    return Architecture(**settings)


def load_checkpoint(plm: str) -> Checkpoint:
    """`plm` is an alias, a hub id, or a folder in the hub's layout or in ours."""
    architecture = load_architecture(plm)
    vocabulary = load_vocabulary(plm, architecture.family)
    if _is_converted(plm):
        return Checkpoint(architecture, read_tensors(Path(plm) / WEIGHTS), vocabulary)
    path = find_file(plm, *HUB_WEIGHTS)
    tensors = _read_pickled_tensors(path) if path.suffix == ".bin" else read_tensors(path)
    with located(path):
        tensors = convert_tensors(tensors, first_position(read_json(find_file(plm, "config.json"))))
    return Checkpoint(architecture, tensors, vocabulary)


def encoder_identity(plm: str) -> str:
    """A hub id; or for a folder, whose contents can change, a hash of its weights."""
    load_architecture(plm)
    if plm in ALIASES or not Path(plm).is_dir():
        return ALIASES.get(plm, plm)
    return file_hash(find_file(plm, WEIGHTS, *HUB_WEIGHTS))


def load_vocabulary(plm: str, family: str) -> Vocabulary:
    names = (
        ("spiece.model", "tokenizer.json") if family == "xlnet" else ("tokenizer.json", "vocab.txt")
    )
    path = find_file(plm, *names)
    if path.name != "vocab.txt":
        return Vocabulary(path.name, path.read_bytes())

    pieces = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    config = {"do_lower_case": not is_cased(pieces)}
    return Vocabulary("tokenizer.json", wordpiece_json(pieces, config))


def _is_converted(plm: str) -> bool:
    """An alias is never a folder; `./minilm` is."""
    return plm not in ALIASES and (Path(plm) / DESCRIPTION).is_file()


def _read_pickled_tensors(path: Path) -> dict[str, Tensor]:
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
        tensors = None
    if not isinstance(tensors, dict) or not all(isinstance(t, Tensor) for t in tensors.values()):
        raise UserError(f"{path}: damaged, or holds more than tensors; no pickled code is run")
    return tensors
