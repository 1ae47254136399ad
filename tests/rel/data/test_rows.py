import pickle
import random
import re

import pytest

from rel.data.fields import MAX_CHARACTERS
from rel.data.rows import parse_row, require_entities
from rel.example import Entity, Passage
from rel.parsers.tree import MAX_WORDS
from rel.weights.errors import UserError

STORM = "The storm caused a flood."
TOKENS = ["Wind", "moves", "sand"]
TAGGED = "A <e1>bee</e1> has <e2>wings</e2>."


def parse(row):
    return parse_row(row, "rows.jsonl:7", "7")


def span(start, end, **more):
    return {"start": start, "end": end, **more}


def spelt(example):
    return tuple(example.text[e.start : e.end] for e in (example.e1, example.e2))


def wind(**more):
    return {"tokens": TOKENS, "e1": span(0, 1), "e2": span(2, 3), **more}


def storm(**more):
    return {"text": STORM, "entities": [span(4, 9), span(19, 24)], **more}


@pytest.mark.parametrize(
    "row",
    [
        "The <e1>storm</e1> caused a <e2>flood</e2>.",
        {"Text": "The <E1>storm</E1> caused a <e2>flood</e2>.", "e1": None},
        "The <e1> storm </e1> caused a <e2> flood </e2>.",
        {"text": STORM, "e1": span(4, 9), "e2": span(19.0, "24")},
        {"text": STORM, "e1": span(3, 10), "e2": span(19, 24, text="flood")},
        {"tokens": ["The", "storm", "caused", "flood"], "e1": span(1, 2), "e2": span(3, 4)},
        {"token": ["storm", "flood"], "h": {"name": "Storm", "pos": [0, 1]}, "t": {"pos": [1, 2]}},
        {"text": STORM, "h": {"name": "storm", "id": "Q1", "pos": [4, 9]}, "t": {"pos": [19, 24]}},
    ],
)
def test_every_form_finds_the_same_entities(row):
    example = parse(row)
    assert spelt(example) == ("storm", "flood")
    assert (example.id, example.where, example.label) == ("7", "rows.jsonl:7", None)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("<e1>steel <e2>pipe</e2></e1> joints leak", ("steel pipe", "pipe")),
        ("<e2>a <e1>b</e2> c</e1>", ("b c", "a b")),
        ("Did the <e1>acid</e1>-soaked rag stain the <e2>desk</e2>?", ("acid", "desk")),
        ("The <e1>valve (brass)</e1> fits the <e2>tank</e2>.", ("valve (brass)", "tank")),
        ("<e1>Smoke</e1> " + "and " * 600 + "<e2>stove</e2>", ("Smoke", "stove")),
        ({"text": "<e1> [SEP] x", "e1": span(0, 4), "e2": span(5, 10)}, ("<e1>", "[SEP]")),
        ({"text": "暴风雨引发了洪水", "e1": span(0, 3), "e2": span(6, 8)}, ("暴风雨", "洪水")),
        ({"text": "ฝนทำให้น้ำท่วม", "e1": span(0, 2), "e2": span(7, 14)}, ("ฝน", "น้ำท่วม")),
        ({"text": "😀 буря и шторм", "e1": span(2, 6), "e2": span(9, 14)}, ("буря", "шторм")),
        (
            {"text": "rainfall", "e1": span(0, 4, text="rain"), "e2": span(0, 8)},
            ("rain", "rainfall"),
        ),
        (wind(tokens=["New York", "has", " cabs"]), ("New York", "cabs")),
    ],
)
def test_awkward_but_valid_spans(row, expected):
    assert spelt(parse(row)) == expected


def test_tags_mark_a_position_not_a_word():
    example = parse("One pump feeds the <e1>pump</e1> in the <e2>cellar</e2>.")
    assert example.e1 == Entity(19, 23)


def test_ids_and_labels_become_trimmed_strings():
    example = parse({"id": 0, "text": TAGGED, "label": 0})
    assert (example.id, example.label) == ("0", "0")
    assert parse({"text": TAGGED, "relation": " has part "}).label == "has part"


def test_heads_become_a_tree_even_with_two_roots():
    tree = parse(wind(tokens=list("abcde"), heads=[2, 0, 2, 5, 0])).tree
    assert (tree.words, tree.heads, tree.deprels) == (list("abcde"), [2, 0, 2, 5, 0], ["dep"] * 5)


def test_blank_tokens_count_in_offsets_but_are_no_words():
    tokens, heads = (
        ["", "Wind", "\xa0", "moves", " ", "fine", "\n", "sand"],
        [2, 3, 4, 0, 4, 8, 8, 5],
    )
    example = parse(wind(tokens=tokens, heads=heads, e1=span(1, 3), e2=span(5, 8)))
    assert (example.text, spelt(example)) == ("Wind moves fine sand", ("Wind", "fine sand"))
    assert (example.tree.words, example.tree.heads) == (example.text.split(), [2, 0, 4, 2])
    for copy in example, pickle.loads(pickle.dumps(example)):
        assert [copy.row_span(copy.e1), copy.row_span(copy.e2)] == [(1, 2), (5, 8)]


@pytest.mark.parametrize(
    "entity",
    [
        *(span(4, 9, **{key: "X"}) for key in ("type", "label", "entity_group", "entity_type")),
        span(4, 9, type="X", label="Y"),
        span(1, 2, start_char=4, end_char=9, label_="X"),
    ],
)
def test_types_under_any_taggers_key(entity):
    assert parse(storm(entities=[entity])).entities == [Entity(4, 9, "X")]


def test_spacys_json():
    row = {"text": STORM, "tokens": [span(0, 3, id=0)], "ents": [span(4, 9, label="X")]}
    assert parse(row).entities == [Entity(4, 9, "X")]


@pytest.mark.parametrize("key", ["document", "doc_id", "DocId", "doc_key"])
def test_a_rows_document(key):
    documents = [parse(row(**{key: 7})).document for row in (wind, storm)]
    assert (documents, parse(wind(**{key: ["not", "a", "name"]})).document) == (["7", "7"], None)


def test_another_tools_marks_are_named():
    with pytest.raises(UserError, match=r"marked with \[E1\]; write <e1>"):
        require_entities(parse("[E1]Bees[/E1] make [E2]honey[/E2]."))


def test_a_tacred_record():
    example = parse(
        {
            "id": "x",
            "relation": "org:founded_by",
            "token": ["``", "Ada", "Fox", "''", "-LRB-", "Acme", "-RRB-"],
            **{"subj_start": 5, "subj_end": 5, "subj_type": "ORGANIZATION"},
            **{"obj_start": 1, "obj_end": 2, "obj_type": "PERSON"},
            "stanford_head": ["3", "3", "0", "3", "6", "3", 6],
            "stanford_deprel": ["punct", "compound", "ROOT", "punct", "punct", "appos", "punct"],
        }
    )
    assert example.text == '" Ada Fox " ( Acme )'
    assert spelt(example) == ("Acme", "Ada Fox")
    assert (example.e1.type, example.e2.type) == ("ORGANIZATION", "PERSON")
    assert example.tree.heads == [3, 3, 0, 3, 6, 3, 6]


def test_a_row_with_entities_is_a_passage():
    passage = parse(storm(relations=[{"e1": 1, "e2": 0, "label": "follows"}]))
    entities = [Entity(4, 9), Entity(19, 24)]
    assert passage == Passage("7", STORM, entities, [(1, 0, "follows")], "rows.jsonl:7")


def test_a_bare_text_has_its_entities_yet_to_be_found():
    with pytest.raises(UserError, match=r"^rows\.jsonl:7: the text has no entities"):
        require_entities(parse("Bees make honey."))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("The <e1></e1> hit the <e2>wall</e2>.", "e1 is empty"),
        ("The <e1>car</e1> hit the <e2>wall.", "</e2> is missing"),
        ("<e1>a</e1> <e1>b</e1> <e2>c</e2>", "<e1> occurs twice"),
        ("</e1>a<e1> <e2>c</e2>", "</e1> comes before <e1>"),
        ("<e1><e2>a</e2> </e1> b", "the same span"),
        (wind(e2=span(0, 1)), "the same span"),
        (wind(e1=span(0, 4), e2=span(11, 15)), "offsets count tokens with `tokens`"),
        (wind(e1=span(-1, 1)), "lies outside"),
        (wind(e1=span(1, 1)), "is empty"),
        (wind(e1=span(0.5, 1)), "whole number"),
        (wind(e1=span(False, 1)), "whole number"),
        (wind(e1={"start": 0}), "the end of e1 is missing"),
        (wind(e1="Wind"), "must be an object"),
        (wind(e2=None), "e2 is missing"),
        (wind(e1=span(0, 1, text="sand")), "covers 'Wind', but its text is 'sand'"),
        (wind(text="Wind moves sand"), "both `text` and `tokens`"),
        (wind(tokens=[" ", "a", "b"]), "e1 (0 to 1) covers only white space"),
        (wind(tokens=["a", 1, "b"]), "must hold strings"),
        (wind(tokens="Wind moves sand"), "must be a list"),
        ({"text": STORM, "e1": span(1, 2), "e2": span(4, 5)}, "cuts a word"),
        ({"text": STORM, "e1": span(4, 8), "e2": span(19, 23)}, "cuts a word"),
        ({"text": STORM, "e1": span(3, 4), "e2": span(4, 9)}, "only white space"),
        ({"text": "буря и шторм", "e1": span(0, 3), "e2": span(7, 12)}, "cuts a word"),
        ({"text": "cafe\u0301 tea", "e1": span(0, 4), "e2": span(6, 9)}, "cuts a word"),
        (wind(heads=[1, -1, 1]), "the head of word 2 is -1"),
        (wind(heads=[2, 1, 2]), "cycle"),
        (wind(heads=[2, 0]), "`heads` has 2 entries for 3 tokens"),
        (wind(heads=[2, 0, 2], deprels=["a"]), "`deprels` has 1 entries"),
        ({"text": TAGGED, "heads": [0]}, "`heads` needs `tokens`"),
        (wind(id="a\tb"), "a tab or a line break"),
        (wind(id="a\u2028b"), "a tab or a line break"),
        (wind(label=["a", "b"]), "the label must be a string"),
        (wind(label="a\ud800"), "surrogate"),
        (TAGGED + "\udc00", "surrogate"),
        (wind(tokens=["a\0", "b", "c"]), "NUL"),
        ({"words": TOKENS}, "no `text` or `tokens`"),
        (" ", "the text is empty"),
        (3, "a row must be an object"),
        (storm(label="causes"), "takes `relations`"),
        (storm(relations=[{"e1": 0, "e2": 2, "label": "x"}]), "there is no entity 2"),
        (storm(relations=[{"e1": 0, "e2": 1}]), "needs `e1`, `e2` and `label`"),
        (storm(entities=[span(4, 9)] * 2), "the same span and type"),
        ({"text": STORM, "relations": [{"e1": 0}]}, "`relations` needs `entities`"),
        pytest.param(TAGGED + " a" * MAX_WORDS, "words, over the limit", id="words"),
        pytest.param(TAGGED + "字" * MAX_WORDS, "words, over the limit", id="unspaced"),
        pytest.param(TAGGED + "a" * MAX_CHARACTERS, "characters, over the limit", id="characters"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_bad_rows_name_their_place_and_cause(row, cause):
    with pytest.raises(UserError, match=rf"^rows\.jsonl:7: .*{re.escape(cause)}"):
        parse(row)


def test_the_longest_sentence_is_accepted():
    assert len(parse(wind(tokens=["a"] * MAX_WORDS)).tokens) == MAX_WORDS


def test_a_damaged_row_is_read_or_refused_but_never_crashes():
    rng = random.Random(0)
    junk = [None, True, -1, 2, 1e99, float("nan"), "", "x", "²", [], [[]], [0, 1], {}, {1: 2}]
    rows = [
        wind(id=1, label="x", heads=[2, 0, 2], deprels=TOKENS),
        storm(relations=[{"e1": 0, "e2": 1, "label": "x"}]),
        {"token": TOKENS, "h": {"pos": [0, 1], "name": "wind"}, "t": {"pos": [1, 2]}},
        {"token": TOKENS, "subj_start": 0, "subj_end": 0, "obj_start": 1, "obj_end": 1},
    ]

    def damaged(value):
        if rng.random() < 0.08:
            return rng.choice(junk)
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    refused = 0
    for _ in range(4000):
        try:
            assert parse(damaged(rng.choice(rows))).text.strip()
        except UserError as error:
            assert str(error).startswith("rows.jsonl:7: ")
            refused += 1
    assert 1000 < refused < 3500
