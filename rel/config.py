"""The settings of one training run. They supply the flags, and are saved with the model."""

import re
from dataclasses import dataclass
from pathlib import Path

from rel.options import check_options, option, refuse_changed
from rel.weights.errors import UserError
from rel.weights.hub import ALIASES

PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")
PARSERS = ("stanford", "hpsg", "lal", "arc-standard")
RBERT_ONLY = (
    "markers",
    "recipe",
    "frozen_layers",
    "layer_decay",
    "label_smoothing",
    "averaging",
    "gradient_checkpointing",
    "cuda_graphs",
)
CNN_ONLY = (
    "embeddings",
    "channels",
    "filters",
    "feature_maps",
    "activation",
    "pooling",
    "max_norm",
    "keep",
)
# Where a run is kept and how it is computed. Other values train the same model.
CIRCUMSTANCES = (
    "out",
    "data_dir",
    "device",
    "accumulation",
    "gradient_checkpointing",
    "cuda_graphs",
)
PLM_HELP = f"the encoder: {', '.join(ALIASES)}, a hub id or a folder"


def runs_a_parser(name: str) -> bool:
    return name in PARSERS or (Path(name) / "parser.json").is_file()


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
    precision: str = option("auto", "of matrix products; int8 is not for training", PRECISIONS)

    def __post_init__(self) -> None:
        check_options(self)
        if self.precision == "int8":
            raise UserError("--precision int8 is for predict, evaluate, paths and parse")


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
    model: str = option("rbert", "the classifier", ("rbert", "cnn"))
    path: str | None = option(
        None,
        "how the path is read (default: words; labelled for the CNN)",
        ("words", "labelled", "pooled"),
    )
    collapse_entities: bool | None = option(
        None, "parse each entity as one word (default: for the CNN)"
    )
    markers: str = option("plain", "how entities are marked", ("plain", "typed", "none"))
    recipe: str = option("default", "a set of training settings", ("default", "thesis"))
    frozen_layers: int | None = option(
        None, "leave this many of the lowest as they are; the embeddings are the first", least=0
    )
    layer_decay: float | None = option(
        None, "each layer's rate, as a share of that of the one above", least=0.1, most=1
    )
    label_smoothing: float | None = option(
        None, "the share of each target that is spread over all labels", least=0, most=0.9
    )
    averaging: float | None = option(
        None, "end with the mean of the weights over this last share of the steps", least=0, most=1
    )
    negative: str | None = option(None, "the label that means no relation")
    negative_ratio: float | None = option(
        None, "train on at most this many negatives for each positive", least=0
    )
    dev_fraction: float = option(0.0, "hold this share of training out as dev", least=0, most=0.9)
    split_seed: int = option(0, "for held-out parts, which never follow --seed")
    folds: int = option(0, "also cross-validate on the training split, in this many folds", least=0)
    cuda_graphs: bool = option(False, "replay each pass as a CUDA graph; not yet tried on a GPU")

    embeddings: str | None = option(
        None, "CNN: word2vec or GloVe vectors (default: those of --plm)"
    )
    channels: int = option(2, "CNN: 1 for the static channel alone", least=1, most=2)
    filters: str = option("3-4-5", "CNN: the filters' sizes")
    feature_maps: int = option(128, "CNN: filters of each size", least=1, most=10_000)
    activation: str = option("relu", "CNN", ("relu", "sigmoid", "tanh", "softplus", "identity"))
    pooling: str = option("max", "CNN", ("max", "avg"))
    max_norm: float = option(
        3.0, "CNN: the paper's L2, a bound on each class's weights", least=1e-9
    )
    keep: float = option(
        0.5, "CNN: the probability that dropout keeps a feature", least=0.01, most=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        is_cnn = self.model == "cnn"
        refuse_changed(
            self, RBERT_ONLY if is_cnn else CNN_ONLY, f"does not apply to --model {self.model}"
        )
        if self.cuda_graphs:
            saving_memory = ("accumulation", "gradient_checkpointing")
            refuse_changed(self, saving_memory, "does not go with --cuda-graphs")
        if is_cnn and self.path == "pooled":
            raise UserError("--path pooled does not apply to --model cnn")
        if not re.fullmatch(r"[1-9]\d?(-[1-9]\d?)*", self.filters):
            raise UserError(f"--filters {self.filters}: give sizes from 1 to 99, as in 3-4-5")
        object.__setattr__(self, "path", self.path or ("labelled" if is_cnn else "words"))
        if self.collapse_entities is None:
            object.__setattr__(self, "collapse_entities", is_cnn and runs_a_parser(self.parser))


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
