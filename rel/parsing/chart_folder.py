"""A chart parser in a parser folder, with the source of its word vectors.

The card's `settings["words"]` is one of:
- `{}`: characters and word tables, whose lexicon is among the vocabularies;
- `{"plm", "layers", "frozen", "rank"}`: low-rank changes to an encoder of the hub, or in `./plm`;
- `{"architecture"}`: a whole encoder, with its tokeniser's file in the folder;
- `{"shared", "identity"}`: the encoder of another parser, by relative path.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from rel.encoders import Encoder, empty_encoder, folder_subwords, load_encoder
from rel.encoders.frozen import freeze_layers
from rel.encoders.low_rank import add_low_rank, merge_low_rank
from rel.encoders.words import EncoderWords
from rel.parsers.chart.lexical import LexicalWords, Lexicon
from rel.parsers.chart.parser import ChartParser
from rel.parsers.chart.settings import ChartSettings, Symbols
from rel.parsers.folder import read_card, read_weights
from rel.parsers.tree import Parser
from rel.parsing.parser_folder import encoder_folder, words_description
from rel.runtime import Runtime
from rel.weights.architecture import Architecture
from rel.weights.storage import check_shapes

Words = EncoderWords | LexicalWords
WORDS = "words."  # the prefix of the word encoder's tensors


def low_rank_words(plm: str, layers: int, frozen: int, rank: int) -> EncoderWords:
    """The lowest `layers` of an encoder. No backward pass runs through the `frozen` ones."""
    encoder, subwords = load_encoder(plm)
    keep_layers(encoder, layers)
    add_low_rank(encoder.requires_grad_(False).layers[frozen:], rank)
    return EncoderWords(encoder, subwords)


def keep_layers(encoder: Encoder, layers: int) -> None:
    del encoder.layers[layers:]
    encoder.shape = replace(encoder.shape, layers=layers)


def describe_whole(words: EncoderWords) -> dict[str, Any]:
    return {"architecture": asdict(words.encoder.shape)}


def describe_parser(parser: ChartParser, words: dict[str, Any], tagger: str | None) -> Any:
    """The card's settings and vocabularies."""
    vocabularies = {"symbols": asdict(parser.symbols)}
    if isinstance(parser.words, LexicalWords):
        vocabularies["lexicon"] = asdict(parser.words.lexicon)
    return {"chart": asdict(parser.settings), "words": words, "tagger": tagger}, vocabularies


def word_tensors(words: nn.Module, description: Mapping[str, Any]) -> dict[str, Tensor]:
    """Those of a word encoder's tensors that its folder holds."""
    if "shared" in description:
        return {}
    if "rank" in description:
        return {WORDS + name: p.data for name, p in words.named_parameters() if p.requires_grad}
    return words.state_dict(prefix=WORDS)


def own_tensors(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in tensors.items() if not name.startswith(WORDS)}


def load_words(folder: Path) -> Words:
    """The word encoder that `folder` stores, with its low-rank changes not yet merged."""
    card = read_card(folder)
    description = words_description(folder)
    words: Words
    if "rank" in description:
        words = low_rank_words(**description)
    elif "architecture" in description:
        shape = Architecture(**description["architecture"])
        subwords = folder_subwords(folder)
        words = EncoderWords(empty_encoder(shape), subwords, card.settings["chart"]["as_released"])
    else:
        words = LexicalWords(Lexicon(**card.vocabularies["lexicon"]))
    stored = {name: t for name, t in read_weights(folder).items() if name.startswith(WORDS)}
    check_shapes(stored, word_tensors(words, description), folder)
    tensors = {name.removeprefix(WORDS): tensor for name, tensor in stored.items()}
    words.load_state_dict(tensors, strict=False, assign=True)
    return words


def freeze(words: nn.Module, runtime: Runtime) -> None:
    """For a word encoder that will only be run: merge its changes, and convert its weights once."""
    merge_low_rank(words.requires_grad_(False).eval())
    freeze_layers(words, runtime)


def load_chart_parser(folder: Path, runtime: Runtime, tagger: Parser | None) -> ChartParser:
    card = read_card(folder)
    words = load_words(encoder_folder(folder))
    freeze(words, runtime)
    settings, symbols = card.settings["chart"], card.vocabularies["symbols"]
    parser = ChartParser(ChartSettings(**settings), Symbols(**symbols), words, tagger)
    tensors = own_tensors(read_weights(folder))
    check_shapes(tensors, own_tensors(parser.state_dict()), folder)
    parser.load_state_dict(tensors, strict=False)
    return parser.to(runtime.device).eval()
