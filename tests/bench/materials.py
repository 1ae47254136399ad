"""The data and the encoders that the contenders share."""

import os
from pathlib import Path

from rel.config import Config
from rel.experiment import prepare

SHAPES = {"base": (768, 12, 12), "large": (1024, 24, 16)}  # width, layers, heads


def semeval(plm, **settings):
    """A config and SemEval-2010 with its trees: ready ones, if they lie beside the data."""
    ready = Path(os.environ.get("REL_DATA", ".")) / "semeval2010_parses"
    parser = (
        {"parser": str(ready)} if ready.is_dir() else {"parser": "arc-standard", "scheme": "sb"}
    )
    config = Config(data="semeval2010", plm=str(plm), **parser, **settings)
    return config, prepare(config)[0]


def random_encoder(alias, folder):
    """An encoder of the alias's real shapes, with no download; its pieces are learnt here."""
    import transformers
    from tokenizers import BertWordPieceTokenizer

    from rel.data.datasets import load_dataset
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


def padded_model(plm, labels, device):
    import transformers

    from tests.padded_rbert import PaddedRBert
    from weights.hub import ALIASES

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return PaddedRBert(transformers.AutoModel.from_pretrained(ALIASES.get(plm, plm)), labels).to(
        device
    )


def sorted_batches(inputs, size):
    inputs = sorted(inputs, key=lambda x: len(x.sentence))
    return [inputs[at : at + size] for at in range(0, len(inputs), size)]
