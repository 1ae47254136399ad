"""The one file from which a killed run goes on: weights, optimiser state and history."""

import json
from pathlib import Path

import torch

from rel.training.history import History
from rel.training.optimiser import Optimiser
from rel.weights.errors import UserError
from rel.weights.storage import check_shapes, checksum, digest, read_tensors, write_tensors


def save_progress(path: Path, optimiser: Optimiser, history: History) -> None:
    tensors = optimiser.state()
    for step, weights in history.kept.items():
        tensors |= {f"kept/{step}/{name}": weight for name, weight in weights.items()}
    record = json.dumps({name: value for name, value in vars(history).items() if name != "kept"})
    tensors["history"] = _as_tensor(record)
    write_tensors(path, tensors | {"checksum": _checksum(tensors)})


def load_progress(path: Path, optimiser: Optimiser) -> History:
    try:
        tensors, state = read_tensors(path), optimiser.state()
        stored = tensors.pop("checksum", None)  # format 1 has none
        if stored is not None and not stored.equal(_checksum(tensors)):
            raise UserError(f"{path}: damaged, as it does not match its checksum")
    except UserError as error:
        raise UserError(f"{error}; delete this file to start the run again") from None
    history = History(**json.loads(bytes(tensors.pop("history").tolist())))
    for key in [key for key in tensors if key.startswith("kept/")]:
        _, step, name = key.split("/")
        history.kept.setdefault(int(step), {})[name] = tensors.pop(key).clone()
    check_shapes(tensors, state, path)
    for name, live in state.items():
        live.copy_(tensors[name])
    return history


def _checksum(tensors: dict[str, torch.Tensor]) -> torch.Tensor:
    return _as_tensor(digest({name: checksum(t.numpy(force=True)) for name, t in tensors.items()}))


def _as_tensor(text: str) -> torch.Tensor:
    return torch.tensor(list(text.encode()), dtype=torch.uint8)
