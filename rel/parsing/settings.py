"""Where examples get their trees."""

from dataclasses import dataclass
from pathlib import Path

from rel.parsers.folder import CARD_FILE
from rel.settings import PLACE, RuntimeSettings, option

SHIPPED_PARSERS = ("lal", "hpsg", "arc-standard")
PARSERS = ("stanford", *SHIPPED_PARSERS)
NEEDS_TREES = "needs trees"  # the tag of a setting that has no effect under --parser none


def runs_a_parser(name: str) -> bool:
    return name in PARSERS or (Path(name) / CARD_FILE).is_file()


@dataclass(frozen=True, kw_only=True)
class TreeSettings(RuntimeSettings):
    parser: str = option(
        "lal",
        f"none, {', '.join(PARSERS)}, given, a parser folder, or ready CoNLL-U",
        tags=[PLACE],
    )
    scheme: str | None = option(
        None, "convert UD trees to this scheme", ("ud", "sb", "conll08"), tags=[NEEDS_TREES]
    )
    lang: str = option("en", "the language, for the stanford parser", tags=[NEEDS_TREES])
    collapse_entities: bool | None = option(
        None, "parse each entity as one word (default: for the CNN)", tags=[NEEDS_TREES]
    )
