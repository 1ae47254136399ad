"""Relation classification with shortest dependency paths."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from weights.errors import UserError

if TYPE_CHECKING:
    from rel.model import Model, load, train
    from rel.paths import shortest_path
    from rel.pictures import picture
    from rel.scoring import score
    from rel.text_parser import load_parser

__version__ = "0.1.0"
__all__ = [
    "Model",
    "UserError",
    "load",
    "load_parser",
    "picture",
    "score",
    "shortest_path",
    "train",
]

# Imported on first use, so that `--help` and `score` never wait for torch.
_HOMES = {
    "Model": "model",
    "load": "model",
    "train": "model",
    "load_parser": "text_parser",
    "shortest_path": "paths",
    "picture": "pictures",
    "score": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rel' has no attribute {name!r}")
    return getattr(import_module(f"rel.{_HOMES[name]}"), name)
