"""One row, in any of its forms, to an Example or a Passage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, compress
from typing import Any

from rel.data.fields import as_integer, as_list, as_name, as_text, as_words, check_sentence, shown
from rel.data.formats.tacred_records import tacred_row
from rel.data.spans import TAG, Offsets, check_distinct, other_marks, untag
from rel.example import Entity, Example, GappedTokens, Passage
from rel.parsers.tree import Tree, check_heads
from rel.weights.errors import UserError, located

# What OpenNRE and spreadsheets call our fields. A later name wins over an earlier.
_SYNONYMS = {"sentence": "text", "token": "tokens", "relation": "label", "h": "e1", "t": "e2"}
_SYNONYMS |= dict.fromkeys(["doc_key", "docid", "doc_id", "document_id"], "document")
_TYPE_KEYS = ("type", "entity_type", "entity_group", "label_", "label")


class BadEntities(UserError):
    def __init__(self, cause: str, rest: Passage) -> None:
        super().__init__(cause)
        self.rest = rest


def parse_row(row: object, where: str, default_id: str) -> Example | Passage:
    """A string is a tagged text. A text with no tags or entities gives `entities=None`."""
    with located(where):
        return build_row(row, where, default_id, gold=True)


def build_row(row: object, where: str, default_id: str, gold: bool) -> Example | Passage:
    """`parse_row`, whose errors leave out the place."""
    if isinstance(row, str):
        row = {"text": row}
    if not isinstance(row, (dict, Mapping)):
        raise UserError(f"a row must be an object or a tagged text, not {shown(row)}")
    fields = named_fields(tacred_row(row) if "subj_start" in row else row)
    if not gold:
        fields.pop("label", None)
        fields.pop("relations", None)
    return _parse(fields, where, as_name(fields.get("id"), "the id") or default_id)


def require_entities(passage: Passage) -> Sequence[Entity]:
    if passage.entities is None:
        cause = other_marks(passage.text) or (
            "the text has no entities; mark them with <e1>…</e1> and <e2>…</e2>, or give `e1` and "
            "`e2`, or `entities` (`predict` and `extract` can find them: add --entities)"
        )
        raise UserError(f"{passage.where}: {cause}")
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
        for index in first, second:
            if not 0 <= index < len(entities):
                raise UserError(
                    f"relation {number}: there is no entity {index}; the row has {len(entities)}, "
                    "counted from 0"
                )


def named_fields(row: Mapping) -> dict[str, Any]:
    """The fields under our names, less the null ones. Our own name wins over a synonym."""
    return {name: row[key] for name, key in _names(tuple(row)) if row[key] is not None}


@lru_cache(maxsize=64)  # a file's rows have few sets of keys
def _names(keys: tuple[object, ...]) -> list[tuple[str, object]]:
    given = [(str(key).strip().lower(), key) for key in keys]
    return [(_SYNONYMS[s], key) for s in _SYNONYMS for name, key in given if name == s] + given


def _parse(row: dict[str, Any], where: str, row_id: str) -> Example | Passage:
    text, counted = _text_and_tokens(row)
    tokens = counted and _without_blanks(counted)
    tree = _tree(row, counted) if "heads" in row else None
    label = as_name(row.get("label"), "the label")
    offsets = Offsets(text, counted)
    document = row.get("document")
    if document is not None:
        document = _document(document)
    has_pair = "e1" in row or "e2" in row

    if "ents" in row and not (has_pair or TAG.search(text)):  # spaCy's name
        row.setdefault("entities", row["ents"])
    if "entities" in row:
        if has_pair or label:
            raise UserError("a row with `entities` takes `relations`, not `e1`, `e2` or `label`")
        entities, faults = [], []
        for index, entity in enumerate(as_list(row["entities"], "`entities`")):
            try:
                entities.append(_entity(entity, f"entity {index}", offsets))
            except UserError as error:
                faults.append(error)
        if faults:
            rest = Passage(row_id, text, entities, None, where, tokens, tree, document=document)
            raise BadEntities(str(faults[0]), rest)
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
    """Blank tokens are listed, as the row's offsets count them."""
    if "text" in row and _has_offsets(row.get("tokens")):
        del row["tokens"]
    if "text" in row and "tokens" in row:
        raise UserError("the row has both `text` and `tokens`, so its offsets have no one unit")
    if "tokens" in row:
        tokens = as_words(row["tokens"], "`tokens`", blanks=True)
        text = " ".join(filter(None, tokens))
        check_sentence(" ".join(tokens), tokens)
    elif "text" in row:
        text, tokens = as_text(row["text"], "the text"), None
    else:
        raise UserError(f"the row has no `text` or `tokens`; its fields are {shown(list(row))}")
    if not text.strip():
        raise UserError("the text is empty")
    return text, tokens


def _has_offsets(tokens: object) -> bool:
    """spaCy lists a text's tokens as objects, and counts characters all the same."""
    return isinstance(tokens, list) and bool(tokens) and isinstance(tokens[0], Mapping)


def _without_blanks(tokens: list[str]) -> list[str]:
    if "" not in tokens:
        return tokens
    kept = GappedTokens(filter(None, tokens))
    kept.places = [index for index, token in enumerate(tokens) if token]
    return kept


def _document(value: object) -> str | None:
    """A field of that name which holds neither a name nor a number is some other field."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() or None if isinstance(value, (str, int, float)) else None


def _entity(value: object, name: str, offsets: Offsets) -> Entity:
    if value is None:
        raise UserError(f"{name} is missing")
    if not isinstance(value, (dict, Mapping)):
        raise UserError(f"{name} must be an object with `start` and `end`, not {shown(value)}")
    entity = named_fields(value)
    start, end, spelling = entity.get("start"), entity.get("end"), entity.get("text")
    if "start_char" in entity and offsets.token_starts is None:  # spaCy's `start` counts tokens
        start, end = entity["start_char"], entity.get("end_char")
    kind = None
    for key in _TYPE_KEYS:
        if key in entity and (key == "type" or isinstance(entity[key], (str, int))):
            kind = entity[key]
            break
    if "pos" in entity and start is None:  # OpenNRE
        position = as_list(entity["pos"], f"`pos` of {name}")
        if len(position) != 2:
            raise UserError(f"`pos` of {name} must be [start, end], not {shown(position)}")
        (start, end), spelling = position, entity.get("name")
    found = offsets.entity(
        name,
        as_integer(start, f"the start of {name}"),
        as_integer(end, f"the end of {name}"),
        as_name(kind, f"the type of {name}"),
        None if spelling is None else as_text(spelling, f"the text of {name}"),
    )
    return replace(found, id=entity["id"]) if isinstance(entity.get("id"), (str, int)) else found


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
    tags = {
        key: as_words(row[key], f"`{key}`", "" in tokens)
        for key in ("deprels", "xpos")
        if key in row
    }
    for key in "heads", *tags:
        if len(row[key]) != len(tokens):
            raise UserError(f"`{key}` has {len(row[key])} entries for {len(tokens)} tokens")
    check_heads(heads)
    if "" in tokens:
        heads = _heads_without_blanks(tokens, heads)
        tags = {key: list(compress(column, tokens)) for key, column in tags.items()}
        tokens = list(filter(None, tokens))
    return Tree(tokens, heads, tags.get("deprels") or ["dep"] * len(tokens), tags.get("xpos"))


def _heads_without_blanks(tokens: list[str], heads: list[int]) -> list[int]:
    """What hung on a blank token hangs on the nearest word above it."""
    numbers = [0, *accumulate(map(bool, tokens))]

    def word_at_or_above(head: int) -> int:
        while head and not tokens[head - 1]:
            head = heads[head - 1]
        return numbers[head]

    return [word_at_or_above(head) for head in compress(heads, tokens)]
