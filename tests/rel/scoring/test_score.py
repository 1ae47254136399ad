import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support

from rel.scoring import find_negative, format_scores, score, semeval2010
from rel.weights.errors import UserError


@pytest.mark.parametrize("seed", range(30))
def test_micro_and_macro_equal_scikit_learn(seed):
    rng = random.Random(seed)
    names = ["a", "b", "part of", "d", "NA"][: rng.randint(2, 5)]
    gold, predicted = (["a", "b", *rng.choices(names, k=seed)] for _ in range(2))
    rng.shuffle(predicted)
    classes = sorted({*gold, *predicted})
    positive = [label for label in classes if label != "NA"]
    for average in ("micro", "macro"):
        scores = score(gold, predicted, average)
        *expected, _ = precision_recall_fscore_support(
            gold, predicted, labels=positive, average=average, zero_division=0
        )
        assert list(scores[average].values()) == pytest.approx([100 * x for x in expected])
        assert scores["official"] == scores[average]["f1"]
    assert scores["accuracy"] == pytest.approx(100 * accuracy_score(gold, predicted))
    matrix = [[scores["confusion"].get(row, {}).get(to, 0) for to in classes] for row in classes]
    assert matrix == confusion_matrix(gold, predicted, labels=classes).tolist()


def test_micro_f1_19_is_the_accuracy_with_other():
    rng = random.Random(0)
    gold, predicted = (rng.choices(semeval2010.LABELS, k=300) for _ in range(2))
    scores = score(gold, predicted, "semeval2010")
    expected = pytest.approx(100 * accuracy_score(gold, predicted))
    assert scores["micro_f1_19"] == expected
    assert scores["accuracy"] == expected


def test_lists_mappings_and_pairs_agree():
    expected = score(["a", "b", "Other"], ["a", "Other", "b"])
    gold = {"x": "a", "y": "b", "z": "Other"}
    assert expected["official"] == 50
    assert score(gold, [("z", "b"), ("x", "a"), ("y", "Other")]) == expected
    assert score(gold, ["a", "Other", "b"]) == expected


def test_semeval2018_direction_may_be_in_the_id_or_the_label():
    gold = {"A.1,A.2,REVERSE": "USAGE"}
    assert score(gold, {"A.1,A.2": "USAGE(REVERSE)"}, "semeval2018")["official"] == 100
    assert score(gold, ["USAGE"], "semeval2018")["official"] == 100
    assert score(gold, {"A.1,A.2": "USAGE"}, "semeval2018")["official"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "gold: there are no labels"),
        (("ab", "ab"), "gold: expected a list"),
        (([None], ["a"]), r"gold\[0\]: a label must be a string"),
        ((["a", ("1", "b")], ["a", "b"]), r"gold\[1\]: some labels have an id"),
        ((["a", "b"], ["a"]), "end after 1 labels, but gold has 2"),
        ((["a"], ["a"], "f1"), "unknown metric 'f1'"),
        ((["a"], ["a"], "semeval2010"), "'a' is not a SemEval-2010 label"),
        ((["a"], ["a"], "tacred", "a"), "leaves out no_relation"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(UserError, match=message):
        score(*arguments)


def test_find_negative():
    assert find_negative(["a", "No_Relation"]) == "No_Relation"
    assert find_negative(["a", "b"]) is None
    assert find_negative(["a", "Other"], "a") == "a"
    with pytest.raises(UserError, match="'other' is not among the labels: Other, a"):
        find_negative(["a", "Other"], "other")
    with pytest.raises(UserError, match="name the one that does with --negative"):
        find_negative(["NA", "Other"])


def test_a_test_set_may_lack_the_negative_class(caplog):
    assert score(["a", "b"], ["a", "a"], negative="Other")["official"] == 50
    assert "'Other' occurs on neither side" in caplog.text


def test_report():
    report = format_scores(score(["a", "a", "Other"], ["a", "Other", "Other"]))
    rows = [line.split() for line in report.splitlines()]
    assert report.startswith("Micro-F1 (without Other): 66.67\n")
    assert ["a", "100.00", "50.00", "66.67", "2"] in rows
    assert rows[-2:] == [["1", "a", "1", "1"], ["2", "Other", ".", "1"]]
    many = [f"class {number}" for number in range(21)]
    assert "21 classes is too wide" in format_scores(score(many, many))
    report = format_scores(score(semeval2010.LABELS, semeval2010.LABELS, "semeval2010"))
    assert report.count("Confusion matrix") == 3


def test_scoring_imports_neither_torch_nor_numpy():
    check = "import sys, rel.scoring; sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", check], check=True, cwd=Path(__file__).parents[3])


@pytest.mark.parametrize("seed", range(5))
def test_directed_macro_is_semevals_rule_for_any_labels(seed):
    rng = random.Random(seed)
    gold, given = (rng.choices(semeval2010.LABELS, k=80) for _ in range(2))
    renamed = [
        [f"my:{x}".replace("my:Other", "no_relation") for x in side] for side in (gold, given)
    ]
    expected = score(gold, given, "semeval2010")["official"]
    assert score(*renamed, "directed-macro")["official"] == pytest.approx(expected)


def test_tables_and_series_are_scored_by_their_labels_and_index():
    gold = pd.Series(["a", "b", "c"], index=[7, 3, 5])
    assert score(gold.to_frame("y"), pd.DataFrame({"y": ["b", "c", "a"]}))["official"] == 0
    for same in (
        gold.sort_index(),
        gold.sort_index().to_frame(),
        pd.Series(["a", "b", "c"]),
        gold.to_numpy(),
    ):
        assert score(gold, same)["official"] == 100
    rows = pd.DataFrame({"id": [1, 2], "text": ["x", "y"], "label": ["a", "b"]})
    assert score(rows, rows[::-1].reset_index())["official"] == 100
    with pytest.raises(UserError, match="one column"):
        score(pd.DataFrame({"y": ["a"], "z": ["a"]}), ["a"])
    with pytest.raises(UserError, match="not among the gold ids"):
        score(gold, pd.Series(["a", "b", "c"], index=[7, 3, 9]))


def test_a_common_zero_must_be_named_as_negative_or_not():
    gold, given = np.array([0] * 9 + [1]), np.zeros(10)
    with pytest.raises(UserError, match="'0' holds 90%"):
        score(gold, given)
    assert score(gold, given, negative=0)["official"] == 0
    assert score(gold, given, no_negative=True)["official"] == pytest.approx(90)
    assert score(["N/A"] * 9 + ["a"], ["N/A"] * 10)["official"] == 0


def test_an_index_holds_ids_beside_labels_that_have_them():
    pandas = pytest.importorskip("pandas")
    assert score({"x": "a", "y": "b"}, pandas.Series({"y": "b", "x": "a"}))["official"] == 100
    table = pandas.DataFrame({"id": [5, 6, 7], "label": list("abc")})
    assert score(table, table[::-1].set_index("id"))["official"] == 100
    assert score(table[1:], table["label"][1:])["official"] == 100  # numbers of rows


def test_labels_that_would_give_a_misleading_score_are_refused():
    with pytest.raises(UserError, match="--negative 'zilch'"):
        score(["zilch"] * 91 + ["a"] * 9, ["zilch"] * 100)
    with pytest.raises(UserError, match="True and False"):
        score([True, False], [1, 0], no_negative=True)
