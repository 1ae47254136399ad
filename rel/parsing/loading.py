"""A parser by name or folder. Each imports its heavy packages only when it is asked for."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rel.allocator import reused_memory
from rel.parsers.folder import CARD_FILE, Card, folder_identity, read_card, read_weights
from rel.parsers.stanford import StanfordParser
from rel.parsers.tree import MAX_WORDS, Parser, Tree
from rel.parsing.parser_folder import parser_folder, tagger_name
from rel.parsing.settings import SHIPPED_PARSERS
from rel.weights.errors import UserError

if TYPE_CHECKING:
    from rel.runtime import Runtime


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


def open_parser(name: str, runtime: Runtime, lang: str = "en") -> Parser:
    """`lal`, `hpsg`, `arc-standard`, `stanford` or a parser's folder, in its own scheme."""
    with runtime.own_randomness():  # a seeded run draws the same with any parser
        if name == "stanford":
            return StanfordParser(lang, str(runtime.device))
        return _open_folder(name, runtime, lang)


def _open_folder(name: str, runtime: Runtime, lang: str) -> FolderParser:
    folder = parser_folder(name)
    card = read_card(folder)
    if name in SHIPPED_PARSERS:
        card = replace(card, origin="shipped")
        if lang != card.lang:
            raise UserError(
                f"the shipped {name} parser is for English, not {lang!r}; "
                "use --parser stanford, or train one with train-parser"
            )
    identity, tagger = folder_identity(folder), None
    if tags_from := tagger_name(folder):
        tagger = open_parser(tags_from, runtime, card.lang)
        identity = hashlib.sha256((identity + tagger.identity).encode()).hexdigest()
    try:
        model = _load_model(folder, card, runtime, tagger)
    except (KeyError, TypeError) as error:
        raise UserError(f"{folder / CARD_FILE}: the settings are damaged: {error}") from None
    return FolderParser(model, runtime, identity, card.description, card.scheme)


def _load_model(folder: Path, card: Card, runtime: Runtime, tagger: Parser | None) -> Any:
    if card.kind == "arc-standard":
        from rel.encoders import fill
        from rel.parsers.arc_standard.model import ArcStandard, ArcStandardSettings

        model = ArcStandard(card.vocabularies, ArcStandardSettings(**card.settings))
        fill(model, read_weights(folder), folder)
        return model.to(runtime.device).eval()

    from rel.parsing.chart_folder import load_chart_parser

    return load_chart_parser(folder, runtime, tagger)
