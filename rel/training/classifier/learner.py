"""A fresh classifier with a data set encoded for it: what runs, folds and trials all train."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rel.data.datasets import Dataset, for_training, with_own_types
from rel.data.labels import Answer, Labels
from rel.data.splits import sentences_beside, stratified_folds
from rel.example import Example, Passage
from rel.models.answers import Answered
from rel.models.end_to_end import EndToEnd
from rel.models.settings import RunSettings
from rel.parsing.tree_source import TreeSource
from rel.runtime import Runtime
from rel.training.classifier.calibration import best_temperature
from rel.training.classifier.earlier_run import EarlierRun
from rel.training.history import History
from rel.training.loop import fit


class Learner:
    def __init__(self, settings: RunSettings, dataset: Dataset, runtime: Runtime) -> None:
        self.settings, self.runtime = settings, runtime
        self.dataset = for_training(dataset, settings)
        self.schedule = settings.schedule(self.dataset)
        self.selected_on = settings.selects_on(dataset)
        earlier = EarlierRun(settings.start_from) if settings.start_from else None
        own = Labels.of(self.dataset)
        self.labels = earlier.joined(own) if earlier else own
        train = self.labels.as_read(self.dataset.train)
        runtime.seed(settings.seed)
        if earlier:
            self.network = earlier.network(settings, self.labels)
        else:
            self.network = settings.network_type().create(settings, train, self.labels.names)
        targets = [self.labels.names.index(example.label) for example in train]
        pairs = list(zip(self.network.encode(train), targets, strict=True))
        self.items = self.network.training_items(pairs, self.dataset)
        if earlier:
            earlier.fill(self.network)
        self.inputs = {
            split: self.network.encode(self.labels.as_read(getattr(dataset, split)))
            for split in ("dev", "test")
        }

    def fit(self, folder: Path | None = None, quiet: bool = False) -> History:
        rate_scales = self.network.start_training(self.schedule)
        validated = self.inputs[self.selected_on] if self.selected_on else []
        self.network.prepare_epochs(self.items, validated, self.runtime)
        return fit(
            self.network,
            self.items,
            self.schedule,
            self.runtime,
            self._validate if self.selected_on else None,
            folder,
            groups=self.network.shared_passes(self.items),
            rate_scale=lambda name: rate_scales.get(name, 1.0),
            after_step=self.network.after_step,
            quiet=quiet,
            graphs=self.network.cuda_graphs,
        )

    def calibrate(self) -> None:
        if self.dataset.dev and not self.settings.as_published:
            logits = self.network.logits(self.inputs["dev"], self.runtime)
            dev = self.labels.as_read(self.dataset.dev)
            self.network.temperature = best_temperature(logits, dev, self.labels)

    def test(self, split: str = "test") -> Answered:
        examples = getattr(self.dataset, split)
        answers = self._answers(examples, self.inputs[split], self.runtime)
        answered = Answered(examples, answers, self.dataset)
        if sentences := self.dataset.sentences[split]:
            return self.runtime.once(self._end_to_end, answered, sentences)
        return answered

    def _answers(
        self, examples: list[Example], inputs: list[Any], runtime: Runtime
    ) -> list[Answer]:
        probabilities = self.network.probabilities(inputs, runtime).tolist()
        return self.labels.answers(examples, probabilities, rules=not self.settings.as_published)

    def _end_to_end(self, given: Answered, sentences: list[Passage]) -> EndToEnd:
        runtime = self.runtime.alone()

        def answer(pairs: list[Example]) -> list[Answer]:
            parsed = self.labels.as_read(self._trees.attach(pairs, cache=True))
            return self._answers(pairs, self.network.encode(parsed), runtime)

        find = partial(self.network.find_entities, runtime=runtime)
        return EndToEnd.of(given, sentences, self.labels, find, answer)

    @cached_property
    def _trees(self) -> TreeSource:
        return TreeSource(self.settings)

    def _validate(self) -> dict[str, float]:
        scores = self.test(str(self.selected_on)).scores()
        return {name: scores[name] for name in ("official", "accuracy")}


def fold_datasets(dataset: Dataset, settings: RunSettings) -> list[Dataset]:
    """`--folds`: each part of the training split in turn as the test split."""
    count, datasets = settings.folds, []
    for number, fold in enumerate(stratified_folds(dataset.train, count, settings.split_seed)):
        lot = number / count, (number + 1) / count
        kept, held = sentences_beside(fold, dataset.sentences["train"], lot, settings.split_seed)
        sentences = dataset.sentences | {"train": kept, "test": held}
        datasets.append(replace(dataset, train=fold.kept, test=fold.held_out, sentences=sentences))
    return list(map(with_own_types, datasets))
