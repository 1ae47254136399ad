"""A stream of records, ours or another tool's, to rows. A fault in one record spoils no other."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rel.data.fields import as_name
from rel.data.formats.annotation_tools import Fields, LeftOut
from rel.data.formats.doccano import doccano_row, is_doccano
from rel.data.formats.dygie import dygie_row, dygie_sentences, is_dygie
from rel.data.formats.jsonfiles import Value
from rel.data.formats.label_studio import is_label_studio, label_studio_labels, label_studio_row
from rel.data.formats.prodigy import is_prodigy, prodigy_row
from rel.data.formats.spert import is_spert, spert_row
from rel.data.rows import BadEntities, build_row, named_fields
from rel.data.spans import listed_once
from rel.example import BadRow, Passage, Row
from rel.weights.errors import UserError

Tool = tuple[str, Callable[[Mapping, bool], Fields]]

_TOOLS: dict[Callable[[Mapping], bool], Tool] = {
    is_label_studio: ("Label Studio", label_studio_row),
    is_prodigy: ("Prodigy", prodigy_row),
    is_doccano: ("doccano", doccano_row),
    is_spert: ("SpERT", spert_row),
}
# A record with none of these is ours, which spares most records the questions above.
_TOOLS_KEYS = frozenset(["data", "spans", "_task_hash", "entities", "relations", "sentences"])
_MISSHAPEN = (AttributeError, IndexError, KeyError, TypeError, ValueError)


def parse_records(values: Iterable[Value], gold: bool) -> Iterator[Row]:
    counts: dict[str, int] = defaultdict(int)
    places: dict[str, str] = {}
    for value in values:
        if isinstance(value, BadRow):
            yield value if gold else replace(value, labels=None)
            continue
        record, where, default_id = value
        tool = None
        if isinstance(record, dict) and (
            not _TOOLS_KEYS.isdisjoint(record) or isinstance(record.get("label"), list)
        ):
            if is_dygie(record):
                yield from _document_rows(record, where, default_id, gold)
                continue
            tool = next((tool for is_it, tool in _TOOLS.items() if is_it(record)), None)
        try:
            yield _row(record, where, default_id, gold, tool)
        except LeftOut as reason:
            counts[str(reason)] += 1
            places.setdefault(str(reason), where)
    for why, where in places.items():
        logging.getLogger("rel").warning(
            "Left out %d record(s) %s; the first is at %s.", counts[why], why, where
        )


def _row(record: Any, where: str, default_id: str, gold: bool, tool: Tool | None) -> Row:
    try:
        if tool is None:
            return build_row(record, where, default_id, gold)
        fields = _converted(record, gold, tool)
        row = build_row(fields, where, default_id, gold)
    except UserError as error:
        rest = error.rest if isinstance(error, BadEntities) else None
        return replace(_bad_row(record, where, default_id, str(error), gold), rest=rest)
    if tool[1] is label_studio_row and isinstance(row, Passage) and fields.get("symmetric"):
        symmetric = tuple(dict.fromkeys(str(label).strip() for label in fields["symmetric"]))
        return replace(
            row, relations=listed_once(row.relations or (), symmetric), symmetric=symmetric
        )
    return row


def _converted(record: Mapping, gold: bool, tool: Tool) -> Fields:
    name, convert = tool
    try:
        return convert(record, gold)
    except UserError:
        raise
    except _MISSHAPEN as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"the record is not as {name} writes it: {cause}") from None


def _document_rows(record: Mapping, where: str, default_id: str, gold: bool) -> Iterator[Row]:
    document = _readable(record.get("doc_key")) or default_id
    try:
        sentences = list(dygie_sentences(record, gold))
    except UserError as error:
        layers = record.get("relations") if isinstance(record.get("relations"), list) else []
        relations = [r for layer in layers or [] if isinstance(layer, list) for r in layer]
        yield _bad_row(
            {"relations": relations if layers else None}, where, document, str(error), gold
        )
        return
    for number, sentence in enumerate(sentences, 1):
        place, row_id = f"{where} (sentence {number})", f"{document}.{number}"
        row = _row(sentence, place, row_id, gold, ("DyGIE", dygie_row))
        if isinstance(row, Passage):
            row = replace(row, offset=sentence["offset"], document=document)
        yield row


def _bad_row(record: object, where: str, default_id: str, cause: str, gold: bool) -> BadRow:
    fields = named_fields(record) if isinstance(record, Mapping) else {}
    labels = [fields.get("label")]
    with suppress(*_MISSHAPEN):
        labels += label_studio_labels(fields)
    if isinstance(relations := fields.get("relations"), (list, tuple)):
        labels += map(_label, relations)
    readable = tuple(filter(None, map(_readable, labels)))
    known = readable if gold and (readable or relations == []) else None
    return BadRow(_readable(fields.get("id")) or default_id, where, cause, known)


def _label(relation: object) -> object:
    if isinstance(relation, Mapping):
        return named_fields(relation).get("label", relation.get("type"))
    return relation[4] if isinstance(relation, list) and len(relation) > 4 else None  # DyGIE's


def _readable(value: object) -> str | None:
    with suppress(UserError):
        return as_name(value, "")
    return None
