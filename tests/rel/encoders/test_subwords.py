"""These import only what the package itself needs, to be run on any version of tokenizers."""

import json

import pytest

from rel import UserError
from rel.encoders import load_subwords
from rel.weights.checkpoint import Vocabulary
from rel.weights.word_list import wordpiece_json

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "sep", "a", "b", "##b", "$"]


@pytest.fixture(scope="module")
def spell():
    """As on the hub, the file names its special pieces, and asks for padding and truncation."""
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    description = json.loads(wordpiece_json(PIECES, {})) | {
        "added_tokens": [{"id": 3, "content": "[SEP]", "special": True, **flags}],
        "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "padding": {
            "strategy": {"Fixed": 8},
            "direction": "Right",
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[PAD]",
        },
    }
    subwords = load_subwords(Vocabulary("tokenizer.json", json.dumps(description).encode()))
    return lambda text: " ".join(PIECES[piece] for piece in subwords.split([text])[0])


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        (" [SEP]", "[ sep ]"),
        (" Ábbb a$b", "a ##b ##b ##b a $ b"),
        (" a\u2014b a\u166db", "a [UNK] b a [UNK] b"),
        (" a\u2e43b", "[UNK]"),  # punctuation only since Unicode 9
    ],
)
def test_every_version_of_tokenizers_gives_the_same_pieces(spell, text, pieces):
    assert spell(text) == pieces


@pytest.mark.parametrize("content", [b"{", b"{}", b"\xff", b'{"model": {"type": "Other"}}'])
def test_a_damaged_tokeniser_is_named(content):
    with pytest.raises(UserError, match=r"tokenizer\.json cannot be read"):
        load_subwords(Vocabulary("tokenizer.json", content))
