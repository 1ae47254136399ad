"""TACRED's records as rows."""

from collections.abc import Mapping

from rel.data.fields import as_integer, as_list
from rel.parsers.tokeniser import PENN_SPELLINGS

_ESCAPES = PENN_SPELLINGS | {e.lower(): plain for e, plain in PENN_SPELLINGS.items()} | {"`": "'"}


def unescaped(tokens: list) -> list:
    return [_ESCAPES.get(t, t) if isinstance(t, str) else t for t in tokens]


def tacred_row(record: Mapping) -> dict[str, object]:
    """The subject is e1. TACRED's ends are inclusive, and its tokens carry Penn escapes."""

    def entity(role: str) -> dict[str, object]:
        start, end = (as_integer(record.get(k), f"`{k}`") for k in (f"{role}_start", f"{role}_end"))
        return {"start": start, "end": end + 1, "type": record.get(f"{role}_type")}

    return {
        "id": record.get("id"),
        "document": record.get("docid"),
        "label": record.get("relation"),
        "tokens": unescaped(as_list(record.get("token", record.get("tokens")), "`token`")),
        "e1": entity("subj"),
        "e2": entity("obj"),
        "heads": record.get("stanford_head"),
        "deprels": record.get("stanford_deprel"),
        "xpos": record.get("stanford_pos"),
    }
