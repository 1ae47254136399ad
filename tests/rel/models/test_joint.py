import random
import re

import pytest

import rel
from rel.data.datasets import build_dataset
from rel.data.sources import find_source
from rel.example import Entity
from rel.models.joint.spans import chosen, nests
from rel.models.registry import run_settings
from rel.training.classifier.learner import fold_datasets

EVENTS, THINGS = (
    ["storm", "flood", "smoke", "rain"],
    ["pump", "valve", "wheel", "river tank", "stove"],
)


def rows(count, seed):
    rng = random.Random(seed)
    for number in range(count):
        (a, b), (c, d) = rng.sample(EVENTS, 2), rng.sample(THINGS, 2)
        text, gold = [
            (f"The {a} causes {b} by the {c}", [(0, 1, "causes")]),
            (f"A {c} sits in the {d}", [(0, 1, "in")]),
            (f"Not one {a} or {b}", []),
            ("It is in there", []),
        ][number % 4]
        text += f" {seed}{number}."
        entities = [
            {"start": m.start(), "end": m.end(), "type": "EVENT" if m[0] in EVENTS else "THING"}
            for m in re.finditer("|".join(EVENTS + THINGS), text)
        ]
        relations = [{"e1": i, "e2": j, "label": label} for i, j, label in gold]
        yield {"id": str(number), "text": text, "entities": entities, "relations": relations}


@pytest.fixture(scope="module")
def model(tmp_path_factory, toy_settings):
    settings = toy_settings | {
        "model": "joint",
        "parser": "arc-standard",
        "epochs": 12,
        "dev_fraction": 0.1,
    }
    return rel.train(rows(160, 0), out=tmp_path_factory.mktemp("joint"), **settings)


def test_it_goes_from_raw_text_to_typed_triples(model):
    result = model.result
    assert result["official"] == result["strict"]["f1"] > 80 and result["entities"]["f1"] > 90
    text = (
        "It is in there. The storm causes\nflood by the pump 7. A valve sits in the river tank 8."
    )
    found = [
        (r["e1"]["text"], r["label"], r["e2"]["text"], r["e2"]["type"]) for r in model.extract(text)
    ]
    assert found == [("storm", "causes", "flood", "EVENT"), ("valve", "in", "river tank", "THING")]
    assert (
        model.predict("The <e1>rain</e1> causes <e2>smoke</e2> by the stove 9.")[0]["path"]
        == "rain causes smoke"
    )
    assert model.extract("\u200b") == []  # it has no piece
    long = "It is in there " * 200 + "A valve sits in the pump 8."  # over the encoder's limit
    ends = [relation[name] for relation in model.extract(long) for name in ("e1", "e2")]
    assert ends and all(long[end["start"] : end["end"]] == end["text"] for end in ends)


def test_scores_are_those_of_the_sets_that_extract_gives(model, command):
    test = list(rows(24, 5))
    test[0]["entities"][0]["type"] = "THING"  # right by boundaries alone
    test[1]["entities"][0] |= {"start": test[1]["entities"][0]["start"] + 1}
    test[1]["entities"][0]["text"] = test[1]["text"][
        test[1]["entities"][0]["start"] : test[1]["entities"][0]["end"]
    ]
    scores, found = model.evaluate(test), model.extract([row["text"] for row in test])
    for name, keys in ("boundaries", ("start", "end")), ("strict", ("start", "end", "type")):
        given = {
            (int(r["document"]) - 1, r["label"], *(r[e][k] for e in ("e1", "e2") for k in keys))
            for r in found
        }
        gold = {
            (n, r["label"], *(row["entities"][r[e]][k] for e in ("e1", "e2") for k in keys))
            for n, row in enumerate(test)
            for r in row["relations"]
        }
        hits = 100 * len(gold & given)
        assert (scores[name]["p"], scores[name]["r"]) == pytest.approx(
            (hits / len(given), hits / 12)
        )
    assert scores["strict"]["r"] < scores["boundaries"]["r"] < 100
    assert model.evaluate(test, threshold=1)["official"] == 0


def test_sentences_follow_their_pairs_and_those_without_any_are_shared_out():
    settings = run_settings(data="rows", model="joint", folds=4)
    dataset = build_dataset(find_source(rows(200, 0)), settings)
    folds = fold_datasets(dataset, settings)
    for split in dataset, *folds:
        train, test = ({s.text for s in split.sentences[name]} for name in ("train", "test"))
        assert {x.text for x in split.train} < train and {x.text for x in split.test} < test
        assert not train & test
    assert sum(map(len, dataset.sentences.values())) == 200
    assert sum(len(fold.sentences["test"]) for fold in folds) == len(dataset.sentences["train"])


def test_entities_nest_only_if_trainings_do_and_never_cross():
    whole, inner, crossing, apart = Entity(0, 9), Entity(4, 9), Entity(6, 12), Entity(9, 11)
    assert nests([apart, inner, whole]) and not nests([whole, apart])
    assert chosen([whole, inner, crossing, apart], nested=False) == [whole, apart]
    assert chosen([whole, inner, crossing, apart], nested=True) == [whole, inner, apart]


def test_rows_of_one_pair_cannot_teach_entities(toy_data, toy_settings):
    with pytest.raises(rel.UserError, match="needs rows that list all their `entities`"):
        rel.train(toy_data, model="joint", **toy_settings)


def test_it_encodes_a_marked_pair(model):
    _, logits, labels = model.encode("The <e1>storm</e1> causes <e2>rain</e2> by the pump.")
    assert labels[logits[0].argmax()] == "causes"
