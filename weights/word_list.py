"""BERT's bare `vocab.txt`, as the `tokenizer.json` that transformers would make of it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def wordpiece_json(pieces: Sequence[str], config: Mapping[str, Any]) -> bytes:
    """`config` is a `tokenizer_config.json`. Where it is silent, transformers' defaults hold."""
    description = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
            "strip_accents": config.get("strip_accents"),  # None: whenever it lowers the case
            "lowercase": config.get("do_lower_case", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: number for number, piece in enumerate(pieces)},
        },
    }
    return json.dumps(description, ensure_ascii=False).encode()


def is_cased(pieces: Sequence[str]) -> bool:
    return sum(piece[:1].isupper() for piece in pieces) > len(pieces) / 100
