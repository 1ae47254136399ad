"""The models by name. Every folder here is one, and names its settings class as `SETTINGS`."""

from collections.abc import Mapping
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from rel import models
from rel.models.settings import DEFAULT_MODEL, RunSettings
from rel.settings import flag_of
from rel.weights.errors import UserError

MODELS: dict[str, type[RunSettings]] = {
    found.name: import_module(f"rel.models.{found.name}").SETTINGS
    for found in iter_modules(models.__path__)
    if found.ispkg
}


def run_settings(**flags: Any) -> RunSettings:
    """A user's flags, as the settings of the model that they name."""
    name = flags.setdefault("model", DEFAULT_MODEL)
    if not isinstance(name, str) or name not in MODELS:
        raise UserError(f"--model {name}: choose from {', '.join(MODELS)}")
    own = MODELS[name].defaults()
    for other in MODELS.values():
        for setting, default in other.defaults().items():
            if setting not in own and flags.pop(setting, default) != default:
                raise UserError(f"{flag_of(setting)} does not apply to --model {name}")
    return MODELS[name].given(**flags)


def stored_settings(flags: Mapping[str, Any]) -> RunSettings:
    if flags["model"] not in MODELS:
        raise UserError(f"this rel has no model {flags['model']!r}; upgrade rel")
    return MODELS[flags["model"]].stored(flags)
