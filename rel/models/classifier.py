"""What the training loop, prediction and the run folder ask of a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.allocator import reused_memory
from rel.data.datasets import Dataset
from rel.example import Entity, Example, Passage
from rel.runtime import NotFinite, Runtime, to_device
from rel.schedule import Schedule


class Classifier(nn.Module, ABC):
    """Calling it on a list of inputs gives their logits, [inputs, labels]."""

    classifier: nn.Linear  # the last layer, whose input is a pair's vector
    smoothing = 0.0  # of the labels, in the loss
    temperature: float | None = None  # of the softmax, if it was calibrated
    cuda_graphs = False  # whether training replays `collated_loss` as graphs
    trains_quickly = False  # in seconds, so that a fold needs no progress bar

    @classmethod
    @abstractmethod
    def create(cls, settings: Any, train: Sequence[Example], labels: Sequence[str]) -> Self:
        """A fresh one, from the model's own settings."""

    @classmethod
    @abstractmethod
    def restore(cls, settings: Any, labels: int, description: dict[str, Any], folder: Path) -> Self:
        """One of the shape that `describe` recorded, to be filled with its weights."""

    @abstractmethod
    def encode(self, examples: Sequence[Example]) -> list[Any]:
        """Each example's input."""

    @abstractmethod
    def batches(self, inputs: Sequence[Any]) -> Iterator[list[int]]:
        """The indices of the inputs, grouped for inference."""

    @abstractmethod
    def describe(self, folder: Path) -> dict[str, Any]:
        """Write the tokeniser, and return what else `restore` needs."""

    def training_items(self, pairs: list[tuple[Any, int]], dataset: Dataset) -> Sequence[Any]:
        """What batches are made of, given each training example's input and label."""
        return pairs

    def find_entities(self, sentences: Sequence[Passage], runtime: Runtime) -> list[list[Entity]]:
        """Only for a model whose settings say that it `finds_entities`."""
        raise NotImplementedError

    def start_training(self, schedule: Schedule) -> dict[str, float]:
        """Freeze what is not to be trained. Gives any factors on the rate, by parameter name."""
        return {}

    def prepare_epochs(
        self, items: Sequence[Any], validated: Sequence[Any], runtime: Runtime
    ) -> None:
        """After `start_training`: do once the work on items and inputs that no update changes."""

    def shared_passes(self, items: Sequence[Any]) -> list[list[int]] | None:
        """The indices in groups that cost one pass if they are in one batch; None if none do."""
        return None

    def after_step(self) -> None:
        """Runs after each update."""

    def freeze(self, runtime: Runtime) -> None:
        """Make ready for inference, at the cost of training and saving."""
        self.to(runtime.device).eval()

    def loss(self, items: Sequence[tuple[Any, int]], weights: Tensor | None = None) -> Tensor:
        logits = self([features for features, _ in items])
        targets = to_device([label for _, label in items], logits.device)
        return self.cross_entropy(logits, targets, weights)

    def cross_entropy(
        self, logits: Tensor, targets: Tensor, weights: Tensor | None = None
    ) -> Tensor:
        return F.cross_entropy(
            logits, targets, weights, reduction="sum", label_smoothing=self.smoothing
        )

    @classmethod
    def extended(cls, description: dict[str, Any], types: Sequence[str]) -> dict[str, Any]:
        """What `describe` gave, for going on with data that has these entity types."""
        return description

    def probabilities(self, inputs: Sequence[Any], runtime: Runtime) -> Tensor:
        probabilities = (self.logits(inputs, runtime) / (self.temperature or 1)).softmax(1)
        is_smoothed = self.smoothing and not self.temperature and inputs
        return _unsmoothed(probabilities, self.smoothing) if is_smoothed else probabilities

    def logits(self, inputs: Sequence[Any], runtime: Runtime) -> Tensor:
        """[inputs, labels], on the CPU. Processes take turns at the batches, and all get all."""
        if not inputs:
            return torch.empty(0, 0)
        batches = list(self.batches(inputs))[runtime.rank :: runtime.processes]
        with torch.inference_mode(), runtime.autocast(), reused_memory():
            logits = [self([inputs[index] for index in batch]) for batch in batches]
        shard = [
            (batch, scores.float().cpu()) for batch, scores in zip(batches, logits, strict=True)
        ]
        done = [part for parts in runtime.gather(shard) for part in parts]
        order = torch.tensor([index for batch, _ in done for index in batch])
        found = torch.cat([scores for _, scores in done])[order.argsort()]
        if not found.isfinite().all():
            raise NotFinite("the model's output is not finite; try --precision fp32")
        return found


def _unsmoothed(probabilities: Tensor, smoothing: float) -> Tensor:
    """Take back what smoothing gave every label, or no answer could pass a high threshold."""
    given = smoothing / probabilities.shape[1]
    rest = torch.maximum(probabilities - given, probabilities / 100)  # the floor keeps the order
    return rest / rest.sum(1, keepdim=True)
