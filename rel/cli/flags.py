"""From settings to flags, and back. Only the flags that were typed reach the settings."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import MISSING, Field, fields
from typing import Any, get_args, get_origin

from rel.models.registry import MODELS
from rel.models.settings import RunSettings
from rel.settings import POSITIONAL, Settings, flag_of


def add_flags(parser: Any, kind: type[Settings], only: Sequence[str] = ()) -> None:
    for setting in fields(kind):
        if not only or setting.name in only:
            _add(parser, setting)


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    """Those that all runs have, and then each model's own under its name."""
    declared: dict[str, dict[str, Field[Any]]] = defaultdict(dict)
    for model, kind in MODELS.items():
        for setting in fields(kind):
            declared[setting.name][model] = setting
    groups = {model: parser.add_argument_group(f"--model {model}") for model in MODELS}
    for name, by_model in declared.items():
        (model, setting), *others = by_model.items()
        if name == "model":
            _add(parser, setting, choices=list(MODELS))
        elif all(other is setting for _, other in others):
            _add(parser if name in RunSettings.defaults() else groups[model], setting)
        else:  # each model gives it a meaning of its own
            choices = [c for one in by_model.values() for c in one.metadata["choices"] or ()]
            help = "; ".join(f"{key}: {one.metadata['help']}" for key, one in by_model.items())
            _add(parser, setting, choices=list(dict.fromkeys(choices)) or None, help=help)


def typed(flags: argparse.Namespace, *kinds: type[Settings]) -> dict[str, Any]:
    names = {name for kind in kinds for name in kind.defaults()}
    return {name: value for name, value in vars(flags).items() if name in names}


def _add(parser: Any, setting: Field[Any], **changes: Any) -> None:
    rules = setting.metadata
    shown = (
        "" if setting.default in (MISSING, None, (), False) else f" (default: {setting.default})"
    )
    details: dict[str, Any] = {"help": rules["help"].replace("%", "%%") + shown}
    kind = (get_args(setting.type) or [setting.type])[0]  # of `int | None` or `tuple[str, ...]`
    if kind is bool:
        is_denial = setting.name.startswith("no_")
        details["action"] = "store_true" if is_denial else argparse.BooleanOptionalAction
    else:
        details |= {"type": kind, "choices": rules["choices"]}
    if get_origin(setting.type) is tuple:
        details |= {"nargs": "+", "action": "extend"}
    if POSITIONAL in rules["tags"]:
        parser.add_argument(setting.name, **details)
    else:
        details |= {"default": argparse.SUPPRESS, "required": setting.default is MISSING}
        parser.add_argument(flag_of(setting.name), **details | changes)
