"""What the annotation tools have in common: entities with ids, and offsets in their own unit."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate
from typing import Any

from rel.data.fields import as_integer, as_text, folded, shown
from rel.data.rows import named_fields
from rel.data.spans import TAG, cuts_word
from rel.weights.errors import UserError

Fields = dict[str, Any]
Unit = Callable[[int], int]  # from an offset in some unit to one in code points

_BEYOND_16_BITS = re.compile("[\U00010000-\U0010ffff]")


class LeftOut(Exception):
    """A record that its own tool marks as not to be used. The message says why."""


def text_units(text: str, utf16_first: bool = False) -> Iterator[Unit]:
    """Each way that a tool may have counted this text, likeliest first.

    JavaScript counts an emoji as two, and a browser counts a Windows line end as one.
    """
    wide = [1, 2] if _BEYOND_16_BITS.search(text) else [1]
    for carriage_return in [1, 0] if "\r\n" in text else [1]:
        for emoji in reversed(wide) if utf16_first else wide:
            yield _unit(text, emoji, carriage_return)


def _unit(text: str, emoji: int, carriage_return: int) -> Unit:
    if emoji == carriage_return == 1:
        return int
    widths = (emoji if c > "\uffff" else carriage_return if c == "\r" else 1 for c in text)
    ends = list(accumulate(widths))
    # An offset outside the text stays outside it, to be refused.
    return lambda offset: bisect_right(ends, offset) + min(offset, 0) + max(offset - ends[-1], 0)


def in_code_points(text: object, spans: dict[Any, Fields], utf16_first: bool = False) -> None:
    """Convert the spans by the first unit in which all have their own text, or cut no word."""
    text = as_text(text, "the text")
    for span in spans.values():
        span |= {key: as_integer(span[key], f"an entity's {key}") for key in ("start", "end")}
    units = list(text_units(text, utf16_first))

    def fits(span: Fields, unit: Unit) -> bool:
        start, end = unit(span["start"]), unit(span["end"])
        if span.get("text") is not None:
            return folded(span["text"]) == folded(text[start:end])
        return end <= len(text) and not (cuts_word(text, start) or cuts_word(text, end))

    unit = next((u for u in units if all(fits(span, u) for span in spans.values())), units[0])
    for span in spans.values():
        span |= {"start": unit(span["start"]), "end": unit(span["end"])}
        if len(units) == 1 and span.get("text") is None and _is_word_part(text, span):
            span["text"] = text[span["start"] : span["end"]]  # which confirms the cut


def _is_word_part(text: str, span: Fields) -> bool:
    """A word's start or end may be marked on purpose. Shifted offsets seldom look like that."""
    start, end = span["start"], span["end"]
    covered = text[start:end]
    return (covered[:1] + covered[-1:]).isalnum() and cuts_word(text, start) != cuts_word(text, end)


def has_text(record: Mapping) -> bool:
    return not named_fields(record).keys().isdisjoint(["text", "tokens"])


def marks_entities(record: Mapping) -> bool:
    """Whether it is our own row, in which a field with another tool's name is the user's."""
    fields = named_fields(record)
    has_field = not fields.keys().isdisjoint(["e1", "entities", "subj_start"])
    return has_field or bool(TAG.search(str(fields.get("text"))))


def text_row(record: Mapping, text: object) -> Fields:
    """The start of our row. A record's other fields are the user's own, and could mislead."""
    fields = named_fields(record)
    return {"id": fields.get("id"), "document": fields.get("document"), "text": text}


def by_id(spans: Iterable[tuple[Any, Fields]]) -> dict[Any, Fields]:
    named: dict[Any, Fields] = {}
    for key, span in spans:
        if named.setdefault(key, span) != span:
            raise UserError(f"two entities have the id {shown(key)}")
    return named


def linked(spans: dict[Any, Fields], relations: Iterable[tuple[Any, Any, Any]] | None) -> Fields:
    """Our `entities` and `relations`, from ones linked by id. One marked twice is kept once."""
    places: dict[tuple, int] = {}
    index_of: dict[Any, int] = {}
    entities: list[Fields] = []
    for key, span in spans.items():
        index_of[key] = places.setdefault((span["start"], span["end"], span["type"]), len(places))
        if index_of[key] == len(entities):
            entities.append(span)
    if relations is None:
        return {"entities": entities}
    listed = []
    for first, second, label in relations:
        for key in first, second:
            if key not in index_of:
                raise UserError(f"a relation names {shown(key)}, which is not among the entities")
        if label in (None, ""):
            raise UserError(f"the relation from {shown(first)} to {shown(second)} has no label")
        listed.append({"e1": index_of[first], "e2": index_of[second], "label": label})
    return {"entities": entities, "relations": listed}


def first_item(value: object) -> Any:
    """A look into a list, to tell whose record holds it."""
    return value[0] if isinstance(value, (list, tuple)) and value else None


def first_has(value: object, key: str) -> bool:
    item = first_item(value)
    return isinstance(item, dict) and item.get(key) is not None
