"""The settings of one training run. They supply the flags, and are saved with the model."""

from dataclasses import dataclass

from rel.options import check_options, option
from weights.hub import ALIASES

PLM_HELP = f"the encoder: {', '.join(ALIASES)}, a hub id or a folder"


@dataclass(frozen=True, kw_only=True)
class LoopConfig:
    """The training loop's flags. None leaves the choice to the recipe."""

    epochs: int | None = option(None, "passes over the training data", least=1)
    batch_size: int | None = option(None, "examples an update, over all processes", least=1)
    lr: float | None = option(None, "the peak learning rate", least=1e-12)
    warmup: float | None = option(None, "the share of steps that warm up", least=0, most=1)
    clip: float | None = option(None, "the gradient's largest norm; 0 for none", least=0)
    weight_decay: float | None = option(None, "AdamW's decay, on matrices", least=0)
    checkpoints: int | None = option(None, "checkpoints an epoch", least=1)
    patience: int | None = option(None, "stop after this many checkpoints with no gain", least=0)
    accumulation: int = option(1, "split each batch into this many passes", least=1)
    gradient_checkpointing: bool = option(False, "recompute activations, to save memory")
    seed: int = option(0, "for fresh weights, order and dropout", least=0, most=2**32)
    device: str = option("auto", "auto, cpu, cuda or cuda:N")
    precision: str = option("auto", "of matrix products", ("auto", "fp32", "bf16", "fp16"))

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True, kw_only=True)
class Config(LoopConfig):
    data: str = option(
        help="sample, semeval2010, semeval2018, tacred, tacrev, retacred, crossre, "
        "a file, or a folder of train, dev and test files"
    )
    data_dir: str | None = option(
        None, "where named sets are kept (default: $REL_DATA, or the cache)"
    )
    out: str | None = option(None, "the run folder (default: a new one under runs/)")
    parser: str = option(
        "lal", "none, stanford, hpsg, lal, arc-standard, given, a parser folder, or ready CoNLL-U"
    )
    scheme: str | None = option(None, "convert UD trees to this scheme", ("ud", "sb", "conll08"))
    lang: str = option("en", "the language, for the stanford parser")
    plm: str = option("bert-base", PLM_HELP)
    model: str = option("rbert", "the classifier", ("rbert",))
    path: str = option("words", "how the path is read", ("words", "labelled", "pooled"))
    markers: str = option("plain", "how entities are marked", ("plain", "typed", "none"))
    recipe: str = option("default", "a set of training settings", ("default", "thesis"))
    negative: str | None = option(None, "the label that means no relation")
    negative_ratio: float | None = option(
        None, "keep this many unlisted pairs for each relation in training", least=0
    )
    dev_fraction: float = option(0.0, "hold this share of training out as dev", least=0, most=0.9)
    split_seed: int = option(0, "for held-out parts, which never follow --seed")

    @property
    def reads_arc_labels(self) -> bool:
        return self.path == "labelled"


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    entities: str | None = option(
        None, "for text that marks none: a file of terms, or noun-phrases"
    )
    threshold: float = option(
        0.0, "a relation with a lower probability counts as none", least=0, most=1
    )
    probabilities: bool = option(False, "also give every class's probability")
    all_pairs: bool = option(False, "of a row with many entities, give unrelated pairs too")

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True, kw_only=True)
class PretrainConfig(LoopConfig):
    text: str = option(help="plain text, a sentence or a paragraph a line", positional=True)
    out: str = option(help="the encoder folder to write, for --plm")
    plm: str = option("bert-base", PLM_HELP)
    length: int = option(128, "pieces a sequence; longer lines are cut into several", least=8)
