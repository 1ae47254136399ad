"""Relation classification with shortest dependency paths."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rel.weights.errors import UserError

if TYPE_CHECKING:
    from rel.api import Model, load, train
    from rel.parsing.pictures import picture
    from rel.parsing.text_parser import load_parser
    from rel.paths import shortest_path
    from rel.scoring import score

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
    "Model": "api",
    "load": "api",
    "train": "api",
    "load_parser": "parsing.text_parser",
    "shortest_path": "paths",
    "picture": "parsing.pictures",
    "score": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rel' has no attribute {name!r}")
    return getattr(import_module(f"rel.{_HOMES[name]}"), name)
