import json
from collections import Counter
from pathlib import Path

import pytest

from rel.cli import main

FOLDER = Path(__file__).parents[3] / "rel" / "data" / "sample_documents"
TYPES = {
    "works_for": ("PERSON", "ORG"),
    "founded": ("PERSON", "ORG"),
    "lives_in": ("PERSON", "PLACE"),
    "based_in": ("ORG", "PLACE"),
    "owns": ("ORG", "ORG"),
}


def read(split):
    lines = (FOLDER / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def names(split):
    return {
        row["text"][entity["start"] : entity["end"]]
        for row in read(split)
        for entity in row["entities"]
        if entity["type"] != "PLACE"
    }


def test_the_set_loads_by_name(capsys):
    main(["inspect", "--data", "sample-documents", "--json"])
    found = json.loads(capsys.readouterr().out)
    for split in ("train", "test"):
        assert not found[split]["bad_rows"]
        assert set(found[split]["labels"]) == {*TYPES, "no_relation"}


@pytest.mark.parametrize(("split", "size", "least"), [("train", 340, 15), ("test", 80, 5)])
def test_every_label_comes_in_both_orders_with_its_types(split, size, least):
    rows = read(split)
    assert len(rows) == size
    counts = Counter()
    for row in rows:
        for relation in row["relations"]:
            e1, e2 = (row["entities"][relation[role]] for role in ("e1", "e2"))
            assert (e1["type"], e2["type"]) == TYPES[relation["label"]]
            counts[relation["label"], e1["start"] < e2["start"]] += 1
    assert len(counts) == 2 * len(TYPES)
    assert min(counts.values()) >= least


def test_the_names_in_test_and_in_the_texts_are_new():
    train = "\n".join(row["text"] for row in read("train"))
    assert not [name for name in names("test") if name in train]
    texts = [path.read_text(encoding="utf-8") for path in (FOLDER / "texts").glob("*.txt")]
    assert len(texts) == 3
    unwrapped = " ".join(" ".join(texts).split())
    assert not [name for name in names("train") | names("test") if name in unwrapped]
