"""A peer's speed counts only if it computes the same model."""

import torch

from tests.bench import onnx_peer
from tests.padded_rbert import pad_inputs
from tests.rel.training.toy import classifier


def test_the_fused_onnx_graph_gives_the_logits_of_transformers(tiny_bert, tmp_path):
    inputs, graph = [x for x, _ in classifier(tiny_bert)[1]], tmp_path / "model.onnx"
    expected = onnx_peer.export(tiny_bert, graph, inputs)(**pad_inputs(inputs))
    torch.testing.assert_close(torch.tensor(onnx_peer.session(graph)(inputs)), expected)
