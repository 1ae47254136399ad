import json
import os
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from rel import UserError
from rel.encoders import load_encoder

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
    assert "already there" in command("convert", plm, out=tmp_path / "out")[2]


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
