import shutil

import pytest

import rel
from tests.rel.models.test_joint import rows as documents
from tests.tiny import toy_rows

STILL = {"lr": 1e-12, "epochs": 1}  # so that the weights stay as they were


@pytest.mark.parametrize("path", ["words", "pruned"])
def test_a_run_goes_on_with_all_that_it_knew_and_learns_a_new_label(path, toy_settings, tmp_path):
    rows = toy_rows(300)
    known = [row for row in rows[:150] if row["label"] != "causes"]
    first = rel.train(known, out=tmp_path / "a", path=path, **toy_settings)
    same = rel.train(rows, start_from=first.folder, out=tmp_path / "b", **STILL)
    before, after = (model.predict(known, probabilities=True) for model in (first, same))
    for old, new in zip(before, after, strict=True):
        assert max(first.labels, key=new["probabilities"].get) == old["label"]
    assert same.result["overlap"]["seen"] > 0

    loop = {name: toy_settings[name] for name in ("lr", "epochs")}
    grown = rel.train(rows[150:], start_from=first.folder, out=tmp_path / "c", **loop)
    shutil.rmtree(first.folder)
    assert "causes" in grown.labels and rel.load(grown.folder).evaluate(rows)["official"] > 90


def test_a_joint_model_keeps_its_types_and_gains_new_ones(toy_settings, tmp_path):
    settings = toy_settings | {"model": "joint", "parser": "none", "epochs": 12}
    first = rel.train(documents(160, 0), out=tmp_path / "a", **settings)
    more = list(documents(24, 1))
    more[0]["entities"][0]["type"] = "AAA"
    grown = rel.train(more, start_from=first.folder, out=tmp_path / "b", test_fraction=0, **STILL)
    text = "The storm causes flood by the pump 7."
    found = [[(r["e1"], r["label"], r["e2"]) for r in m.extract(text)] for m in (first, grown)]
    assert found[0] == found[1] != []


@pytest.mark.parametrize(
    "flag", [{"path": "pooled"}, {"parser": "none"}, {"plm": "minilm"}, {"negative": "causes"}]
)
def test_what_the_weights_depend_on_cannot_change(toy_run, flag):
    with pytest.raises(rel.UserError, match=f"--{min(flag)} is decided by --start-from"):
        rel.train(toy_rows(20), start_from=toy_run, **flag)


def test_new_rows_need_not_hold_the_symmetric_label(toy_settings, tmp_path):
    rows, quick = toy_rows(60), toy_settings | STILL
    first = rel.train(rows, symmetric="causes", out=tmp_path / "a", **quick)
    others = [row for row in rows if row["label"] != "causes"]
    grown = rel.train(others, start_from=first.folder, out=tmp_path / "b", **STILL)
    assert grown.predictor.labels.symmetric == ["causes"] and "causes" in grown.labels
