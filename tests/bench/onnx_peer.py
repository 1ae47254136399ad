"""The same classifier on ONNX Runtime: fused as its transformer optimiser would, then quantised."""

import logging
import warnings

import torch
from torch import nn

from tests.bench.materials import padded_model, sorted_batches
from tests.padded_rbert import pad_inputs


class FusedAttention(torch.autograd.Function):
    """The optimiser does not recognise transformers' attention, so its operator is named here."""

    @staticmethod
    def forward(ctx, states, weight, bias, lengths, heads):
        return states.clone()  # tracing needs only the shape

    @staticmethod
    def symbolic(graph, states, weight, bias, lengths, heads):
        node = graph.op(
            "com.microsoft::Attention", states, weight, bias, lengths, num_heads_i=heads
        )
        return node.setType(states.type())


class FusedLayer(nn.Module):
    def __init__(self, layer):
        super().__init__()
        attention = layer.attention.self
        parts = attention.query, attention.key, attention.value
        self.layer, self.heads = layer, attention.num_attention_heads
        self.weight = nn.Parameter(torch.cat([part.weight.T for part in parts], 1))
        self.bias = nn.Parameter(torch.cat([part.bias for part in parts]))

    def forward(self, states, lengths):
        attended = FusedAttention.apply(states, self.weight, self.bias, lengths, self.heads)
        return self.layer.feed_forward_chunk(self.layer.attention.output(attended, states))


def export(plm, path, inputs):
    """Writes the fp32 graph to `path`, and returns the transformers model that it came from."""
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model

    model, padded = padded_model(plm, 19, "cpu", bool(inputs[0].path)), pad_inputs(inputs[:4])
    bert = model.encoder
    model.layers = nn.ModuleList(map(FusedLayer, bert.encoder.layer))

    def encode(ids, mask):
        states, lengths = bert.embeddings(ids), mask.sum(1).int()
        for layer in model.layers:
            states = layer(states, lengths)
        return states, bert.pooler(states)

    model.encode = encode
    axes = {name: {0: "batch", 1: "path" if "path" in name else "sentence"} for name in padded}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.eval(),
            tuple(padded.values()),
            path,
            input_names=list(padded),
            dynamic_axes=axes,
            dynamo=False,
        )
    options = FusionOptions("bert")
    options.enable_embed_layer_norm = False  # it would give the paths the sentences' mask
    optimize_model(str(path), "bert", optimization_options=options).save_model_to_file(str(path))
    del model.encode
    return model


def quantise(path):
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)
    quantize_dynamic(path, path, extra_options={"DefaultTensorType": TensorProto.FLOAT})
    logging.disable(logging.NOTSET)


def session(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between its turns
    loaded = onnxruntime.InferenceSession(path, options)
    return lambda batch: loaded.run(None, {k: v.numpy() for k, v in pad_inputs(batch).items()})[0]


def onnx_prediction(turn, path, chunks, size):
    logits = session(path)
    turn()
    for inputs in chunks:
        for batch in sorted_batches(inputs, size):
            logits(batch)
        turn(len(inputs))
