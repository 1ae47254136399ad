"""The settings that every training run has, and what each model must add to them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from rel.data.settings import DataSettings
from rel.parsing.settings import NEEDS_TREES, TreeSettings
from rel.settings import INCIDENTAL, PLACE, PLM_HELP, LoopSettings, option
from rel.weights.errors import UserError

if TYPE_CHECKING:
    from rel.data.datasets import Dataset
    from rel.models.classifier import Classifier
    from rel.models.space import Space
    from rel.schedule import Schedule

DEFAULT_MODEL = "rbert"


@dataclass(frozen=True, kw_only=True)
class RunSettings(LoopSettings, TreeSettings, DataSettings, ABC):
    """They import no torch, as `--help` and `report` read them."""

    model: str = option(DEFAULT_MODEL, "the classifier")
    plm: str = option("bert-base", PLM_HELP, tags=[PLACE])
    path: str | None = option(None, tags=[NEEDS_TREES])  # each model lists the ways it can read it
    out: str | None = option(
        None, "the run folder (default: a new one under runs/)", tags=[PLACE, INCIDENTAL]
    )
    start_from: str | None = option(
        None, "go on from this run, with its model and its labels", tags=[PLACE]
    )
    folds: int = option(0, "also cross-validate on the training split, in this many folds", least=0)

    search_space: ClassVar["Space"]  # for `tune`

    @abstractmethod
    def network_type(self) -> "type[Classifier]": ...

    @abstractmethod
    def default_schedule(self, dataset: "Dataset") -> "Schedule": ...

    @property
    def title(self) -> str:
        """For the name of the default folder."""
        return self.model

    @property
    def as_published(self) -> bool:
        """Whether the run follows a paper even where rel would not, as in selecting on test."""
        return False

    @property
    def reads_arc_labels(self) -> bool:
        return self.path == "labelled"

    def key_formats(self, own: int) -> range:
        """Of the sentences that a run remembers. Those of an earlier run may be in an older one."""
        return range(1 if self.start_from else own, own + 1)

    def idle_without_trees(self) -> list[str]:
        """The settings that have no effect under `--parser none`."""
        return self.tagged(NEEDS_TREES)

    def start_identity(self) -> str:
        """Of the pretrained weights."""
        from rel.weights.checkpoint import encoder_identity

        return encoder_identity(self.plm)

    def selects_on(self, dataset: "Dataset") -> str | None:
        """The split that chooses the checkpoint. With none, the last one is kept."""
        if dataset.dev:
            return "dev"
        return "test" if self.as_published and dataset.test else None

    def schedule(self, dataset: "Dataset") -> "Schedule":
        """The model's default, as the flags change it."""
        schedule = self.default_schedule(dataset).overridden(self)
        if self.patience is not None:
            schedule = replace(schedule, outlast=False)
        if self.selects_on(dataset):
            return schedule
        if self.patience:
            raise UserError("--patience needs a dev split; hold one out with --dev-fraction")
        return replace(schedule, select=None)
