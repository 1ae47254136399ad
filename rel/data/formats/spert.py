"""SpERT's JSON: our row of tokens and entities, whose relations have `head`, `tail` and `type`."""

from collections.abc import Mapping

from rel.data.formats.annotation_tools import Fields, first_has


def is_spert(record: Mapping) -> bool:
    return first_has(record.get("relations"), "tail") and "entities" in record


def spert_row(record: Mapping, gold: bool) -> Fields:
    if not gold:
        return dict(record)
    relations = [
        {"e1": r["head"], "e2": r["tail"], "label": r.get("type", r.get("label"))}
        for r in record["relations"]
    ]
    return {**record, "relations": relations}
