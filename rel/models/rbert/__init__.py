"""R-BERT with the path: its settings, its two recipes and its search space."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from rel.models.settings import RunSettings
from rel.models.space import Range, Space
from rel.parsing.settings import NEEDS_TREES
from rel.schedule import Schedule
from rel.settings import INCIDENTAL, option
from rel.weights.architecture import Architecture, starting_rate
from rel.weights.errors import UserError

if TYPE_CHECKING:
    from rel.data.datasets import Dataset
    from rel.models.classifier import Classifier

SMALL_DATA = 4_000  # examples; fewer get smaller batches and more epochs
MIN_STEPS, MAX_EPOCHS = 300, 20
MIN_SENTENCES = 4  # in a batch, on average


@dataclass(frozen=True, kw_only=True)
class RBertSettings(RunSettings):
    path: str | None = option(
        None,
        "how the path is read (default: words)",
        ("words", "labelled", "pooled", "pruned"),
        tags=[NEEDS_TREES],
    )
    lower_layers: int | None = option(
        None, "with --path pruned: how many read the whole sentence (default: a third)", least=1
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
    cuda_graphs: bool = option(
        False, "replay each pass as a CUDA graph; not yet tried on a GPU", tags=[INCIDENTAL]
    )

    search_space: ClassVar[Space] = {
        "lr": Range(1e-5, 1e-3, log=True),
        "epochs": Range(2, 10, whole=True),
        "batch_size": Range(8, 64, log=True, whole=True),
    }

    def network_type(self) -> "type[Classifier]":
        from rel.models.rbert.network import RBert
        from rel.models.rbert.pruned import PrunedRBert

        return PrunedRBert if self.path == "pruned" else RBert

    @property
    def reads_arc_labels(self) -> bool:
        return self.path in ("labelled", "pruned")

    def idle_without_trees(self) -> list[str]:
        """With no tree, the pruned path still keeps the words between the entities."""
        return [n for n in super().idle_without_trees() if n != "path" or self.path != "pruned"]

    def lower_layers_of(self, shape: Architecture) -> int:
        """A third, but three if the encoder can spare them: after two, words know too little."""
        lower = self.lower_layers or max(shape.layers // 3, min(3, shape.layers // 2))
        if not 0 < lower < shape.layers:
            raise UserError(
                f"--path pruned needs layers below and above --lower-layers {lower}, "
                f"and {self.plm} has {shape.layers}"
            )
        return lower

    @property
    def title(self) -> str:
        return self.plm

    @property
    def as_published(self) -> bool:
        return self.recipe == "thesis"

    def check(self) -> None:
        super().check()
        if self.path == "pruned":
            self.refuse_changed(["markers", "cuda_graphs"], "does not go with --path pruned")
        else:
            self.refuse_changed(["lower_layers"], "needs --path pruned")
        if self.cuda_graphs:
            saving_memory = ("accumulation", "gradient_checkpointing")
            self.refuse_changed(saving_memory, "does not go with --cuda-graphs")

    def completed(self) -> Self:
        return replace(
            self, path=self.path or "words", collapse_entities=bool(self.collapse_entities)
        )

    def default_schedule(self, dataset: "Dataset") -> Schedule:
        from rel.weights.checkpoint import load_architecture

        shape = load_architecture(self.plm)
        if (self.frozen_layers or 0) > 1 + shape.layers:
            raise UserError(
                f"--frozen-layers: {self.plm} has only its embeddings and {shape.layers} layers"
            )
        if self.recipe == "thesis":
            return _thesis_schedule(shape, dataset)
        return self._learnt_schedule(shape, dataset)

    def _learnt_schedule(self, shape: Architecture, dataset: "Dataset") -> Schedule:
        """Chosen on data held out from training, with minilm, bert-base and roberta-base."""
        size, narrow = len(dataset.train), shape.width < 768
        batch_size = 16 if size < SMALL_DATA else 32
        if self.markers == "none":  # a sentence's pairs come together, and cost one pass
            sentences = len({example.text for example in dataset.train})
            batch_size = max(batch_size, round(MIN_SENTENCES * size / sentences))
        batch_size = self.batch_size or batch_size
        usual = 5 if narrow or size < SMALL_DATA else 4
        # The top layer's rate is raised to make up for the lower rates beneath it.
        boost = 2 if narrow or shape.layers > 12 else 3
        lower = self.lower_layers_of(shape) if self.path == "pruned" else shape.layers // 3
        return Schedule(
            epochs=min(max(usual, math.ceil(MIN_STEPS * batch_size / size)), MAX_EPOCHS),
            batch_size=batch_size,
            lr=round(boost * starting_rate(self.plm, shape), 9),
            averaging=0.4,
            layer_decay=0.8 if shape.layers <= 6 else 0.85 if shape.layers <= 12 else 0.92,
            frozen_layers=1 + lower,
            label_smoothing=0.1,
            checkpoints=1 if size < SMALL_DATA else 2,
            select="official",
        )


def _thesis_schedule(shape: Architecture, dataset: "Dataset") -> Schedule:
    """Sections 5.1 and 5.2. Accuracy over all classes is the thesis's 19-class micro-F1."""
    rate = 1e-5 if shape.family == "xlnet" else 2e-5
    schedule = Schedule(10, 16, rate, warmup=0, checkpoints=5, select="accuracy")
    if dataset.metric == "tacred":
        return replace(schedule, lr=1e-5, checkpoints=4, patience=5, outlast=True)
    return schedule


SETTINGS = RBertSettings
