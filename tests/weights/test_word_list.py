import json

import pytest
import transformers

from rel.encoders import load_subwords
from rel.weights.checkpoint import load_vocabulary

TEXTS = [" Café café cafe", " 한국", " कुल ガス", " 東京"]
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
UNCASED = [*SPECIAL, "café", "cafe", "한국", "कुल", "कल", "ガス", "カス", "東", "京", "東京"]
CASED = [*UNCASED, "Café", "Cafe"]


def split(folder, pieces, config=None):
    (folder / "vocab.txt").write_text("".join(f"{piece}\n" for piece in pieces), encoding="utf-8")
    if config is not None:
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return load_subwords(load_vocabulary(str(folder), "bert")).split(TEXTS)


def theirs(folder, **settings):
    tokenizer = transformers.BertTokenizer.from_pretrained(folder, **settings)
    return tokenizer(TEXTS, add_special_tokens=False)["input_ids"]


@pytest.mark.parametrize("pieces", [CASED, UNCASED], ids=["cased", "uncased"])
@pytest.mark.parametrize(
    "config",
    [
        {},
        {"do_lower_case": False},
        {"do_lower_case": False, "strip_accents": True},
        {"do_lower_case": True, "strip_accents": False},
        {"strip_accents": None, "tokenize_chinese_chars": False},
    ],
)
def test_the_config_is_followed_as_transformers_does(tmp_path, pieces, config):
    assert split(tmp_path, pieces, config) == theirs(tmp_path)


def test_without_a_config_only_a_cased_list_keeps_its_case(tmp_path, caplog):
    caplog.set_level("INFO", "rel")
    assert split(tmp_path, UNCASED) == theirs(tmp_path)
    assert not caplog.messages
    assert split(tmp_path, CASED) == theirs(tmp_path, do_lower_case=False)
    assert "case and accents are kept" in caplog.text
