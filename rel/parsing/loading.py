"""A parser by name or folder. Each imports its heavy packages only when it is asked for."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rel import weights
from rel.allocator import reused_memory
from rel.parsers.folder import CARD_FILE, Card, folder_identity, read_card, read_weights
from rel.parsers.tree import MAX_WORDS, Parser, Tree
from rel.training.parser.settings import KINDS
from rel.weights.errors import UserError
from rel.weights.storage import read_json, replacing

if TYPE_CHECKING:
    from rel.runtime import Runtime

SHIPPED = Path(weights.__file__).resolve().parent / "shipped"
ENCODER_COPY = "encoder"  # in a run folder's copy of a parser that shares one


@dataclass(frozen=True)
class FolderParser:
    """A trained network, with its device, its precision and the facts from its folder."""

    model: Any
    runtime: Runtime
    identity: str
    description: str
    scheme: str

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        import torch

        for number, words in enumerate(sentences, 1):
            if isinstance(words, str):
                raise UserError(f"sentence {number} is a string; give each as a list of words")
            if len(words) > MAX_WORDS:
                raise UserError(f"sentence {number} is over the limit of {MAX_WORDS:,} words")
        with torch.no_grad(), self.runtime.autocast(), reused_memory():
            trees = iter(self.model.parse([words for words in sentences if words]))
        return [next(trees) if words else Tree([], [], []) for words in sentences]


def load_parser(
    name: str, *, lang: str = "en", device: str = "auto", precision: str = "auto"
) -> Parser:
    """`lal`, `hpsg`, `arc-standard`, `stanford` or a parser's folder, in its own scheme."""
    if name == "stanford":
        from rel.parsers.stanford import StanfordParser
        from rel.runtime import Runtime

        return StanfordParser(lang, str(Runtime.choose(device, precision).device))

    folder = parser_folder(name)
    card = read_card(folder)
    if name in KINDS:
        card = replace(card, origin="shipped")
        if lang != card.lang:
            raise UserError(
                f"the shipped {name} parser is for English, not {lang!r}; "
                "use --parser stanford, or train one with train-parser"
            )

    import torch

    from rel.runtime import Runtime

    runtime = Runtime.choose(device, precision)
    identity, tagger = folder_identity(folder), None
    if tagger_name := card.settings.get("tagger"):
        tagger = load_parser(tagger_name, lang=card.lang, device=device, precision=precision)
        identity = hashlib.sha256((identity + tagger.identity).encode()).hexdigest()
    try:
        with torch.random.fork_rng(devices=[]):  # a seeded run draws the same with any parser
            model = _load_model(folder, card, runtime, tagger)
    except (KeyError, TypeError) as error:
        raise UserError(f"{folder / CARD_FILE}: the settings are damaged: {error}") from None
    return FolderParser(model, runtime, identity, card.description, card.scheme)


def parser_folder(name: str) -> Path:
    if name in KINDS:
        return SHIPPED / name
    if not Path(name).is_dir():
        raise UserError(f"{name}: no such parser; choose {', '.join(KINDS)}, stanford or a folder")
    return Path(name)


def lasting_name(name: str, reserved: Container[str] = (*KINDS, "stanford")) -> str:
    """A name that means the same from any working directory: a folder's becomes absolute."""
    return str(Path(name).resolve()) if name not in reserved and Path(name).is_dir() else name


def copy_parser(source: Path, target: Path) -> None:
    """Copy a parser's own files, and those of any encoder that it shares."""
    if "shared" in read_card(source).settings.get("words", {}):
        from rel.parsing.chart_folder import encoder_folder

        copy_parser(encoder_folder(source), target / ENCODER_COPY)
    for name in (CARD_FILE, "weights.safetensors", "tokenizer.json", "spiece.model"):
        if (source / name).is_file():
            with replacing(target / name) as scratch:
                shutil.copyfile(source / name, scratch)


def check_vacant(out: Path) -> None:
    if (out / CARD_FILE).exists():
        raise UserError(f"{out}: a parser is already there; remove it, or choose another --out")
    settings = out / "config.json"  # an unfinished `train-parser` leaves its own
    if (out / "encoder.json").exists() or (
        settings.exists() and "train" not in read_json(settings)
    ):
        raise UserError(f"{out}: another model is there; choose another --out")


def _load_model(folder: Path, card: Card, runtime: Runtime, tagger: Parser | None) -> Any:
    if card.kind == "arc-standard":
        from rel.encoders import fill
        from rel.parsers.arc_standard.model import ArcStandard, ArcStandardSettings

        model = ArcStandard(card.vocabularies, ArcStandardSettings(**card.settings))
        fill(model, read_weights(folder), folder)
        return model.to(runtime.device).eval()

    from rel.parsing.chart_folder import load_chart_parser

    return load_chart_parser(folder, runtime, tagger)
