import json
import shutil
from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F

import rel
from rel import UserError
from rel.data.rows import parse_row
from rel.models.cnn import network
from rel.models.cnn.network import PathCnn
from rel.models.registry import run_settings
from rel.parsing.collapsing import collapse
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.paths import find_path
from tests.padded_cnn import PaddedCnn
from tests.tiny import NOUNS, toy_rows

EXAMPLES = [parse_row(row, "toy", "1") for row in toy_rows(10)]
LABELS = ["Other", "causes", "part of"]


@pytest.fixture
def settings(tiny_bert):
    return {
        "model": "cnn",
        "plm": tiny_bert,
        "parser": "given",
        "lr": 0.01,
        "epochs": 10,
        "precision": "fp32",
    }


@pytest.mark.parametrize("pooling", ["max", "avg"])
@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh", "softplus", "identity"])
def test_loss_and_gradients_equal_those_of_a_padded_convolution(settings, pooling, activation):
    torch.manual_seed(0)
    config = run_settings(
        data="toy", pooling=pooling, activation=activation, filters="1-3-12", **settings
    )
    ours = PathCnn.create(config, EXAMPLES[:4], LABELS).eval()
    for weight in ours.bias, *ours.filters:
        torch.nn.init.normal_(weight, std=0.1)
    inputs = [path[: 2 + 2 * number] for number, path in enumerate(ours.encode(EXAMPLES))]
    labels, reference = torch.arange(10) % 3, PaddedCnn(ours, inputs).eval()
    loss = ours.loss(list(zip(inputs, labels.tolist(), strict=True)))
    weights = torch.tensor([4 / 3, 4 / 6, 4 / 3])  # causes is twice as common as the others
    expected = F.cross_entropy(reference(*reference.pad(inputs)), labels, weights, reduction="sum")
    torch.testing.assert_close(loss, expected)
    (loss + expected).backward()
    torch.testing.assert_close(ours.trained.weight.grad, reference.trained.weight.grad)
    for weight, convolution in zip(ours.filters, reference.convolutions, strict=True):
        torch.testing.assert_close(
            weight.grad, convolution.weight.grad.permute(2, 0, 1).flatten(0, 1)
        )


@pytest.mark.parametrize("outputs", [slice(3), slice(None, None, -1)])
def test_max_pooling_survives_a_change_in_torchs_private_outputs(settings, monkeypatch, outputs):
    model = PathCnn.create(run_settings(data="toy", **settings), EXAMPLES, LABELS).eval()
    items = [(path, 1) for path in model.encode(EXAMPLES)]
    expected, real = model.loss(items), torch.embedding_bag
    changed = SimpleNamespace(
        **vars(torch) | {"embedding_bag": lambda *a, **k: real(*a, **k)[outputs]}
    )
    monkeypatch.setattr(network, "torch", changed)
    monkeypatch.setattr(network, "_bags_give_argmax", network._bags_give_argmax.__wrapped__)
    torch.testing.assert_close(model.loss(items), expected)


@pytest.mark.parametrize(
    "flags", [{}, {"channels": 1}, {"parser": "none"}, {"parser": "arc-standard"}]
)
def test_it_learns_and_is_restored(settings, toy_data, tmp_path, flags):
    model = rel.train(toy_data, out=tmp_path, **settings | flags, max_norm=1.5)
    assert model.evaluate(toy_data)["official"] == model.result["official"] > 55
    assert model.predictor.first.network.classifier.weight.norm(dim=1).max() <= 1.5001
    assert model.predictor.first.settings.collapse_entities == (
        flags.get("parser") == "arc-standard"
    )


def test_vectors_from_a_file_stay_static_and_travel_with_the_run(settings, toy_data, tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("".join(f"{word} {n} 1 -1\n" for n, word in enumerate([*NOUNS, "unseen"])))
    rel.train(toy_data, out=tmp_path / "run", embeddings=vectors, **settings)
    vectors.unlink()
    moved = rel.load(shutil.move(tmp_path / "run", tmp_path / "moved")).predictor.first.network
    row = toy_rows(1)[0]
    row["tokens"][1] = "Unseen"
    token = moved.encode([parse_row(row, "row", "1")])[0][0]
    (vector,) = moved.static[list(token.static)]
    assert token.trained == 0
    assert (vector / vector[1]).tolist() == pytest.approx([12, 1, -1])


def test_a_collapsed_entity_is_one_word_to_the_parser_and_whole_in_the_path():
    example = parse_row(
        "All <e2>sources of knowledge</e2> are treated as <e1>feature functions</e1>.", "row", "1"
    )
    words = [
        "All",
        "sources",
        "of",
        "knowledge",
        "are",
        "treated",
        "as",
        "feature",
        "functions",
        ".",
    ]
    assert collapse(example, words).words == [
        "All",
        "sources",
        "are",
        "treated",
        "as",
        "functions",
        ".",
    ]
    (parsed,) = TreeSource(
        TreeSettings(parser="arc-standard", scheme="sb", collapse_entities=True)
    ).attach([example])
    assert (
        find_path(parsed).labelled
        == "feature functions ← pobj ← as ← prep ← treated → nsubjpass → sources of knowledge"
    )
    nested = parse_row("<e1>steel <e2>pipe</e2></e1> joints", "row", "1")
    assert collapse(nested, ["steel", "pipe", "joints"]).words == ["steel", "pipe", "joints"]
    with pytest.raises(UserError, match="needs a parser"):
        TreeSource(TreeSettings(parser="given", collapse_entities=True))


@pytest.mark.parametrize("model", ["cnn", "rbert"])
def test_folds_answer_each_training_example_once(settings, toy_data, tmp_path, model):
    result = rel.train(
        toy_data, out=tmp_path, folds=3, **settings | {"model": model, "epochs": 2}
    ).result
    folds = [
        json.loads((tmp_path / "folds" / f"{number}.json").read_text()) for number in (1, 2, 3)
    ]
    assert sorted(a["id"] for fold in folds for a in fold["answers"]) == sorted(
        row["id"] for row in toy_rows(97)
    )
    assert result["cross_validation"]["mean"] == pytest.approx(
        sum(f["scores"]["official"] for f in folds) / 3
    )


def test_flags_of_the_other_model_are_refused():
    with pytest.raises(UserError, match="--filters does not apply"):
        run_settings(data="sample", filters="3")
    with pytest.raises(UserError, match="--markers does not apply"):
        run_settings(data="sample", model="cnn", markers="typed")
