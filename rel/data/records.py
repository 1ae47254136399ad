"""A stream of records, ours or another tool's, to rows. A fault in one record spoils no other."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from rel.data.fields import as_name
from rel.data.formats.jsonfiles import Value
from rel.data.rows import build_row, named_fields
from rel.example import BadRow, Example, Passage, Row
from rel.weights.errors import UserError


def parse_records(values: Iterable[Value], gold: bool) -> Iterator[Row]:
    for value in values:
        if isinstance(value, BadRow):
            yield value
            continue
        record, where, default_id = value
        try:
            yield build_row(record, where, default_id, gold)
        except UserError as error:
            yield _bad_row(record, where, default_id, str(error), gold)


def _bad_row(record: object, where: str, default_id: str, cause: str, gold: bool) -> BadRow:
    fields = named_fields(record) if isinstance(record, Mapping) else {}
    labels = [fields.get("label")]
    if isinstance(relations := fields.get("relations"), list):
        labels += [named_fields(r).get("label") for r in relations if isinstance(r, Mapping)]
    readable = tuple(filter(None, map(_readable, labels))) if gold else ()
    return BadRow(_readable(fields.get("id")) or default_id, where, cause, readable)


def _readable(value: Any) -> str | None:
    with suppress(UserError):
        return as_name(value, "")
    return None


def good_rows(rows: Iterable[Row]) -> Iterator[Example | Passage]:
    """Stop at the first bad row."""
    for row in rows:
        if isinstance(row, BadRow):
            raise UserError(f"{row.where}: {row.cause}")
        yield row
