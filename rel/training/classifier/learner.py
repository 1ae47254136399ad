"""A fresh classifier with a data set encoded for it: what runs, folds and trials all train."""

from dataclasses import replace
from pathlib import Path

from rel.data.datasets import Dataset, for_training, with_own_types
from rel.data.labels import Labels
from rel.data.splits import stratified_folds
from rel.models.answers import Answered
from rel.models.settings import RunSettings
from rel.runtime import Runtime
from rel.training.history import History
from rel.training.loop import fit


class Learner:
    def __init__(self, settings: RunSettings, dataset: Dataset, runtime: Runtime) -> None:
        self.settings, self.runtime = settings, runtime
        self.dataset = for_training(dataset, settings)
        self.schedule = settings.schedule(self.dataset)
        self.selected_on = settings.selects_on(dataset)
        self.labels = Labels.of(self.dataset)
        train = self.labels.as_read(self.dataset.train)
        runtime.seed(settings.seed)
        self.network = settings.network_type().create(settings, train, self.labels.names)
        targets = [self.labels.names.index(example.label) for example in train]
        self.items = list(zip(self.network.encode(train), targets, strict=True))
        self.inputs = {
            split: self.network.encode(self.labels.as_read(getattr(dataset, split)))
            for split in ("dev", "test")
        }

    def fit(self, folder: Path | None = None, quiet: bool = False) -> History:
        rate_scales = self.network.start_training(self.schedule)
        return fit(
            self.network,
            self.items,
            self.schedule,
            self.runtime,
            self._validate if self.selected_on else None,
            folder,
            groups=self.network.shared_passes([features for features, _ in self.items]),
            rate_scale=lambda name: rate_scales.get(name, 1.0),
            after_step=self.network.after_step,
            quiet=quiet,
            graphs=self.network.cuda_graphs,
        )

    def test(self, split: str = "test") -> Answered:
        examples = getattr(self.dataset, split)
        probabilities = self.network.probabilities(self.inputs[split], self.runtime)
        rules = not self.settings.as_published
        answers = self.labels.answers(examples, probabilities.tolist(), rules)
        return Answered(examples, answers, self.dataset)

    def _validate(self) -> dict[str, float]:
        scores = self.test(str(self.selected_on)).scores()
        return {name: scores[name] for name in ("official", "accuracy")}


def fold_datasets(dataset: Dataset, settings: RunSettings) -> list[Dataset]:
    """`--folds`: each part of the training split in turn as the test split."""
    folds = stratified_folds(dataset.train, settings.folds, settings.split_seed)
    return [with_own_types(replace(dataset, train=fold.kept, test=fold.held_out)) for fold in folds]
