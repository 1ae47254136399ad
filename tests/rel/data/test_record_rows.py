"""The records of other tools."""

import random

import pytest

from rel.data.memory import memory_rows
from rel.example import BadRow, Entity

TEXT = "Rain fed the river."
TOKENS = ["Rain", "fed", "the", "river", "."]
FED = [("Rain", "river", "feeds")]


def spert():
    entities = [{"type": "A", "start": 0, "end": 1}, {"type": "B", "start": 3, "end": 4}]
    relations = [{"type": "feeds", "head": 0, "tail": 1}]
    return {"tokens": TOKENS, "entities": entities, "relations": relations, "orig_id": 5}


def dygie():
    return {
        "doc_key": "d",
        "sentences": [TOKENS],
        "ner": [[[0, 0, "A"], [3, 3, "B"]]],
        "relations": [[[0, 0, 3, 3, "feeds"]]],
    }


def doccano(before="", shift=0):
    entities = [
        {"id": key, "label": kind, "start_offset": start + shift, "end_offset": end + shift}
        for key, kind, start, end in [(8, "A", 0, 4), (3, "B", 13, 18), (9, "A", 0, 4)]
    ]
    relations = [{"id": 1, "from_id": 9, "to_id": 3, "type": "feeds"}]
    return {"id": 1, "text": before + TEXT, "entities": entities, "relations": relations}


def annotation(before="", shift=0, **relation):
    regions = [
        {"id": kind, "type": "labels", "to_name": "shown"}
        | {"value": {"start": a + shift, "end": b + shift, "text": TEXT[a:b], "labels": [kind]}}
        for kind, a, b in [("A", 0, 4), ("B", 13, 18)]
    ]
    link = {"type": "relation", "from_id": "A", "to_id": "B", "labels": ["feeds"]} | relation
    return {"result": [*regions, {"type": "choices", "value": {"choices": ["ok"]}}, link]}


def task(*annotations, before=""):
    data = {"source": "news", "body": before + TEXT}
    return {"id": 1, "data": data, "annotations": list(annotations)}


def prodigy(**more):
    rain, river = {"start": 0, "end": 4, "label": "A"}, {"start": 13, "end": 18, "label": "B"}
    return {
        "text": TEXT,
        "tokens": [{"text": "Rain", "start": 0, "end": 4, "id": 0}],
        "spans": [span | {"type": "span"} for span in (rain, river)],
        "relations": [
            {"head": 0, "child": 3, "head_span": rain, "child_span": river, "label": "feeds"}
        ],
        "answer": "accept",
        "_task_hash": 1,
    } | more


def only(record, gold=True):
    (row,) = memory_rows([record], gold)
    return row


def spelt(passage):
    words = [passage.text[entity.start : entity.end] for entity in passage.entities]
    return [(words[first], words[second], label) for first, second, label in passage.relations]


RECORDS = [spert(), dygie(), doccano(), task(annotation()), prodigy()]


@pytest.mark.parametrize("record", RECORDS)
def test_every_tool_says_the_same(record):
    passage, unlabelled = only(record), only(record, gold=False)
    assert passage.entities == unlabelled.entities == [Entity(0, 4, "A"), Entity(13, 18, "B")]
    assert (spelt(passage), unlabelled.relations) == (FED, None)


@pytest.mark.parametrize(("before", "shift"), [("🌧🌧 ", 5), ("🌧🌧 ", 3), ("So\r\n\r\n", 4)])
def test_offsets_in_a_browsers_units(before, shift):
    assert spelt(only(doccano(before, shift))) == FED
    assert spelt(only(task(annotation(shift=shift), before=before))) == FED


@pytest.mark.parametrize("field", ["label", "spans", "sentences", "ents", "data"])
def test_our_own_row_may_have_a_field_of_another_tools_name(field):
    pair = {"e1": {"start": 0, "end": 4}, "e2": {"start": 13, "end": 18}}
    for row in {"text": TEXT} | pair, {"sentence": "<e1>Rain</e1> fed the <e2>river</e2>."}:
        example = only(row | {field: {} if field == "data" else []}, gold=False)
        assert (example.text, example.e2) == (TEXT, Entity(13, 18))


def test_doccano_without_relations_and_with_part_of_a_word():
    assert only({"text": "Rainfall", "label": [[0, 4, "A"]]}).entities == [Entity(0, 4, "A")]


@pytest.mark.parametrize(("before", "shift"), [("So ", 2), ("So ", 4), ("So ", 1)])
def test_shifted_offsets_are_refused(before, shift):
    assert "cuts a word" in only(doccano(before, shift)).cause


def test_a_dygie_document_gives_a_row_a_sentence():
    record = dygie() | {
        "sentences": [["-LRB-", "a", "-RRB-"], TOKENS, ["b"]],
        "ner": [[], [[3, 3, "A"], [6, 6, "B"]], [[8, 8, "A"]]],
        "relations": [[], [[3, 3, 6, 6, "feeds"]], [[8, 8, 3, 3, "far"]]],
    }
    first, second, third = memory_rows(record)
    assert (first.text, first.relations) == ("( a )", [])
    assert (second.id, second.document, second.offset, spelt(second)) == ("d.2", "d", 3, FED)
    assert (third.id, third.labels) == ("d.3", ("far",))


def test_label_studios_directions():
    assert spelt(only(task(annotation(direction="left")))) == [("river", "Rain", "feeds")]
    both = only(task(annotation(direction="bi", labels=["near", "with"])))
    assert (len(both.relations), both.symmetric) == (2, ("near", "with"))


def test_several_annotations_must_agree_or_name_the_truth():
    other = annotation(labels=["dries"])
    assert spelt(only(task(annotation(), annotation()))) == FED
    assert spelt(only(task(other | {"was_cancelled": True}, annotation()))) == FED
    assert spelt(only(task(other, annotation() | {"ground_truth": True}))) == FED
    bad = only(task(annotation(), other))
    assert "2 annotations differ" in bad.cause and bad.labels == ("feeds",)


@pytest.mark.parametrize(
    "record",
    [
        prodigy(answer="reject"),
        prodigy(answer="ignore"),
        {"text": "<e1>a</e1> <e2>b</e2>", "label": "x", "answer": "reject", "_task_hash": 1},
        task(annotation() | {"was_cancelled": True}) | {"data": {"text": TEXT}},
    ],
)
def test_what_a_tool_marks_as_unfit_is_left_out_aloud_but_still_predicted(record, caplog):
    assert len(list(memory_rows([record, spert(), record]))) == 1
    assert "Left out 2 record(s)" in caplog.text and "row 1" in caplog.text
    assert not isinstance(only(record, gold=False), BadRow)


def test_a_prodigy_relation_may_end_on_a_bare_token():
    record = prodigy(spans=[])
    assert spelt(only(record)) == FED
    assert only(record, gold=False).entities == only(record).entities


@pytest.mark.parametrize(
    ("record", "cause", "labels"),
    [
        (task(annotation(labels=[])), "has no label", ()),
        (task(annotation(to_id="C")), "names 'C', which is not among", ("feeds",)),
        (doccano() | {"relations": [{"type": "x"}]}, "'from_id' is missing", ("x",)),
        (spert() | {"relations": [{"type": "x", "head": 0, "tail": 2}]}, "no entity 2", ("x",)),
        (dygie() | {"relations": [[[0, 0, 3, 3, "x"]], []]}, "2 lists for 1 sentences", ("x",)),
    ],
)
def test_bad_gold_is_a_bad_row_except_in_prediction(record, cause, labels):
    bad = only(record)
    assert cause in bad.cause and bad.labels == (labels or None)
    assert len(only(record, gold=False).entities) == 2


def test_a_damaged_record_is_read_or_refused_but_never_crashes():
    rng = random.Random(0)
    junk = [None, True, -1, 2, 1e99, "", "x", [], [[]], [0, 1], {}, {1: 2}]

    def damaged(value):
        if rng.random() < 0.03:
            return rng.choice(junk)
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    records = [damaged(rng.choice(RECORDS)) for _ in range(5000)]
    for gold in True, False:
        assert 500 < sum(isinstance(row, BadRow) for row in memory_rows(records, gold)) < 4000
