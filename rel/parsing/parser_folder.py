"""Where a parser's folder is, what else it needs, and how it is copied with all of that."""

import shutil
from pathlib import Path
from typing import Any

from rel import weights
from rel.parsers.folder import CARD_FILE, folder_identity, read_card
from rel.parsing.settings import PARSERS, SHIPPED_PARSERS
from rel.run_folder import MODEL_FILES
from rel.weights.architecture import ALIASES
from rel.weights.errors import UserError
from rel.weights.storage import replacing

SHIPPED = Path(weights.__file__).resolve().parent / "shipped"

# Folders inside a parser's own, with copies of what it would otherwise find only on one machine.
BASE_COPY = "plm"  # the local encoder that its low-rank changes apply to
TAGGER_COPY = "tagger"
ENCODER_COPY = "encoder"  # the parser whose encoder it shares; only in a run folder's copy
PARSER_FILES = (CARD_FILE, *MODEL_FILES, BASE_COPY, TAGGER_COPY)


def parser_folder(name: str) -> Path:
    if name in SHIPPED_PARSERS:
        return SHIPPED / name
    if not (folder := Path(name).expanduser()).is_dir():
        raise UserError(
            f"{name}: no such parser; choose {', '.join(SHIPPED_PARSERS)}, stanford or a folder"
        )
    return folder


def encoder_folder(folder: Path) -> Path:
    """Where a parser's word encoder is stored: its own folder, or the one that it shares."""
    description = read_card(folder).settings["words"]
    if "shared" not in description:
        return folder
    copy = folder / ENCODER_COPY
    owner = copy if copy.is_dir() else (folder / description["shared"]).resolve()
    if not owner.is_dir() or folder_identity(owner) != description["identity"]:
        raise UserError(
            f"{folder}: this parser shares the encoder of {owner}, which is missing or has "
            "changed; keep the two folders together"
        )
    return owner


def words_description(folder: Path) -> dict[str, Any]:
    """The card's `words`, with its base encoder under a name that can be opened from here."""
    description = dict(read_card(folder).settings.get("words", {}))
    if "plm" in description:
        description["plm"] = _found(description["plm"], folder / BASE_COPY)
    return description


def tagger_name(folder: Path) -> str | None:
    name = read_card(folder).settings.get("tagger")
    return name and _found(name, folder / TAGGER_COPY)


def keep_base(plm: str, folder: Path) -> str:
    """Copy a local encoder into a parser's folder. Gives the name for its card."""
    if plm in ALIASES or not Path(plm).is_dir():
        return plm
    from rel.weights.checkpoint import load_checkpoint

    load_checkpoint(plm).save(folder / BASE_COPY)
    return f"./{BASE_COPY}"


def keep_tagger(name: str | None, folder: Path) -> str | None:
    """Likewise for a tagger."""
    if name is None or name in PARSERS:
        return name
    copy_parser(parser_folder(name), folder / TAGGER_COPY)
    return f"./{TAGGER_COPY}"


def copy_parser(source: Path, target: Path) -> None:
    """The copy needs nothing from this machine but shipped parsers and encoders of the hub."""
    words = words_description(source)
    if "shared" in words:
        copy_parser(encoder_folder(source), target / ENCODER_COPY)
    if "plm" in words:
        keep_base(words["plm"], target)
    keep_tagger(tagger_name(source), target)
    for name in (*MODEL_FILES, CARD_FILE):
        if (source / name).is_file():
            with replacing(target / name) as scratch:
                shutil.copyfile(source / name, scratch)


def _found(name: str, copy: Path) -> str:
    """A card of format 1 gives an absolute path, for which a run folder's copy stands in."""
    has_copy = name.startswith("./") or (Path(name).is_absolute() and copy.is_dir())
    return str(copy.resolve()) if has_copy else name
