import random
import re
from itertools import permutations

import pytest

from rel.data.candidates import (
    ACROSS_SENTENCES,
    SAME_SPAN,
    UNRELATED_TYPES,
    labelled_pairs,
    within_types,
)
from rel.data.direction import carries_direction, flipped
from rel.data.fields import MAX_ENTITIES
from rel.example import Entity, Passage
from rel.weights.errors import UserError

TEXT = "Ann met Bob in Rome. Then Cy left Oslo."


def passage(relations=None, text=TEXT):
    entities = [
        Entity(*found.span(), "CITY" if len(found[0]) == 4 else "PERSON")
        for found in re.finditer("Ann|Bob|Rome|Cy|Oslo", text)
    ]
    return Passage("p", text, entities, relations, "f:1")


def pairs(passage, both_orders=True, symmetric=()):
    examples = labelled_pairs(passage, both_orders, symmetric)
    return [(e.id.removeprefix("p:"), e.label) for e in examples]


def test_pairs_stay_within_a_sentence():
    once = ["0-1", "0-2", "1-2", "3-4"]
    assert pairs(passage(), both_orders=False) == [(pair, None) for pair in once]
    assert {pair for pair, _ in pairs(passage())} == {*once, *(pair[::-1] for pair in once)}


def test_types_rule_out_a_pair_whatever_its_gold():
    found = [
        within_types(e, {("PERSON", "CITY")})
        for e in labelled_pairs(passage([(1, 0, "met")]), True)
    ]
    assert [e.id for e in found if not e.skipped] == ["p:0-2", "p:1-2", "p:3-4"]
    assert [(e.id, e.skipped) for e in found if e.label] == [("p:1-0", UNRELATED_TYPES)]


def test_a_symmetric_relation_is_listed_once_in_text_order():
    found = pairs(passage([(1, 0, "met"), (0, 1, "met"), (2, 0, "hosts")]), symmetric=["met"])
    assert [pair for pair in found if pair[1]] == [("0-1", "met"), ("2-0", "hosts")]


def test_text_order_flips_a_directed_label():
    assert pairs(passage([(1, 0, "Met(e1,e2)")]), both_orders=False)[0] == ("0-1", "Met(e2,e1)")
    assert [flipped(x) for x in ("X(e2,e1)", "Other", "X(e1,e1)")] == [
        "X(e1,e2)",
        "Other",
        "X(e1,e1)",
    ]
    assert carries_direction(["Other", "X(e1,e2)"])
    assert not carries_direction(["Other", "per:age"])


def test_a_relation_across_sentences_joins_nothing_and_keeps_each_label():
    found = list(labelled_pairs(passage([(0, 4, "left"), (0, 4, "saw"), (0, 4, "left")]), True))
    assert [(e.id, e.label, e.skipped) for e in found if e.label] == [
        ("p:0-4", "left", ACROSS_SENTENCES),
        ("p:0-4.2", "saw", ACROSS_SENTENCES),
    ]
    assert {e.text for e in found if not e.skipped} == {
        "Ann met Bob in Rome.",
        "Then Cy left Oslo.",
    }


def test_tokens_are_one_sentence_and_equal_spans_are_skipped():
    entities = [Entity(0, 1, "A"), Entity(0, 1, "B"), Entity(4, 5)]
    row = Passage("p", "A . B", entities, [(1, 0, "is")], tokens=["A", ".", "B"])
    assert [(e.id, e.label, e.skipped) for e in labelled_pairs(row, both_orders=False)] == [
        ("p:0-1", "is", SAME_SPAN),
        ("p:0-2", None, None),
        ("p:1-2", None, None),
    ]


def test_the_limits_are_on_a_sentence_not_the_text():
    assert len(pairs(passage(text="Ann met Bob. " * 2000))) == 4000
    assert len(pairs(passage(text="Ann " * MAX_ENTITIES))) == MAX_ENTITIES * (MAX_ENTITIES - 1)
    with pytest.raises(UserError, match=r"f:1: .* entities, over the limit"):
        pairs(passage(text="Ann " * (MAX_ENTITIES + 1)))
    with pytest.raises(UserError, match=r"f:1: .* words, over the limit"):
        pairs(passage(text="Ann met Bob" + " and" * 2500))


def test_offsets_map_back_and_no_relation_is_lost():
    rng = random.Random(0)
    for _ in range(200):
        text = " ".join(rng.choices(["Bob", "ran.", "Dr.", "é", "ok!\n\n", "雨。"], k=20))
        words = [found.span() for found in re.finditer(r"\S+", text)]
        spans = {tuple(sorted(rng.choices(range(20), k=2))) for _ in range(2)}
        spans |= {(n, n) for n in rng.sample(range(20), 4)}
        entities = [Entity(words[first][0], words[last][1]) for first, last in spans]
        gold = rng.sample(list(permutations(range(len(entities)), 2)), 2)
        row = Passage("p", text, entities, [(i, j, "x") for i, j in gold])
        found = set()
        for example in labelled_pairs(row, both_orders=True):
            assert text.startswith(example.text, example.offset)
            assert all(0 <= e.start < e.end <= len(example.text) for e in (example.e1, example.e2))
            pair = tuple(
                entities.index(Entity(e.start + example.offset, e.end + example.offset))
                for e in (example.e1, example.e2)
            )
            if example.label == "x":
                found.add(pair)
        assert found == set(gold)
