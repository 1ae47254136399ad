import shutil

import numpy as np
import pytest
import torch

import rel
from tests.tiny import toy_rows

MODELS = [{}, {"path": "pruned"}, {"model": "cnn", "feature_maps": 4}]


@pytest.mark.parametrize("flags", MODELS, ids=str)
def test_the_vectors_give_the_logits_and_these_the_prediction(toy_settings, tmp_path, flags):
    model = rel.train(toy_rows(15), out=tmp_path, **toy_settings | {"epochs": 1} | flags)
    rows = toy_rows(9, seed=1)
    vectors, logits, labels = model.encode(rows)
    last = model.predictor.first.network.classifier
    assert labels == model.labels and (vectors.dtype, logits.dtype) == (np.float32, np.float32)
    # The pruned path's layer has, for each label, a logit for both orders and then one for each.
    blocks = last(torch.from_numpy(vectors)).detach().unflatten(1, (len(labels), -1)).unbind(2)
    assert logits == pytest.approx(sum(blocks[:2]).numpy(), abs=1e-5)
    for row, vector, scores in zip(rows, vectors, logits, strict=True):
        assert model.encode(row).vectors[0] == pytest.approx(vector, abs=1e-4)
        chances = model.predict(row, probabilities=True)[0]["probabilities"]
        assert labels[scores.argmax()] == max(chances, key=chances.get)
    assert model.encode([]).vectors.shape == (0, vectors.shape[1])


def test_a_label_s_direction_follows_the_row_s_own_entities(toy_settings, tmp_path):
    rows = toy_rows(10)
    rows = [row | {"label": ["Other", "owns(e1,e2)"][n % 2]} for n, row in enumerate(rows)]
    model = rel.train(rows, out=tmp_path, **toy_settings | {"epochs": 1})
    found = model.encode([rows[0], rows[0] | {"e1": rows[0]["e2"], "e2": rows[0]["e1"]}])
    assert found.labels == ["Other", "owns(e1,e2)", "owns(e2,e1)"]
    assert found.logits[1] == pytest.approx(found.logits[0, [0, 2, 1]], abs=1e-5)
    assert np.isfinite(found.logits[0]).tolist() == [True, True, False]


def test_a_row_that_is_not_one_pair_and_an_ensemble_are_refused(toy_run, tmp_path):
    with pytest.raises(rel.UserError, match="marks e1 and e2"):
        rel.load(toy_run).encode(["No entity is marked."])
    with pytest.raises(rel.UserError, match="row 2"):
        rel.load(toy_run).encode([*toy_rows(1), "<e1>Only</e1> one."])
    with pytest.raises(rel.UserError, match="a single run"):
        rel.load([toy_run, shutil.copytree(toy_run, tmp_path / "copy")]).encode(toy_rows(1))
