"""The settings of `train-parser`."""

from dataclasses import dataclass

from rel.parsing.settings import SHIPPED_PARSERS
from rel.settings import INCIDENTAL, PLACE, PLM_HELP, LoopSettings, option
from rel.weights.errors import UserError

CHART = "chart"  # tags: the setting applies to hpsg and lal only
SHAPES_WORDS = "shapes words"  # it describes the source of word vectors
NEEDS_ENCODER = "needs encoder"


@dataclass(frozen=True, kw_only=True)
class ParserSettings(LoopSettings):
    parser: str = option("lal", "the kind of parser", SHIPPED_PARSERS)
    train: tuple[str, ...] = option(
        help="CoNLL-U files; X.trees beside X.conllu adds its phrases", tags=[PLACE]
    )
    dev: tuple[str, ...] = option(
        (), "CoNLL-U files that choose the checkpoint and --span-weight", tags=[PLACE]
    )
    test: tuple[str, ...] = option(
        (), "CoNLL-U files that are scored once, at the end", tags=[PLACE, INCIDENTAL]
    )
    out: str = option(help="the parser folder to write", tags=[PLACE, INCIDENTAL])
    lang: str = option("en", "the treebank's language")
    half: bool = option(False, "store the weights as fp16")

    plm: str | None = option(
        None,
        f"{PLM_HELP}; none for characters (default: roberta-base)",
        tags=[CHART, SHAPES_WORDS, PLACE],
    )
    encoder_layers: int | None = option(
        None,
        "keep this many of the encoder's layers (default: two thirds)",
        least=1,
        tags=[CHART, SHAPES_WORDS, NEEDS_ENCODER],
    )
    frozen_layers: int | None = option(
        None,
        "leave this many lowest layers as they are (default: a quarter)",
        least=0,
        tags=[CHART, SHAPES_WORDS, NEEDS_ENCODER],
    )
    rank: int | None = option(
        None,
        "of the changes to the encoder; 0 trains and stores it whole (default: 32)",
        least=0,
        tags=[CHART, SHAPES_WORDS, NEEDS_ENCODER],
    )
    encoder_lr: float | None = option(
        None,
        "the encoder's peak rate (default: --lr, or 3e-5 with --rank 0)",
        least=1e-12,
        tags=[CHART, NEEDS_ENCODER],
    )
    vectors: str | None = option(
        None, "with --plm none: GloVe or word2vec vectors", tags=[CHART, SHAPES_WORDS, PLACE]
    )
    tagger: str | None = option(
        None, "a parser whose predicted tags are part of the input", tags=[CHART, PLACE]
    )
    size: str = option(
        "small", "the widths of the parser's own layers", ("small", "paper"), tags=[CHART]
    )
    layers: int | None = option(
        None, "self-attention layers (default: by --size)", least=0, tags=[CHART]
    )
    division: bool = option(
        False, "the division-span variant, in place of the joint span", tags=[CHART]
    )
    span_weight: float | None = option(
        None,
        "the joint decoder's λ (default: the best on --dev, or 0.5)",
        least=0,
        most=0.99,
        tags=[CHART],
    )
    start_from: str | None = option(
        None, "a chart parser: take its encoder and matching layers", tags=[CHART, PLACE]
    )
    share_encoder: bool = option(
        False, "keep that encoder frozen, and refer to its folder", tags=[CHART, NEEDS_ENCODER]
    )

    def check(self) -> None:
        super().check()
        if not self.train:
            raise UserError("--train: name at least one CoNLL-U file")
        if self.patience and not self.dev:
            raise UserError("--patience needs --dev")
        if self.parser == "arc-standard":
            chart_only = [*self.tagged(CHART), "gradient_checkpointing"]
            self.refuse_changed(chart_only, "applies to hpsg and lal only")
        if self.start_from:
            reason = "cannot go with --start-from, which supplies the encoder"
            self.refuse_changed(self.tagged(SHAPES_WORDS), reason)
        else:
            self.refuse_changed(["share_encoder"], "needs --start-from")
        if self.plm == "none":
            self.refuse_changed(self.tagged(NEEDS_ENCODER), "needs an encoder, and --plm is none")
        else:
            self.refuse_changed(["vectors"], "needs --plm none")
        if self.division:
            self.refuse_changed(["span_weight"], "belongs to the joint span, not to --division")
