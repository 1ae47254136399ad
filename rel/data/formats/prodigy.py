"""Prodigy's `db-out` export of the `relations` interface."""

from collections.abc import Mapping

from rel.data.formats.annotation_tools import (
    Fields,
    LeftOut,
    first_has,
    in_code_points,
    linked,
    marks_entities,
    text_row,
)

_ENDS = ("head_span", "child_span")


def is_prodigy(record: Mapping) -> bool:
    if record.get("_task_hash") is not None or first_has(record.get("relations"), "head_span"):
        return True
    return record.get("spans") is not None and "text" in record and not marks_entities(record)


def prodigy_row(record: Mapping, gold: bool) -> Fields:
    if gold and record.get("answer") in ("reject", "ignore"):
        raise LeftOut(f"whose answer in Prodigy is {record['answer']!r}")
    if marks_entities(record):  # our own row, which has been through Prodigy
        return dict(record)
    spans: dict[tuple, Fields] = {}
    for span in record.get("spans") or []:
        key = _place(span)
        spans[(*key, span.get("label")) if key in spans else key] = _entity(span)
    # A relation may end on a bare token, which is then an entity in prediction too.
    listed = record.get("relations")
    for relation in listed if isinstance(listed, list) else []:
        for end in map(relation.get, _ENDS) if isinstance(relation, dict) else []:
            if isinstance(end, dict) and all(type(end.get(k)) is int for k in ("start", "end")):
                spans.setdefault(_place(end), _entity(end))
    row = text_row(record, record["text"])
    if not spans and listed is None:
        return row
    in_code_points(record["text"], spans)
    relations = None
    if gold and listed is not None:
        relations = [
            (_place(r["head_span"]), _place(r["child_span"]), r.get("label")) for r in listed
        ]
    return row | linked(spans, relations)


def _place(span: Mapping) -> tuple:
    return span["start"], span["end"]


def _entity(span: Mapping) -> Fields:
    return {key: span.get(key) for key in ("start", "end", "text")} | {"type": span.get("label")}
