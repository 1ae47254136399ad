"""Settings are declared once, as dataclass fields. Flags, checks and identities follow from them.

Each subject declares its own beside its code, and a command's settings inherit those that it needs.
"""

import math
import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, Self, get_args, get_origin

from rel.weights.architecture import ALIASES
from rel.weights.errors import UserError

PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")
PLM_HELP = f"the encoder: {', '.join(ALIASES)}, a hub id or a folder"

# Tags, by which other code finds settings without listing their names.
INCIDENTAL = "incidental"  # where or how the work is done; other values give the same result
PLACE = "place"  # may name a file or a folder, which counts by what it holds
POSITIONAL = "positional"  # an argument of the command, rather than a flag


def option(
    default: Any = MISSING,
    help: str = "",
    choices: Sequence[str] | None = None,
    least: float = -math.inf,
    most: float = math.inf,
    tags: Sequence[str] = (),
) -> Any:
    """A field with its help text and its range. Without a default it is required."""
    rules = {"help": help, "choices": choices, "least": least, "most": most, "tags": tags}
    return field(default=default, metadata=rules)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Settings:
    @classmethod
    def given(cls, **flags: Any) -> Self:
        """From a user, by the command or from Python: checked, and with open choices made."""
        known = {setting.name: setting for setting in fields(cls)}
        if unknown := flags.keys() - known:
            raise UserError(f"there is no setting {min(unknown)!r}; choose from {', '.join(known)}")
        settings = cls(**{name: _checked(known[name], value) for name, value in flags.items()})
        settings.check()
        return settings.completed()

    @classmethod
    def stored(cls, flags: Mapping[str, Any]) -> Self:
        """As a folder recorded them. Today's ranges and rules do not bind what was saved."""
        known: dict[str, Any] = {name: flags[name] for name in cls.defaults() if name in flags}
        tuples: dict[str, Any] = {n: tuple(v) for n, v in known.items() if isinstance(v, list)}
        return cls(**known | tuples)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {setting.name: setting.default for setting in fields(cls)}

    @classmethod
    def tagged(cls, *tags: str) -> list[str]:
        """The names of the settings that have any of these tags."""
        return [s.name for s in fields(cls) if any(tag in s.metadata["tags"] for tag in tags)]

    def check(self) -> None:
        """Refuse settings that do not go together."""

    def completed(self) -> Self:
        """With the defaults that depend on other settings filled in."""
        return self

    def refuse_changed(self, names: Iterable[str], reason: str) -> None:
        """A flag that would have no effect is a mistake."""
        for name in names:
            if getattr(self, name) != self.defaults()[name]:
                raise UserError(f"{flag_of(name)} {reason}")


@dataclass(frozen=True, kw_only=True)
class RuntimeSettings(Settings):
    device: str = option("auto", "auto, cpu, cuda or cuda:N", tags=[INCIDENTAL])
    precision: str = option("auto", "of matrix products; int8 is not for training", PRECISIONS)


@dataclass(frozen=True, kw_only=True)
class LoopSettings(RuntimeSettings):
    """For every user of the training loop. None leaves the choice to its default schedule."""

    epochs: int | None = option(None, "passes over the training data", least=1)
    batch_size: int | None = option(None, "examples an update, over all processes", least=1)
    lr: float | None = option(None, "the peak learning rate", least=1e-12)
    warmup: float | None = option(None, "the share of steps that warm up", least=0, most=1)
    clip: float | None = option(None, "the gradient's largest norm; 0 for none", least=0)
    weight_decay: float | None = option(None, "AdamW's decay, on matrices", least=0)
    checkpoints: int | None = option(None, "checkpoints an epoch", least=1)
    patience: int | None = option(None, "stop after this many checkpoints with no gain", least=0)
    seed: int = option(0, "for fresh weights, order and dropout", least=0, most=2**32)
    accumulation: int = option(
        1, "split each batch into this many passes", least=1, tags=[INCIDENTAL]
    )
    gradient_checkpointing: bool = option(
        False, "recompute an encoder's activations, to save memory", tags=[INCIDENTAL]
    )

    def check(self) -> None:
        super().check()
        if self.precision == "int8":
            raise UserError("--precision int8 is for predict, evaluate, paths and parse")


def _checked(setting: Field[Any], value: Any) -> Any:
    if get_origin(setting.type) is not tuple:
        return _checked_one(setting, setting.type, value)
    several = value if isinstance(value, list | tuple | set) else [] if value is None else [value]
    return tuple(_checked_one(setting, get_args(setting.type)[0], one) for one in several)


def _checked_one(setting: Field[Any], kind: Any, value: Any) -> Any:
    flag, rules = flag_of(setting.name), setting.metadata
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif hasattr(value, "item") and getattr(value, "shape", None) == ():  # a NumPy number
        value = value.item()
    if isinstance(value, str) and PLACE in rules["tags"]:
        value = os.path.expanduser(value)  # noqa: PTH111 (a Path would lose the ./ of ./minilm)
    if setting.name in ("negative", "symmetric") and type(value) is int:  # a label, as in rows
        value = str(value)
    takes_float = float in (kind, *get_args(kind))
    if not (isinstance(value, kind) or (takes_float and isinstance(value, int))):
        raise UserError(f"{flag}: cannot be {reprlib.repr(value)}")
    if value is not None and rules["choices"] and value not in rules["choices"]:
        raise UserError(f"{flag} {value}: choose from {', '.join(rules['choices'])}")
    if isinstance(value, int | float):
        if not math.isfinite(value):
            raise UserError(f"{flag} {value}: not a finite number")
        if value < rules["least"]:
            raise UserError(f"{flag} {value}: must be at least {rules['least']}")
        if value > rules["most"]:
            raise UserError(f"{flag} {value}: must be at most {rules['most']}")
    return value
