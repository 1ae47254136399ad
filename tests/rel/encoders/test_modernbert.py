"""What ModernBERT adds to the checks of BERT's relatives in test_bert.py."""

import json
from dataclasses import replace

import pytest
import torch

from rel import UserError
from rel.encoders import load_encoder, pack
from rel.weights.architecture import read_architecture
from tests.tiny import save_modernbert


@pytest.mark.parametrize("kept", [[0, 2, 3], [0, 1, 4, 5, 9, 20, 23, 29]])
def test_pruned_pieces_keep_their_distances(tmp_path, kept):
    """Few pieces that lie far apart are still outside each other's window."""
    reference = save_modernbert(tmp_path, scale=0.3).base_model
    encoder, _ = load_encoder(str(tmp_path))
    ids, places = torch.arange(50, 51 + kept[-1]), torch.tensor(kept)
    mask = torch.zeros_like(ids).index_fill(0, places, 1)
    expected = reference(ids[None], attention_mask=mask[None]).last_hidden_state[0, kept]
    packed = replace(pack([ids[kept].tolist()]), positions=places, reach=len(ids))
    lower = encoder.run(encoder.embed(packed), packed, slice(1))
    found = encoder.run(lower, packed, slice(1, None))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_the_final_norm_learns_with_the_top_layer(tiny_modernbert):
    encoder, _ = load_encoder(tiny_modernbert)
    encoder.freeze_lowest(len(encoder.layers))
    assert encoder.final_norm.weight.requires_grad and not encoder.norm.weight.requires_grad


def test_both_spellings_of_its_config(tmp_path):
    save_modernbert(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    older = config | {"layer_types": None, "rope_parameters": None, "global_attn_every_n_layers": 2}
    assert read_architecture(older) == read_architecture(config)
    assert read_architecture(older | {"local_rope_theta": 5.0}).local_base == 5
    for unknown in {"layer_types": ["sliding_attention"] * 3}, {"rope_scaling": {"factor": 2}}:
        with pytest.raises(UserError, match="implemented"):
            read_architecture(config | unknown)
