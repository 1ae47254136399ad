"""Settings declared once, as dataclass fields that also supply the command's flags."""

import argparse
import math
import os
import reprlib
from collections.abc import Sequence
from dataclasses import MISSING, Field, field, fields
from typing import Any, get_args, get_origin

from rel.weights.errors import UserError


def option(
    default: Any = MISSING,
    help: str = "",
    choices: Sequence[str] | None = None,
    least: float = -math.inf,
    most: float = math.inf,
    positional: bool = False,
) -> Any:
    """A field with its help text and its range. Without a default it is required."""
    rules = {"choices": choices, "least": least, "most": most, "positional": positional}
    return field(default=default, metadata={"help": help, **rules})


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_options(settings: Any) -> None:
    """For `__post_init__`, so that Python callers get the same checks as the command."""
    for setting in fields(settings):
        value, rules = getattr(settings, setting.name), setting.metadata
        if isinstance(value, os.PathLike):
            object.__setattr__(settings, setting.name, value := os.fspath(value))
        given = f"{flag_of(setting.name)} {value}"
        if not _fits(value, setting.type):
            raise UserError(f"{flag_of(setting.name)}: cannot be {reprlib.repr(value)}")
        if value is not None and rules["choices"] and value not in rules["choices"]:
            raise UserError(f"{given}: choose from {', '.join(rules['choices'])}")
        if isinstance(value, int | float):
            if not math.isfinite(value):
                raise UserError(f"{given}: not a finite number")
            if value < rules["least"]:
                raise UserError(f"{given}: must be at least {rules['least']}")
            if value > rules["most"]:
                raise UserError(f"{given}: must be at most {rules['most']}")


def from_keywords(settings_type: Any, keywords: dict[str, Any]) -> Any:
    known = [setting.name for setting in fields(settings_type)]
    if unknown := keywords.keys() - known:
        raise UserError(f"there is no setting {min(unknown)!r}; choose from {', '.join(known)}")
    return settings_type(**keywords)


def _fits(value: object, kind: Any) -> bool:
    if get_origin(kind) is tuple:  # its own class normalises it
        return True
    takes_float = float in (kind, *get_args(kind))
    return isinstance(value, kind) or (takes_float and isinstance(value, int))


def refuse_changed(settings: Any, names: Sequence[str], reason: str) -> None:
    """A flag that would have no effect is a mistake."""
    for setting in fields(settings):
        if setting.name in names and getattr(settings, setting.name) != setting.default:
            raise UserError(f"{flag_of(setting.name)} {reason}")


def add_flags(
    parser: argparse.ArgumentParser, settings_type: Any, only: Sequence[str] = ()
) -> None:
    for setting in fields(settings_type):
        if not only or setting.name in only:
            positional = setting.metadata["positional"]
            details = _argument(setting)
            if not positional:
                details["required"] = setting.default is MISSING
            parser.add_argument(setting.name if positional else flag_of(setting.name), **details)


def _argument(setting: Field[Any]) -> dict[str, Any]:
    default = None if setting.default is MISSING else setting.default
    shown = "" if default in (None, (), False) else f" (default: {default})"
    details = {"default": default, "help": setting.metadata["help"].replace("%", "%%") + shown}
    kind = (get_args(setting.type) or [setting.type])[0]  # of `int | None` or `tuple[int, ...]`
    if kind is bool:
        return details | {"action": argparse.BooleanOptionalAction}
    if get_origin(setting.type) in (tuple, list, Sequence):
        details["nargs"] = "+"
    return details | {"type": kind, "choices": setting.metadata["choices"]}
