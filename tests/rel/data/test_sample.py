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
    rows = read(split)
    counts = Counter(row["label"] for row in rows)
    e2_first = Counter(row["label"] for row in rows if re.search("<e2>.*<e1>", row["text"]))
    assert counts.keys() == LABELS
    for label, count in counts.items():
        assert count / len(rows) == pytest.approx(0.2 if label == "Other" else 0.8 / 6, abs=0.01)
        assert e2_first[label] / count == pytest.approx(1 / 3, abs=0.04)


def test_no_sentence_repeats_or_nearly_repeats_another():
    sentences = [set(words(row)) for row in read("train") + read("test")]
    for index, first in enumerate(sentences):
        for second in sentences[:index]:
            assert len(first & second) < 0.7 * len(first | second), (first, second)
