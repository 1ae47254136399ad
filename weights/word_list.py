"""BERT's bare `vocab.txt`, as the `tokenizer.json` that transformers would make of it."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rel.weights.errors import UserError
from rel.weights.hub import optional_file
from rel.weights.storage import read_json


def read_word_list(plm: str, path: Path) -> bytes:
    try:
        pieces = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    except UnicodeDecodeError:
        raise UserError(f"{path}: the file is not UTF-8 text") from None
    if config_path := optional_file(plm, "tokenizer_config.json"):
        if not isinstance(config := read_json(config_path), dict):
            raise UserError(f"{config_path}: the file does not hold a JSON object")
        return wordpiece_json(pieces, config)
    # transformers would lower the case here too, and so never use a cased list's capitals.
    if cased := sum(piece[:1].isupper() for piece in pieces) > len(pieces) / 100:
        logging.getLogger("rel").info(
            "%s: case and accents are kept, as vocab.txt is cased and "
            "no tokenizer_config.json says otherwise.",
            plm,
        )
    return wordpiece_json(pieces, {"do_lower_case": not cased})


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
