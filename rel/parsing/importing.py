"""`convert` for the authors' released HPSG and LAL checkpoints."""

from dataclasses import replace
from pathlib import Path

import torch

from rel.encoders import build_encoder, load_subwords
from rel.encoders.words import EncoderWords
from rel.outputs import Identity, claimed
from rel.parsers.chart.authors import read_checkpoint
from rel.parsers.chart.parser import ChartParser
from rel.parsers.folder import Card, write_folder
from rel.parsing.chart_folder import describe_parser, describe_whole
from rel.parsing.parser_folder import PARSER_FILES, keep_tagger
from rel.parsing.text_parser import load_parser
from rel.weights.checkpoint import load_architecture, load_vocabulary
from rel.weights.convert import convert_tensors
from rel.weights.errors import UserError, located
from rel.weights.storage import check_shapes, file_hash

HUB_OWNERS = {"bert": "google-bert", "xlnet": "xlnet"}


def import_authors(
    checkpoint: Path, out: Path, plm: str | None = None, tagger: str = "lal"
) -> None:
    """Write a parser folder. No code in the checkpoint is run.

    plm: the encoder whose settings and subword vocabulary the checkpoint lacks; by default the
        one that it names. Its weights are not needed.
    tagger: the parser that supplies Penn tags, if the checkpoint reads them, as LAL does.
    """
    released = read_checkpoint(checkpoint)
    plm = plm or f"{HUB_OWNERS[released.family]}/{released.plm}"
    shape = load_architecture(plm)
    if shape.family != released.family:
        raise UserError(f"{checkpoint} holds a {released.family} encoder, and {plm} is not one")
    if shape.family == "xlnet":
        shape = replace(shape, gelu="tanh")  # what `gelu` meant to the authors' libraries
    vocabulary = load_vocabulary(plm, shape.family)
    with located(checkpoint):
        tensors = convert_tensors(released.encoder_tensors)
    encoder = build_encoder(shape, tensors, f"{checkpoint}, read as {plm}")
    words = EncoderWords(encoder, load_subwords(vocabulary), as_released=True)
    with torch.device("meta"):
        parser = ChartParser(released.settings, released.symbols, words)
    tensors = released.tensors | words.state_dict(prefix="words.")
    check_shapes(tensors, parser.state_dict(), checkpoint)

    reads_tags = bool(released.symbols.input_tags)
    if reads_tags and not load_parser(tagger).parse([["Tags"]])[0].xpos:
        raise UserError(f"{tagger}: this parser gives no XPOS tags, which {checkpoint} needs")
    kind = "lal" if released.settings.label_heads else "hpsg"
    with claimed(out, Identity("convert", {"source": file_hash(checkpoint)}), PARSER_FILES):
        tags_from = keep_tagger(tagger if reads_tags else None, out)
        parts = describe_parser(parser, describe_whole(words), tags_from)
        vocabulary.save(out)
        write_folder(out, Card(kind, "sb", "en", "authors", *parts), tensors)
