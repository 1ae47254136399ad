import json

import pytest
import torch

import rel
from rel.encoders import load_encoder
from rel.training.pretraining.objectives import LanguageModel
from tests.tiny import sample_texts, save_xlnet


@pytest.mark.parametrize("source", ["tiny_bert", "tiny_modernbert", "tiny_xlnet"])
def test_the_held_out_loss_falls_and_the_output_is_an_encoder(
    request, source, command, tmp_path, toy_data, toy_settings
):
    (text := tmp_path / "text.txt").write_text("\n".join(sample_texts()), encoding="utf-8")
    flags = {
        "plm": request.getfixturevalue(source),
        "out": tmp_path / "plm",
        "lr": 1e-2,
        "epochs": 2,
    }
    result = json.loads(command("pretrain", text, **flags)[1])
    assert result["held_out_loss_after"] < result["held_out_loss_before"] - 0.4
    assert "already there" in command("pretrain", text, **flags)[2]
    nearly_random = {"plm": tmp_path / "plm", "frozen_layers": 0, "layer_decay": 1}
    model = rel.train(toy_data, out=tmp_path / "run", **toy_settings | nearly_random)
    assert model.result["official"] > 80


def test_bert_masks_its_share_of_the_text_and_no_special_piece(tiny_bert):
    encoder, subwords = load_encoder(tiny_bert, pretraining=True)
    seen = []
    encoder.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    torch.manual_seed(0)
    LanguageModel(encoder, subwords).loss([[100] * 100] * 40)
    packed, targets = seen
    assert len(set(targets.tolist())) == 600
    assert set(packed.positions[targets].tolist()) <= set(range(1, 101))
    assert (packed.ids[targets] == subwords.mask).float().mean() == pytest.approx(0.8, abs=0.05)
    assert (packed.ids[targets] == 100).float().mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.slow
def test_a_small_xlnet_learns_real_text_and_then_the_sample(data_dir, command, tmp_path):
    lines = (data_dir / "treebanks/ewt/train.conllu").read_text(encoding="utf-8").splitlines()
    (text := tmp_path / "text.txt").write_text(
        "\n".join(x[9:] for x in lines if x.startswith("# text = ")), encoding="utf-8"
    )
    save_xlnet(tmp_path / "random", d_model=64, d_inner=256)
    result = json.loads(
        command("pretrain", text, plm=tmp_path / "random", out=tmp_path / "plm", lr=3e-3, epochs=2)[
            1
        ]
    )
    assert result["held_out_loss_after"] < result["held_out_loss_before"] - 1.5
    model = rel.train(
        "sample",
        plm=tmp_path / "plm",
        parser="arc-standard",
        lr=2e-3,
        epochs=15,
        frozen_layers=0,
        layer_decay=1,
        out=tmp_path / "run",
    )
    print(result["held_out_loss_before"], result["held_out_loss_after"], model.result["accuracy"])
    assert model.result["accuracy"] > 35  # the commonest label has 19
