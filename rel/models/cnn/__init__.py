"""The path CNN: its settings, its schedule and its search space."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from rel.models.settings import RunSettings
from rel.models.space import Choice, Range, Space
from rel.parsing.settings import NEEDS_TREES, runs_a_parser
from rel.schedule import Schedule
from rel.settings import PLACE, option
from rel.weights.errors import UserError
from rel.weights.storage import file_hash

if TYPE_CHECKING:
    from rel.data.datasets import Dataset
    from rel.models.classifier import Classifier

# The paper's rate and Kim's batch size. The paper gives no number of epochs.
CNN_SCHEDULE = Schedule(12, 50, 1e-3, warmup=0, clip=0, select="official")
FILTERS = ["-".join(map(str, range(low, low + n))) for n in (1, 2, 3) for low in range(3, 11 - n)]


class FilterChoice(Choice):
    def coordinates(self, value: str) -> list[float]:
        """Similar sets of sizes lie close together."""
        sizes = [int(size) for size in value.split("-")]
        return [(sum(sizes) / len(sizes) - 3) / 6, (len(sizes) - 1) / 2]


@dataclass(frozen=True, kw_only=True)
class CnnSettings(RunSettings):
    path: str | None = option(
        None, "how the path is read (default: labelled)", ("words", "labelled"), tags=[NEEDS_TREES]
    )
    embeddings: str | None = option(
        None, "word2vec or GloVe vectors (default: those of --plm)", tags=[PLACE]
    )
    channels: int = option(2, "1 for the static channel alone", least=1, most=2)
    filters: str = option("3-4-5", "the filters' sizes")
    feature_maps: int = option(128, "filters of each size", least=1, most=10_000)
    activation: str = option(
        "relu", "of the feature maps", ("relu", "sigmoid", "tanh", "softplus", "identity")
    )
    pooling: str = option("max", "over the path", ("max", "avg"))
    max_norm: float = option(3.0, "the paper's L2, a bound on each class's weights", least=1e-9)
    keep: float = option(0.5, "the probability that dropout keeps a feature", least=0.01, most=1)

    search_space: ClassVar[Space] = {  # section 4.2 of the paper
        "filters": FilterChoice(FILTERS),
        "feature_maps": Range(10, 1000, log=True, whole=True),
        "activation": Choice(("sigmoid", "relu", "tanh", "softplus", "identity")),
        "pooling": Choice(("max", "avg")),
        "max_norm": Range(1e-4, 1e2, log=True),
        "lr": Range(1e-6, 1e-2, log=True),
        "keep": Range(0.1, 1),
    }

    def network_type(self) -> "type[Classifier]":
        from rel.models.cnn.network import PathCnn

        return PathCnn

    def check(self) -> None:
        super().check()
        self.refuse_changed(["gradient_checkpointing"], "does not apply to --model cnn")
        if not re.fullmatch(r"[1-9]\d?(-[1-9]\d?)*", self.filters):
            raise UserError(f"--filters {self.filters}: give sizes from 1 to 99, as in 3-4-5")

    def completed(self) -> Self:
        collapse = self.collapse_entities
        return replace(
            self,
            path=self.path or "labelled",
            collapse_entities=runs_a_parser(self.parser) if collapse is None else collapse,
        )

    def start_identity(self) -> str:
        return file_hash(Path(self.embeddings)) if self.embeddings else super().start_identity()

    def default_schedule(self, dataset: "Dataset") -> Schedule:
        return CNN_SCHEDULE


SETTINGS = CnnSettings
