"""The one rule for writing: a command replaces its own earlier output, and nothing else.

A folder is known by the identity that is stored in it, and a single file by its form.
"""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from rel.parsers.folder import CARD_FILE
from rel.run_folder import IDENTITY, RECORD, RESULT, RUN_FILES, TRIALS
from rel.schedule import Schedule
from rel.settings import INCIDENTAL, PLACE, Settings
from rel.weights.architecture import ENCODER_FILE
from rel.weights.errors import UserError
from rel.weights.storage import digest, read_json, write_json

MODEL_MARKS = (RECORD, CARD_FILE, ENCODER_FILE, TRIALS, "progress-*")  # each shows a model's folder
FORM_BYTES = 50_000_000  # as much of a file as is read to know it


@dataclass(frozen=True)
class Identity:
    """A command, and all that decides its result. Only equal work may share a folder."""

    command: str
    values: Mapping[str, Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    format_1: str | None = None  # the hash by which folders of that format know this work

    @classmethod
    def of(
        cls,
        command: str,
        settings: Settings,
        schedule: Schedule,
        contents: Mapping[str, Any],
        idle: Iterable[str] = (),
    ) -> Self:
        """Files count by their `contents`, and the loop's flags by the schedule that they give.

        idle: the settings that have no effect on this work.
        """
        left_out = {*settings.tagged(INCIDENTAL, PLACE), *idle}
        values = asdict(settings) | asdict(schedule)
        deciding = {name: value for name, value in values.items() if name not in left_out}
        defaults = settings.defaults() | {entry.name: entry.default for entry in fields(schedule)}
        return cls(command, deciding | dict(contents), defaults)

    @property
    def changed(self) -> dict[str, Any]:
        """A setting at its default is left out, so that adding a flag changes no identity."""
        return {n: v for n, v in self.values.items() if v != self.defaults.get(n)}

    @property
    def hash(self) -> str:
        return digest([self.command, self.changed])

    def differences(self, stored: Mapping[str, Any]) -> list[str]:
        """The names of what differs. A setting that one side lacks must be at its default."""
        values, defaults = json.loads(json.dumps([self.values, self.defaults], default=repr))
        known = [name for name in (values | dict(stored)) if name in values or name in defaults]
        return [
            n for n in known if values.get(n, defaults.get(n)) != stored.get(n, defaults.get(n))
        ]


@contextmanager
def claimed(folder: Path, identity: Identity, files: Sequence[str]) -> Iterator[None]:
    """Hold a folder for work that will write `files` there, or go on with those that it wrote."""
    _is_ours(folder, identity, files)  # a refusal leaves not even a lock behind
    with _locked(folder):
        is_ours = _is_ours(folder, identity, files)
        if not (is_ours and any((folder / name).exists() for name in (IDENTITY, RESULT))):
            write_json(folder / IDENTITY, {"command": identity.command, "values": identity.values})
        for leftover in folder.glob(".*.[0-9]*.partial"):  # of a killed process
            leftover.unlink()
        yield


def checked_output(name: Any, form: re.Pattern[bytes], inputs: Iterable[Path] = ()) -> Path:
    """The path of a single file to write. What is there must be empty, or have the same `form`."""
    path = Path(name).expanduser()
    target = path.resolve()
    if target.name in (*RUN_FILES, *MODEL_MARKS, IDENTITY) and _found(target.parent, MODEL_MARKS):
        raise UserError(f"{path}: this name belongs to the model in that folder; choose another")
    if path.is_file():
        if any(source.exists() and source.samefile(path) for source in inputs):
            raise UserError(f"{path}: this is an input, and would be overwritten")
        with path.open("rb") as file:
            content = file.read(FORM_BYTES)
        if content and not form.match(content):
            raise _foreign(path)
    return path


def _is_ours(folder: Path, identity: Identity, files: Sequence[str]) -> bool:
    """True if the folder holds this work, and False if it is free. Any other is refused."""
    held = _found(folder, (*files, *MODEL_MARKS))
    advice = "choose another --out, or delete it"
    if (folder / IDENTITY).exists():
        stored = _stored(folder / IDENTITY)
        if stored.keys() != {"command", "values"}:
            raise _foreign(folder / IDENTITY)
        if stored["command"] != identity.command:
            problem = f"another model is there, from `{stored['command']}`"
        elif differences := identity.differences(stored["values"]):
            problem = f"holds work with other settings or data ({', '.join(differences)})"
        else:
            return True
        if held:  # if not, that work failed before it had written anything
            raise UserError(f"{folder}: {problem}; {advice}")
    elif fingerprints := {_stored(path).get("fingerprint") for path in held} - {None}:
        if fingerprints == {identity.format_1}:
            return True
        raise UserError(f"{folder}: holds work with other settings or data; {advice}")
    elif marks := _found(folder, MODEL_MARKS):
        raise UserError(f"{folder}: another model is there, as {marks[0].name} shows; {advice}")
    elif held:
        raise _foreign(held[0])
    return False


def _found(folder: Path, names: Iterable[str]) -> list[Path]:
    return [path for name in names for path in folder.glob(name)]


def _stored(path: Path) -> dict[str, Any]:
    """One of the three records that can hold an identity. Any other file gives nothing."""
    with suppress(UserError):
        if path.name in (IDENTITY, RECORD, TRIALS) and isinstance(found := read_json(path), dict):
            return found
    return {}


def _foreign(path: Path) -> UserError:
    return UserError(
        f"{path}: this command did not write it, and would overwrite it; "
        "move it, or choose another place"
    )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{folder}: cannot be made: {error.strerror}") from None
    with ExitStack() as held:
        try:
            # The fallback is a plain file, which a kill would leave in the way of resuming.
            held.enter_context(FileLock(folder / ".lock", blocking=False, fallback_to_soft=False))
        except Timeout:
            raise UserError(f"{folder}: another process is writing here") from None
        except OSError as error:
            logging.getLogger("rel").warning(
                "%s cannot be locked (%s), so start no second command there.",
                folder,
                error.strerror,
            )
        yield
