import shutil

import pytest
import torch

from rel.parsers.folder import read_card, read_weights
from rel.parsers.tree import MAX_WORDS
from rel.parsing.loading import load_parser
from rel.training.parser import chart as chart_training
from rel.training.parser.run import train_parser
from rel.training.parser.settings import ParserConfig
from rel.weights.errors import UserError
from tests.parsers.chart.test_parser import VARIANTS
from tests.parsers.chart.toy import TREES
from tests.rel.parsing.toy_parser_files import write_bert, write_treebank

SENTENCES = [tree.words for tree in TREES]


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Trains in a working directory that holds `bert`, `toy.conllu` and `plain.conllu`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        chart_training, "SIZES", {(k, "small"): VARIANTS[k] for k in ("lal", "hpsg")}
    )
    write_bert(tmp_path / "bert")
    write_treebank(tmp_path / "toy.conllu")
    write_treebank(tmp_path / "plain.conllu", brackets=False)
    (tmp_path / "glove.txt").write_text("wind 1 2\nunseen 3 4\n")

    def run(out="parser", **given):
        defaults = {"train": "toy.conllu", "dev": "toy.conllu", "epochs": 2, "lr": 5e-3}
        return train_parser(ParserConfig(out=out, precision="fp32", **defaults | given))

    return run


@pytest.mark.parametrize(
    "settings",
    [
        {"plm": "bert", "span_weight": 0.5},
        {"plm": "bert", "span_weight": 0.5, "parser": "hpsg", "rank": 0, "frozen_layers": 1},
        {"plm": "bert", "division": True},
        {"plm": "none", "vectors": "glove.txt", "layers": 1, "train": "plain.conllu"},
        {"parser": "arc-standard"},
    ],
    ids=str,
)
def test_the_saved_parser_scores_what_training_chose(train, settings):
    result = train(epochs=4, test="toy.conllu", **settings)
    chosen = max(result["curve"], key=lambda point: point["score"])
    scores = result["test"]["toy.conllu"]
    assert result["curve"][-1]["loss"] < result["curve"][0]["loss"]
    assert scores == {name: chosen[name] for name in scores}
    assert ("bracket_f1" in scores) == (settings.get("plm") == "bert")
    assert result["scheme"] == "ud" and result["parser"].endswith("(own weights)")


def test_only_changes_to_the_upper_layers_are_stored(train, tmp_path):
    train(plm="bert", encoder_layers=2, frozen_layers=1, rank=2, half=True)
    stored = [name for name in read_weights(tmp_path / "parser") if name.startswith("words.")]
    assert len(stored) == 8 and all(name.startswith("words.encoder.layers.1.") for name in stored)
    assert read_card(tmp_path / "parser").settings["chart"]["span_weight"] > 0


def test_a_shared_encoder_is_stored_once_and_moves_with_its_owner(train, tmp_path):
    train("pair/lal", plm="bert")
    train("pair/hpsg", parser="hpsg", start_from="pair/lal", share_encoder=True, lr=1e-9)
    lal, hpsg = (read_weights(tmp_path / "pair" / name) for name in ("lal", "hpsg"))
    assert not any(name.startswith("words.") for name in hpsg)
    for name in ("project.weight", "positions", "layers.1.expand.content.weight"):
        torch.testing.assert_close(hpsg[name], lal[name])
    expected = load_parser("pair/hpsg").parse(SENTENCES)
    shutil.move("pair", "moved")
    assert load_parser("moved/hpsg").parse(SENTENCES) == expected
    shutil.rmtree("moved/lal")
    with pytest.raises(UserError, match="shares the encoder of"):
        load_parser("moved/hpsg")


def test_a_tagger_feeds_the_parser_and_is_part_of_its_identity(train, tmp_path):
    train("tagger", parser="arc-standard")
    train(plm="none", layers=1, tagger="tagger")
    assert read_weights(tmp_path / "parser")["input_tags.weight"].shape[0] > 3
    before = load_parser("parser").identity
    shutil.rmtree("tagger")
    train("tagger", parser="arc-standard", seed=1)
    assert load_parser("parser").identity != before


def test_a_loaded_parser_takes_empty_sentences_and_refuses_bad_ones(train):
    train(plm="bert", dev=())
    parser = load_parser("parser")
    assert [len(tree.heads) for tree in parser.parse([[], ["a", ""], []])] == [0, 2, 0]
    assert parser.parse([]) == []
    with pytest.raises(UserError, match="sentence 1 is a string"):
        parser.parse(["a sentence"])
    with pytest.raises(UserError, match="sentence 1 is over the limit"):
        parser.parse([["a"] * (MAX_WORDS + 1)])
    with pytest.raises(UserError, match="a parser is already there"):
        train(plm="bert")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": ()}, "at least one"),
        ({"train": "absent.conllu"}, "absent.conllu"),
        ({"parser": "arc-standard", "rank": 4}, "--rank applies to hpsg and lal only"),
        ({"vectors": "glove.txt"}, "--vectors needs --plm none"),
        ({"share_encoder": True}, "needs --start-from"),
        ({"start_from": "nowhere"}, "nowhere: no such parser"),
        ({"plm": "bert", "encoder_layers": 4}, "has 3"),
        ({"division": True, "train": "plain.conllu"}, "--division needs a .trees file"),
    ],
)
def test_a_mistake_is_named(train, settings, message):
    with pytest.raises(UserError, match=message):
        train(**settings)
