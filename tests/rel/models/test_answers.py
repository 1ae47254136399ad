import random
from dataclasses import replace
from itertools import permutations

import pytest

from rel.data.candidates import labelled_pairs
from rel.data.datasets import Dataset
from rel.data.labels import Answer
from rel.data.rows import parse_row
from rel.example import Entity, Passage
from rel.models.answers import Answered


def answered(examples, labels, negative, metric="micro", symmetric=()):
    dataset = Dataset("set", [], [], examples, metric, negative, None, symmetric)
    return Answered(examples, [Answer(label, 1.0, {}) for label in labels], dataset)


def rows(labels, text="<e1>a</e1> <e2>b</e2>"):
    return [parse_row({"text": text, "label": x}, f"f:{n}", str(n)) for n, x in enumerate(labels)]


@pytest.mark.parametrize("negative", ["Other", None])
@pytest.mark.parametrize(("given", "figures"), [("owns", (100, 50)), ("likes", (0, 0))])
def test_of_two_gold_labels_the_missed_one_costs_only_recall(negative, given, figures):
    result = answered(rows(["runs", "owns"]), [given] * 2, negative)
    micro = result.scores()["micro"]
    assert (micro["p"], micro["r"]) == figures
    assert result.labels.count(given) == 1


def test_a_repeated_row_and_a_tasks_rows_are_each_scored():
    assert answered(rows(["owns"] * 2), ["owns"] * 2, None).scores()["official"] == 100
    tacred = answered(rows(["per:age", "per:title"]), ["per:age"] * 2, "no_relation", "tacred")
    assert tacred.scores()["micro"]["p"] == 50


@pytest.mark.parametrize("seed", range(30))
def test_micro_f1_equals_that_of_the_sets_of_relations(seed):
    rng, entities = random.Random(seed), [Entity(at, at + 1) for at in (0, 2, 4)]
    orders = list(permutations(range(3), 2))
    gold = [(*rng.choice(orders), rng.choice("abs")) for _ in range(5)]
    given = {order: rng.choice("abs--") for order in orders}

    def as_set(relations):
        return {(*(sorted((i, j)) if x == "s" else (i, j)), x) for i, j, x in relations if x != "-"}

    examples = [
        x if x.label else replace(x, label="-")
        for x in labelled_pairs(Passage("p", "x y z", entities, gold), True, ["s"])
    ]
    labels = [given[x.e1.start // 2, x.e2.start // 2] for x in examples]
    wanted, found = as_set(gold), as_set((*order, x) for order, x in given.items())
    score = answered(examples, labels, "-", symmetric=("s",)).scores()["official"]
    assert score == pytest.approx(200 * len(wanted & found) / (len(wanted) + len(found)))
