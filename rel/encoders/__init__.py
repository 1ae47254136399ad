"""BERT, ModernBERT, XLNet and their subword tokenisers, behind one small interface."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from rel.encoders.bert import Bert
from rel.encoders.encoder import Encoder
from rel.encoders.modernbert import ModernBert
from rel.encoders.packing import Packed, pack
from rel.encoders.subwords import Subwords, load_subwords
from rel.encoders.xlnet import XLNet
from rel.outputs import Identity, claimed
from rel.run_folder import MODEL_FILES
from rel.weights.architecture import Architecture
from rel.weights.checkpoint import encoder_identity, load_checkpoint, load_vocabulary
from rel.weights.errors import located
from rel.weights.storage import check_shapes

__all__ = [
    "Encoder",
    "Packed",
    "Subwords",
    "build_encoder",
    "convert_encoder",
    "empty_encoder",
    "fill",
    "folder_subwords",
    "load_encoder",
    "load_subwords",
    "pack",
]

Family = Bert | ModernBert | XLNet
FAMILIES: dict[str, type[Family]] = {"bert": Bert, "modernbert": ModernBert, "xlnet": XLNet}


def load_encoder(plm: str, pretraining: bool = False) -> tuple[Encoder, Subwords]:
    """A pretrained encoder and its tokeniser, by alias, hub id or folder."""
    checkpoint = load_checkpoint(plm)
    encoder = build_encoder(checkpoint.architecture, checkpoint.tensors, plm, pretraining)
    with located(plm):
        return encoder, load_subwords(checkpoint.vocabulary)


def folder_subwords(folder: Path) -> Subwords:
    """The tokeniser that `Vocabulary.save` left in a run's or a parser's folder."""
    vocabulary = load_vocabulary(str(folder.resolve()), "xlnet")  # which admits either file
    with located(folder):
        return load_subwords(vocabulary)


def convert_encoder(plm: str, out: Path) -> None:
    """Check an encoder's files, and store them in our own layout."""
    checkpoint = load_checkpoint(plm)
    build_encoder(checkpoint.architecture, checkpoint.tensors, plm, pretraining=True)
    with claimed(out, Identity("convert", {"source": encoder_identity(plm)}), MODEL_FILES):
        checkpoint.save(out)


def build_encoder(
    shape: Architecture, tensors: Mapping[str, Tensor], source: object, pretraining: bool = False
) -> Encoder:
    """Only the summary and the pretraining head may be absent, each whole; they start fresh."""
    encoder = empty_encoder(shape)
    tensors = {n: t for n, t in tensors.items() if pretraining or not n.startswith("lm_head.")}
    if not any(name.startswith("summary.") for name in tensors):
        tensors["summary.weight"] = 0.02 * torch.randn(shape.width, shape.width)
        tensors["summary.bias"] = torch.zeros(shape.width)
    if pretraining:
        encoder.lm_head = encoder.head_type(shape)
        fresh = encoder.lm_head.state_dict(prefix="lm_head.")
        # XLNet's bare model holds the query stream's start, but not the head's bias.
        if not any(name in tensors for name in fresh.keys() - {"lm_head.query_start"}):
            tensors = fresh | tensors
    fill(encoder, tensors, source)
    return encoder.eval()


def empty_encoder(shape: Architecture) -> Family:
    """An encoder whose tensors have shapes but no memory, for `fill`."""
    with torch.device("meta"):
        return FAMILIES[shape.family](shape)


def fill(module: nn.Module, tensors: Mapping[str, Tensor], source: object) -> None:
    check_shapes(tensors, module.state_dict(), source)
    module.load_state_dict(tensors, assign=True)
