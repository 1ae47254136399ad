"""From settings to flags, and back. Only the flags that were typed reach the settings."""

import argparse
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import MISSING, Field, fields
from typing import Any, get_args, get_origin

from rel.data.settings import DataSettings
from rel.models.registry import MODELS
from rel.models.settings import RunSettings
from rel.parsing.settings import TreeSettings
from rel.settings import POSITIONAL, LoopSettings, RuntimeSettings, Settings, flag_of

# The commands that train have many flags. These come first, and the rest go by subject.
COMMON = ("data", "train", "dev", "plm", "parser", "model", "path", "out", "epochs", "seed")
HARDWARE = (*RuntimeSettings.defaults(), "accumulation", "gradient_checkpointing")
SUBJECTS = {
    "labels and splits": DataSettings.defaults().keys(),
    "parsing": TreeSettings.defaults().keys() - HARDWARE,
    "training": LoopSettings.defaults().keys() - HARDWARE | {"folds"},
    "hardware": set(HARDWARE),
}
METAVARS: dict[object, str] = {int: "N", float: "X"}


def add_flags(parser: Any, kind: type[Settings], only: Sequence[str] = ()) -> None:
    settings = {s.name: s for s in fields(kind) if not only or s.name in only}
    if not issubclass(kind, LoopSettings):
        for setting in settings.values():
            _add(parser, setting)
        return
    own, groups = parser.add_argument_group("further options"), _groups(parser)
    for name in _common_first(settings):
        _add(
            parser if POSITIONAL in settings[name].metadata["tags"] else groups.get(name, own),
            settings[name],
        )


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    """Those that all runs have, and then each model's own under its name."""
    declared: dict[str, dict[str, Field[Any]]] = defaultdict(dict)
    for model, kind in MODELS.items():
        for setting in fields(kind):
            declared[setting.name][model] = setting
    groups = _groups(parser)
    own = {model: parser.add_argument_group(f"--model {model}") for model in MODELS}
    for name in _common_first(declared):
        by_model = declared[name]
        (model, setting), *others = by_model.items()
        group = groups.get(name, parser if name in RunSettings.defaults() else own[model])
        if name == "model":
            _add(group, setting, choices=list(MODELS))
        elif all(other is setting for _, other in others):
            _add(group, setting)
        else:  # each model gives it a meaning of its own
            choices = [c for one in by_model.values() for c in one.metadata["choices"] or ()]
            help = "; ".join(f"{key}: {one.metadata['help']}" for key, one in by_model.items())
            _add(
                groups.get(name, parser),
                setting,
                choices=list(dict.fromkeys(choices)) or None,
                help=help,
            )


def typed(flags: argparse.Namespace, *kinds: type[Settings]) -> dict[str, Any]:
    names = {name for kind in kinds for name in kind.defaults()}
    return {name: value for name, value in vars(flags).items() if name in names}


def _groups(parser: argparse.ArgumentParser) -> dict[str, Any]:
    """Where `--help` lists a setting, by its name. It shows no group that stays empty."""
    groups: dict[str, Any] = {}
    for title, names in SUBJECTS.items():
        groups |= dict.fromkeys(names, parser.add_argument_group(title))
    return groups | dict.fromkeys(COMMON, parser)


def _common_first(names: Collection[str]) -> list[str]:
    return [name for name in dict.fromkeys([*COMMON, *names]) if name in names]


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
        details |= {"type": kind, "choices": rules["choices"], "metavar": METAVARS.get(kind)}
    if get_origin(setting.type) is tuple:
        details |= {"nargs": "+", "action": "extend"}
    if POSITIONAL in rules["tags"]:
        parser.add_argument(setting.name, **details)
    else:
        details |= {"default": argparse.SUPPRESS, "required": setting.default is MISSING}
        parser.add_argument(flag_of(setting.name), **details | changes)
