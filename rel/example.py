"""The one example type that every reader yields and every model takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from rel.parsers.tree import Tree


@dataclass(frozen=True, slots=True)
class Entity:
    """A span of characters, with no space at either end, whatever unit its row counted in."""

    start: int
    end: int
    type: str | None = None


@dataclass(frozen=True, slots=True)
class Example:
    """A sentence and an ordered pair of entities in it. e2 may come first, or overlap e1."""

    id: str
    text: str
    e1: Entity
    e2: Entity
    label: str | None = None
    where: str = ""  # file and line, for messages
    tokens: Sequence[str] | None = None  # if the row came as tokens; `text` joins them by spaces
    tree: Tree | None = None  # its words, in order, spell `text`
    offset: int = 0  # where the sentence starts in its row, in the row's own unit
    findable: bool | None = None  # for a passage's pair: would prediction, without gold, try it?


@dataclass(frozen=True, slots=True)
class Passage:
    """A text of one or more sentences with any number of entities, to be expanded to pairs."""

    id: str
    text: str
    entities: Sequence[Entity] | None  # None: they have yet to be found
    relations: Sequence[tuple[int, int, str]] | None = None  # indices of e1 and e2, and the label
    where: str = ""
    tokens: Sequence[str] | None = None
    tree: Tree | None = None
