"""A fresh classifier with a data set encoded for it: what runs, folds and trials all train."""

from collections.abc import Sequence
from pathlib import Path

import torch

from rel.config import Config
from rel.data.datasets import Dataset
from rel.data.labels import Answer, Labels
from rel.example import Example
from rel.models.answers import score_answers
from rel.models.classifier import Classifier
from rel.run_folder import MODELS
from rel.runtime import Runtime
from rel.scoring import Scores
from rel.training import History, Schedule, fit


class Trainer:
    def __init__(self, config: Config, dataset: Dataset, runtime: Runtime) -> None:
        self.config, self.dataset, self.runtime = config, dataset, runtime
        self.labels = Labels.of(dataset)
        train = self.labels.as_read(dataset.train)
        torch.manual_seed(config.seed)
        self.network: Classifier = MODELS[config.model].create(config, train, self.labels.names)
        targets = [self.labels.names.index(example.label) for example in train]
        self.items = list(zip(self.network.encode(train), targets, strict=True))
        self.inputs = {
            split: self.network.encode(self.labels.as_read(getattr(dataset, split)))
            for split in ("dev", "test")
        }

    def fit(
        self, schedule: Schedule, selected_on: str | None, folder: Path | None, quiet: bool = False
    ) -> History:
        def validate() -> dict[str, float]:
            _, scores = self.test(str(selected_on))
            return {name: scores[name] for name in ("official", "accuracy")}

        rate_scales = self.network.start_training(schedule)
        return fit(
            self.network,
            self.items,
            schedule,
            self.runtime,
            validate if selected_on else None,
            folder,
            groups=self.network.shared_passes([features for features, _ in self.items]),
            rate_scale=lambda name: rate_scales.get(name, 1.0),
            after_step=self.network.after_step,
            quiet=quiet,
            graphs=self.config.cuda_graphs,
        )

    def test(self, split: str = "test") -> tuple[list[Answer], Scores]:
        examples: Sequence[Example] = getattr(self.dataset, split)
        probabilities = self.network.probabilities(self.inputs[split], self.runtime)
        answers = list(map(self.labels.answer, examples, probabilities.tolist()))
        return answers, score_answers(examples, answers, self.dataset)
