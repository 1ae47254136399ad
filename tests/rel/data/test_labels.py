from dataclasses import replace

import pytest

from rel.data.datasets import Dataset
from rel.data.labels import Labels
from rel.data.rows import parse_row

FORWARD, BACKWARD = (
    parse_row(t, "row", "1") for t in ("<e1>a</e1> <e2>b</e2>", "<e2>a</e2> <e1>b</e1>")
)
ORDERED = Labels(["Other", "causes", "owns"], "Other", False, ["causes", "owns"], ["owns"], None)
SCORES = [0.125, 0.625, 0.25]


def typed(first, second, label=None, example=FORWARD):
    e1, e2 = replace(example.e1, type=first), replace(example.e2, type=second)
    return replace(example, e1=e1, e2=e2, label=label)


def labels_of(train):
    return Labels.of(Dataset("set", train, [], [], "micro", "Other", None))


def test_the_order_rule_says_so_and_poses_as_no_certainty():
    assert ORDERED.answer(FORWARD, SCORES).label == "causes"
    answer = ORDERED.answer(BACKWARD, SCORES)
    assert (answer.label, answer.probability) == ("Other", None)
    assert list(answer.probabilities.values()) == SCORES
    assert "causes at 0.625" in answer.note and "order" in answer.note
    kept = ORDERED.answer(BACKWARD, [0.25, 0.35, 0.4])
    assert (kept.label, kept.probability, kept.note) == ("owns", 0.4, None)


def test_without_a_negative_class_the_next_label_has_its_own_probability():
    labels = Labels(["a", "b"], None, False, ["a", "b"], ["b"], None)
    answer = labels.answer(BACKWARD, [0.75, 0.25])
    assert (answer.label, answer.probability, bool(answer.note)) == ("b", 0.25, True)
    assert replace(labels, e2_first=[]).answer(BACKWARD, [1, 0]).label is None


@pytest.mark.parametrize("e2_first", [[], ["owns"]])
def test_no_order_rule_binds_a_symmetric_label_or_the_thesis(e2_first):
    labels = replace(ORDERED, e2_first=e2_first)
    assert replace(labels, symmetric=["causes"]).answer(BACKWARD, SCORES).probability == 0.625
    assert labels.answer(BACKWARD, SCORES, rules=False).label == "causes"


def test_a_label_is_not_given_to_types_that_never_held_it():
    train = [typed("Loc", "Loc", "in"), typed("Org", "Loc", "based")] * 5
    labels = labels_of([*train, typed("Org", "Org", "Other")])
    answer = labels.answer(typed("Org", "Loc"), [0.04, 0.05, 0.91])
    assert (answer.label, answer.probability) == ("Other", None)
    assert "never held from Org to Loc" in answer.note
    for types in ("Loc", "Loc"), ("CITY", "CITY"), (None, "Loc"):  # held, unknown and absent
        assert labels.answer(typed(*types), [0.04, 0.05, 0.91]).label == "in"
    assert "from Org to any type" in labels.answer(typed("Org", None), [0.04, 0.05, 0.91]).note


def test_types_bind_no_label_that_keeps_meeting_new_ones():
    labels = labels_of([typed(str(n), "0", "in") for n in range(9)] + [typed("0", "0", "Other")])
    assert labels.answer(typed("0", "1"), [0.1, 0.9]).label == "in"


def test_types_follow_a_label_that_carries_the_direction():
    labels = labels_of([typed("Peop", "Loc", "in(e1,e2)")] * 3 + [typed("Loc", "Loc", "Other")])
    assert labels.answer(typed("Loc", "Peop", example=BACKWARD), [0, 1]).label == "in(e2,e1)"
    assert labels.answer(typed("Loc", "Peop"), [0, 1]).label == "Other"
