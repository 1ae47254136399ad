"""A parser on disk: `parser.json` says what it is, and `weights.safetensors` fills it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rel.weights.errors import UserError
from rel.weights.storage import (
    digest,
    file_hash,
    read_json,
    read_tensors,
    write_json,
    write_tensors,
)

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = 2
CARD_FILE = "parser.json"
WEIGHTS_FILE = "weights.safetensors"
ORIGINS = {"shipped": "shipped weights", "authors": "authors' weights", "trained": "own weights"}


@dataclass(frozen=True, slots=True)
class Card:
    """All that a parser is but its weights."""

    kind: str  # arc-standard, hpsg or lal
    scheme: str
    lang: str
    origin: str  # a key of ORIGINS
    settings: dict[str, Any]
    vocabularies: dict[str, Any]
    scores: dict[str, Any] = field(default_factory=dict)

    @property
    def description(self) -> str:
        return f"{self.kind} ({ORIGINS[self.origin]})"


def write_folder(
    folder: Path, card: Card, tensors: Mapping[str, Tensor], half: bool = False
) -> None:
    """Save a parser, with `half` as fp16. The card comes last and holds the weights' hash."""
    stored = {
        name: tensor.cpu().half() if half and tensor.is_floating_point() else tensor.cpu()
        for name, tensor in tensors.items()
    }
    write_tensors(folder / WEIGHTS_FILE, stored)
    seal = {"format": FORMAT, "weights_sha256": file_hash(folder / WEIGHTS_FILE)}
    write_json(folder / CARD_FILE, seal | asdict(card))


def read_card(folder: Path) -> Card:
    stored = _read_checked(folder)
    return Card(**{entry.name: stored[entry.name] for entry in fields(Card)})


def read_weights(folder: Path) -> dict[str, Tensor]:
    """The tensors that the card was written with, those of floating point as fp32."""
    path = folder / WEIGHTS_FILE
    tensors = read_tensors(path)
    if file_hash(path) != _read_checked(folder)["weights_sha256"]:
        raise UserError(f"{path}: the weights are damaged, or are not those of this {CARD_FILE}")
    return {name: t.float() if t.is_floating_point() else t for name, t in tensors.items()}


def folder_identity(folder: Path) -> str:
    """A hash of all that decides a parse: the same for a copy, whatever its scores or origin."""
    stored = _read_checked(folder)
    deciding = [stored[key] for key in ("kind", "settings", "vocabularies", "weights_sha256")]
    return digest(deciding)


def _read_checked(folder: Path) -> dict[str, Any]:
    path = folder / CARD_FILE
    if not path.is_file():
        raise UserError(f"{folder}: not a parser's folder, as it has no {CARD_FILE}")
    stored = read_json(path)
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise UserError(f"{path}: the file is damaged: it has no format version")
    if stored["format"] > FORMAT:
        raise UserError(
            f"{path}: the parser has format {stored['format']}, but this version of rel reads "
            f"format {FORMAT}; upgrade rel"
        )
    expected: dict[str, type] = {
        **dict.fromkeys(["weights_sha256", "kind", "scheme", "lang", "origin"], str),
        **dict.fromkeys(["settings", "vocabularies", "scores"], dict),
    }
    for key, kind in expected.items():
        if not isinstance(stored.get(key), kind) or (
            key == "origin" and stored[key] not in ORIGINS
        ):
            raise UserError(f"{path}: the file is damaged: {key!r} is missing or invalid")
    return stored
