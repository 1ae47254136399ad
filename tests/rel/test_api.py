"""The Python interface, and what it promises its callers."""

import json
import pickle
import random
import re

import numpy as np
import pytest
import torch

import rel
from tests.tiny import NOUNS, toy_rows, write_rows


def draws():
    return random.random(), np.random.random(), torch.rand(1).item()


def seed():
    random.seed(5), np.random.seed(5), torch.manual_seed(5)


def test_rows_in_memory_train_as_their_files_do(toy_run, toy_settings, tmp_path):
    splits = {"train": iter(toy_rows(97)), "test": toy_rows(31, seed=1)}
    model = rel.train(splits, out=tmp_path, **toy_settings | {"epochs": np.int64(8)})
    weights = "weights.safetensors"
    assert (tmp_path / weights).read_bytes() == (toy_run / weights).read_bytes()
    rows = toy_rows(31, seed=1)
    assert model.evaluate(rows)["official"] == model.result["official"]
    assert rel.score(rows, model.predict(rows))["official"] == model.result["official"]


def test_the_callers_generators_are_left_as_they_were(toy_data, toy_settings, tmp_path):
    seed()
    expected = draws()
    seed()
    rel.train(toy_data, out=tmp_path, **toy_settings | {"epochs": 1, "parser": "arc-standard"})
    model = rel.load(tmp_path)
    (
        model.predict(toy_rows(2)),
        model.evaluate(toy_data),
        rel.picture(toy_rows(1)[0], "arc-standard"),
    )
    assert draws() == expected


def test_a_model_pickles_by_reference(toy_run, monkeypatch, tmp_path):
    monkeypatch.chdir(toy_run.parent)
    model = rel.load(toy_run.name)
    expected = model.predict(toy_rows(3))
    monkeypatch.chdir(tmp_path)
    shipped = pickle.dumps(model.predict)
    assert len(shipped) < 1000
    assert pickle.loads(shipped)(toy_rows(3)) == expected


def test_training_on_everything_has_no_test_score(toy_settings, command, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", toy_rows(30))
    status, out, err = command(data=data, test_fraction=0, out=tmp_path / "run", **toy_settings)
    result = rel.load(tmp_path / "run").result
    assert (status, result["official"], result["examples"]["train"]) == (0, None, 30)
    assert "no test score" in out and "no test score" in err
    assert "no test split" in command("report", tmp_path / "run")[2]


def test_seen_test_sentences_are_counted_wherever_a_score_is_shown(toy_settings, command, tmp_path):
    train = toy_rows(60)
    seen = {tuple(row["tokens"]) for row in train}
    new = [row for row in toy_rows(30, seed=3) if tuple(row["tokens"]) not in seen][:6]
    new[0]["label"] = "part of" if new[0]["label"] == "causes" else "causes"
    twins = [
        row | {"id": f"twin-{n}", "tokens": ["THE,", *row["tokens"][1:]]}
        for n, row in enumerate(train[:9])
    ]
    write_rows(tmp_path / "data/train.jsonl", train)
    write_rows(tmp_path / "data/test.jsonl", new + twins)
    run, data, page = tmp_path / "run", tmp_path / "data", tmp_path / "page.html"
    trained = command(data=data, out=run, **toy_settings)[1]
    model = rel.load(run)
    unseen = model.evaluate(new)["official"]
    assert model.result["overlap"] == {"sentences": 15, "seen": 9, "official_unseen": unseen}
    assert unseen != model.result["official"]
    evaluated, report = command("evaluate", run, data=data, html=page)[1], command("report", run)[1]
    for text in trained, evaluated, page.read_text(), report:
        assert "9 of the 15 test sentences were seen" in text and f"{unseen:.2f}" in text


def test_a_model_that_finds_nothing_gets_advice(toy_settings, command, tmp_path):
    rows = [row | {"label": "Other" if n % 20 else "rare"} for n, row in enumerate(toy_rows(200))]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    assert (
        "--negative-ratio"
        in command(data=data, out=tmp_path / "run", **toy_settings | {"epochs": 1})[1]
    )


def test_the_metric_is_chosen_named_and_remembered(toy_data, toy_settings, command, tmp_path):
    out = command(data=toy_data, metric="macro", out=tmp_path, **toy_settings | {"epochs": 1})[1]
    assert out.startswith("Macro-F1")
    model = rel.load(tmp_path)
    assert model.evaluate(toy_data)["official"] == model.result["macro"]["f1"]
    assert model.evaluate(toy_data, metric="micro")["official"] == model.result["micro"]["f1"]


def documents(count, seed):
    """Two sentences of typed entities, with gold that is symmetric, directed and unreachable."""
    rng = random.Random(seed)
    for number in range(count):
        a, b, c, d, e = rng.sample(NOUNS, 5)
        text = f"The {a} causes {b} in {c}-like ways {seed}. The {d} and {e} {seed}."
        entities = [
            {"start": m.start(), "end": m.end(), "type": "PLACE" if m[0] == c else "THING"}
            for m in re.finditer(rf"\b({a}|{b}|{c}|{d}|{e})\b", text)
        ]
        gold = [(0, 1, "causes"), (*rng.sample([3, 4], 2), "with")]
        gold += [(0, rng.choice([3, 4]), "causes")] * (number % 3 == 0)
        relations = [{"e1": i, "e2": j, "label": label} for i, j, label in gold]
        yield {"id": f"d{number}", "text": text, "entities": entities, "relations": relations}


@pytest.fixture(scope="module")
def document_model(tmp_path_factory, toy_settings):
    settings = toy_settings | {"parser": "arc-standard", "symmetric": ["with"]}
    return rel.train(documents(60, 0), out=tmp_path_factory.mktemp("documents"), **settings)


@pytest.mark.parametrize("seed", range(1, 4))
def test_training_scoring_and_prediction_read_the_same_pairs(document_model, monkeypatch, seed):
    from rel.models.registry import run_settings
    from rel.training.classifier.prepared import PreparedRun

    rows, read = list(documents(9, seed)), []
    rows[0]["relations"].append({"e1": 2, "e2": 0, "label": "causes"})  # types that held nothing
    network = document_model.predictor.first.network
    encode = network.encode
    monkeypatch.setattr(
        network, "encode", lambda examples: read.append(examples) or encode(examples)
    )
    scores, found = document_model.evaluate(rows), document_model.predict(rows)
    settings = run_settings(
        data="rows", parser="arc-standard", plm=document_model.predictor.first.settings.plm
    )
    test = PreparedRun.prepare(settings, {"train": documents(9, 0), "test": rows}).dataset.test
    scored, predicted, trained = (
        [(x.id, x.text, x.e1, x.e2, x.tree) for x in examples if not x.skipped]
        for examples in (*read, test)
    )
    assert scored == predicted == trained and len(scored) == 9 * 4

    def relation(row, i, j, label):
        return row, *(sorted((i, j)) if label == "with" else (i, j)), label

    gold = {relation(row["id"], *r.values()) for row in rows for r in row["relations"]}
    given = [
        relation(p["id"].split(":")[0], *map(int, p["id"].split(":")[1].split("-")), p["label"])
        for p in found
    ]
    assert len(given) == len(set(given))  # a symmetric pair comes back once
    assert scores["official"] == pytest.approx(
        200 * len(gold & set(given)) / (len(gold) + len(given))
    )
    assert 50 < scores["micro"]["r"] < 100


def test_all_pairs_shows_the_skipped_ones_with_their_reason(document_model, caplog):
    found = rel.load(document_model.folder).predict(documents(1, 1), all_pairs=True)
    skipped = [p for p in found if "PLACE" in (p["e1"]["type"], p["e2"]["type"])]
    assert len(skipped) == 4 and "'PLACE' held no relation in training" in caplog.text
    assert all(p["probability"] is None and "types" in p["note"] for p in skipped)


def test_a_model_with_no_negative_class_gives_all_pairs_only_if_asked(
    toy_data, toy_settings, tmp_path
):
    settings = toy_settings | {"epochs": 1, "parser": "none", "no_negative": True}
    model = rel.train(toy_data, out=tmp_path, **settings)
    with pytest.raises(rel.UserError, match=r"no negative class.*--all-pairs"):
        model.predict(documents(1, 0))
    assert len(model.predict(documents(1, 0), all_pairs=True)) == 8
    assert model.evaluate(toy_data)["negative"] is None


def test_bad_rows_are_counted_or_answered_in_their_place(toy_run, command, tmp_path):
    good = toy_rows(3)
    bad = [
        {"id": "x", "text": "<e1>open", "label": "causes"},
        {"id": "y", "text": "<e1>No</e1> <e2>heads</e2>"},
    ]
    data = write_rows(tmp_path / "in.jsonl", [good[0], bad[0], good[1], bad[1], good[2], bad[0]])
    status, out, err = command("predict", toy_run, data)
    assert (status, len(out.splitlines())) == (2, 1) and "in.jsonl:2" in err and "in.jsonl:6" in err
    status, out, err = command("predict", toy_run, data, "--skip-bad-rows")
    found = list(map(json.loads, out.splitlines()))
    assert [row["id"] for row in found] == ["row-0", "x", "row-1", "y", "row-2", "x"]
    assert [sorted(row) for row in found[1::2]] == [["error", "id"]] * 3
    assert status == 0 and "Skipped 3 bad row(s)" in err
    assert "in.jsonl:4" in command("predict", toy_run, data, "--skip-bad-rows", format="csv")[1]
    scores = rel.load(toy_run).evaluate([*toy_rows(2, seed=9), bad[0]], skip_bad_rows=True)
    assert (scores["bad_rows"], scores["micro"]["p"], round(scores["micro"]["r"])) == (1, 100, 67)


def test_heads_without_labels_serve_a_model_of_a_converted_scheme(toy_data, toy_settings, tmp_path):
    rel.train(
        toy_data,
        out=tmp_path,
        **toy_settings | {"epochs": 1, "parser": "arc-standard", "scheme": "sb"},
    )
    (found,) = rel.load(tmp_path, parser="given").predict(toy_rows(1)[0] | {"deprels": None})
    assert found["path"].split()[1] in ("causes", "brings")


def test_inspect_shows_what_would_be_loaded(command, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", [*documents(30, 0), {"text": "<e1>"}])
    assert command("inspect", data=data)[0] == 2
    facts = json.loads(
        command("inspect", "--json", "--skip-bad-rows", data=data, test_fraction=0)[1]
    )
    train = facts["train"]
    assert (train["examples"], train["bad_rows"], facts["test"]["examples"]) == (120, 1, 0)
    assert train["labels"] == {"no_relation": 60, "causes": 30, "with": 30}
    assert [*train["skipped_relations"].values(), *train["left_out_pairs"].values()] == [10, 120]
    text = command("inspect", "--skip-bad-rows", data=data)[1]
    for part in "held out by document", "different sentences", "THING", "</e1> causes <e2>":
        assert part in text
    write_rows(data, toy_rows(1))
    assert "Training would stop" in command("inspect", data=data)[1]
