"""Entities and relations from one encoder, on the pruned path: its settings and its schedule."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from rel.models.rbert import MIN_STEPS, RBertSettings
from rel.parsing.settings import NEEDS_TREES
from rel.schedule import Schedule
from rel.settings import option

if TYPE_CHECKING:
    from rel.data.datasets import Dataset
    from rel.models.classifier import Classifier

SENTENCES, EPOCHS, MAX_EPOCHS = 8, 12, 40  # a batch holds its sentences with all their pairs


@dataclass(frozen=True, kw_only=True)
class JointSettings(RBertSettings):
    path: str | None = option("pruned", "always pruned", ("pruned",), tags=[NEEDS_TREES])

    finds_entities: ClassVar[bool] = True

    def network_type(self) -> "type[Classifier]":
        from rel.models.joint.network import JointModel

        return JointModel

    def check(self) -> None:
        super().check()
        self.refuse_changed(["recipe", "no_negative"], "does not apply to --model joint")

    def completed(self) -> Self:
        return replace(super().completed(), path="pruned")

    def default_schedule(self, dataset: "Dataset") -> Schedule:
        batch_size, sentences = self.batch_size or SENTENCES, len(dataset.sentences["train"])
        epochs = min(max(EPOCHS, math.ceil(MIN_STEPS * batch_size / sentences)), MAX_EPOCHS)
        schedule = super().default_schedule(dataset)
        return replace(schedule, epochs=epochs, batch_size=batch_size, checkpoints=1)


SETTINGS = JointSettings
