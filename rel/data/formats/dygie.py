"""DyGIE's JSON: a document of sentences, whose offsets count all its tokens and include the end."""

from collections.abc import Iterator, Mapping

from rel.data.fields import as_list
from rel.data.formats.annotation_tools import Fields, has_text, linked
from rel.data.formats.tacred_records import unescaped
from rel.weights.errors import UserError

_LAYERS = ("ner", "relations", "predicted_ner")


def is_dygie(record: Mapping) -> bool:
    return isinstance(record.get("sentences"), list) and not has_text(record)


def dygie_sentences(record: Mapping, gold: bool) -> Iterator[Fields]:
    """Each sentence as a record of its own, so that a fault in one spoils no other."""
    sentences = record["sentences"]
    layers = {
        key: as_list(record[key], f"`{key}`")
        for key in _LAYERS
        if record.get(key) is not None and (gold or key != "relations")
    }
    for key, layer in layers.items():
        if len(layer) != len(sentences):
            raise UserError(f"`{key}` has {len(layer)} lists for {len(sentences)} sentences")
    offset = 0
    for index, sentence in enumerate(sentences):
        tokens = as_list(sentence, "each of `sentences`")
        yield {"tokens": tokens, "offset": offset} | {key: layers[key][index] for key in layers}
        offset += len(tokens)


def dygie_row(sentence: Mapping, gold: bool) -> Fields:
    row, offset = {"tokens": unescaped(sentence["tokens"])}, sentence["offset"]
    entities = sentence.get("ner", sentence.get("predicted_ner"))
    if entities is None:
        return row
    spans: dict[tuple, Fields] = {}
    for start, end, kind, *_ in entities:
        key = (start, end, kind) if (start, end) in spans else (start, end)  # a second type
        spans[key] = {"start": start - offset, "end": end + 1 - offset, "type": kind}
    relations = None
    if "relations" in sentence:
        relations = [((a, b), (c, d), label) for a, b, c, d, label, *_ in sentence["relations"]]
    return row | linked(spans, relations)
