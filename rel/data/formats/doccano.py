"""doccano's JSON Lines export, with or without relations. Its offsets count UTF-16 units."""

from collections.abc import Mapping

from rel.data.formats.annotation_tools import (
    Fields,
    by_id,
    first_has,
    first_item,
    in_code_points,
    linked,
    marks_entities,
    text_row,
)


def is_doccano(record: Mapping) -> bool:
    if record.get("label") == [] or isinstance(first_item(record.get("label")), list):
        return not marks_entities(record)  # a project without relations
    return first_has(record.get("entities"), "start_offset")


def doccano_row(record: Mapping, gold: bool) -> Fields:
    text = record.get("text", record.get("data"))
    if record.get("entities"):
        spans = by_id(
            (
                e.get("id", (n,)),
                {"start": e["start_offset"], "end": e["end_offset"], "type": e.get("label")},
            )
            for n, e in enumerate(record["entities"])
        )
    else:
        marked = enumerate(record["label"])
        spans = {n: {"start": start, "end": end, "type": kind} for n, (start, end, kind) in marked}
    in_code_points(text, spans, utf16_first=True)
    relations = None
    if gold and record.get("relations") is not None:
        relations = [(r["from_id"], r["to_id"], r.get("type")) for r in record["relations"]]
    return text_row(record, text) | linked(spans, relations)
