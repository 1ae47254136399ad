"""What `train-parser` does only for a chart parser: build it, choose its λ and gather its parts."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rel.encoders import load_encoder
from rel.encoders.words import EncoderWords, RememberedWords
from rel.parsers.chart.lexical import LexicalWords, Lexicon
from rel.parsers.chart.parser import ChartParser, collect_symbols
from rel.parsers.chart.settings import CHUNK_WORDS, ChartSettings
from rel.parsers.folder import folder_identity, read_card, read_weights
from rel.parsers.tree import Tree
from rel.parsers.vectors import read_vectors
from rel.parsing import chart_folder
from rel.parsing.chart_folder import WORDS, Words, own_tensors
from rel.parsing.loading import open_parser
from rel.parsing.parser_folder import (
    encoder_folder,
    keep_base,
    keep_tagger,
    parser_folder,
    words_description,
)
from rel.runtime import Runtime
from rel.training.parser.settings import ParserSettings
from rel.weights.checkpoint import load_architecture
from rel.weights.errors import UserError

log = logging.getLogger("rel")

DEFAULT_PLM, DEFAULT_RANK, WHOLE_ENCODER_LR = "roberta-base", 32, 3e-5
WORD_DROPOUT = 0.05  # the share of words that the encoder sees masked
COMMON_VECTORS = 100_000  # kept beside the training words, for words that training never saw
SPAN_WEIGHTS = (0.1, 0.2, 0.3, 0.5, 0.8)
_PAPER = ChartSettings(
    position=512, feed_forward=1024, span_hidden=250, arc_hidden=1024, relation_hidden=250
)
SIZES = {
    ("hpsg", "small"): ChartSettings(),
    ("lal", "small"): ChartSettings(label_heads=6),
    ("hpsg", "paper"): _PAPER,
    ("lal", "paper"): replace(_PAPER, layers=3, label_heads=112, label_width=128),
}


class ChartTraining:
    def __init__(self, settings: ParserSettings, trees: Sequence[Tree], runtime: Runtime) -> None:
        self.settings, self.runtime, self.trees = (
            settings,
            runtime,
            _usable(trees, settings.division),
        )
        self.words, self.description = _word_encoder(settings, self.trees)
        tagger, tags = None, set[str]()
        if settings.tagger:
            tagger = open_parser(settings.tagger, runtime, settings.lang)
            tags = {
                t for tree in tagger.parse([t.words for t in self.trees]) for t in tree.xpos or ()
            }
            if not tags:
                raise UserError(f"--tagger {settings.tagger}: this parser gives no XPOS tags")
        symbols = collect_symbols(self.trees, settings.division, tags)
        self.model = ChartParser(_chart_settings(settings), symbols, self.words, tagger)
        if settings.start_from:
            self._take_matching(parser_folder(settings.start_from))
        if settings.share_encoder:
            self._stop_training_words()
        elif isinstance(self.words, EncoderWords):
            self.words.word_dropout = WORD_DROPOUT
            self.words.encoder.gradient_checkpointing = settings.gradient_checkpointing

    def rate_scale(self, lr: float) -> Callable[[str], float]:
        default = WHOLE_ENCODER_LR if "architecture" in self.description else lr
        scale = (self.settings.encoder_lr or default) / lr
        return lambda name: scale if name.startswith(WORDS) else 1.0

    def finish(self, out: Path, dev_score: Callable[[], float] | None) -> Any:
        """Choose λ. Returns the card's settings and vocabularies, and the tensors to store."""
        model = self.model
        tensors: dict[str, Tensor] = own_tensors(model.state_dict())
        tensors |= chart_folder.word_tensors(self.words, self.description)
        if dev_score and model.spans and model.arcs and self.settings.span_weight is None:
            if isinstance(model.words, EncoderWords):
                model.words = RememberedWords(model.words)
            scores = {}
            for weight in SPAN_WEIGHTS:
                model.settings = replace(model.settings, span_weight=weight)
                scores[weight] = dev_score()
                log.info("λ = %g: %.2f", weight, scores[weight])
            model.settings = replace(
                model.settings, span_weight=max(scores, key=scores.__getitem__)
            )
        if isinstance(self.words, EncoderWords) and "architecture" in self.description:
            self.words.subwords.vocabulary.save(out)
        description = dict(self.description)
        if "plm" in description:
            description["plm"] = keep_base(description["plm"], out)
        tagger = keep_tagger(self.settings.tagger, out)
        return *chart_folder.describe_parser(model, description, tagger), tensors

    def _stop_training_words(self) -> None:
        if not isinstance(self.words, EncoderWords):
            raise UserError(
                f"--share-encoder: {self.settings.start_from} has no pretrained encoder"
            )
        chart_folder.freeze(self.words, self.runtime)
        self.model.words = RememberedWords(self.words)

    def _take_matching(self, folder: Path) -> None:
        """Start each layer and scorer from the other parser's, if all its tensors fit."""
        theirs, ours = read_weights(folder), own_tensors(self.model.state_dict())
        for name, part in [*self.model.named_children(), *self.model.layers.named_children()]:
            prefix = f"layers.{name}." if name.isdecimal() else f"{name}."
            own = [key for key in ours if key.startswith(prefix)]
            if own and all(key in theirs and theirs[key].shape == ours[key].shape for key in own):
                part.load_state_dict({key.removeprefix(prefix): theirs[key] for key in own})
        if theirs["positions"].shape == self.model.positions.shape:
            self.model.positions = nn.Parameter(theirs["positions"].clone())


def _usable(trees: Sequence[Tree], division: bool) -> list[Tree]:
    if division and not all(tree.brackets for tree in trees):
        raise UserError("--division needs a .trees file beside every training file")
    kept = [tree for tree in trees if len(tree.words) <= CHUNK_WORDS]
    if not kept:
        raise UserError(f"every training sentence is over the limit of {CHUNK_WORDS} words")
    if len(kept) < len(trees):
        log.warning("Skipping %d sentences of over %d words", len(trees) - len(kept), CHUNK_WORDS)
    return kept


def _chart_settings(settings: ParserSettings) -> ChartSettings:
    sizes = SIZES[settings.parser, settings.size]
    if settings.plm == "none":  # self-attention is then the only source of context
        sizes = replace(sizes, layers=12 if settings.size == "paper" else 4)
    given = {"layers": settings.layers, "span_weight": settings.span_weight}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    return replace(sizes, division=settings.division, **chosen)


def _word_encoder(settings: ParserSettings, trees: Sequence[Tree]) -> tuple[Words, dict[str, Any]]:
    """The module, and its description for the card."""
    if settings.start_from:
        return _inherited(parser_folder(settings.start_from), settings)
    if settings.plm == "none":
        return _lexical(trees, settings.vectors), {}
    plm = settings.plm or DEFAULT_PLM
    available = load_architecture(plm).layers
    layers = settings.encoder_layers or max(1, 2 * available // 3)
    frozen = layers // 4 if settings.frozen_layers is None else settings.frozen_layers
    if layers > available:
        raise UserError(f"--encoder-layers {layers}: {plm} has {available}")
    if frozen > layers:
        raise UserError(f"--frozen-layers {frozen}: only {layers} layers are kept")
    if rank := DEFAULT_RANK if settings.rank is None else settings.rank:
        description: dict[str, Any] = {"plm": plm, "layers": layers, "frozen": frozen, "rank": rank}
        return chart_folder.low_rank_words(**description), description
    words = EncoderWords(*load_encoder(plm))
    chart_folder.keep_layers(words.encoder, layers)
    if frozen:
        words.requires_grad_(False).encoder.layers[frozen:].requires_grad_(True)
    return words, chart_folder.describe_whole(words)


def _inherited(folder: Path, settings: ParserSettings) -> tuple[Words, dict[str, Any]]:
    card = read_card(folder)
    if card.kind == "arc-standard" or card.origin == "authors":
        raise UserError(
            f"--start-from {settings.start_from}: needs an hpsg or lal from train-parser"
        )
    owner = encoder_folder(folder)
    description = words_description(owner)
    if settings.share_encoder:
        place = Path(os.path.relpath(owner.resolve(), Path(settings.out).resolve())).as_posix()
        description = {"shared": place, "identity": folder_identity(owner)}
    return chart_folder.load_words(owner), description


def _lexical(trees: Sequence[Tree], vector_file: str | None) -> LexicalWords:
    counts = Lexicon.count(tree.words for tree in trees)
    if vector_file is None:
        return LexicalWords(Lexicon(counts))
    wanted = {*counts, *map(str.lower, counts)}
    vectors = read_vectors(Path(vector_file), wanted, COMMON_VECTORS)
    words = LexicalWords(Lexicon(counts, vectors.words, vectors.table.shape[1]))
    words.fill_vectors(torch.from_numpy(vectors.table))
    return words
