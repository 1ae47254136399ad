"""One row, in any of its forms, to an Example or a Passage."""

from collections.abc import Mapping, Sequence
from typing import Any

from rel.data.fields import as_integer, as_list, as_name, as_text, as_words, check_sentence, shown
from rel.data.formats.tacred_records import tacred_row
from rel.data.spans import TAG, Offsets, check_distinct, untag
from rel.example import Entity, Example, Passage
from rel.parsers.tree import Tree, check_heads
from rel.weights.errors import UserError, located

# What OpenNRE and spreadsheets call our fields.
_SYNONYMS = {"sentence": "text", "token": "tokens", "relation": "label", "h": "e1", "t": "e2"}
_SYNONYMS |= dict.fromkeys(["doc_key", "docid", "doc_id", "document_id"], "document")


def parse_row(row: object, where: str, default_id: str) -> Example | Passage:
    """A string is a tagged text. A text with no tags or entities gives `entities=None`."""
    with located(where):
        return build_row(row, where, default_id, gold=True)


def build_row(row: object, where: str, default_id: str, gold: bool) -> Example | Passage:
    """`parse_row`, whose errors leave out the place."""
    if isinstance(row, str):
        row = {"text": row}
    if not isinstance(row, Mapping):
        raise UserError(f"a row must be an object or a tagged text, not {shown(row)}")
    fields = named_fields(tacred_row(row) if "subj_start" in row else row)
    if not gold:
        fields.pop("label", None)
        fields.pop("relations", None)
    return _parse(fields, where, as_name(fields.get("id"), "the id") or default_id)


def require_entities(passage: Passage) -> Sequence[Entity]:
    if passage.entities is None:
        raise UserError(
            f"{passage.where}: the text has no entities; mark them with <e1>…</e1> and <e2>…</e2>, "
            "or give `e1` and `e2`, or `entities` (`predict` can also find them: see --entities)"
        )
    return passage.entities


def field_name(key: object) -> str:
    name = str(key).strip().lower()
    return _SYNONYMS.get(name, name)


def _check_passage(entities: Sequence[Entity], relations: Sequence[tuple[int, int, str]]) -> None:
    seen: dict[Entity, int] = {}
    for index, entity in enumerate(entities):
        if seen.setdefault(entity, index) != index:
            raise UserError(f"entities {seen[entity]} and {index} have the same span and type")
    for number, (first, second, _) in enumerate(relations):
        with located(f"relation {number}"):
            for index in first, second:
                if not 0 <= index < len(entities):
                    raise UserError(
                        f"there is no entity {index}; the row has {len(entities)}, counted from 0"
                    )


def named_fields(row: Mapping) -> dict[str, Any]:
    """The fields under our names, less the null ones. Our own name wins over a synonym."""
    given = {str(key).strip().lower(): value for key, value in row.items() if value is not None}
    return {_SYNONYMS[key]: given[key] for key in _SYNONYMS if key in given} | given


def _parse(row: dict[str, Any], where: str, row_id: str) -> Example | Passage:
    text, tokens = _text_and_tokens(row)
    tree = _tree(row, tokens) if "heads" in row else None
    label = as_name(row.get("label"), "the label")
    offsets = Offsets(text, tokens)
    document = row.get("document")
    document = str(document).strip() or None if isinstance(document, str | int | float) else None
    has_pair = "e1" in row or "e2" in row

    if "entities" in row:
        if has_pair or label:
            raise UserError("a row with `entities` takes `relations`, not `e1`, `e2` or `label`")
        entities = [
            _entity(entity, f"entity {index}", offsets)
            for index, entity in enumerate(as_list(row["entities"], "`entities`"))
        ]
        relations = _relations(row["relations"]) if "relations" in row else None
        _check_passage(entities, relations or ())
        return Passage(row_id, text, entities, relations, where, tokens, tree, document=document)
    if row.get("relations"):
        raise UserError("`relations` needs `entities`")

    if has_pair:
        e1, e2 = _entity(row.get("e1"), "e1", offsets), _entity(row.get("e2"), "e2", offsets)
    elif tokens is None and TAG.search(text):
        text, e1, e2 = untag(text)
    else:
        return Passage(row_id, text, None, None, where, tokens, tree, document=document)
    check_distinct(e1, e2)
    check_sentence(text, tokens)
    return Example(row_id, text, e1, e2, label, where, tokens, tree, document=document)


def _text_and_tokens(row: dict[str, Any]) -> tuple[str, list[str] | None]:
    if "text" in row and "tokens" in row:
        raise UserError("the row has both `text` and `tokens`, so its offsets have no one unit")
    if "tokens" in row:
        tokens = as_words(row["tokens"], "`tokens`")
        text = " ".join(tokens)
        check_sentence(text, tokens)
    elif "text" in row:
        text, tokens = as_text(row["text"], "the text"), None
    else:
        raise UserError(f"the row has no `text` or `tokens`; its fields are {shown(list(row))}")
    if not text.strip():
        raise UserError("the text is empty")
    return text, tokens


def _entity(value: object, name: str, offsets: Offsets) -> Entity:
    if value is None:
        raise UserError(f"{name} is missing")
    if not isinstance(value, Mapping):
        raise UserError(f"{name} must be an object with `start` and `end`, not {shown(value)}")
    entity = named_fields(value)
    start, end, spelling = entity.get("start"), entity.get("end"), entity.get("text")
    if "pos" in entity and start is None:  # OpenNRE
        position = as_list(entity["pos"], f"`pos` of {name}")
        if len(position) != 2:
            raise UserError(f"`pos` of {name} must be [start, end], not {shown(position)}")
        (start, end), spelling = position, entity.get("name")
    return offsets.entity(
        name,
        as_integer(start, f"the start of {name}"),
        as_integer(end, f"the end of {name}"),
        as_name(entity.get("type"), f"the type of {name}"),
        None if spelling is None else as_text(spelling, f"the text of {name}"),
    )


def _relations(value: object) -> list[tuple[int, int, str]]:
    relations = []
    for number, relation in enumerate(as_list(value, "`relations`")):
        with located(f"relation {number}"):
            fields = named_fields(relation) if isinstance(relation, Mapping) else {}
            label = as_name(fields.get("label"), "the label")
            if label is None:
                raise UserError(f"it needs `e1`, `e2` and `label`, but is {shown(relation)}")
            first, second = (as_integer(fields.get(key), f"`{key}`") for key in ("e1", "e2"))
            relations.append((first, second, label))
    return relations


def _tree(row: dict[str, Any], tokens: list[str] | None) -> Tree:
    if tokens is None:
        raise UserError("`heads` needs `tokens` in place of `text`")
    heads = [as_integer(head, "a head") for head in as_list(row["heads"], "`heads`")]
    tags = {key: as_words(row[key], f"`{key}`") for key in ("deprels", "xpos") if key in row}
    for key in "heads", *tags:
        if len(row[key]) != len(tokens):
            raise UserError(f"`{key}` has {len(row[key])} entries for {len(tokens)} tokens")
    check_heads(heads)
    return Tree(tokens, heads, tags.get("deprels") or ["dep"] * len(tokens), tags.get("xpos"))
