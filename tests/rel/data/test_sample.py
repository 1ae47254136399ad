import json
import re
from collections import Counter
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[3] / "rel" / "data" / "sample"
LABELS = {"causes", "part_of", "located_in", "made_of", "uses", "produces", "Other"}


def read(split):
    return [json.loads(line) for line in (FOLDER / f"{split}.jsonl").read_text().splitlines()]


def words(row):
    return re.sub(r"</?e[12]>", "", row["text"]).lower().split()


def first_of_each_sentence(split):
    return list({tuple(words(row)): row for row in reversed(read(split))}.values())


@pytest.mark.parametrize(("split", "least"), [("train", 560), ("test", 140)])
def test_rows_are_well_formed(split, least):
    rows = read(split)
    assert len(rows) >= least
    for number, row in enumerate(rows, 1):
        assert row.keys() == {"id", "text", "label"}
        assert row["id"] == f"{split}-{number}"
        assert sorted(re.findall(r"<(e[12])>\w[^<>]*\w</\1>", row["text"])) == ["e1", "e2"]
        assert row["text"].count("<") == 4
        assert 6 <= len(words(row)) <= 35


@pytest.mark.parametrize("split", ["train", "test"])
def test_labels_and_argument_orders_are_balanced(split):
    rows = first_of_each_sentence(split)
    counts = Counter(row["label"] for row in rows)
    e2_first = Counter(row["label"] for row in rows if re.search("<e2>.*<e1>", row["text"]))
    assert counts.keys() == LABELS
    for label, count in counts.items():
        assert count / len(rows) == pytest.approx(0.2 if label == "Other" else 0.8 / 6, abs=0.01)
        assert e2_first[label] / count == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize("split", ["train", "test"])
def test_half_of_the_relations_come_again_swapped_and_as_other(split):
    firsts = first_of_each_sentence(split)
    related = {row["text"] for row in firsts if row["label"] != "Other"}
    again = read(split)[len(firsts) :]
    assert len(again) / len(related) == pytest.approx(0.5, abs=0.05)
    for row in again:
        assert row["label"] == "Other"
        assert re.sub("([12])>", lambda tag: f"{3 - int(tag[1])}>", row["text"]) in related


def test_no_sentence_nearly_repeats_another():
    rows = first_of_each_sentence("train") + first_of_each_sentence("test")
    sentences = [set(words(row)) for row in rows]
    for index, first in enumerate(sentences):
        for second in sentences[:index]:
            assert len(first & second) < 0.7 * len(first | second), (first, second)
