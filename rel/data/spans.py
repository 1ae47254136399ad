"""Entities from tags, character offsets or token offsets, refused where they look wrong."""

import re
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate

from rel.data.fields import folded, shown
from rel.example import Entity
from rel.parsers.tokeniser import MARK, SHAPES
from rel.weights.errors import UserError

TAG = re.compile(r"<(/?e[12])>", re.IGNORECASE)

_OTHER_MARK = re.compile(
    r"\[/?(e[12]{1,2}|subj|obj|head|tail)\]|</?(subj|obj|head|tail|ent[12])>"
    r"|&lt;e1&gt;|< +e1 *>|<e1 [^<>]{0,60}>",
    re.IGNORECASE,
)

# On a text's shape (see the tokeniser), where scripts with no spaces match one letter at a time.
SPACED_LETTER = f"[A-Za-z0-9{MARK}]"
_INSIDE_WORD = re.compile(SPACED_LETTER * 2)


_shared_entity = lru_cache(maxsize=16_384)(Entity)  # a corpus repeats the same few offsets


def cuts_word(text: str, position: int) -> bool:
    around = text[position - 1 : position + 1]
    return position > 0 and " " not in around and bool(_INSIDE_WORD.match(around.translate(SHAPES)))


def other_marks(text: str) -> str | None:
    """The cause, if a text marks its entities as another tool does."""
    if found := _OTHER_MARK.search(text):
        return f"the entities are marked with {found[0]}; write <e1>…</e1> and <e2>…</e2> instead"
    return None


def trimmed(text: str, start: int, end: int, kind: str | None, name: str) -> Entity:
    span = text[start:end]
    if not span.strip():
        raise UserError(f"{name} is empty")
    return _shared_entity(end - len(span.lstrip()), start + len(span.rstrip()), kind)


def check_distinct(e1: Entity, e2: Entity) -> None:
    if (e1.start, e1.end) == (e2.start, e2.end):
        raise UserError("e1 and e2 are the same span; a relation needs two entities")


def untag(tagged: str) -> tuple[str, Entity, Entity]:
    """Take the four tags out of a text. The entities may nest or overlap."""
    pieces = TAG.split(tagged)
    text = "".join(pieces[::2])
    if pieces[1::2] == ["e1", "/e1", "e2", "/e2"]:  # most rows, quickly
        start1, end1, start2, end2, _ = accumulate(map(len, pieces[::2]))
        e1 = trimmed(text, start1, end1, None, "e1")
        return text, e1, trimmed(text, start2, end2, None, "e2")
    positions: dict[str, int] = {}
    for tag, position in zip(pieces[1::2], accumulate(map(len, pieces[::2])), strict=False):
        if tag.lower() in positions:
            raise UserError(f"<{tag}> occurs twice; a row marks one pair")
        positions[tag.lower()] = position

    def entity(name: str) -> Entity:
        for tag in name, f"/{name}":
            if tag not in positions:
                raise UserError(f"<{tag}> is missing")
        if positions[f"/{name}"] < positions[name]:
            raise UserError(f"</{name}> comes before <{name}>")
        return trimmed(text, positions[name], positions[f"/{name}"], None, name)

    return text, entity("e1"), entity("e2")


class Offsets:
    """Reads a row's offsets in its own unit: tokens if it has them, else characters.

    `tokens` may hold empty ones, which count, though `text` joins only the others.
    """

    def __init__(self, text: str, tokens: Sequence[str] | None = None) -> None:
        self.text = text
        self.token_starts = None
        if tokens is not None:
            self.token_starts = [0, *accumulate([len(t) + 1 if t else 0 for t in tokens])]

    def entity(
        self, name: str, start: int, end: int, kind: str | None = None, spelling: str | None = None
    ) -> Entity:
        """`spelling` is the entity's own text, which must match apart from case and spacing."""
        text, before = self.text, self.token_starts
        size, unit = (len(text), "characters") if before is None else (len(before) - 1, "tokens")
        if not 0 <= start < end <= size:
            problem = "is empty" if start >= end else f"lies outside the row's {size} {unit}"
            raise self._refusal(f"{name} ({start} to {end}) {problem}")
        first, last = start, end
        if before is not None:
            first, last = before[start], max(before[start], before[end] - 1)
        if (
            spelling is not None
            and spelling != text[first:last]
            and folded(spelling) != folded(text[first:last])
        ):
            raise self._refusal(
                f"{name} ({start} to {end}) covers {shown(text[first:last])}, "
                f"but its text is {shown(spelling)}"
            )
        if not text[first:last].strip():
            raise self._refusal(f"{name} ({start} to {end}) covers only white space")
        entity = trimmed(text, first, last, kind, name)
        if (
            spelling is None
            and before is None
            and (cuts_word(text, entity.start) or cuts_word(text, entity.end))
        ):
            raise self._refusal(
                f"{name} ({start} to {end}) covers {shown(text[first:last])}, which cuts a word "
                "(if that is meant, give the entity its own `text`)"
            )
        return entity

    def _refusal(self, problem: str) -> UserError:
        unit = "characters with `text`" if self.token_starts is None else "tokens with `tokens`"
        return UserError(f"{problem}; offsets count {unit}, from 0, and ends are exclusive")


def listed_once(
    relations: Iterable[tuple[int, int, str]], symmetric: Container[str]
) -> list[tuple[int, int, str]]:
    """Without repeats, among which is a symmetric relation in its other order."""
    kept: dict[tuple[int, int, str], None] = {}
    for first, second, label in relations:
        if label not in symmetric or (second, first, label) not in kept:
            kept[first, second, label] = None
    return list(kept)
