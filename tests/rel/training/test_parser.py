import shutil

import pytest
import torch

import rel
from rel.parsers.folder import read_card, read_weights
from rel.parsers.tree import MAX_WORDS
from rel.parsing.parser_folder import copy_parser
from rel.training.parser import chart as chart_training
from rel.training.parser import run as parser_run
from rel.training.parser.run import learn_parser
from rel.training.parser.settings import ParserSettings
from rel.weights.errors import UserError
from tests.parsers.chart.test_parser import VARIANTS
from tests.parsers.chart.toy import TREES
from tests.rel.parsing.toy_parser_files import opened, write_bert, write_treebank
from tests.tiny import toy_rows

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
        return learn_parser(ParserSettings.given(out=out, precision="fp32", **defaults | given))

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
    expected = opened("pair/hpsg").parse(SENTENCES)
    shutil.move("pair", "moved")
    assert opened("moved/hpsg").parse(SENTENCES) == expected
    shutil.rmtree("moved/lal")
    with pytest.raises(UserError, match="shares the encoder of"):
        opened("moved/hpsg")


def test_a_local_encoder_and_tagger_travel_with_the_parser_and_its_runs(
    train, tmp_path, toy_data, toy_settings
):
    train("tagger", parser="arc-standard")
    train(plm="bert", tagger="tagger")
    train("second", parser="hpsg", start_from="parser", share_encoder=True)
    assert read_weights(tmp_path / "parser")["input_tags.weight"].shape[0] > 3
    assert str(tmp_path) not in (tmp_path / "parser/parser.json").read_text()
    expected = {}
    for name in "parser", "second":
        model = rel.train(
            toy_data, out=f"{name}-run", **toy_settings | {"parser": name, "epochs": 1}
        )
        expected[name] = model.predict(toy_rows(5))
    for folder in "tagger", "bert", "parser", "second":
        shutil.rmtree(folder)
    for name, found in expected.items():
        assert (
            rel.load(shutil.move(f"{name}-run", f"{name}-moved"), precision="fp32").predict(
                toy_rows(5)
            )
            == found
        )


def test_a_card_with_absolute_paths_is_copied_with_what_they_name(train, tmp_path):
    train("tagger", parser="arc-standard")
    train(plm="bert", tagger="tagger")
    card, expected = tmp_path / "parser/parser.json", opened("parser").parse(SENTENCES)
    for copy, original in ("plm", "bert"), ("tagger", "tagger"):  # as format 1 has it
        card.write_text(card.read_text().replace(f"./{copy}", (tmp_path / original).as_posix()))
        shutil.rmtree(f"parser/{copy}")
    copy_parser(tmp_path / "parser", tmp_path / "copy")
    for folder in "tagger", "bert":
        shutil.rmtree(folder)
    assert opened("copy").parse(SENTENCES) == expected


@pytest.mark.parametrize("killed_in", ["write_folder", "open_parser"])
def test_a_killed_run_goes_on_even_with_more_accumulation(train, monkeypatch, caplog, killed_in):
    def kill(*_):
        raise KeyboardInterrupt

    caplog.set_level("INFO", "rel")
    settings = {"parser": "arc-standard", "test": "toy.conllu"}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(parser_run, killed_in, kill)
        train(**settings)
    caplog.clear()
    result = train(accumulation=2, **settings)
    assert "epoch 1," not in caplog.text
    assert len(result["curve"]) == 2 and "las" in result["test"]["toy.conllu"]


def test_a_loaded_parser_takes_empty_sentences_and_refuses_bad_ones(train):
    train(plm="bert", dev=())
    parser = opened("parser")
    assert [len(tree.heads) for tree in parser.parse([[], ["a", ""], []])] == [0, 2, 0]
    assert parser.parse([]) == []
    with pytest.raises(UserError, match="sentence 1 is a string"):
        parser.parse(["a sentence"])
    with pytest.raises(UserError, match="sentence 1 is over the limit"):
        parser.parse([["a"] * (MAX_WORDS + 1)])
    with pytest.raises(UserError, match="other settings"):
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
