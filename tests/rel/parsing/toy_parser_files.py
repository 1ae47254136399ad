"""A tiny random BERT in the hub's layout, and the toy treebank as files."""

import json
import string

import torch
from safetensors.torch import save_file

from rel.parsers.conllu import format_conllu
from rel.parsing.loading import open_parser
from rel.runtime import Runtime
from tests.parsers.chart.toy import TREES

WIDTH, LAYERS, MAX_PIECES = 16, 3, 48
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "sand", "don", *".'\"-("]
PIECES += [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]


def bert_tensors():
    shapes = {
        "embeddings.word_embeddings.weight": (len(PIECES), WIDTH),
        "embeddings.position_embeddings.weight": (MAX_PIECES, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    linears, norms = ["pooler.dense"], ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        linears += [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        linears += [f"{layer}.{p}.dense" for p in ("attention.output", "intermediate", "output")]
        norms += [f"{layer}.{part}.LayerNorm" for part in ("attention.output", "output")]
    shapes |= {f"{name}.weight": (WIDTH, WIDTH) for name in linears}
    generator = torch.Generator().manual_seed(0)
    tensors = {
        name: 0.2 * torch.randn(shape, generator=generator) for name, shape in shapes.items()
    }
    tensors |= {f"{name}.weight": torch.ones(WIDTH) for name in norms}
    return tensors | {f"{name}.bias": torch.zeros(WIDTH) for name in linears + norms}


def write_bert(folder):
    config = {
        "vocab_size": len(PIECES),
        "hidden_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "intermediate_size": WIDTH,
        "max_position_embeddings": MAX_PIECES,
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(PIECES))
    save_file(bert_tensors(), folder / "model.safetensors")
    return str(folder)


def write_treebank(path, brackets=True):
    path.write_text("".join(map(format_conllu, TREES)))
    if brackets:
        path.with_suffix(".trees").write_text("".join(f"{tree.brackets}\n" for tree in TREES))
    return str(path)


def opened(name, lang="en", device="auto", precision="auto"):
    return open_parser(str(name), Runtime.choose(device, precision), lang)
