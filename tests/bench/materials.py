"""The data and the encoders that the contenders share."""

import json

import torch

from rel.data.datasets import load_dataset
from rel.data.sources import data_root
from rel.models.registry import run_settings
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.training.classifier.prepared import PreparedRun

SHAPES = {"base": (768, 12, 12), "large": (1024, 24, 16)}  # width, layers, heads
AVX2 = {  # caps oneDNN, torch's own kernels and MKL
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def semeval(plm, **settings):
    """A config and SemEval-2010 with its trees: ready ones, if they lie beside the data."""
    ready = data_root() / "semeval2010_parses"
    parser = (
        {"parser": str(ready)} if ready.is_dir() else {"parser": "arc-standard", "scheme": "sb"}
    )
    config = run_settings(data="semeval2010", plm=str(plm), **parser, **settings)
    return config, PreparedRun.prepare(config).dataset


def random_encoder(alias, folder):
    """An encoder of the alias's real shapes, with no download; its pieces are learnt here."""
    import transformers
    from tokenizers import BertWordPieceTokenizer

    from tests.tiny import spiece_model

    family, size = alias.split("-")
    width, layers, heads = SHAPES[size]
    texts = [example.text for example in load_dataset("semeval2010").train]
    if family == "xlnet":
        config = transformers.XLNetConfig(
            d_model=width, n_layer=layers, n_head=heads, d_inner=4 * width
        )
        transformers.XLNetModel(config).save_pretrained(folder)
        (folder / "spiece.model").write_bytes(spiece_model(texts, 12_000))
    else:
        sizes = {
            "num_hidden_layers": layers,
            "num_attention_heads": heads,
            "intermediate_size": 4 * width,
        }
        transformers.BertModel(transformers.BertConfig(hidden_size=width, **sizes)).save_pretrained(
            folder
        )
        tokenizer = BertWordPieceTokenizer()
        tokenizer.train_from_iterator(texts, vocab_size=12_000, show_progress=False)
        tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def padded_model(plm, labels, device, with_path=True):
    import transformers

    from rel.weights.architecture import ALIASES
    from tests.padded_rbert import PaddedRBert

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    encoder = transformers.AutoModel.from_pretrained(ALIASES.get(plm, plm))
    return PaddedRBert(encoder, labels, with_path).to(device)


def sorted_batches(inputs, size):
    inputs = sorted(inputs, key=lambda x: len(x.sentence))
    return [inputs[at : at + size] for at in range(0, len(inputs), size)]


def crossre_records():
    """The test sentences as published, since our reader keeps only the labelled pairs."""
    load_dataset("crossre")  # which downloads them
    files = sorted((data_root() / "crossre").glob("*-test.json"))
    return [json.loads(line) for f in files for line in f.read_text(encoding="utf-8").splitlines()]


def long_examples():
    """One pair, with its tree, from each of CrossRE's 400 longest test sentences."""
    examples = {example.text: example for example in load_dataset("crossre").test}
    longest = sorted(examples.values(), key=lambda example: -len(example.text))[:400]
    return TreeSource(TreeSettings(parser="arc-standard", scheme="sb")).attach(longest)


def has_int8():
    return bool(torch.cpu.get_capabilities().get("avx2"))
