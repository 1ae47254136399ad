"""Hub tensor names and layouts to ours. A tensor with no rule keeps its name, to be refused."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor

from rel.weights.errors import UserError

PREFIX = re.compile(r"^((bert|distilbert|electra|model|roberta|transformer|xlnet)\.)+")

# Buffers, tied copies, and the next-sentence head: nothing here reads them.
DROPPED = re.compile(
    r"embeddings\.(position|token_type)_ids|cls\.seq_relationship\.\w+"
    r"|(cls\.predictions|lm_head)\.decoder\.\w+|(lm_loss|vocab_projector|generator_lm_head)\.weight"
)

# Applied in order, to the start of a name.
RENAMES = {
    # BERT and RoBERTa
    r"embeddings\.word_embeddings": "words",
    r"embeddings\.position_embeddings": "positions",
    r"embeddings\.token_type_embeddings\.weight": "segment",
    r"embeddings\.LayerNorm": "norm",
    r"encoder\.layer\.(\d+)\.attention\.self": r"layers.\1",
    r"encoder\.layer\.(\d+)\.attention\.output\.dense": r"layers.\1.out",
    r"encoder\.layer\.(\d+)\.attention\.output\.LayerNorm": r"layers.\1.attention_norm",
    r"encoder\.layer\.(\d+)\.intermediate\.dense": r"layers.\1.up",
    r"encoder\.layer\.(\d+)\.output\.dense": r"layers.\1.down",
    r"encoder\.layer\.(\d+)\.output\.LayerNorm": r"layers.\1.output_norm",
    r"pooler\.dense": "summary",
    r"cls\.predictions(\.transform)?": "lm_head",
    r"lm_head\.(LayerNorm|layer_norm)": "lm_head.norm",
    # DistilBERT
    r"layer\.(\d+)\.attention\.q_lin": r"layers.\1.query",
    r"layer\.(\d+)\.attention\.k_lin": r"layers.\1.key",
    r"layer\.(\d+)\.attention\.v_lin": r"layers.\1.value",
    r"layer\.(\d+)\.attention\.out_lin": r"layers.\1.out",
    r"layer\.(\d+)\.sa_layer_norm": r"layers.\1.attention_norm",
    r"layer\.(\d+)\.ffn\.lin1": r"layers.\1.up",
    r"layer\.(\d+)\.ffn\.lin2": r"layers.\1.down",
    r"layer\.(\d+)\.output_layer_norm": r"layers.\1.output_norm",
    r"vocab_transform": "lm_head.dense",
    r"vocab_layer_norm": "lm_head.norm",
    r"vocab_projector": "lm_head",
    # ELECTRA
    r"embeddings_project": "widen",
    r"generator_predictions\.LayerNorm": "lm_head.norm",
    r"generator_(predictions|lm_head)": "lm_head",
    # ModernBERT
    r"embeddings\.tok_embeddings": "words",
    r"embeddings\.norm": "norm",
    r"layers\.(\d+)\.attn_norm": r"layers.\1.attention_norm",
    r"layers\.(\d+)\.attn\.Wqkv": r"layers.\1.qkv",
    r"layers\.(\d+)\.attn\.Wo": r"layers.\1.out",
    r"layers\.(\d+)\.mlp_norm": r"layers.\1.output_norm",
    r"layers\.(\d+)\.mlp\.Wi": r"layers.\1.up_and_gate",
    r"layers\.(\d+)\.mlp\.Wo": r"layers.\1.down",
    # XLNet
    r"word_embedding\.": "words.",
    r"mask_emb": "lm_head.query_start",
    r"lm_loss": "lm_head",
    r"layer\.(\d+)\.rel_attn\.q$": r"layers.\1.query.weight",
    r"layer\.(\d+)\.rel_attn\.k$": r"layers.\1.key.weight",
    r"layer\.(\d+)\.rel_attn\.v$": r"layers.\1.value.weight",
    r"layer\.(\d+)\.rel_attn\.o$": r"layers.\1.out.weight",
    r"layer\.(\d+)\.rel_attn\.r$": r"layers.\1.distance.weight",
    r"layer\.(\d+)\.rel_attn\.r_w_bias": r"layers.\1.content_bias",
    r"layer\.(\d+)\.rel_attn\.r_r_bias": r"layers.\1.distance_bias",
    r"layer\.(\d+)\.rel_attn\.r_s_bias": r"layers.\1.segment_bias",
    r"layer\.(\d+)\.rel_attn\.seg_embed": r"layers.\1.segment_keys",
    r"layer\.(\d+)\.rel_attn\.layer_norm": r"layers.\1.attention_norm",
    r"layer\.(\d+)\.ff\.layer_1": r"layers.\1.up",
    r"layer\.(\d+)\.ff\.layer_2": r"layers.\1.down",
    r"layer\.(\d+)\.ff\.layer_norm": r"layers.\1.output_norm",
    r"sequence_summary\.summary": "summary",
}


def with_named_head(source: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """ModernBERT's `head` serves every task, and is the masked-word head only beside a decoder."""
    if "decoder.bias" not in source:
        return dict(source)
    kept = {name: tensor for name, tensor in source.items() if name != "decoder.weight"}
    return {re.sub(r"^(head|decoder)\.", "lm_head.", name): t for name, t in kept.items()}


def without_task_head(source: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], list[str]]:
    """Also gives the head's modules: whatever has no rule and lies beside the prefixed encoder."""
    if not any(map(PREFIX.match, source)):
        return dict(source), []
    known = "|".join([PREFIX.pattern, DROPPED.pattern, *RENAMES, r"lm_head\."])
    kept = {name: tensor for name, tensor in source.items() if re.match(known, name)}
    return kept, sorted({name.partition(".")[0] for name in source.keys() - kept.keys()})


def convert_tensors(source: Mapping[str, Tensor], first_position: int = 0) -> dict[str, Tensor]:
    tensors = {}
    for name, tensor in source.items():
        name = PREFIX.sub("", name)
        name = name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
        if DROPPED.fullmatch(name):
            continue
        for pattern, replacement in RENAMES.items():
            name = re.sub(f"^{pattern}", replacement, name)
        tensors[name] = _reshape(name, tensor.float(), first_position).contiguous()
    for name in [name for name in tensors if re.fullmatch(r"layers\.\d+\.query\.\w+", name)]:
        _fuse_projections(tensors, name)
    for name in [name for name in tensors if ".up_and_gate." in name]:
        # Apart, so that GELU can be fused into the first as in any other layer.
        for part, half in zip(("up", "gate"), tensors.pop(name).chunk(2), strict=False):
            tensors[name.replace("up_and_gate", part)] = half.clone()
    return tensors


def _reshape(name: str, tensor: Tensor, first_position: int) -> Tensor:
    if name == "positions.weight":
        return tensor[first_position:]
    if name == "segment":
        return tensor[0]  # every input is one segment
    if name == "lm_head.query_start":
        return tensor.flatten()
    if name.endswith(".weight") and tensor.dim() == 3:  # XLNet's [width, heads, head width]
        return tensor.flatten(1) if ".out." in name else tensor.flatten(1).T
    return tensor


def _fuse_projections(tensors: dict[str, Tensor], query: str) -> None:
    """Queries, keys and values come from one matrix product."""
    names = [query.replace("query", part) for part in ("query", "key", "value")]
    for name in names:
        if name not in tensors or tensors[name].shape != tensors[query].shape:
            raise UserError(f"missing or wrongly shaped tensor: {name}")
    tensors[query.replace("query", "qkv")] = torch.cat([tensors.pop(name) for name in names])
