"""The models by name. Every folder here is one, and names its settings class as `SETTINGS`."""

from collections.abc import Mapping
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from rel import models
from rel.models.settings import DEFAULT_MODEL, RunSettings
from rel.run_folder import PARSER, read_record
from rel.settings import flag_of
from rel.weights.errors import UserError

MODELS: dict[str, type[RunSettings]] = {
    found.name: import_module(f"rel.models.{found.name}").SETTINGS
    for found in iter_modules(models.__path__)
    if found.ispkg
}
SHAPING = ("model", "plm", "path", "markers", "lower_layers")
INHERITED = (
    "parser",
    "scheme",
    "lang",
    "collapse_entities",
    "negative",
    "no_negative",
    "symmetric",
)


def run_settings(**flags: Any) -> RunSettings:
    """A user's flags, as the settings of the model that they name."""
    if start := flags.get("start_from"):
        flags = _going_on(Path(str(start)).expanduser(), flags)
    name = flags.setdefault("model", DEFAULT_MODEL)
    if not isinstance(name, str) or name not in MODELS:
        raise UserError(f"--model {name}: choose from {', '.join(MODELS)}")
    own = MODELS[name].defaults()
    for other in MODELS.values():
        for setting, default in other.defaults().items():
            if setting not in own and flags.pop(setting, default) != default:
                raise UserError(f"{flag_of(setting)} does not apply to --model {name}")
    return MODELS[name].given(**flags)


def _going_on(folder: Path, flags: dict[str, Any]) -> dict[str, Any]:
    """`--start-from`: the run decides what its weights depend on, and the rest by default."""
    record = read_record(folder)
    earlier = asdict(stored_settings(record.config)) | {"plm": str(folder)}
    if "markers" not in earlier:
        raise UserError(f"--start-from {folder}: --model {earlier['model']} cannot go on")
    if record.parser.name == "folder":
        earlier["parser"] = str(folder / PARSER)
    if negative := record.labels["negative"]:
        earlier["negative"] = negative
    earlier["symmetric"] = record.labels.get("symmetric", ())
    kept = {name: earlier[name] for name in SHAPING + INHERITED} | flags
    changed = [name for name in SHAPING if kept[name] != earlier[name]]
    changed += ["negative"] if negative and str(kept["negative"]) != negative else []
    changed += ["parser"] if (kept["parser"] == "none") != (earlier["parser"] == "none") else []
    if changed:
        raise UserError(f"{flag_of(changed[0])} is decided by --start-from {folder}; leave it out")
    return kept


def stored_settings(flags: Mapping[str, Any]) -> RunSettings:
    if flags["model"] not in MODELS:
        raise UserError(f"this rel has no model {flags['model']!r}; upgrade rel")
    return MODELS[flags["model"]].stored(flags)
