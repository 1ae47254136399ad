import json
import os
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

import rel
from rel import UserError
from rel.encoders import load_encoder
from rel.weights.checkpoint import encoder_identity
from tests.tiny import save_bert

QUERY = "bert.encoder.layer.1.attention.self.query.weight"


@pytest.fixture
def folder(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "bert")


def rewrite(folder, change):
    tensors = {name: t.clone() for name, t in load_file(folder / "model.safetensors").items()}
    save_file(change(tensors), folder / "model.safetensors")


def assert_same_encoder(first, second):
    (ours, our_pieces), (theirs, their_pieces) = (
        load_encoder(str(p), True) for p in (first, second)
    )
    for name, tensor in ours.state_dict().items():
        assert name.startswith("summary.") or torch.equal(tensor, theirs.state_dict()[name])
    assert our_pieces.split([" The Storm"]) == their_pieces.split([" The Storm"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: {n: v for n, v in t.items() if n != QUERY}, "missing"),
        (lambda t: {n: v for n, v in t.items() if "1.attention.self.key" not in n}, "missing"),
        (lambda t: {n: v for n, v in t.items() if "token_type" not in n}, "missing"),
        (lambda t: {n.replace("bert.enc", "enc_"): v for n, v in t.items()}, "missing"),
        (lambda t: {n: v for n, v in t.items() if "position_emb" not in n}, "missing"),
        (lambda t: {n: v for n, v in t.items() if n != "bert.pooler.dense.bias"}, "missing"),
        (
            lambda t: t | {"bert.adapter.weight": torch.ones(2)},
            "unexpected tensors: adapter.weight",
        ),
        (lambda t: t | {"bert.pooler.dense.bias": torch.ones(2)}, "wrongly shaped"),
    ],
)
def test_weights_that_do_not_fill_the_model_are_refused(folder, change, message):
    rewrite(folder, change)
    with pytest.raises(UserError, match=message):
        load_encoder(str(folder))


def test_old_spellings_and_a_bare_word_list_load_alike(folder, tiny_bert):
    def old(name):
        return (
            name.removeprefix("bert.")
            .replace("Norm.weight", "Norm.gamma")
            .replace("Norm.bias", "Norm.beta")
        )

    rewrite(folder, lambda tensors: {old(name): tensor for name, tensor in tensors.items()})
    words = Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab()
    (folder / "vocab.txt").write_text("\n".join(sorted(words, key=words.get)), encoding="utf-8")
    (folder / "tokenizer.json").unlink()
    assert_same_encoder(folder, tiny_bert)


@pytest.mark.parametrize("source", ["tiny_bert", "tiny_xlnet"])
def test_convert_writes_a_folder_that_loads_alike_and_is_not_overwritten(
    source, request, command, tmp_path
):
    plm = request.getfixturevalue(source)
    assert command("convert", plm, out=tmp_path / "out")[0] == 0
    assert_same_encoder(tmp_path / "out", plm)
    other = request.getfixturevalue("tiny_xlnet" if source == "tiny_bert" else "tiny_bert")
    assert "other settings or data" in command("convert", other, out=tmp_path / "out")[2]


@pytest.mark.parametrize(
    ("kind", "head"),
    [
        ("BertForPreTraining", None),
        ("RobertaForMaskedLM", None),
        ("DistilBertModel", None),
        ("BertForTokenClassification", "classifier"),
        ("BertForQuestionAnswering", "qa_outputs"),
        ("DistilBertForSequenceClassification", "classifier, pre_classifier"),
    ],
)
def test_a_task_head_is_dropped_and_named(tmp_path, caplog, kind, head):
    save_bert(tmp_path, kind)
    caplog.set_level("INFO", "rel")
    load_encoder(str(tmp_path), pretraining=True)
    assert caplog.messages == ([f"{tmp_path}: its task head ({head}) is dropped."] if head else [])


def test_a_fine_tuned_xlnet_keeps_its_summary(tiny_xlnet, tmp_path):
    folder = shutil.copytree(tiny_xlnet, tmp_path / "xlnet")
    tuned = transformers.XLNetForSequenceClassification.from_pretrained(folder)
    tuned.save_pretrained(folder)
    encoder, _ = load_encoder(str(folder))
    assert torch.equal(encoder.summary.weight, tuned.sequence_summary.summary.weight)


@pytest.fixture
def shards(folder):
    model = transformers.BertForPreTraining.from_pretrained(folder)
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size="40KB")
    return sorted(folder.glob("model-*.safetensors"))


def test_shards_load_as_the_whole_and_each_counts(folder, shards, tiny_bert):
    assert len(shards) > 2
    assert_same_encoder(folder, tiny_bert)
    before = encoder_identity(str(folder))
    save_file({name: t + 1 for name, t in load_file(shards[-1]).items()}, shards[-1])
    assert encoder_identity(str(folder)) != before
    shards[1].unlink()
    with pytest.raises(UserError, match=f"has no {shards[1].name}"):
        load_encoder(str(folder))


@pytest.mark.parametrize("index", [[], {"weight_map": {}}, {"weight_map": {"a": "../model.bin"}}])
def test_a_damaged_index_is_named(folder, shards, index):
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(UserError, match="does not name the shards"):
        load_encoder(str(folder))


def test_pickled_code_is_not_run(folder, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (folder / "model.safetensors").unlink()
    torch.save({"weight": Payload()}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="no pickled code is run"):
        load_encoder(str(folder))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "setting",
    [{"model_type": "gpt2"}, {"hidden_act": "relu"}, {"position_embedding_type": "relative_key"}],
)
def test_another_network_is_refused(folder, setting):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | setting))
    with pytest.raises(UserError, match=rf"config\.json: .*{next(iter(setting.values()))}"):
        load_encoder(str(folder))


def test_a_missing_folder_names_the_choices():
    with pytest.raises(UserError, match=r"no such folder.*minilm"):
        load_encoder("/no/such/folder")


def test_a_run_folder_gives_its_trained_encoder(toy_run, toy_data, toy_settings, tmp_path):
    trained = rel.load(toy_run, precision="fp32").predictor.first.network.encoder
    torch.testing.assert_close(load_encoder(str(toy_run))[0].state_dict(), trained.state_dict())
    settings = toy_settings | {"plm": toy_run, "epochs": 1}
    assert rel.train(toy_data, out=tmp_path, **settings).result["official"] > 50
    with pytest.raises(UserError, match="holds no encoder"):
        load_encoder(str(Path(__file__).parents[1] / "stored" / "cnn-format-1"))
