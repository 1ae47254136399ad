"""The settings of `train-parser`. They supply its flags."""

from dataclasses import dataclass

from rel.config import PLM_HELP, LoopConfig
from rel.options import option, refuse_changed
from rel.weights.errors import UserError

KINDS = ("lal", "hpsg", "arc-standard")
_ENCODER_ONLY = ("encoder_layers", "frozen_layers", "rank", "encoder_lr", "share_encoder")
_SHAPING = ("plm", "encoder_layers", "frozen_layers", "rank", "vectors")
_CHART_ONLY = (
    *_SHAPING,
    *("encoder_lr", "share_encoder", "tagger", "size", "layers", "division", "span_weight"),
    *("start_from", "gradient_checkpointing"),
)


@dataclass(frozen=True, kw_only=True)
class ParserConfig(LoopConfig):
    parser: str = option("lal", "the kind of parser", KINDS)
    train: tuple[str, ...] = option(help="CoNLL-U files; X.trees beside X.conllu adds its phrases")
    dev: tuple[str, ...] = option((), "CoNLL-U files that choose the checkpoint and --span-weight")
    test: tuple[str, ...] = option((), "CoNLL-U files that are scored once, at the end")
    out: str = option(help="the parser folder to write")
    lang: str = option("en", "the treebank's language")
    half: bool = option(False, "store the weights as fp16")

    plm: str | None = option(None, f"{PLM_HELP}; none for characters (default: roberta-base)")
    encoder_layers: int | None = option(
        None, "keep this many of the encoder's layers (default: two thirds)", least=1
    )
    frozen_layers: int | None = option(
        None, "leave this many lowest layers as they are (default: a quarter)", least=0
    )
    rank: int | None = option(
        None, "of the changes to the encoder; 0 trains and stores it whole (default: 32)", least=0
    )
    encoder_lr: float | None = option(
        None, "the encoder's peak rate (default: --lr, or 3e-5 with --rank 0)", least=1e-12
    )
    vectors: str | None = option(None, "with --plm none: GloVe or word2vec vectors")
    tagger: str | None = option(None, "a parser whose predicted tags are part of the input")
    size: str = option("small", "the widths of the parser's own layers", ("small", "paper"))
    layers: int | None = option(None, "self-attention layers (default: by --size)", least=0)
    division: bool = option(False, "the division-span variant, in place of the joint span")
    span_weight: float | None = option(
        None, "the joint decoder's λ (default: the best on --dev, or 0.5)", least=0, most=0.99
    )
    start_from: str | None = option(None, "a chart parser: take its encoder and matching layers")
    share_encoder: bool = option(False, "keep that encoder frozen, and refer to its folder")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("train", "dev", "test"):
            files = getattr(self, name) or ()
            many = isinstance(files, list | tuple)
            object.__setattr__(self, name, tuple(map(str, files if many else [files])))
        if not self.train:
            raise UserError("--train: name at least one CoNLL-U file")
        if self.patience and not self.dev:
            raise UserError("--patience needs --dev")
        if self.parser == "arc-standard":
            refuse_changed(self, _CHART_ONLY, "applies to hpsg and lal only")
        if self.start_from:
            refuse_changed(
                self, _SHAPING, "cannot go with --start-from, which supplies the encoder"
            )
        else:
            refuse_changed(self, ("share_encoder",), "needs --start-from")
        if self.plm == "none":
            refuse_changed(self, _ENCODER_ONLY, "needs an encoder, and --plm is none")
        else:
            refuse_changed(self, ("vectors",), "needs --plm none")
        if self.division:
            refuse_changed(self, ("span_weight",), "belongs to the joint span, not to --division")
