"""The rows that every reader yields, and the one example type that every model takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from rel.parsers.tree import Tree


@dataclass(frozen=True, slots=True)
class Entity:
    """A span of characters, with no space at either end, whatever unit its row counted in."""

    start: int
    end: int
    type: str | None = None
    id: str | int | None = field(default=None, compare=False)  # its row's own, to be given back

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


class GappedTokens(list[str]):
    """A row's tokens without its blank ones, which the row's offsets still count."""

    places: Sequence[int]  # each token's index in the row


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
    document: str | None = None  # splits keep a document's rows on one side
    of_passage: bool = False  # one of a row's many pairs, rather than a pair that was asked for
    skipped: str | None = None  # why no model reads it

    @property
    def tagged(self) -> str:
        """The sentence on one line, with tags around the two entities."""
        text, tags = self.text, []
        for name, entity in ("e1", self.e1), ("e2", self.e2):
            tags += [(entity.start, 1, f"<{name}>"), (entity.end, 0, f"</{name}>")]
        for place, _, tag in sorted(tags, reverse=True):
            text = text[:place] + tag + text[place:]
        return " ".join(text.split())

    def row_span(self, entity: Entity) -> tuple[int, int]:
        """An entity's offsets in the user's row, in the row's own unit."""
        start, end = entity.start, entity.end
        if self.tokens:
            starts = [0, *accumulate(len(token) + 1 for token in self.tokens)]
            start, end = starts.index(start), starts.index(end + 1)
        if isinstance(self.tokens, GappedTokens):
            start, end = self.tokens.places[start], self.tokens.places[end - 1] + 1
        return self.offset + start, self.offset + end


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
    offset: int = 0  # where it starts in its record, in the row's own unit
    document: str | None = None
    symmetric: tuple[str, ...] = ()  # labels that the file declares so; each pair is listed once


@dataclass(frozen=True, slots=True)
class BadRow:
    """A row that could not be read, in a file whose other rows can be."""

    id: str
    where: str
    cause: str  # without the place
    labels: tuple[str, ...] | None = None  # its gold labels, to count as missed; None if unknown
    rest: Passage | None = None  # if only some of its entities are bad: the row without those


Row = Example | Passage | BadRow
