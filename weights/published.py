"""Weights as the hub has them: safetensors or a pickle, whole or in shards."""

import logging
import pickle
from pathlib import Path

import torch
from torch import Tensor

from rel.weights.architecture import first_position
from rel.weights.convert import convert_tensors, with_named_head, without_task_head
from rel.weights.errors import UserError, located
from rel.weights.hub import find_file
from rel.weights.storage import read_json, read_tensors

NAMES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def weight_files(plm: str) -> list[Path]:
    """The one file, or every shard that its index names."""
    path = find_file(plm, *NAMES)
    if path.suffix != ".json":
        return [path]
    index = read_json(path)
    shards = index.get("weight_map") if isinstance(index, dict) else None
    if not (shards and isinstance(shards, dict) and all(map(_is_file_name, shards.values()))):
        raise UserError(f"{path}: its weight_map does not name the shards beside it")
    return [find_file(plm, name) for name in sorted(set(shards.values()))]


def read_published(plm: str) -> dict[str, Tensor]:
    """The encoder's tensors, in our names."""
    config = read_json(find_file(plm, "config.json"))
    tensors: dict[str, Tensor] = {}
    for path in weight_files(plm):
        tensors |= _read_pickled_tensors(path) if path.suffix == ".bin" else read_tensors(path)
    if config.get("model_type") == "modernbert":
        tensors = with_named_head(tensors)
    tensors, head = without_task_head(tensors)
    if head:
        logging.getLogger("rel").info("%s: its task head (%s) is dropped.", plm, ", ".join(head))
    with located(plm):
        tensors = convert_tensors(tensors, first_position(config))
    if config.get("model_type") == "distilbert":  # which has no segments
        tensors["segment"] = torch.zeros(config["dim"])
    return tensors


def _is_file_name(name: object) -> bool:
    return isinstance(name, str) and Path(name).name == name


def _read_pickled_tensors(path: Path) -> dict[str, Tensor]:
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
        tensors = None
    if not isinstance(tensors, dict) or not all(isinstance(t, Tensor) for t in tensors.values()):
        raise UserError(f"{path}: damaged, or holds more than tensors; no pickled code is run")
    return tensors
