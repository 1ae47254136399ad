"""TACRED's records as rows, and the relabellings that patch them."""

from collections.abc import Mapping
from pathlib import Path

from rel.data.fields import as_integer, as_list
from rel.parsers.tokeniser import PENN_SPELLINGS
from rel.weights.errors import UserError
from rel.weights.storage import read_json

_ESCAPES = PENN_SPELLINGS | {e.lower(): plain for e, plain in PENN_SPELLINGS.items()} | {"`": "'"}


def as_row(record: Mapping) -> dict[str, object]:
    """The subject is e1. TACRED's ends are inclusive, and its tokens carry Penn escapes."""

    def entity(role: str) -> dict[str, object]:
        start, end = (as_integer(record.get(k), f"`{k}`") for k in (f"{role}_start", f"{role}_end"))
        return {"start": start, "end": end + 1, "type": record.get(f"{role}_type")}

    tokens = as_list(record.get("token", record.get("tokens")), "`token`")
    return {
        "id": record.get("id"),
        "label": record.get("relation"),
        "tokens": [_ESCAPES.get(t, t) if isinstance(t, str) else t for t in tokens],
        "e1": entity("subj"),
        "e2": entity("obj"),
        "heads": record.get("stanford_head"),
        "deprels": record.get("stanford_deprel"),
        "xpos": record.get("stanford_pos"),
    }


def read_patch(path: Path) -> dict[str, str]:
    """New labels by id, from TACREV's list of records or Re-TACRED's one object."""
    patch = read_json(path)
    try:
        labels = patch if isinstance(patch, dict) else {r["id"]: r["relation"] for r in patch}
        return {record: label.strip() for record, label in labels.items()}
    except (TypeError, KeyError, AttributeError):
        raise UserError(f"{path}: not a patch file; delete it to download it again") from None
